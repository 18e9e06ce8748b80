#include "workloads/split/share.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/machine/interlink.hpp"

namespace tpusim {
namespace {

/// Where nothing can be shared out. The chips still serve more between them.
Workload copy_on_each(Workload workload, Count chips) {
    const bool lone = workload.calls.size() == 1;
    workload.notes.push_back(fmt::format(
        "NOT SPLIT: each of the {} chips runs all of it, so it takes as long as on one. {}", chips,
        lone ? "A lone kernel is never split; give the dims of one chip's part"
             : "Only a config.json is split by tensors, experts or layers, and only a batch given "
               "as --dim batch=N is shared out"));
    workload.plan =
        std::make_shared<const SplitPlan>(SplitPlan{.split = {.data = lone ? 1 : chips}});
    return workload;
}

}  // namespace

bool has_collective(const Workload& workload) {
    return std::ranges::any_of(workload.calls, [](const Call& call) {
        return static_cast<bool>(call.kernel->group_reference);
    });
}

void refuse_split_over_meshes(const Machine& machine) {
    if (!interlink::is_linked(machine)) return;
    refuse(
        "{}'s linked meshes share single GEMMs and relayouts, and a model has no split over "
        "them; time it with tpusim analyze, without tp, ep, pp or dp",
        machine.name);
}

std::optional<Workload> share_of(const Workload& workload, const Machine& machine, bool with_data) {
    const Count chips = machine.chips.count;
    const Splitter* splitter = workload.splitter.get();
    if (workload.plan) return std::nullopt;
    if (splitter != nullptr && splitter->loads) {
        const SplitRequest& asked = splitter->asked;
        if (std::max({asked.tensor, asked.expert, asked.pipeline, asked.data}).value_or(1) > 1) {
            refuse_split_over_meshes(machine);
        }
        const Split split = resolve_split(asked, splitter->limits, chips);
        if (split == Split{}) return std::nullopt;
        // A layer that stands for those of several stages has no one place for its weights.
        Workload share = splitter->share(split, with_data && split.pipeline > 1);
        share.splitter = workload.splitter;
        return share;
    }
    // Whoever names collectives has written one chip's share already.
    if (chips == 1 || has_collective(workload)) return std::nullopt;
    if (splitter == nullptr) return copy_on_each(workload, chips);
    return splitter->share(resolve_split({.data = chips}, splitter->limits, chips), false);
}

Workload whole_of(const Workload& share) {
    Workload whole = share.splitter->share({}, share.plan->split.pipeline > 1);
    for (Call& call : whole.calls) {
        const auto routes = share.plan->routes.find(call.name);
        if (routes != share.plan->routes.end()) call.lists["routes"] = routes->second();
    }
    return whole;
}

Workload with_split(Workload workload, const Split& split) {
    Splitter splitter = *workload.splitter;
    splitter.asked = SplitRequest::exactly(split);
    workload.splitter = std::make_shared<const Splitter>(std::move(splitter));
    return workload;
}

std::shared_ptr<const Splitter> batch_splitter(const Dims& dims,
                                               const std::function<Workload(const Dims&)>& load) {
    auto given = dims.find("batch");
    if (given == dims.end()) given = dims.find("batch_size");
    if (given == dims.end()) return nullptr;
    const std::string name = given->first;
    const Count batch = given->second;
    const auto share = [=](const Split& split, bool) {
        Dims part = dims;
        part[name] = ceil_div(batch, split.data);
        Workload workload = load(part);
        workload.plan = std::make_shared<const SplitPlan>(
            SplitPlan{.split = split, .padded_batch = part[name] * split.data, .batch = batch});
        workload.notes.push_back(fmt::format(
            "data-parallel: each of the {} chips holds all the weights, and takes {} of "
            "the batch of {}",
            split.data, grouped(part[name]), grouped(batch)));
        return workload;
    };
    return std::make_shared<const Splitter>(Splitter{.limits = {.batch = batch}, .share = share});
}

}  // namespace tpusim
