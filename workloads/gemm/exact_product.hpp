#pragma once

#include <span>

#include "isa/base/count.hpp"

namespace tpusim {

/// Sets `c[m,n]` to `a[m,k] w[n,k]^T`, summed along k in order, in double precision. Returns the
/// sum of the squares of all the products.
double multiply_exactly(std::span<const double> a, std::span<const double> w, Count k,
                        std::span<double> c);

}  // namespace tpusim
