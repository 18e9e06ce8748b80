#pragma once

#include <memory>

#include "workloads/gemm/tiling.hpp"

namespace tpusim {

/// Lower bounds on what predict() gives a GEMM, from the rates of the same resources: no resource
/// has queues, and all overlap fully. They let the search skip tilings, and are never reported.
class GemmBound {
public:
    virtual ~GemmBound() = default;

    /// In cycles, for every tiling with this tile of sub-tiles.
    [[nodiscard]] virtual double of_tile(Extent tile) const = 0;
    /// For every tiling that differs from this one only in its step, buffers, band and units, and,
    /// where it neither shares nor keeps an operand, in its order.
    [[nodiscard]] virtual double of_arrangement(const GemmTiling& tiling) const = 0;
};

/// `problem` and `machine` must outlive it.
std::unique_ptr<GemmBound> make_gemm_bound(const GemmProblem& problem, const Machine& machine,
                                           bool has_epilogue);

}  // namespace tpusim
