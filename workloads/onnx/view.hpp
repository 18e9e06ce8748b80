#pragma once

#include <optional>

#include "workloads/graph/shape.hpp"

namespace tpusim::onnx {

/// An order in which to take all the elements of a row-major tensor. A reshape leaves it as it is,
/// and a transpose changes it, so neither need move anything until a kernel wants another order.
class View {
public:
    /// One digit of an element's number in the view, and how far it moves in the tensor.
    struct Digit {
        Count size = 1;
        Count stride = 1;
        bool operator==(const Digit&) const = default;
    };
    using Digits = std::vector<Digit>;

    /// Outermost first. Digits that run on from one another are joined.
    explicit View(const Digits& digits);
    /// Of a tensor that holds the axes of `shape` in this order.
    static View stored_as(const Shape& shape, const Shape& order);

    [[nodiscard]] const Digits& digits() const { return digits_; }
    [[nodiscard]] bool in_order() const { return digits_.size() <= 1; }
    /// The digits of each axis. Nothing where an axis would end within a digit that it does not
    /// divide.
    [[nodiscard]] std::optional<std::vector<Digits>> by_axis(const Shape& shape) const;
    [[nodiscard]] std::optional<View> transposed(const Shape& shape, const Shape& perm) const;
    /// The order of the axes of `shape` in a tensor of shape `stored`, where each is whole there.
    [[nodiscard]] std::optional<Shape> stored_order(const Shape& shape, const Shape& stored) const;
    /// With a digit cut wherever an axis of `shape` or of `stored` ends within it.
    [[nodiscard]] Digits finest_digits(const Shape& shape, const Shape& stored) const;

    bool operator==(const View&) const = default;

private:
    Digits digits_;
};

/// The numbers of the digits, from the largest stride down.
Shape by_stride(const View::Digits& digits);
Shape sizes_of(const View::Digits& digits);

}  // namespace tpusim::onnx
