#include "isa/number/float_gemm.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "isa/number/simd.hpp"

namespace tpusim {
namespace {

using FourFloats = float __attribute__((vector_size(16)));
using EightFloats = float __attribute__((vector_size(32)));

/// A piece of W, transposed so that a vector holds neighbouring columns of C. Its functions are
/// always inlined, to be compiled for the instruction set of the caller.
template <typename Vector>
class WeightPanel {
public:
    static constexpr Count lanes = sizeof(Vector) / sizeof(float);
    static constexpr Count max_columns = 2 * lanes;
    static constexpr Count max_depth = 256;

    [[gnu::always_inline]] WeightPanel(StridedRows<const float> w, Count columns, Count depth)
        : columns_(columns), depth_(depth) {
        if (columns < max_columns) std::fill_n(weights_.begin(), depth * max_columns, 0.0F);
        for (Count j = 0; j < columns; ++j) {
            for (Count k = 0; k < depth; ++k) weights_[k * max_columns + j] = w.row(j)[k];
        }
    }

    template <int Rows>
    [[gnu::always_inline]] void add_rows(StridedRows<const float> a, StridedRows<float> c) const {
        Vector left[Rows];
        Vector right[Rows];
#pragma GCC unroll 4
        for (int i = 0; i < Rows; ++i) load_sums(c.row(i), left[i], right[i]);
        for (Count k = 0; k < depth_; ++k) {
            Vector left_weights;
            Vector right_weights;
            std::memcpy(&left_weights, &weights_[k * max_columns], sizeof(Vector));
            std::memcpy(&right_weights, &weights_[k * max_columns + lanes], sizeof(Vector));
#pragma GCC unroll 4
            for (int i = 0; i < Rows; ++i) {
                left[i] += left_weights * a.row(i)[k];
                right[i] += right_weights * a.row(i)[k];
            }
        }
#pragma GCC unroll 4
        for (int i = 0; i < Rows; ++i) store_sums(left[i], right[i], c.row(i));
    }

private:
    /// A copy of constant size needs no call.
    [[gnu::always_inline]] void copy_columns(void* to, const void* from) const {
        if (columns_ == max_columns) {
            std::memcpy(to, from, max_columns * sizeof(float));
        } else {
            std::memcpy(to, from, columns_ * sizeof(float));
        }
    }

    [[gnu::always_inline]] void load_sums(const float* row, Vector& left, Vector& right) const {
        Vector sums[2] = {};
        copy_columns(sums, row);
        left = sums[0];
        right = sums[1];
    }

    /// Which NaN an operation gives depends on the processor, so every NaN becomes the same one.
    [[gnu::always_inline]] void store_sums(const Vector& left, const Vector& right,
                                           float* row) const {
        constexpr float infinity = std::numeric_limits<float>::infinity();
        const Vector nan = Vector{} + std::numeric_limits<float>::quiet_NaN();
        const Vector sums[2] = {left <= infinity ? left : nan, right <= infinity ? right : nan};
        copy_columns(row, sums);
    }

    Count columns_;
    Count depth_;
    alignas(Vector) std::array<float, max_depth * max_columns> weights_;
};

template <typename Vector>
[[gnu::always_inline]] inline void add_by_panels(const FloatGemm& gemm, StridedRows<const float> a,
                                                 StridedRows<const float> w, StridedRows<float> c) {
    using Panel = WeightPanel<Vector>;
    for (Count k = 0; k < gemm.k; k += Panel::max_depth) {
        for (Count j = 0; j < gemm.n; j += Panel::max_columns) {
            const Panel panel({w.row(j) + k, w.stride}, std::min(Panel::max_columns, gemm.n - j),
                              std::min(Panel::max_depth, gemm.k - k));
            Count i = 0;
            for (; i + 4 <= gemm.m; i += 4) {
                panel.template add_rows<4>({a.row(i) + k, a.stride}, {c.row(i) + j, c.stride});
            }
            for (; i < gemm.m; ++i) {
                panel.template add_rows<1>({a.row(i) + k, a.stride}, {c.row(i) + j, c.stride});
            }
        }
    }
}

#if TPUSIM_HAS_AVX2
TPUSIM_AVX2 void add_by_panels_avx2(const FloatGemm& gemm, StridedRows<const float> a,
                                    StridedRows<const float> w, StridedRows<float> c) {
    add_by_panels<EightFloats>(gemm, a, w, c);
}
#endif

}  // namespace

void float_gemm(const FloatGemm& gemm, StridedRows<const float> a, StridedRows<const float> w,
                StridedRows<float> c) {
    if (!gemm.accumulate) {
        for (Count i = 0; i < gemm.m; ++i) std::fill_n(c.row(i), gemm.n, 0.0F);
    }
#if TPUSIM_HAS_AVX2
    if (simd_path() == SimdPath::avx2) return add_by_panels_avx2(gemm, a, w, c);
#endif
    add_by_panels<FourFloats>(gemm, a, w, c);
}

}  // namespace tpusim
