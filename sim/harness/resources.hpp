#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/figures/figures.hpp"
#include "isa/machine/machine.hpp"

namespace tpusim {

class Config;
struct Parameter;
struct Program;

/// A rate or a size that a machine could have twice of, or a time that could be halved.
struct MachineResource {
    enum class Change : std::uint8_t { doubled, halved };

    /// As a stage's bottleneck names it.
    std::string_view name;
    Change change = Change::doubled;
    /// What of it changes, where the name does not say: "gmem bandwidth".
    std::string_view title;
    /// They change together. A machine may read only some of them.
    std::vector<std::string_view> keys;
    /// Whether a run uses it at all. Null where every run may.
    bool (*is_used)(const Program&, const Counters&) = nullptr;
    /// Only a program that is compiled for the larger machine can use more of it.
    bool needs_compiling = false;
    /// A constant of the model to halve where the machine allows no better value of the keys.
    std::string_view stand_in;

    [[nodiscard]] std::string_view verb() const {
        return change == Change::doubled ? "double" : "halve";
    }
    /// "double gmem bandwidth".
    [[nodiscard]] std::string phrase() const;
};

const std::vector<MachineResource>& machine_resources();

/// Whether a bottleneck is a link between meshes or a mover, whose rates are those of the RTL.
bool has_no_key(std::string_view bottleneck);

struct ChangedMachine {
    Machine machine;
    /// "KEY=VALUE", as --set takes them. Empty where only the resource's stand-in changed.
    std::vector<std::string> settings;
};

/// Empty where the machine lacks the resource, or has the best that it can.
std::optional<ChangedMachine> with_better(const MachineResource& resource, const Machine& machine);

/// Multiplies a key's value, within its range. Gives "KEY=VALUE", or nothing if it stays the same.
std::optional<std::string> scale_key(const Parameter& declared, double factor, Machine& machine);

/// What else `config` must be given, after `changed.settings`, to come to `changed.machine`: the
/// values that it leaves to follow from the changed keys.
std::vector<std::string> held_settings(const Config& config, const ChangedMachine& changed);

}  // namespace tpusim
