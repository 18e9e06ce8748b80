#pragma once

#include <vector>

#include "analytic/interlocked/plan.hpp"
#include "analytic/interlocked/queueing.hpp"

namespace tpusim {

/// What one execution of an instruction costs, in cycles.
struct Price {
    /// In the array, the accumulator's read port or the vector core.
    double work = 0;
    /// From the end of a sweep's work until its sums are in the accumulator.
    double latency = 0;
    /// How long a shared fill keeps its team's sender busy.
    double relay = 0;

    struct Routes {
        ByPhase<Route> fresh;
        /// After the first trip of any of `ignored_loops`, which has a bit for each index.
        ByPhase<Route> again;
        std::uint64_t ignored_loops = 0;

        /// `repeating` has a bit for each index that is past its first trip.
        [[nodiscard]] const Route& at(std::uint64_t repeating, std::size_t phase) const {
            return ((ignored_loops & repeating) != 0 ? again : fresh)[phase];
        }
    };
    /// One for each access.
    std::vector<Routes> routes;
};

struct Prices {
    ByPhase<Phase> phases;
    /// As MemoryUse::clean.
    ByPhase<double> clean;
    /// By Instruction::id.
    std::vector<Price> sites;
    /// `opening` and `lead` are those of the first flow, and `straggle` the most of any.
    Stagger stagger;
    /// The start-up of an instance, which one with no sweep or run does not pay.
    double instance_cycles = 0;
};

struct StageToPrice {
    const Survey& survey;
    const Plan& plan;
    const ByPhase<Phase>& phases;
    const MemoryUse& cache;
    const RoutePricer& router;
    const Machine& machine;
    /// How many standard deviations more than the mean number of cores are busy.
    double deviations = 0;
};

Prices price_stage(const StageToPrice& stage);

/// By Instruction::id: the time of one execution with nothing overlapped and nothing shared.
std::vector<double> rough_cycles_by_site(const Survey& survey, const Machine& machine);

}  // namespace tpusim
