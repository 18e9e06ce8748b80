#pragma once

#include <vector>

#include "analytic/crossbar/plan.hpp"
#include "analytic/crossbar/route.hpp"

namespace tpusim {

/// The first wave finds the L2 as the stage before left it, and the last may be part empty.
enum class Phase : std::uint8_t { first, middle, last };
constexpr std::size_t kPhaseCount = 3;

/// What one execution of an instruction costs, in cycles.
struct Price {
    /// In the array, the accumulator's read port or the vector core.
    double work = 0;
    /// One for each access, in each phase that the stage has.
    std::vector<std::array<Route, kPhaseCount>> routes;
};

/// Why a site's passes through memory took as long as they did, summed over those worked out.
struct Delays {
    double unloaded = 0;
    double passes = 0;
    ByShared<double> queued{};
};

struct SitePath {
    /// How long the array and the vector core waited for it, by UnitKind.
    std::array<double, 2> waited{};
    Delays delays;
};

struct SeatPath {
    double cycles = 0;
    /// By Instruction::id.
    std::vector<SitePath> sites;
};

/// The longest chain of dependences through one seat's work, from its first instruction.
SeatPath critical_path(const Survey& survey, const Plan& plan, const std::vector<Price>& prices,
                       const Machine& machine);

}  // namespace tpusim
