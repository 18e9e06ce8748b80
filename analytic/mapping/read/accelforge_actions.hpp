#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analytic/mapping/read/attributes.hpp"
#include "analytic/mapping/read/sections.hpp"
#include "analytic/mapping/study.hpp"

namespace tpusim::mapping {

/// What a component's actions cost, in the units that they were written in.
struct ActionCosts {
    /// One for each action that was asked for.
    std::vector<Port> ports;
    /// The actions' times add up; otherwise the longest counts.
    bool take_turns = true;
    /// An energy or a throughput is left to a model of hwcomponents.
    bool needs_model = false;
};

/// `scope` holds the component's own attributes.
ActionCosts read_actions(const Yaml& component, const Attributes& attributes, const Scope& scope,
                         const std::vector<std::string>& actions);

/// Turns energies into pJ and rates into those of a cycle, which in AccelForge's units is one
/// compute. Without `units` the values tell which they are in, and a doubt is refused.
void convert_units(Architecture& architecture, std::optional<double> compute_rate,
                   std::optional<ArchUnits> units, const std::string& place);

}  // namespace tpusim::mapping
