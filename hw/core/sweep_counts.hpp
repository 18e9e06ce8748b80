#pragma once

#include "hw/program/instruction_stream.hpp"
#include "hw/stats/context.hpp"
#include "isa/program/sweep.hpp"

namespace tpusim {

inline Count steps_of(const Gemm& gemm) {
    return checked_mul(checked_mul(gemm.gm, gemm.gn), gemm.nk);
}

/// Counts elements as they are written into one side of L1.
inline void count_l1_write(Counters& counters, Side side, Count elements) {
    (side == Side::a ? counters.l1_a_fills : counters.l1_b_fills) += elements;
}

}  // namespace tpusim
