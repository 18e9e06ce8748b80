#pragma once

#include "workloads/graph/shape.hpp"

namespace tpusim::onnx {

/// As broadcast(), for shapes that may be empty.
Shape broadcast_together(const Shape& a, const Shape& b);
/// With leading axes of size 1, up to `rank`.
Shape at_rank(Shape shape, std::size_t rank);

/// 0, 1, 2 and so on.
Shape axes_in_order(std::size_t rank);
/// The order of axes that moves one of them to the end.
Shape axis_last(std::size_t rank, Count axis);
Shape permuted(const Shape& sizes, const Shape& order);
Shape inverse_order(const Shape& order);

/// A row-major tensor of this shape, whose elements lie in `values` at these strides from `first`.
Values strided_values(const Values& values, const Shape& shape, const Shape& strides,
                      Count first = 0);

}  // namespace tpusim::onnx
