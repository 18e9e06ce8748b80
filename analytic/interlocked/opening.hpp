#pragma once

#include "analytic/interlocked/prices.hpp"
#include "analytic/interlocked/unroll.hpp"

namespace tpusim {

/// The prices' stagger, corrected for all that a core on a crossbar asks for at its start. That can
/// come from several loops, such as a filter's taps.
Stagger opening_stagger(const Survey& survey, const Unrolled& unrolled, const Prices& prices,
                        const Machine& machine);

}  // namespace tpusim
