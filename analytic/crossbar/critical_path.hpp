#pragma once

#include <vector>

#include "analytic/crossbar/requests.hpp"

namespace tpusim {

struct SitePath {
    /// By Wait.
    std::array<double, kWaitCount> waited{};
    Delays delays;
};

struct SeatPath {
    double cycles = 0;
    /// By Instruction::id.
    std::vector<SitePath> sites;
};

/// The longest chain of dependences through one seat's work, from its first instruction.
SeatPath critical_path(const Survey& survey, const Plan& plan, const Prices& prices,
                       const Machine& machine);

}  // namespace tpusim
