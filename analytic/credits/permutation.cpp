#include "analytic/credits/permutation.hpp"

#include <algorithm>
#include <numeric>

#include "isa/base/error.hpp"

namespace tpusim::credits {

void Permutation::check() const {
    std::vector<std::size_t> axes(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    if (!std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end())) {
        refuse("the order of a relayout must name each of its {} axes once, from 0", shape.size());
    }
    if (element < 1_B || std::any_of(shape.begin(), shape.end(), [](Count n) { return n < 1; })) {
        refuse("a relayout has an empty axis or element; make each size 1 or more");
    }
}

Bytes Permutation::bytes() const {
    Bytes size = element;
    for (const Count length : shape) size = size * length;
    return size;
}

Walk walk_of(const Permutation& permutation) {
    permutation.check();
    const std::vector<Count>& shape = permutation.shape;
    std::vector<Bytes> strides(shape.size(), permutation.element);
    for (std::size_t axis = shape.size(); axis-- > 1;) {
        strides[axis - 1] = strides[axis] * shape[axis];
    }
    // From the result's innermost axis outward. `joins` is the source stride at which the next
    // axis would continue the one before it.
    Walk walk{0, permutation.element, permutation.element};
    Bytes joins = permutation.element;
    Bytes result_stride = permutation.element;
    for (auto axis = permutation.order.rbegin(); axis != permutation.order.rend(); ++axis) {
        if (shape[*axis] == 1) continue;
        const Bytes stride = strides[*axis];
        if (stride != joins) ++walk.loops;
        joins = stride * shape[*axis];
        if (walk.loops == 0) walk.run = joins;
        const bool stays = stride == result_stride && walk.closed_block <= stride;
        result_stride = result_stride * shape[*axis];
        if (!stays) walk.closed_block = std::max({walk.closed_block, joins, result_stride});
    }
    return walk;
}

}  // namespace tpusim::credits
