#pragma once

#include <memory>

#include "analytic/counts/footprint.hpp"
#include "analytic/predict.hpp"
#include "isa/figures/figures.hpp"
#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

/// Predicts how long each stage takes on in-order cores; docs/model-mesh.md derives it.
class InOrderTiming {
public:
    /// `machine` must outlive it.
    explicit InOrderTiming(const Machine& machine);
    ~InOrderTiming();
    InOrderTiming(const InOrderTiming&) = delete;
    InOrderTiming& operator=(const InOrderTiming&) = delete;

    /// Call it for every stage in order, since vector cores keep their code and descriptors.
    /// Sets `cycles`, `by_cause`, `resources` and each instruction's `cycles`, and reads
    /// `counters`. Sets the bottleneck and the warnings of `verdict`.
    void time_stage(const Survey& survey, const Footprint& footprint, StageFigures& figures,
                    StageVerdict& verdict);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace tpusim
