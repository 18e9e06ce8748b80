#pragma once

#include "workloads/gemm/tiling.hpp"

namespace tpusim {

/// A guess that takes nanoseconds, to pick the few tilings of thousands that predict() prices.
/// It is never reported.
double rough_cycles(const GemmProblem& problem, const GemmTiling& tiling, const Machine& machine);

}  // namespace tpusim
