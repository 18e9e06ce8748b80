#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "analytic/mapping/study.hpp"

namespace tpusim::lowering {

/// What a dimension is to the array.
enum class Role : std::uint8_t { row, column, sum, batch };
/// The two sides of L1, and the accumulator.
enum Operand : std::uint8_t { kA, kB, kResult };
constexpr std::array kOperands = {kA, kB, kResult};

/// A problem as the array sees it: the result sums products of two inputs.
struct Contraction {
    /// Refuses a problem of any other kind.
    explicit Contraction(const mapping::Problem& problem);

    /// By Operand, its place in Problem::tensors. Side A takes the first input.
    std::array<std::size_t, kOperands.size()> tensors{};
    /// By dimension.
    std::vector<Role> roles;

    [[nodiscard]] bool indexes(Operand operand, std::size_t dimension) const;
};

/// Whether an index adds dimensions that have more than one value, as a sliding window does.
bool is_window(const mapping::Rank& rank, const mapping::Problem& problem);
bool is_in_window(const mapping::Tensor& tensor, std::size_t dimension,
                  const mapping::Problem& problem);

/// The length of each index of a tensor.
std::vector<Count> shape_of(const mapping::Tensor& tensor, const mapping::Problem& problem);
/// By dimension: how far one step moves in the tensor, laid out row-major.
std::vector<Count> dimension_strides(const mapping::Tensor& tensor,
                                     const mapping::Problem& problem);

}  // namespace tpusim::lowering
