#pragma once

#include "isa/figures/figures.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

/// `by_cause` in its two parts. A share of their sum would mean nothing: a GEMM's arrays work no
/// less because vector cores stand by to apply its activation.
struct CausesByKind {
    ByCause clusters;
    ByCause vector_cores;
};

CausesByKind causes_by_kind(const StageFigures& stage);
CausesByKind causes_by_kind(const Figures& figures, const Program& program);

/// Whether a report has a column for a cause: not for idle units, nor for chips that a run lacks.
bool is_shown(Cause cause, const Figures& figures);

/// How often a stage counts in the totals: its repeats, or once where the run stopped in it.
Count runs_in_totals(const Figures& figures, const Program& program, std::size_t stage);

}  // namespace tpusim
