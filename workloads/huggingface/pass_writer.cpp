#include "workloads/huggingface/pass_writer.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tpusim::hf {

void PassWriter::enter(const std::string& block, const LayerPlace& place) {
    block_ = pass_.prefix + block;
    Count runs = 0;
    for (const auto& [stage, count] : place.runs) runs += count;
    repeats_ =
        checked_mul(checked_mul(runs, pass_.split.micro_batches), std::max(pass_.steps, Count{1}));
    rearrangements_ = collectives_ = 0;
    if (pass_.split.pipeline > 1) plan_.layers[block_] = place;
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

TensorId PassWriter::linear_to(const HeldAxis& outputs, const std::string& name, TensorId x,
                               Linear linear) {
    linear.n = outputs.held;
    const TensorId y = this->linear(name, x, linear);
    shard_operand("w", {outputs, whole_axis(width(x))});
    shard_operand("bias", {outputs});
    return y;
}

TensorId PassWriter::linear_from(const HeldAxis& inputs, const std::string& name, TensorId x,
                                 const Linear& linear) {
    const TensorId y = this->linear(name, x, linear);
    shard_operand("w", {whole_axis(linear.n), inputs});
    shard_operand("bias", {held_once(linear.n, pass_.split.tensor)});
    return partial(y);
}

TensorId PassWriter::norm(NormKind kind, const std::string& name, TensorId x) {
    return call({.kernel = norm_kernel(kind), .name = name, .inputs = {{"x", x}}, .op = "norm"});
}

TensorId PassWriter::combine(const std::string& kernel, const std::string& name, TensorId x,
                             TensorId z) {
    const TensorId y = call({.kernel = kernel, .name = name, .inputs = {{"x", x}, {"z", z}}});
    return kernel == "mul" && partial_.contains(x) ? partial(y) : y;
}

HeldAxis PassWriter::sequences(Count each) const {
    const Count of_replica = ceil_div(pass_.whole_batch, pass_.split.data);
    return widened(runs_of(pass_.whole_batch, pass_.batch,
                           [=](const ChipPlace& place) { return place.replica * of_replica; }),
                   each);
}

Shard& PassWriter::shard(TensorId input, std::vector<HeldAxis> axes) {
    return plan_.shards[input] = {workload_.tensors[input].name, std::move(axes)};
}

void PassWriter::shard_operand(const std::string& operand, std::vector<HeldAxis> axes) {
    const auto input = last_call().inputs.find(operand);
    if (input != last_call().inputs.end()) shard(input->second, std::move(axes));
}

TensorId PassWriter::as_in_whole(TensorId x, const std::string& name) {
    Shard& result = shard(x, {sequences(workload_.tensors[x].elements() / pass_.batch)});
    if (!name.empty()) result.whole = fmt::format("{}.{}", block_, name);
    return x;
}

void PassWriter::set_routes(const std::string& name, std::function<std::vector<Count>()> routes) {
    plan_.routes[fmt::format("{}.{}", block_, name)] = std::move(routes);
}

TensorId PassWriter::collective(const std::string& kernel, TensorId x, Count group, Count stride,
                                Dims dims) {
    dims.insert({{"group", group}, {"stride", stride}});
    Settings settings = {{"library", pass_.library}};
    if (kernel == "all_reduce") {
        settings.insert({{"algorithm", pass_.algorithm}, {"protocol", pass_.protocol}});
    }
    return call({.kernel = kernel,
                 .name = fmt::format("{}{}", kernel, ++collectives_),
                 .inputs = {{"x", x}},
                 .dims = std::move(dims),
                 .settings = std::move(settings),
                 .op = kernel});
}

TensorId PassWriter::partial(TensorId x) {
    if (pass_.split.tensor > 1) partial_.insert(x);
    return x;
}

TensorId PassWriter::total(TensorId x) {
    return partial_.contains(x) ? collective("all_reduce", x, pass_.split.tensor, 1) : x;
}

TensorId PassWriter::add(const std::string& name, TensorId x, TensorId z) {
    if (partial_.contains(x) && partial_.contains(z)) return partial(combine("add", name, x, z));
    const TensorId first = total(x);
    return combine("add", name, first, total(z));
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
