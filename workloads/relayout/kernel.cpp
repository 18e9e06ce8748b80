#include <array>

#include "isa/base/text.hpp"
#include "isa/machine/interlink.hpp"
#include "workloads/build/relayout.hpp"
#include "workloads/meshes/host_side.hpp"
#include "workloads/relayout/route.hpp"
#include "workloads/relayout/sharded.hpp"
#include "workloads/vector/lower.hpp"

namespace tpusim {
namespace {

using Outcome = credits::RelayoutPlan::Outcome;

constexpr std::size_t kMovingAxes = 3;

/// The run of n elements is the last axis of both orders.
credits::Permutation permutation_of(const Call& call, Bytes element) {
    credits::Permutation permutation{
        {call.dim("a"), call.dim("b"), call.dim("c"), call.dim("n")}, {}, element};
    for (const char axis : call.settings.at("order")) permutation.order.push_back(axis - 'a');
    permutation.order.push_back(kMovingAxes);
    return permutation;
}

/// The result, as it lies among the source's rows before anything has moved.
Stored unmoved_view(Stored source, const credits::Permutation& permutation) {
    const Shape& shape = permutation.shape;
    const std::array<Axis, kMovingAxes + 1> axes = {{{shape[0], shape[1] * shape[2], 0},
                                                     {shape[1], shape[2], 0},
                                                     {shape[2], 1, 0},
                                                     {shape[3], 0, 1}}};
    source.layout.axes.clear();
    for (const std::size_t axis : permutation.order) source.layout.axes.push_back(axes[axis]);
    return source;
}

Move move_of(const Stored& view, Count to) {
    const Count word = kWordBytes.count();
    const Count run = view.block_bytes().count();
    Move move{view.address, to, {{run / word, word, word}}};
    Count stride = run;
    for (std::size_t i = kMovingAxes; i-- > 0;) {
        const Axis& axis = view.layout.axes[i];
        move.loops.push_back({axis.size, axis.row_step * run, stride});
        stride *= axis.size;
    }
    return move;
}

void note_links(Compilation& compilation, const std::string& tensor,
                const credits::Relayout& relayout, bool over_links) {
    if (relayout.sharding.meshes == 1) return;
    const credits::LinkTraffic links =
        link_traffic(relayout.permutation, relayout.sharding, credit_rates(compilation.machine()));
    const std::string fate =
        links.axis_survives
            ? "the shard axis survives, which costs no link credits"
            : fmt::format("{} change mesh, for {} link credits", binary_size(links.crossing),
                          grouped(checked_round(links.credits)));
    compilation.note(
        fmt::format("{} over {} meshes: {}{}", excerpt(tensor), relayout.sharding.meshes, fate,
                    over_links ? "" : "; one mesh runs it all, so no link is simulated"));
}

void lower_relayout(Compilation& compilation, const Call& call) {
    const TensorId x = call.inputs.at("x");
    const std::string tensor = compilation.tensors()[x].logical.name;
    const std::optional<Stored> written = compilation.written(x);
    const NumberFormat format = written ? written->format : compilation.result_format();
    const credits::Relayout relayout{
        .permutation = permutation_of(call, element_bytes(format)),
        .sharding = {call.dim("meshes"),
                     static_cast<std::size_t>(call.settings.at("shard")[0] - 'a')},
        .result_is_read = compilation.at_last_call() || compilation.readers(call.output) > 0};
    const TensorLayout rows =
        TensorLayout::row_major({call.dim("rows"), call.dim("n")}, call.dim("n"));
    const bool has_meshes =
        relayout.sharding.meshes > 1 && call.dim("rows") > 1 &&
        relayout.sharding.meshes <= interlink::mesh_count(compilation.machine());
    // Which routes are open over the links is not one mesh's to say.
    const credits::RelayoutPlan plan = has_meshes
                                           ? credits::plan_relayout(relayout, {.word = kWordBytes})
                                           : plan_route(compilation, relayout, true);
    // A program must have a stage, so a result that would need none is copied once more.
    const bool is_alone = compilation.at_last_call() && compilation.stage_count() == 0;
    const bool only_copied = plan.outcome == Outcome::unchanged && is_alone;
    const bool stays =
        plan.outcome == Outcome::dropped || (plan.outcome == Outcome::unchanged && !only_copied);
    const bool lies_in_rows =
        written && written->layout.matrix_pitch(1, {call.dim("rows"), call.dim("n")});
    const Stored view = unmoved_view(
        stays && lies_in_rows ? *written : compilation.read(x, rows, format), relayout.permutation);
    if (stays) {
        compilation.note(fmt::format("{} is dropped: {}", excerpt(call.name), plan.reason));
        return compilation.alias(call.output, view);
    }
    const bool over_links = has_meshes && plan.outcome == Outcome::routed;
    note_links(compilation, tensor, relayout, over_links);
    if (over_links) {
        if (view.address >= kOnChipBase || compilation.tensors()[call.output].placed)
            refuse("a sharded tensor lies in gmem; drop --place, or the dim meshes");
        const bool supplied = is_supplied(compilation, view);
        const Move move = move_of(view, compilation.write(call.output, rows, format).address);
        return lower_sharded_relayout(compilation, {tensor, relayout, move, supplied});
    }
    const auto copy_to_result = [&](TensorId source) {
        compilation.note(
            fmt::format("{} runs as a plain copy: {}", excerpt(call.name), plan.reason));
        lower_elements(compilation, {.matrix = {call.dim("rows"), call.dim("n")},
                                     .inputs = {source},
                                     .outputs = {call.output},
                                     .sweeps = {element_sweep(function_named("copy"))}});
    };
    if (only_copied) return copy_to_result(x);
    if (plan.outcome == Outcome::host_round_trip) {
        const bool by_host = !copies_on_device(compilation.machine(), format);
        const TensorId moved =
            by_host && is_alone ? compilation.temporary("moved", call.output_shape) : call.output;
        const Stored result = compilation.write(moved, rows, format);
        const Gather all = {strided_copy({call.product({"rows", "n"})}, {1})};
        if (copy_on_device(compilation, tensor, {{view, all}}, result)) return;
        relayout_on_host(compilation, tensor, view, result, plan.reason);
        if (moved != call.output) copy_to_result(moved);
        return;
    }
    require_vector_core(compilation.machine());
    // The result takes the source's place unless another call, or a check, still needs that.
    if (!written && compilation.readers(x) == 1 && !compilation.tensors()[call.output].placed) {
        compilation.alias(call.output, {view.address, rows, format});
    } else {
        compilation.write(call.output, rows, format);
    }
    take_route(compilation, tensor, plan,
               {move_of(view, compilation.tensors()[call.output].copies.front().address)});
}

Reference relayout_reference(const Call& call, const InputValues& inputs, const Machine&) {
    const std::string& order = call.settings.at("order");
    const auto size = [&](std::size_t i) { return call.dim(order.substr(i, 1)); };
    Reference reference;
    for (Count row = 0; row < call.dim("rows"); ++row) {
        std::map<char, Count> index = {{order[0], row / size(2) / size(1)},
                                       {order[1], row / size(2) % size(1)},
                                       {order[2], row % size(2)}};
        const Count source = (index['a'] * call.dim("b") + index['b']) * call.dim("c") + index['c'];
        const auto first = inputs.at("x")->begin() + source * call.dim("n");
        reference.values.insert(reference.values.end(), first, first + call.dim("n"));
    }
    return reference;
}

}  // namespace

Kernel relayout_kernel() {
    return {.name = "relayout",
            .summary = "x[a,b,c,n] with its first three axes in another order",
            .dims = {{"a"}, {"b"}, {"c", 1}, {"n", vec::kChunk}, {"meshes", 1}},
            .settings = {{"order", {"bac", "acb", "bca", "cab", "cba", "abc"}},
                         {"shard", {"a", "b", "c"}}},
            .inputs = {{"x", {"rows", "n"}}},
            .output = {"y", {"rows", "n"}},
            .derive =
                [](Dims& dims) {
                    dims["rows"] = checked_mul(dims["a"], checked_mul(dims["b"], dims["c"]));
                },
            .lower = lower_relayout,
            .reference = relayout_reference};
}

}  // namespace tpusim
