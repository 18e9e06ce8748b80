#pragma once

#include "analytic/interlocked/phases.hpp"

namespace tpusim {

/// Shares of a read's executions on one core that wait for a window which no core has had yet.
struct FirstReads {
    /// Where the L2 keeps what earlier waves read, and where it keeps only the same wave's.
    double ever = 0;
    double in_wave = 0;
};

/// For a stage whose instances run through the same windows from different starts, as causal
/// attention's do. The instance of a wave with the least way to go leads through the windows that
/// are new, and the others catch up with it and wait too.
ByPhase<FirstReads> first_reads(const Survey& survey, const ByPhase<Phase>& phases, Count core,
                                const Site& site, const Access& access);

}  // namespace tpusim
