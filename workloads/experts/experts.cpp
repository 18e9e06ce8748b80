#include "workloads/experts/experts.hpp"

#include "workloads/experts/choices.hpp"
#include "workloads/experts/mlps.hpp"
#include "workloads/experts/shares.hpp"
#include "workloads/vector/lower.hpp"
#include "workloads/vector/row_copies.hpp"

namespace tpusim {
namespace {

/// The tokens in strips, and then the first ones again, for a run that passes the last.
ColumnView line_up_tokens(Compilation& compilation, const Stored& x, const Routing& routing,
                          const std::string& suffix) {
    const Machine& machine = compilation.machine();
    const Count tokens = compilation.call().dim("tokens");
    const Count width = compilation.call().dim("width");
    const Count again = routing.groups.front().most_rows() - 1;
    const Extent longer{tokens + again, width};
    const ColumnView lined_up(
        compilation.write(compilation.temporary("tokens" + suffix, {longer.rows, width}),
                          strip_layout(longer, machine), x.format));
    RowCopies copies(machine, width, x.format, x.format);
    copies.add({ColumnView(x)}, {lined_up}, tokens);
    copies.add({ColumnView(x)}, {lined_up, tokens}, again);
    compilation.add_stage(copies.stage(), "sort");
    return lined_up;
}

void lower_experts(Compilation& compilation, const Call& call) {
    const Extent matrix{call.dim("tokens"), call.dim("width")};
    const TensorId id = call.inputs.at("x");
    const NumberFormat format = row_format(compilation, id);
    const ChoiceWeights weights = weigh_choices(compilation, call);
    const Stored x = read_in_like_blocks(compilation, id, matrix,
                                         banded_layout(1, matrix, compilation.machine()), format);
    const RoutingProblem problem = RoutingProblem::of(call);
    NumberFormat result_format = format;
    for_each_share(compilation, call, problem.busiest(),
                   [&](Count share, const std::string& suffix) {
                       const Routing routing(problem, share);
                       std::optional<ChoiceResults> results;
                       const auto make_results = [&](NumberFormat written) {
                           result_format = written;
                           results.emplace(compilation, "slots" + suffix, routing.first_slot,
                                           routing.slots, written);
                           return std::pair(ColumnView(results->stored), results->origin);
                       };
                       if (routing.slots == 0) {
                           make_results(result_format);
                       } else {
                           run_experts(compilation, call, routing,
                                       {line_up_tokens(compilation, x, routing, suffix),
                                        matrix.rows, format, make_results},
                                       suffix);
                       }
                       sum_choices(compilation, call, weights, *results);
                       compilation.last_stage().launches = call.dim("launches");
                   });
}

Reference experts_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    const Count tokens = call.dim("tokens");
    const Count width = call.dim("width");
    const Values weights = exact_choice_weights(call, *inputs.at("logits"));
    const RoutingProblem problem = RoutingProblem::of(call);
    const Routing routing(problem, share_checked(call).value_or(problem.busiest()));
    const std::vector<Count> experts =
        call.lists.contains("routes") ? call.lists.at("routes") : routing.expert_by_slot();
    Reference reference{Values(tokens * width), expert_error(call, machine)};
    for (Count i = 0; i < std::ssize(experts); ++i) {
        const Count slot = routing.first_slot + i;
        const Count row = slot % tokens * width;
        add_exact_expert(call, inputs, experts[i], &(*inputs.at("x"))[row], weights[slot],
                         &reference.values[row]);
    }
    return reference;
}

}  // namespace

Kernel experts_kernel() {
    Kernel kernel = kernel_of_experts();
    kernel.name = "experts";
    kernel.summary = "the weighted sum of the gated MLPs that each token is routed to";
    kernel.dims.push_back({"launches", 1});
    kernel.inputs.insert(kernel.inputs.begin(),
                         {{"x", {"tokens", "width"}}, {"logits", {"tokens", "experts"}}});
    kernel.output = {"y", {"tokens", "width"}};
    kernel.lower = lower_experts;
    kernel.reference = experts_reference;
    return kernel;
}

}  // namespace tpusim
