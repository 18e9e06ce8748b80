#pragma once

#include <span>

#include "workloads/build/tensor_layout.hpp"
#include "workloads/graph/kernel.hpp"

// A tensor's values in a format, with the scale of the whole tensor.

namespace tpusim {

/// The Stored::shift at which `reach` is in the top half of a format's range. It is 0 for a format
/// that has range enough without one.
Count tensor_shift(NumberFormat format, double reach);

/// The format of single elements. One that is quantised an entry at a time comes from its result's.
constexpr NumberFormat rounded_as(NumberFormat format) {
    return is_convertible(format) ? format : traits(format).result;
}

/// The bytes of a tensor, with zeros as padding.
std::vector<std::uint8_t> packed_values(const Values& values, const Stored& stored);
Values unpacked_values(std::span<const std::uint8_t> bytes, const Stored& stored);
/// Leaves what reading those bytes back would give.
void round_as_stored(Values& values, const Stored& stored);

double root_mean_square(std::span<const double> values);
/// The root mean square of what a scaled format loses of these values, as a share of their size.
double quantising_error(const Values& values, NumberFormat format, Count shift);
/// The same for bell-shaped values of this size.
double quantising_error(double typical, NumberFormat format, Count shift);

}  // namespace tpusim
