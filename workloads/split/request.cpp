#include "workloads/split/request.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

struct SplitDim {
    const char* name;
    std::optional<Count> SplitRequest::*asked;
    Count Split::*value;
};
constexpr SplitDim kSplitDims[] = {
    {"tp", &SplitRequest::tensor, &Split::tensor},
    {"ep", &SplitRequest::expert, &Split::expert},
    {"pp", &SplitRequest::pipeline, &Split::pipeline},
    {"dp", &SplitRequest::data, &Split::data},
    {"micro_batches", &SplitRequest::micro_batches, &Split::micro_batches}};

/// As many as it takes, where each holds as many sequences as the largest of `wanted` would.
Count micro_batches_for(Count wanted, Count sequences) {
    return ceil_div(sequences, ceil_div(sequences, wanted));
}

void require_within(const Split& split, const SplitLimits& limits) {
    if (split.pipeline > limits.layers) {
        refuse("pp={} is more than the model's {} layers; lower it", split.pipeline, limits.layers);
    }
    if (split.data > limits.batch) {
        refuse(
            "dp={} leaves replicas without work, as the batch of all of them together is {}; "
            "raise --dim batch, or lower dp",
            split.data, limits.batch);
    }
    if (split.expert > 1 && limits.experts == 0) {
        refuse("ep={}: the model has no experts; leave it out", split.expert);
    }
    if (split.expert > std::max<Count>(limits.experts, 1)) {
        refuse("ep={} is more than the model's {} experts; lower it", split.expert, limits.experts);
    }
    if (split.tensor * split.data % split.expert != 0) {
        refuse("ep={} must divide the {} chips that hold a layer, which is tp={} times dp={}",
               split.expert, split.tensor * split.data, split.tensor, split.data);
    }
}

std::vector<Count> divisors_up_to(Count number, Count most) {
    std::vector<Count> divisors;
    for (Count divisor = 1; divisor <= std::min(number, most); ++divisor) {
        if (number % divisor == 0) divisors.push_back(divisor);
    }
    return divisors;
}

/// None, and the most that a tensor group, a node and all of a layer's chips can take.
std::set<Count> expert_choices(const Split& split, Count experts, Count per_node) {
    std::set<Count> choices = {1};
    if (experts == 0) return choices;
    const Count all = split.tensor * split.data;
    for (const Count chips : {split.tensor, std::gcd(all, per_node), all}) {
        choices.insert(divisors_up_to(chips, experts).back());
    }
    return choices;
}

}  // namespace

SplitRequest SplitRequest::exactly(const Split& split) {
    return {split.tensor, split.expert, split.pipeline, split.data, split.micro_batches};
}

std::vector<DimDeclaration> split_dims() {
    std::vector<DimDeclaration> dims;
    for (const SplitDim& dim : kSplitDims) dims.push_back({dim.name, 1});
    return dims;
}

SplitRequest split_request(const Dims& dims) {
    SplitRequest request;
    for (const SplitDim& dim : kSplitDims) {
        const auto given = dims.find(dim.name);
        if (given == dims.end()) continue;
        if (given->second < 1) refuse("--dim {}={}: it must be 1 or more", dim.name, given->second);
        request.*dim.asked = given->second;
    }
    return request;
}

std::string split_text(const Split& split) {
    std::vector<std::string> parts;
    for (const SplitDim& dim : kSplitDims) {
        // The defaults of these two are not 1.
        const bool needed = (dim.value == &Split::tensor && split.chips() > 1) ||
                            (dim.value == &Split::micro_batches && split.pipeline > 1);
        if (needed || split.*dim.value > 1) {
            parts.push_back(fmt::format("{}={}", dim.name, split.*dim.value));
        }
    }
    return parts.empty() ? "tp=1" : join(parts, ",");
}

Split resolve_split(const SplitRequest& request, const SplitLimits& limits, Count chips) {
    Split split{.tensor = request.tensor.value_or(1),
                .expert = request.expert.value_or(1),
                .pipeline = request.pipeline.value_or(1),
                .data = request.data.value_or(1)};
    const Count named = split.chips();
    Count* open = !request.tensor     ? &split.tensor
                  : !request.data     ? &split.data
                  : !request.pipeline ? &split.pipeline
                                      : nullptr;
    if (open == nullptr ? named != chips : chips % named != 0) {
        refuse(
            "tp={} x pp={} x dp={} is {} chips, and the machine has {}; change them, or add "
            "--set chips.count={}",
            split.tensor, split.pipeline, split.data, named, chips, named);
    }
    if (open != nullptr) *open = chips / named;
    require_within(split, limits);
    const Count sequences = ceil_div(limits.batch, split.data);
    if (request.micro_batches.value_or(1) > sequences) {
        refuse(
            "micro_batches={} is more than the {} sequences of a replica; lower it, or raise "
            "--dim batch",
            request.micro_batches.value_or(1), sequences);
    }
    split.micro_batches =
        micro_batches_for(request.micro_batches.value_or(split.pipeline), sequences);
    return split;
}

std::vector<Split> candidate_splits(const SplitRequest& pinned, const SplitLimits& limits,
                                    Count chips, Count per_node, bool prefills) {
    // So many times the stages leave a pipeline idle for under a fifth of a prefill.
    constexpr Count kDeepPipeline = 4;
    const Count node = per_node > 0 ? per_node : chips;
    std::vector<Split> splits;
    const auto add = [&](Split split) {
        const Count sequences = ceil_div(limits.batch, split.data);
        if (pinned.micro_batches.value_or(1) > sequences) return;
        const Count deep = split.pipeline * (prefills && split.pipeline > 1 ? kDeepPipeline : 1);
        for (const Count wanted : {split.pipeline, deep}) {
            split.micro_batches =
                micro_batches_for(pinned.micro_batches.value_or(wanted), sequences);
            if (splits.empty() || splits.back() != split) splits.push_back(split);
        }
    };
    for (const Count tensor : divisors_up_to(chips, pinned.tensor.value_or(limits.heads))) {
        for (const Count pipeline : divisors_up_to(chips / tensor, limits.layers)) {
            Split split{.tensor = tensor, .pipeline = pipeline, .data = chips / tensor / pipeline};
            if (split.data > limits.batch || pinned.tensor.value_or(tensor) != tensor ||
                pinned.pipeline.value_or(pipeline) != pipeline ||
                pinned.data.value_or(split.data) != split.data)
                continue;
            for (const Count expert : pinned.expert ? std::set{*pinned.expert}
                                                    : expert_choices(split, limits.experts, node)) {
                split.expert = expert;
                if (tensor * split.data % expert == 0 &&
                    expert <= std::max<Count>(limits.experts, 1))
                    add(split);
            }
        }
    }
    std::ranges::stable_sort(splits, {}, [&](const Split& split) {
        return split.tensor <= node ? -split.tensor : split.tensor;
    });
    return splits;
}

}  // namespace tpusim
