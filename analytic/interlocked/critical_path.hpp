#pragma once

#include <vector>

#include "analytic/interlocked/requests.hpp"

namespace tpusim {

/// Who stands still, and for what.
enum class Wait : std::uint8_t {
    array_for_memory,
    array_for_unit,
    core_for_memory,
    core_for_unit,
    core_for_instruction
};
constexpr std::size_t kWaitCount = 5;

struct SitePath {
    /// By Wait.
    std::array<double, kWaitCount> waited{};
    Delays delays;
};

struct CorePath {
    double cycles = 0;
    /// How long each resource was held, by this core and by those that share it.
    ByShared<double> held{};
    /// By Instruction::id.
    std::vector<SitePath> sites;

    void average_with(const CorePath& other);
};

/// The longest chain of dependences through one core's work, from its first instruction.
CorePath critical_path(const Survey& survey, const Plan& plan, const Prices& prices,
                       const Machine& machine);

}  // namespace tpusim
