#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

namespace tpusim {

/// One way to be far off: its cause over a limit, times the conditions under which that counts.
/// Each kind of core has its own regimes and measures, and both enums end in `count`.
template <typename Regime, typename Measure>
struct Doubt {
    struct Factor {
        Measure measure{};
        double power = 0;
    };
    static constexpr std::size_t kMostConditions = 12;

    Regime regime{};
    double limit = 1;
    Factor cause;
    std::array<Factor, kMostConditions> conditions;
};

/// None until the doubts add up to 1; and then those that put most at stake, which is a doubt's
/// cause times its size up to 1. A large doubt can have a tiny cause, which then explains nothing.
/// `least_condition` is added to each condition, so one that is absent only lessens a doubt.
template <typename Regime, typename Measure, std::size_t kMeasures>
std::vector<Regime> regimes_in_doubt(std::span<const Doubt<Regime, Measure>> doubts,
                                     const std::array<double, kMeasures>& measures,
                                     double least_condition) {
    auto logarithms = measures;
    for (double& each : logarithms) each = std::log(each + least_condition);
    double total = 0;
    std::array<double, static_cast<std::size_t>(Regime::count)> at_stake{};
    for (const Doubt<Regime, Measure>& doubt : doubts) {
        const double cause = measures[static_cast<std::size_t>(doubt.cause.measure)];
        if (cause == 0) continue;
        double logarithm = doubt.cause.power * std::log(cause / doubt.limit);
        for (const auto& [measure, power] : doubt.conditions)
            logarithm += power * logarithms[static_cast<std::size_t>(measure)];
        const double size = std::exp(logarithm);
        total += size;
        double& most = at_stake[static_cast<std::size_t>(doubt.regime)];
        most = std::max(most, cause * std::min(1.0, size));
    }
    if (total < 1) return {};
    const double least = std::ranges::max(at_stake) / 2;
    std::vector<Regime> regimes;
    for (std::size_t i = 0; i < at_stake.size(); ++i) {
        if (at_stake[i] >= least) regimes.push_back(static_cast<Regime>(i));
    }
    return regimes;
}

}  // namespace tpusim
