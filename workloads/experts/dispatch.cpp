#include "workloads/experts/dispatch.hpp"

#include <algorithm>
#include <cmath>

#include "isa/base/error.hpp"
#include "workloads/experts/choices.hpp"
#include "workloads/experts/mlps.hpp"
#include "workloads/experts/shares.hpp"
#include "workloads/graph/binder.hpp"
#include "workloads/vector/lower.hpp"
#include "workloads/vector/row_copies.hpp"

namespace tpusim {
namespace {

/// Row-major, so that the rows for one chip are one message.
TensorLayout sent_layout(const Call& call, const Machine& machine) {
    const Count width = call.dim("width");
    return TensorLayout::row_major({call.dim("rows"), width},
                                   round_up(width, strip_columns(machine)));
}

ColumnView sent_view(const Stored& stored, const Machine& machine) {
    const Bytes element = element_bytes(stored.format);
    ColumnView view(stored);
    view.band = 1;
    view.band_stride = view.row_stride = (element * stored.layout.padded().columns).count();
    view.strip_stride = (element * strip_columns(machine)).count();
    return view;
}

Stored read_sent(Compilation& compilation, const Call& call) {
    const TensorId x = call.inputs.at("x");
    return compilation.read(x, sent_layout(call, compilation.machine()),
                            row_format(compilation, x));
}

SlotRange slots_of_share(const Call& call, Count share) {
    const SlotRange slots(call.product({"tokens", "top_k"}), share_count(call), share);
    if (slots.count > call.dim("rows")) {
        refuse("{} rows cannot hold the {} choices of its tokens; raise rows", call.dim("rows"),
               slots.count);
    }
    return slots;
}

/// Rows past the last slot go on through the tokens, and nothing reads their results.
void lower_dispatch(Compilation& compilation, const Call& call) {
    const Machine& machine = compilation.machine();
    const Extent matrix{call.dim("tokens"), call.dim("width")};
    const Count rows = call.dim("rows");
    const TensorId id = call.inputs.at("x");
    const NumberFormat format = row_format(compilation, id);
    const ColumnView x(
        read_in_like_blocks(compilation, id, matrix, banded_layout(1, matrix, machine), format));
    for_each_share(compilation, call, 0, [&](Count share, const std::string&) {
        const ColumnView y = sent_view(
            shared_output(compilation, call, sent_layout(call, machine), format), machine);
        const Count token = slots_of_share(call, share).first % matrix.rows;
        const Count head = token > 0 ? std::min(rows, matrix.rows - token) : 0;
        const Count passes = (rows - head) / matrix.rows;
        const Count done = head + passes * matrix.rows;
        RowCopies copies(machine, matrix.columns, format, format);
        copies.add({x, token}, {y}, head);
        if (passes > 0) copies.add({x}, {y, head, matrix.rows}, matrix.rows, passes);
        copies.add({x}, {y, done}, rows - done);
        compilation.add_stage(copies.stage());
    });
    compilation.mark_exact(call.output);
}

Reference dispatch_reference(const Call& call, const InputValues& inputs, const Machine&) {
    const Count width = call.dim("width");
    const Count first = slots_of_share(call, share_checked(call).value_or(0)).first;
    Reference reference{Values(call.product({"rows", "width"}))};
    for (Count row = 0; row < call.dim("rows"); ++row) {
        std::copy_n(inputs.at("x")->begin() + (first + row) % call.dim("tokens") * width, width,
                    reference.values.begin() + row * width);
    }
    return reference;
}

Routing received_routing(const Call& call) {
    if (const Count slots = Routing(call).slots; slots > call.dim("rows")) {
        refuse("the routing takes {} rows to this chip's experts, and x has {}; raise rows", slots,
               call.dim("rows"));
    }
    return Routing::padded(RoutingProblem::of(call), call.dim("rows"));
}

void lower_expert_mlps(Compilation& compilation, const Call& call) {
    const Machine& machine = compilation.machine();
    const Stored x = read_sent(compilation, call);
    const auto write_results = [&](NumberFormat format) {
        const Stored y = compilation.write(call.output, sent_layout(call, machine), format);
        return std::pair(sent_view(y, machine), Count{0});
    };
    run_experts(compilation, call, received_routing(call),
                {sent_view(x, machine), call.dim("rows"), x.format, write_results});
}

Reference expert_mlps_reference(const Call& call, const InputValues& inputs,
                                const Machine& machine) {
    const Count width = call.dim("width");
    const std::vector<Count> experts = received_routing(call).expert_by_slot();
    Reference reference{Values(call.product({"rows", "width"})), expert_error(call, machine)};
    for (Count row = 0; row < std::ssize(experts); ++row) {
        add_exact_expert(call, inputs, experts[row], &(*inputs.at("x"))[row * width], 1,
                         &reference.values[row * width]);
    }
    return reference;
}

void lower_combine(Compilation& compilation, const Call& call) {
    const Machine& machine = compilation.machine();
    const ChoiceWeights weights = weigh_choices(compilation, call);
    const Stored x = read_sent(compilation, call);
    for_each_share(compilation, call, 0, [&](Count share, const std::string& suffix) {
        const SlotRange slots = slots_of_share(call, share);
        const ChoiceResults results(compilation, "slots" + suffix, slots.first, slots.count,
                                    x.format);
        if (slots.count > 0) {
            RowCopies copies(machine, call.dim("width"), x.format, x.format);
            copies.add({sent_view(x, machine)},
                       {ColumnView(results.stored), slots.first - results.origin}, slots.count);
            // A library's sum reads the rows where they landed.
            compilation.add_stage(copies.stage(), "scatter").launches = 0;
        }
        sum_choices(compilation, call, weights, results);
    });
}

Reference combine_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    const Count width = call.dim("width");
    const Values weights = exact_choice_weights(call, *inputs.at("logits"));
    const SlotRange slots = slots_of_share(call, share_checked(call).value_or(0));
    // The weights are rounded as any tensor is.
    Reference reference{Values(call.product({"tokens", "width"})),
                        std::hypot(rounding_error(machine), lane_error(machine))};
    for (Count i = 0; i < slots.count * width; ++i) {
        const Count slot = slots.first + i / width;
        reference.values[slot % call.dim("tokens") * width + i % width] +=
            weights[slot] * (*inputs.at("x"))[i];
    }
    return reference;
}

Kernel expert_mlps_kernel() {
    Kernel kernel = kernel_of_experts();
    kernel.name = "expert_mlps";
    kernel.summary = "the gated MLPs of the experts that are held, on the rows that reach them";
    kernel.dims.insert(kernel.dims.begin(), DimDeclaration{"rows"});
    kernel.inputs.insert(kernel.inputs.begin(), OperandDeclaration{"x", {"rows", "width"}});
    kernel.output = {"y", {"rows", "width"}};
    kernel.lower = lower_expert_mlps;
    kernel.reference = expert_mlps_reference;
    return kernel;
}

}  // namespace

