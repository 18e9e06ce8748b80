#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/machine/machine.hpp"
#include "isa/machine/units.hpp"

namespace tpusim {

/// The one declaration of a config key. It feeds parsing, --set, sweeps and the reference page.
struct Parameter {
    std::string_view key;
    /// As it would be written in a config.
    std::string_view fallback;
    std::string_view meaning;
    /// The only topology that reads it, if there is one.
    std::optional<Topology> only_on;

    /// These four describe a number, in its measure's base unit. Other keys have no `measure`.
    std::optional<Measure> measure;
    double lowest = 0;
    double highest = 0;
    /// Whether the machine holds it rounded to a whole number.
    bool whole = false;
    std::function<double(const Machine&)> number;

    /// Stores what a config says, or refuses it. List items arrive one a line.
    std::function<void(Machine&, std::string_view)> store;

    [[nodiscard]] bool applies_to(const Machine& machine) const {
        return !only_on || *only_on == machine.noc.topology;
    }
};

/// In the order that they resolve and print: the clock comes before any time or bandwidth.
const std::vector<Parameter>& parameters();
/// Keys match in any letter case. Refuses an unknown one.
const Parameter& parameter(std::string_view key);

}  // namespace tpusim
