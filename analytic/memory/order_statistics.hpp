#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tpusim {

/// The expected greatest of `n` standard normal variables: Blom's position, through Tukey's
/// approximation of the normal quantile.
inline double greatest_normal(double n) {
    const double p = (n - 0.375) / (n + 0.25);
    return 4.91 * (std::pow(p, 0.14) - std::pow(1 - p, 0.14));
}

/// The expected greatest of `n` exponential variables of mean 1: the harmonic number, within 8%.
inline double greatest_exponential(double n) {
    return std::max(1.0, std::log(n + 0.5) + std::numbers::egamma);
}

}  // namespace tpusim
