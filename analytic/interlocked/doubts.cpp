#include "analytic/interlocked/doubts.hpp"

#include <algorithm>
#include <cmath>

namespace tpusim {

Doubts doubts_of(const Measures& measures) {
    auto logarithms = measures.all();
    for (double& each : logarithms) each = std::log(each + Doubt::kLeastCondition);
    Doubts doubts;
    for (const Doubt& doubt : fitted_doubts()) {
        const double cause = measures[doubt.cause.measure];
        if (cause == 0) continue;
        double logarithm = doubt.cause.power * std::log(cause / doubt.limit);
        for (const auto& [measure, power] : doubt.conditions)
            logarithm += power * logarithms[static_cast<std::size_t>(measure)];
        const double size = std::exp(logarithm);
        doubts.total += size;
        double& at_stake = doubts.at_stake[static_cast<std::size_t>(doubt.regime)];
        at_stake = std::max(at_stake, cause * std::min(1.0, size));
    }
    return doubts;
}

}  // namespace tpusim
