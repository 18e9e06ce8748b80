#pragma once

#include <string>

#include "sim/harness/findings.hpp"
#include "workloads/compile.hpp"

namespace tpusim {

/// One workload, compiled for a machine and run on it.
struct CompiledRun {
    const Compiled& compiled;
    const Findings& findings;
};

/// Whether a slower second run is the doing of the compiler, the machine or the cost model.
struct Slowdown {
    /// "compiler", "machine" or "model".
    std::string culprit;
    std::string explanation;
};

/// Tells them apart by running the first's program on the second's machine. Absent unless the
/// second is clearly slower. `same_hardware` says that at most the model's constants differ.
std::optional<Slowdown> explain_slowdown(const CompiledRun& first, const CompiledRun& second,
                                         bool same_hardware);

}  // namespace tpusim
