#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "workloads/graph/model_facts.hpp"
#include "workloads/graph/workload.hpp"
#include "workloads/split/request.hpp"
#include "workloads/split/shard.hpp"

namespace tpusim {

/// What a chip keeps for as long as it serves the model.
struct ChipLoad {
    WeightCounts weights;
    /// As in ModelFacts.
    Count tied_weights = 0;
    Bytes cache;
};

/// Where the calls of one layer run in a pipeline.
struct LayerPlace {
    /// By pipeline stage: how often it runs them for one micro-batch in one step.
    std::map<Count, Count> runs;
    /// All of them, where the calls stand for layers of several stages.
    ChipRange chips;
};

/// How a workload is one chip's share of another.
struct SplitPlan {
    Split split;
    /// Of a workload that is no model: what the replicas have room for, and how much of it is used.
    Count padded_batch = 1;
    Count batch = 1;
    /// By Call::layer. Empty without a pipeline.
    std::map<std::string, LayerPlace> layers;
    /// By pipeline stage. Empty unless the whole is a model.
    std::vector<ChipLoad> loads;
    /// Inputs that are parts of the whole's, and results that must equal parts of the whole's. Any
    /// other input is the whole's of the same name.
    std::map<TensorId, Shard> shards;
    /// By the name of a call of `experts` in the whole: the expert of each of its slots. No routing
    /// follows the data, so the whole is checked under the one that the chips have.
    std::map<std::string, std::function<std::vector<Count>()>> routes;

    [[nodiscard]] ChipRange chips_of(const std::string& layer) const {
        const auto found = layers.find(layer);
        return found == layers.end() ? ChipRange{} : found->second.chips;
    }
};

/// Writes one chip's share of a workload.
struct Splitter {
    SplitRequest asked;
    SplitLimits limits;
    /// With `each_layer`, no layer stands for others.
    std::function<Workload(const Split&, bool each_layer)> share;
    /// A model's SplitPlan::loads alone, which is quick. Null for a workload that is no model, and
    /// can only be data-parallel.
    std::function<std::vector<ChipLoad>(const Split&)> loads;
};

}  // namespace tpusim
