#include "workloads/collectives/kernels.hpp"

#include <algorithm>
#include <cmath>

#include "isa/base/real.hpp"
#include "workloads/collectives/lower.hpp"
#include "workloads/graph/binder.hpp"

namespace tpusim {
namespace {

/// Of fp16 or bf16, which `bytes` counts.
constexpr Count kCollectiveElement = 2;

CollectiveKind kind_named(std::string_view name) {
    return static_cast<CollectiveKind>(std::ranges::find(kCollectiveNames, name) -
                                       kCollectiveNames.begin());
}

/// The input of a call that gives `bytes`: a row for each piece that it holds.
Shape shape_for_bytes(CollectiveKind kind, Count bytes, Count group) {
    const Count pieces =
        kind == CollectiveKind::all_reduce || kind == CollectiveKind::send ? 1 : group;
    const Count unit = pieces * kCollectiveElement;
    if (bytes % unit != 0) {
        refuse("{} bytes are not {}whole 16-bit elements; use {}", bytes,
               pieces > 1 ? fmt::format("{} pieces of ", pieces) : "", round_up(bytes, unit));
    }
    return {kind == CollectiveKind::all_gather ? 1 : pieces, bytes / unit};
}

Shape collected_shape(CollectiveKind kind, Shape x, Count group) {
    if (kind == CollectiveKind::all_reduce || kind == CollectiveKind::send) return x;
    if (x.size() < 2) refuse("x has the shape {}; give it rows and columns", shape_text(x));
    if (kind != CollectiveKind::all_gather && x[0] % group != 0) {
        refuse("x has the shape {}, whose first axis {} chips cannot share; make it a multiple",
               shape_text(x), group);
    }
    if (kind == CollectiveKind::all_gather) x[0] = checked_mul(x[0], group);
    if (kind == CollectiveKind::reduce_scatter) x[0] /= group;
    return x;
}

/// Until the chips are counted, a group of all of them is taken as one.
Shape bind_collective(CallBinder& binder) {
    const CollectiveKind kind = kind_named(binder.call().kernel->name);
    const Count group = binder.dim("group");
    const Count bytes = binder.dim("bytes");
    if (binder.shape("x") == nullptr) {
        if (bytes == 0) refuse("{} has no size; add --dim bytes=N", binder.call().kernel->name);
        binder.supply("x", shape_for_bytes(kind, bytes, std::max<Count>(group, 1)));
    } else if (bytes > 0) {
        refuse("x has a shape, and bytes gives it another; keep one");
    }
    return collected_shape(kind, binder.required("x"), std::max<Count>(group, 1));
}

Reference collective_reference(const Call& call, const std::vector<InputValues>& inputs,
                               Count rank) {
    const CollectiveKind kind = kind_named(call.kernel->name);
    const Count group = std::ssize(inputs);
    Reference reference{Values(element_count(call.output_shape))};
    const Count size = std::ssize(reference.values);
    const Count piece = size / group;
    for (Count from = 0; from < group; ++from) {
        const Values& x = *inputs[from].at("x");
        const auto add = [&](Count first, Count count, Count to) {
            for (Count i = 0; i < count; ++i) reference.values[to + i] += x[first + i];
        };
        switch (kind) {
            case CollectiveKind::all_reduce: add(0, size, 0); break;
            case CollectiveKind::reduce_scatter: add(rank * size, size, 0); break;
            case CollectiveKind::all_gather: add(0, piece, from * piece); break;
            case CollectiveKind::all_to_all: add(rank * piece, piece, from * piece); break;
            case CollectiveKind::send:
                if ((from + 1) % group == rank &&
                    ChipRange{call.dim("first"), call.dim("senders")}.holds(from *
                                                                            call.dim("stride"))) {
                    add(0, size, 0);
                }
                break;
        }
    }
    if (kind == CollectiveKind::all_reduce || kind == CollectiveKind::reduce_scatter) {
        // A ring rounds at each chip, to bf16 at worst, a partial sum that grows along the way.
        constexpr double kRounding = 0x1p-9;
        reference.error = kRounding * std::sqrt(real(group) / 2);
    }
    return reference;
}

Kernel collective_kernel(CollectiveKind kind, std::string summary) {
    Kernel kernel{
        .name = std::string(kCollectiveNames.at(static_cast<std::size_t>(kind))),
        .summary = std::move(summary),
        .dims = {{"bytes", 0, 0}, {"group", 0, 0}, {"stride", 1}},
        .settings = collective_settings(),
        .inputs = {{"x"}},
        .output = {"y"},
        .lower = [kind](Compilation& compilation,
                        const Call& call) { lower_collective(compilation, call, kind); },
        .reference = [](const Call& call, const InputValues& inputs,
                        const Machine&) { return collective_reference(call, {inputs}, 0); },
        .shape = bind_collective,
        .group_reference = collective_reference};
    if (kind == CollectiveKind::send)
        kernel.dims.insert(kernel.dims.end(), {{"first", 0, 0}, {"senders", 0, 0}});
    return kernel;
}

bool has_uncounted_group(const Call& call) {
    return call.kernel->group_reference && call.dim("group") == 0;
}

}  // namespace

std::vector<SettingDeclaration> collective_settings() {
    std::vector<std::string> algorithms = {"auto"};
    algorithms.insert(algorithms.end(), kAlgorithmNames.begin(), kAlgorithmNames.end());
    return {{"library", {"engine", "nccl"}},
            {"algorithm", algorithms},
            {"protocol", {"auto", "fenced", "flagged", "direct"}}};
}

std::vector<Kernel> collective_kernels() {
    return {
        collective_kernel(CollectiveKind::all_reduce,
                          "y = the sum of x over a group of chips, on each"),
        collective_kernel(CollectiveKind::all_gather,
                          "y = the x of each chip of a group, one below another"),
        collective_kernel(CollectiveKind::reduce_scatter,
                          "y = a chip's share of the rows of the group's sum"),
        collective_kernel(CollectiveKind::all_to_all,
                          "y = a chip's share of the rows of each chip's x"),
        collective_kernel(CollectiveKind::send, "y = the x of the chip before it in its group")};
}

std::optional<Workload> with_groups_counted(const Workload& workload, const Machine& machine) {
    if (std::ranges::none_of(workload.calls, has_uncounted_group)) return std::nullopt;
    Workload counted = workload;
    for (Call& call : counted.calls) {
        if (!has_uncounted_group(call)) continue;
        const CollectiveKind kind = kind_named(call.kernel->name);
        const Count group = call.dims["group"] = group_of(call, machine.chips.count).size;
        Shape& x = call.shapes.at("x");
        if (call.dim("bytes") > 0) {
            x = shape_for_bytes(kind, call.dim("bytes"), group);
            counted.tensors[call.inputs.at("x")].shape = x;
        }
        const Shape y = collected_shape(kind, x, group);
        const auto reads_it = [&](const Call& other) {
            return std::ranges::any_of(
                other.inputs, [&](const auto& input) { return input.second == call.output; });
        };
        if (y != call.output_shape && std::ranges::any_of(counted.calls, reads_it)) {
            refuse("{}: the shape of its result depends on the chips; give it the dim group={}",
                   excerpt(call.name), group);
        }
        counted.tensors[call.output].shape = call.output_shape = y;
    }
    return counted;
}

}  // namespace tpusim
