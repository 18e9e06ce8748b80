#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "isa/io/yaml.hpp"

namespace tpusim::mapping {

/// What the energies and throughputs of an architecture in AccelForge's form count.
enum class ArchUnits : std::uint8_t {
    /// AccelForge's own: joules, and actions a second.
    si,
    /// pJ, and actions a cycle.
    cycles,
};

/// The top-level keys of some files. One that is missing has no place.
struct Sections {
    Yaml problem;
    Yaml architecture;
    Yaml mapping;
    Yaml energy_table;
    std::vector<Yaml> variables;
    std::vector<Yaml> constraints;
    std::vector<Yaml> renames;
    /// The problem is AccelForge's.
    bool is_workload = false;
    /// Timeloop's front end wrote the architecture, as it does in parsed-processed-input.yaml.
    bool is_processed = false;
    /// Absent where the values are to tell.
    std::optional<ArchUnits> units;
};

}  // namespace tpusim::mapping
