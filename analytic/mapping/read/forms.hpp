#pragma once

#include "analytic/mapping/study.hpp"
#include "isa/io/yaml.hpp"

namespace tpusim::mapping {

Problem read_timeloop_problem(const Yaml& yaml);
Architecture read_timeloop_architecture(const Yaml& yaml);
Mapping read_timeloop_mapping(const Yaml& yaml, const Problem& problem,
                              const Architecture& architecture);

/// Sizes are in bits.
Problem read_accelforge_workload(const Yaml& yaml);
Architecture read_accelforge_arch(const Yaml& yaml);
Mapping read_accelforge_mapping(const Yaml& yaml, const Problem& problem,
                                const Architecture& architecture);

}  // namespace tpusim::mapping
