#include "workloads/onnx/axes.hpp"

#include <algorithm>
#include <numeric>

#include "workloads/graph/gather.hpp"
#include "workloads/onnx/model.hpp"

namespace tpusim::onnx {

Shape broadcast_together(const Shape& a, const Shape& b) {
    Shape result = broadcast(a, b);
    for (const Shape& shape : {at_rank(a, result.size()), at_rank(b, result.size())}) {
        for (std::size_t axis = 0; axis < result.size(); ++axis) {
            if (shape[axis] == 0) result[axis] = 0;
        }
    }
    return result;
}

Shape at_rank(Shape shape, std::size_t rank) {
    if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
    return shape;
}

Shape axes_in_order(std::size_t rank) {
    Shape order(rank);
    std::iota(order.begin(), order.end(), 0);
    return order;
}

Shape axis_last(std::size_t rank, Count axis) {
    Shape order = axes_in_order(rank);
    std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
    return order;
}

Shape permuted(const Shape& sizes, const Shape& order) {
    Shape result;
    for (const Count axis : order) result.push_back(sizes[axis]);
    return result;
}

Shape inverse_order(const Shape& order) {
    Shape inverse(order.size());
    for (Count i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
    return inverse;
}

Values strided_values(const Values& values, const Shape& shape, const Shape& strides, Count first) {
    Values result(elements_in(shape));
    if (!result.empty()) gather_values({strided_copy(shape, strides, first)}, values, result);
    return result;
}

}  // namespace tpusim::onnx