SlotRange::SlotRange(Count pairs, Count shares, Count share)
    : first(std::min(pairs, ceil_div(pairs, shares) * share)),
      count(std::min(pairs - first, ceil_div(pairs, shares))) {}

std::vector<Kernel> dispatch_kernels() {
    const auto check_top_k = [](Dims& dims) {
        if (dims["top_k"] <= dims["experts"]) return;
        refuse("top_k is {}, but there are only {} experts; lower it", dims["top_k"],
               dims["experts"]);
    };
    return {{.name = "dispatch",
             .summary = "a row for each of each token's choices, to send to the experts' chips",
             .dims = {{"tokens"}, {"width"}, {"rows"}, {"top_k", 2}},
             .inputs = {{"x", {"tokens", "width"}}},
             .output = {"y", {"rows", "width"}},
             .lower = lower_dispatch,
             .reference = dispatch_reference},
            expert_mlps_kernel(),
            {.name = "combine",
             .summary = "the weighted sum of the rows that came back for each token",
             .dims = {{"tokens"}, {"width"}, {"rows"}, {"experts"}, {"top_k", 2}},
             .inputs = {{"x", {"rows", "width"}}, {"logits", {"tokens", "experts"}}},
             .output = {"y", {"tokens", "width"}},
             .derive = check_top_k,
             .lower = lower_combine,
             .reference = combine_reference}};
}

}  // namespace tpusim
