#pragma once

#include "isa/base/count.hpp"

namespace tpusim {

/// Rows of floats, `stride` elements from the start of one to the next.
template <typename Float>
struct StridedRows {
    Float* data = nullptr;
    Count stride = 0;

    [[nodiscard]] Float* row(Count index) const { return data + index * stride; }
};

struct FloatGemm {
    Count m = 0;
    Count n = 0;
    Count k = 0;
    /// Otherwise the sums start at zero.
    bool accumulate = false;
};

/// C[m,n] (+)= A[m,k] * W[n,k]^T. Products are added in order of k, each product and sum rounded
/// to fp32, so cutting a GEMM into tiles changes no bit. C must not overlap A or W.
void float_gemm(const FloatGemm& gemm, StridedRows<const float> a, StridedRows<const float> w,
                StridedRows<float> c);

}  // namespace tpusim
