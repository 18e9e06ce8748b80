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

/// Whether a slower second run is the compiler's doing or the machine's.
struct Slowdown {
    /// "compiler" or "machine".
    std::string culprit;
    std::string explanation;
};

/// Tells the two apart by running the first's program on the second's machine. Absent unless the
/// second is clearly slower.
std::optional<Slowdown> explain_slowdown(const CompiledRun& first, const CompiledRun& second);

}  // namespace tpusim
