#pragma once

#include <span>
#include <string>

#include "workloads/graph/kernel.hpp"

namespace tpusim {

/// 1 for a shape of no axes.
Count element_count(std::span<const Count> shape);
/// "[64, 128]".
std::string shape_text(const Shape& shape);
/// The elements from one index of each axis to the next, in row-major order.
std::vector<Count> row_major_strides(const Shape& shape);
/// NumPy's rule: the last axes line up, and a size of 1 stretches. Refuses shapes that clash.
Shape broadcast(const Shape& a, const Shape& b);

}  // namespace tpusim
