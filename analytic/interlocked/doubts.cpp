#include "analytic/interlocked/doubts.hpp"

#include <cmath>

namespace tpusim {

ByRegime doubts_of(const Measures& measures) {
    auto logarithms = measures.all();
    for (double& each : logarithms) each = std::log(each + Doubt::kLeastCondition);
    ByRegime sums{};
    for (const Doubt& doubt : fitted_doubts()) {
        if (measures[doubt.cause.measure] == 0) continue;
        double size = doubt.cause.power * std::log(measures[doubt.cause.measure] / doubt.limit);
        for (const auto& [measure, power] : doubt.conditions)
            size += power * logarithms[static_cast<std::size_t>(measure)];
        sums[static_cast<std::size_t>(doubt.regime)] += std::exp(size);
    }
    return sums;
}

}  // namespace tpusim
