#include "workloads/onnx/view.hpp"

#include <algorithm>

#include "workloads/onnx/axes.hpp"

namespace tpusim::onnx {

View::View(const Digits& digits) {
    for (const Digit& digit : digits) {
        if (digit.size == 1) continue;
        if (!digits_.empty() && digits_.back().stride == digit.size * digit.stride) {
            digits_.back() = {digits_.back().size * digit.size, digit.stride};
        } else {
            digits_.push_back(digit);
        }
    }
}

View View::stored_as(const Shape& shape, const Shape& order) {
    const Shape strides = permuted(row_major_strides(permuted(shape, order)), inverse_order(order));
    Digits digits;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        digits.push_back({shape[axis], strides[axis]});
    return View(digits);
}

std::optional<std::vector<View::Digits>> View::by_axis(const Shape& shape) const {
    std::vector<Digits> axes(shape.size());
    Digits left = digits_;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        for (Count wanted = shape[axis]; wanted > 1;) {
            Digit& last = left.back();
            const Count size = std::min(wanted, last.size);
            if (wanted % size != 0 || last.size % size != 0) return std::nullopt;
            axes[axis].insert(axes[axis].begin(), {size, last.stride});
            wanted /= size;
            last = {last.size / size, last.stride * size};
            if (last.size == 1) left.pop_back();
        }
    }
    return axes;
}

std::optional<View> View::transposed(const Shape& shape, const Shape& perm) const {
    // Axes that stay neighbours move as one, so they need not part a digit.
    Shape moved;
    std::ranges::copy_if(perm, std::back_inserter(moved),
                         [&](Count axis) { return shape[axis] > 1; });
    Shape joined = shape;
    for (std::size_t i = 1; i < moved.size(); ++i) {
        const auto is_one = [](Count size) { return size == 1; };
        if (moved[i - 1] < moved[i] &&
            std::all_of(shape.begin() + moved[i - 1] + 1, shape.begin() + moved[i], is_one)) {
            joined[moved[i]] *= std::exchange(joined[moved[i - 1]], 1);
        }
    }
    const std::optional<std::vector<Digits>> axes = by_axis(joined);
    if (!axes) return std::nullopt;
    Digits digits;
    for (const Count axis : perm) std::ranges::copy((*axes)[axis], std::back_inserter(digits));
    return View(digits);
}

std::optional<Shape> View::stored_order(const Shape& shape, const Shape& stored) const {
    const std::optional<std::vector<Digits>> axes = by_axis(shape);
    if (!axes) return std::nullopt;
    Shape ones;
    Shape others;
    for (Count axis = 0; axis < std::ssize(shape); ++axis) {
        if ((*axes)[axis].size() > 1) return std::nullopt;
        (shape[axis] == 1 ? ones : others).push_back(axis);
    }
    std::ranges::sort(others, std::greater(),
                      [&](Count axis) { return (*axes)[axis].front().stride; });
    const bool alike = std::ranges::is_permutation(shape, stored);
    if (!alike && in_order()) return axes_in_order(shape.size());
    // An axis of size 1 goes where the tensor has one, so that no reshape is needed.
    Shape order = others;
    for (Count at = 0, next = 0; next < std::ssize(ones); ++at) {
        if (!alike || stored[at] == 1) order.insert(order.begin() + at, ones[next++]);
    }
    return order;
}

View::Digits View::finest_digits(const Shape& shape, const Shape& stored) const {
    Digits digits;
    for (const Digits& axis : by_axis(shape).value_or(std::vector<Digits>(1, digits_))) {
        std::ranges::copy(axis, std::back_inserter(digits));
    }
    for (const Count stride : row_major_strides(stored)) {
        const auto cut = std::ranges::find_if(digits, [&](const Digit& digit) {
            const Count span = digit.size * digit.stride;
            return digit.stride < stride && stride < span && stride % digit.stride == 0 &&
                   span % stride == 0;
        });
        if (cut == digits.end()) continue;
        const Digit outer{cut->size * cut->stride / stride, stride};
        cut->size /= outer.size;
        digits.insert(cut, outer);
    }
    return digits;
}

Shape by_stride(const View::Digits& digits) {
    Shape order = axes_in_order(digits.size());
    std::ranges::sort(order, std::greater(), [&](Count i) { return digits[i].stride; });
    return order;
}

Shape sizes_of(const View::Digits& digits) {
    Shape sizes;
    for (const View::Digit& digit : digits) sizes.push_back(digit.size);
    return sizes;
}

}  // namespace tpusim::onnx
