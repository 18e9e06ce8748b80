#include "workloads/huggingface/pass_writer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tpusim::hf {

void PassWriter::enter(const std::string& block, Count repeats) {
    block_ = pass_.prefix + block;
    repeats_ = checked_mul(repeats, std::max(pass_.steps, Count{1}));
    rearrangements_ = 0;
}

TensorId PassWriter::input(const std::string& name, Shape shape) {
    return workload_.add_input(fmt::format("{}.{}", block_, name), std::move(shape));
}

TensorId PassWriter::call(CallRequest request) {
    if (request.op.empty()) request.op = request.name;
    request.name = fmt::format("{}.{}", block_, request.name);
    request.layer = block_;
    request.repeats = repeats_;
    return workload_.add_call(request);
}

TensorId PassWriter::linear(const std::string& name, TensorId x, const Linear& linear) {
    return call(
        {.kernel = "linear",
         .name = name,
         .inputs = {{"x", x}},
         .dims = {{"n", linear.n}},
         .settings = {{"bias", linear.bias ? "yes" : "no"}, {"activation", linear.activation}},
         .quantised = linear.quantised});
}

TensorId PassWriter::norm(NormKind kind, const std::string& name, TensorId x) {
    return call({.kernel = norm_kernel(kind), .name = name, .inputs = {{"x", x}}, .op = "norm"});
}

TensorId PassWriter::combine(const std::string& kernel, const std::string& name, TensorId x,
                             TensorId z) {
    return call({.kernel = kernel, .name = name, .inputs = {{"x", x}, {"z", z}}});
}

TensorId PassWriter::rearrange(CallRequest request) {
    request.name = fmt::format("{}{}", request.kernel, ++rearrangements_);
    request.op = "relayout";
    return call(std::move(request));
}

TensorId PassWriter::reshape(TensorId x, const Shape& shape) {
    if (workload_.tensors[x].shape == shape) return x;
    return rearrange({.kernel = "reshape", .inputs = {{"x", x}}, .lists = {{"shape", shape}}});
}

TensorId PassWriter::slice(TensorId x, std::size_t axis, Count first, Count count) {
    Shape ends = workload_.tensors[x].shape;
    if (ends[axis] == count) return x;
    Shape starts(ends.size());
    starts[axis] = first;
    ends[axis] = first + count;
    return rearrange(
        {.kernel = "slice", .inputs = {{"x", x}}, .lists = {{"starts", starts}, {"ends", ends}}});
}

TensorId PassWriter::concat(TensorId first, TensorId second, Count axis) {
    return rearrange(
        {.kernel = "concat", .inputs = {{"x0", first}, {"x1", second}}, .dims = {{"axis", axis}}});
}

TensorId PassWriter::expand(TensorId x, const Shape& shape) {
    if (workload_.tensors[x].shape == shape) return x;
    return rearrange({.kernel = "expand", .inputs = {{"x", x}}, .lists = {{"shape", shape}}});
}

TensorId PassWriter::swap_leading_axes(TensorId x) {
    return rearrange({.kernel = "transpose", .inputs = {{"x", x}}, .lists = {{"perm", {1, 0, 2}}}});
}

}  // namespace tpusim::hf
