#include "workloads/shapes/kernels.hpp"

#include <algorithm>
#include <numeric>

#include "isa/base/error.hpp"
#include "workloads/build/compilation.hpp"
#include "workloads/graph/binder.hpp"

namespace tpusim {
namespace {

/// What an input gives to the output.
using CopyOf = std::function<HostCopy(const Call&, const std::string& operand)>;

Kernel moving_kernel(std::string name, std::string summary, std::vector<std::string> lists,
                     decltype(Kernel::shape) shape, const CopyOf& copy_of) {
    return {.name = std::move(name),
            .summary = std::move(summary),
            .inputs = {{"x"}},
            .output = {"y"},
            .lower =
                [copy_of](Compilation& compilation, const Call& call) {
                    std::vector<GatherPart> parts;
                    parts.reserve(call.inputs.size());
                    for (const auto& [operand, id] : call.inputs) {
                        parts.push_back({id, {copy_of(call, operand)}});
                    }
                    compilation.assemble(parts);
                },
            .reference =
                [copy_of](const Call& call, const InputValues& inputs, const Machine&) {
                    Reference reference{Values(element_count(call.output_shape))};
                    for (const auto& [operand, values] : inputs) {
                        gather_values({copy_of(call, operand)}, *values, reference.values);
                    }
                    return reference;
                },
            .lists = std::move(lists),
            .shape = std::move(shape),
            .only_moves = true};
}

/// A list with an entry for each axis of x. One that was not given is `otherwise`.
std::vector<Count>& list_by_axis(CallBinder& binder, const std::string& name,
                                 const std::vector<Count>& otherwise) {
    std::vector<Count>& list = binder.list(name);
    if (list.empty()) list = otherwise;
    if (list.size() != otherwise.size()) {
        refuse("{} {} has {} entries, and there are {} axes {}; give one for each", name,
               shape_text(list), list.size(), otherwise.size(), binder.source("x"));
    }
    return list;
}

Shape reshaped(CallBinder& binder) {
    const Count elements = element_count(binder.required("x"));
    Shape shape = binder.list("shape");
    if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
        *open = 1;
        *open = elements / std::max<Count>(element_count(shape), 1);
    }
    if (element_count(shape) != elements) {
        refuse(
            "shape {} does not hold the {} elements {}; give sizes with that product, or -1 for "
            "one of them",
            shape_text(binder.list("shape")), elements, binder.source("x"));
    }
    return binder.list("shape") = shape;
}

Shape transposed(CallBinder& binder) {
    const Shape& x = binder.required("x");
    std::vector<Count> reversed(x.size());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    const std::vector<Count>& order = list_by_axis(binder, "perm", reversed);
    if (!std::ranges::is_permutation(order, reversed)) {
        refuse("perm {} is no order of the axes; name each from 0 to {} once", shape_text(order),
               x.size() - 1);
    }
    Shape shape;
    for (const Count axis : order) shape.push_back(x[axis]);
    return shape;
}

/// As Python: a negative index counts from the end, and one out of range is held to it.
Shape sliced(CallBinder& binder) {
    const Shape& x = binder.required("x");
    std::vector<Count>& steps = list_by_axis(binder, "steps", Shape(x.size(), 1));
    Shape firsts;
    Shape lasts;
    for (std::size_t i = 0; i < x.size(); ++i) {
        if (steps[i] == 0) refuse("steps {} has a 0; use 1 to keep an axis", shape_text(steps));
        steps[i] = std::clamp(steps[i], -x[i], x[i]);
        firsts.push_back(steps[i] > 0 ? 0 : -1);
        lasts.push_back(steps[i] > 0 ? x[i] : -x[i] - 1);
    }
    std::vector<Count>& starts = list_by_axis(binder, "starts", firsts);
    const std::vector<Count>& ends = list_by_axis(binder, "ends", lasts);
    Shape shape;
    for (std::size_t i = 0; i < x.size(); ++i) {
        const Count back = steps[i] < 0 ? 1 : 0;
        const auto held = [&](Count index) {
            return std::clamp(index < 0 ? index + x[i] : index, -back, x[i] - back);
        };
        const Count span = (held(ends[i]) - held(starts[i])) * (1 - 2 * back);
        if (span <= 0) {
            refuse("from {} to {} by {} takes nothing of axis {} {}; change starts or ends",
                   starts[i], ends[i], steps[i], i, binder.source("x"));
        }
        starts[i] = held(starts[i]);
        shape.push_back(ceil_div(span, std::abs(steps[i])));
    }
    return shape;
}

HostCopy slicing(const Call& call, const std::string& operand) {
    std::vector<Count> strides = row_major_strides(call.shapes.at(operand));
    Count first = 0;
    for (std::size_t i = 0; i < strides.size(); ++i) {
        first += call.lists.at("starts")[i] * strides[i];
        strides[i] *= call.lists.at("steps")[i];
    }
    return strided_copy(call.output_shape, strides, first);
}

Shape padded(CallBinder& binder) {
    Shape shape = binder.required("x");
    for (const std::string side : {"before", "after"}) {
        const std::vector<Count>& zeros = list_by_axis(binder, side, Shape(shape.size(), 0));
        for (std::size_t i = 0; i < shape.size(); ++i) {
            if (zeros[i] < 0)
                refuse("{} {} is negative; use slice to crop", side, shape_text(zeros));
            shape[i] = checked_add(shape[i], zeros[i]);
        }
    }
    return shape;
}

std::string part_operand(std::size_t number) { return "x" + std::to_string(number); }

Count joined_axis(const Call& call, std::size_t rank) {
    const Count axis = call.dim("axis");
    return axis < 0 ? axis + static_cast<Count>(rank) : axis;
}

Shape concatenated(CallBinder& binder) {
    Shape shape = binder.required(part_operand(0));
    const Count given = binder.dim("axis");
    const Count axis = joined_axis(binder.call(), shape.size());
    if (axis < 0 || axis >= std::ssize(shape)) {
        refuse("there is no axis {} {}; count from 0, or back from -1", given, binder.source("x0"));
    }
    for (std::size_t i = 1; i < binder.call().shapes.size(); ++i) {
        Shape part = binder.required(part_operand(i));
        if (part.size() == shape.size()) {
            part[axis] = shape[axis] = checked_add(shape[axis], part[axis]);
        }
        if (part != shape) {
            refuse("the sizes {} and {} differ on more than axis {}; make the others agree",
                   binder.source("x0"), binder.source(part_operand(i)), axis);
        }
    }
    return shape;
}

HostCopy joining(const Call& call, const std::string& operand) {
    std::vector<Count> corner(call.output_shape.size());
    const Count axis = joined_axis(call, corner.size());
    for (std::size_t i = 0; part_operand(i) != operand; ++i) {
        corner[axis] += call.shapes.at(part_operand(i))[axis];
    }
    return placing(call.shapes.at(operand), call.output_shape, corner);
}

Kernel concat_kernel() {
    constexpr Count kMostAxes = 64;
    Kernel kernel = moving_kernel("concat", "x0, x1 and so on, joined along an axis", {},
                                  concatenated, joining);
    kernel.dims = {{"axis", -1, -kMostAxes}};
    kernel.inputs.clear();
    for (std::size_t i = 0; i < kMostConcatenated; ++i) {
        kernel.inputs.push_back({part_operand(i), {}, {}, true});
    }
    return kernel;
}

}  // namespace

std::vector<Kernel> shape_kernels() {
    return {moving_kernel("reshape", "x's elements in their order, in another shape", {"shape"},
                          reshaped,
                          [](const Call& call, const std::string&) {
                              return strided_copy({element_count(call.output_shape)}, {1});
                          }),
            moving_kernel("transpose", "axis i of y is axis perm[i] of x", {"perm"}, transposed,
                          [](const Call& call, const std::string& x) {
                              return transposing(call.shapes.at(x), call.lists.at("perm"));
                          }),
            moving_kernel("slice", "x[start:end:step] on each axis", {"starts", "ends", "steps"},
                          sliced, slicing),
            moving_kernel(
                "expand", "x, broadcast against a shape", {"shape"},
                [](CallBinder& binder) {
                    return broadcast(binder.required("x"), binder.list("shape"));
                },
                [](const Call& call, const std::string& x) {
                    return expanding(call.shapes.at(x), call.output_shape);
                }),
            moving_kernel(
                "pad", "x with zeros before and after each axis", {"before", "after"}, padded,
                [](const Call& call, const std::string& x) {
                    return placing(call.shapes.at(x), call.output_shape, call.lists.at("before"));
                }),
            concat_kernel()};
}

}  // namespace tpusim
