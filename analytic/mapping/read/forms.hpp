#pragma once

#include "analytic/mapping/read/attributes.hpp"
#include "analytic/mapping/read/sections.hpp"
#include "analytic/mapping/study.hpp"

namespace tpusim::mapping {

Problem read_timeloop_problem(const Yaml& yaml, const Scope& variables);
Architecture read_timeloop_architecture(const Sections& sections, const Scope& variables);
/// Takes the energies that Accelergy estimated, where the architecture has none of its own.
void read_energy_table(const Yaml& table, Architecture& architecture);
Mapping read_timeloop_mapping(const Sections& sections, const Scope& variables,
                              const Problem& problem, const Architecture& architecture);
/// Version 0.4, whose constraints are part of the mapping.
bool has_timeloop_nodes(const Sections& sections);

/// Sizes are in bits.
Problem read_accelforge_workload(const Sections& sections, const Scope& variables);
Architecture read_accelforge_arch(const Sections& sections, const Scope& variables,
                                  const Problem& problem);
/// Refuses a kind of node that is not supported, without working out any value.
void check_accelforge_tags(const Yaml& branch);
Mapping read_accelforge_mapping(const Yaml& yaml, const Scope& variables, const Problem& problem,
                                const Architecture& architecture);
/// The component that a mapping computes on; null if it does not say.
const Yaml* accelforge_compute_name(const Yaml& mapping);

}  // namespace tpusim::mapping
