#include "workloads/gemm/exact_product.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <vector>

#include "isa/number/simd.hpp"
#include "workloads/build/reference_progress.hpp"

namespace tpusim {
namespace {

/// A patch of the result that stays in registers while k passes.
constexpr Count kPatchRows = 4;
constexpr Count kPatchColumns = 8;
/// The columns of W that stay in the cache while all of A passes.
constexpr Count kPanelColumns = 64;

using Patch = std::array<double, kPatchRows * kPatchColumns>;
using PatchRows = std::array<const double*, kPatchRows>;
using FourDoubles = double __attribute__((vector_size(32)));

/// `columns` holds kPatchColumns values for each step along k.
[[gnu::always_inline]] inline void sum_patch(const PatchRows& rows, const double* columns, Count k,
                                             Patch& patch) {
    FourDoubles sums[2 * kPatchRows] = {};
    for (Count i = 0; i < k; ++i) {
        FourDoubles left;
        FourDoubles right;
        std::memcpy(&left, columns + i * kPatchColumns, sizeof left);
        std::memcpy(&right, columns + i * kPatchColumns + kPatchColumns / 2, sizeof right);
#pragma GCC unroll 4
        for (Count row = 0; row < kPatchRows; ++row) {
            const double value = rows[row][i];
            sums[2 * row] += value * left;
            sums[2 * row + 1] += value * right;
        }
    }
    std::memcpy(patch.data(), sums, sizeof sums);
}

#if TPUSIM_HAS_AVX2
TPUSIM_AVX2 void sum_patch_avx2(const PatchRows& rows, const double* columns, Count k,
                                Patch& patch) {
    sum_patch(rows, columns, k, patch);
}
#endif

Patch patch_of(const PatchRows& rows, const double* columns, Count k) {
    Patch patch;
#if TPUSIM_HAS_AVX2
    if (simd_path() == SimdPath::avx2) {
        sum_patch_avx2(rows, columns, k, patch);
        return patch;
    }
#endif
    sum_patch(rows, columns, k, patch);
    return patch;
}

std::vector<double> squares_by_column(std::span<const double> matrix, Count k) {
    std::vector<double> sums(k);
    for (Count row = 0; row < std::ssize(matrix); row += k) {
        for (Count i = 0; i < k; ++i) sums[i] += matrix[row + i] * matrix[row + i];
    }
    return sums;
}

}  // namespace

double multiply_exactly(std::span<const double> a, std::span<const double> w, Count k,
                        std::span<double> c) {
    const Count m = std::ssize(a) / k;
    const Count n = std::ssize(w) / k;
    std::vector<double> panel(std::min(kPanelColumns, round_up(n, kPatchColumns)) * k);
    for (Count first = 0; first < n; first += kPanelColumns) {
        ReferenceProgress::reach(static_cast<double>(first) / static_cast<double>(n));
        const Count width = std::min(kPanelColumns, n - first);
        for (Count column = 0; column < width; ++column) {
            double* to =
                &panel[column / kPatchColumns * kPatchColumns * k + column % kPatchColumns];
            for (Count i = 0; i < k; ++i) to[i * kPatchColumns] = w[(first + column) * k + i];
        }
        for (Count row = 0; row < m; row += kPatchRows) {
            PatchRows rows;
            for (Count i = 0; i < kPatchRows; ++i) rows[i] = &a[std::min(row + i, m - 1) * k];
            for (Count column = 0; column < width; column += kPatchColumns) {
                const Patch patch = patch_of(rows, &panel[column * k], k);
                for (Count i = 0; i < std::min(kPatchRows, m - row); ++i) {
                    std::copy_n(&patch[i * kPatchColumns], std::min(kPatchColumns, width - column),
                                &c[(row + i) * n + first + column]);
                }
            }
        }
    }
    const std::vector<double> of_a = squares_by_column(a, k);
    const std::vector<double> of_w = squares_by_column(w, k);
    return std::inner_product(of_a.begin(), of_a.end(), of_w.begin(), 0.0);
}

}  // namespace tpusim
