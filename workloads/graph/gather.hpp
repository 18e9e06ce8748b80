#pragma once

#include <vector>

#include "isa/program/program.hpp"
#include "workloads/graph/shape.hpp"

namespace tpusim {

/// Copies of elements between two row-major tensors: a HostCopy whose bytes are elements.
using Gather = std::vector<HostCopy>;

/// Fills a tensor of shape `to`, whose axes move by `strides` in the source, from `first` on.
HostCopy strided_copy(const Shape& to, const std::vector<Count>& strides, Count first = 0);
/// Axis i of the result is axis `order[i]` of the source.
HostCopy transposing(const Shape& from, const std::vector<Count>& order);
/// `from` must broadcast to `to`.
HostCopy expanding(const Shape& from, const Shape& to);
/// The whole source goes into a larger tensor, at this index of each axis.
HostCopy placing(const Shape& from, const Shape& to, const std::vector<Count>& corner);

/// Does the copies. `to` must have its size already.
void gather_values(const Gather& gather, const Values& from, Values& to);
Values broadcast_values(const Values& values, const Shape& from, const Shape& to);

}  // namespace tpusim
