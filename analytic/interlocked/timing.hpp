#pragma once

#include <optional>

#include "analytic/interlocked/cache.hpp"
#include "analytic/interlocked/route.hpp"
#include "analytic/predict.hpp"

namespace tpusim {

/// Predicts how long each stage takes on interlocked cores; docs/model.md derives it.
class InterlockedTiming {
public:
    /// `machine` must outlive it.
    explicit InterlockedTiming(const Machine& machine) : machine_(machine), router_(machine) {
        if (machine.has_cache()) cache_.emplace(machine);
    }

    /// Call it for every stage in order, since the L2 keeps its lines. Sets the cycles, their
    /// causes, the resources, the traffic, what limits the stage and the warnings.
    void time_stage(const Survey& survey, bool is_last, StageFigures& figures,
                    StageVerdict& verdict);

private:
    const Machine& machine_;
    std::optional<CacheModel> cache_;
    RoutePricer router_;
};

}  // namespace tpusim
