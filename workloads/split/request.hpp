#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"
#include "workloads/graph/kernel.hpp"

namespace tpusim {

/// What a user has said of a Split.
struct SplitRequest {
    std::optional<Count> tensor;
    std::optional<Count> expert;
    std::optional<Count> pipeline;
    std::optional<Count> data;
    std::optional<Count> micro_batches;

    [[nodiscard]] static SplitRequest exactly(const Split& split);
    bool operator==(const SplitRequest&) const = default;
};

/// How far a workload can be split each way.
struct SplitLimits {
    /// A larger tensor group works, but is not worth ranking.
    Count heads = 1;
    /// 0 where it has none.
    Count experts = 0;
    Count layers = 1;
    Count batch = 1;
};

/// The dims that state a split: tp, ep, pp, dp and micro_batches.
std::vector<DimDeclaration> split_dims();
/// Refuses a value below 1.
SplitRequest split_request(const Dims& dims);
/// As --dim takes it, without what is 1: "tp=8,pp=2,micro_batches=4".
std::string split_text(const Split& split);

/// The first of tp, dp and pp that is not given takes the chips that are left. Refuses a split that
/// passes the limits, or leaves chips out.
Split resolve_split(const SplitRequest& request, const SplitLimits& limits, Count chips);

/// The splits over `chips` that are worth comparing and agree with `pinned`, those with the most
/// tensor parallelism inside a node first. With `prefills`, a pipeline is also tried with more
/// micro-batches than stages.
std::vector<Split> candidate_splits(const SplitRequest& pinned, const SplitLimits& limits,
                                    Count chips, Count per_node, bool prefills);

}  // namespace tpusim
