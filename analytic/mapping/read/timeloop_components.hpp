#pragma once

#include <string>
#include <vector>

#include "analytic/mapping/read/attributes.hpp"
#include "analytic/mapping/study.hpp"

// Both of Timeloop's ways to write an architecture come down to a list of components.
namespace tpusim::mapping {

/// All the instances of a component.
struct Grid {
    Count width = 1;
    Count height = 1;
};

struct TimeloopComponent {
    std::string name;
    std::string class_name;
    std::string place;
    /// Its own, and then those that it inherits.
    Attributes attributes;
    std::size_t own_attributes = 0;
    Count instances = 1;
    /// Absent where the attributes give it.
    std::optional<Grid> grid;
};

/// Refuses more than any real design has.
void add_component(std::vector<TimeloopComponent>& components, TimeloopComponent component);

/// The front end puts a level of this class and name above each fanout.
constexpr std::string_view kPlaceholderClass = "dummy_storage";
inline std::string placeholder_name(const std::string& node) {
    return "inter_" + node + "_spatial";
}

struct ParallelNode {
    /// The names of the components in each branch.
    std::vector<std::vector<std::string>> branches;
    std::string place;
};

struct NodeConstraints {
    /// As a mapping's entries.
    std::vector<Yaml> entries;
    std::vector<ParallelNode> parallels;
    /// Of every container and component.
    std::vector<std::string> names;
};

struct TimeloopNodes {
    std::vector<TimeloopComponent> components;
    NodeConstraints constraints;
};

/// Version 0.4's `nodes`.
TimeloopNodes read_timeloop_nodes(const Yaml& yaml, const Scope& variables);
/// Version 0.3's `subtree`, which the front end also writes.
std::vector<TimeloopComponent> read_timeloop_tree(const Yaml& yaml, const Scope& variables,
                                                  bool is_processed);

Level read_timeloop_level(const TimeloopComponent& component, std::vector<std::string>& notes);
/// Those of its own attributes that neither Timeloop nor this reader knows. Refuses a misspelling.
std::vector<std::string> foreign_attributes(const TimeloopComponent& component);

}  // namespace tpusim::mapping
