#pragma once

#include <array>
#include <optional>
#include <set>
#include <string_view>

#include "isa/program/exchange.hpp"
#include "workloads/collectives/group.hpp"

namespace tpusim {

enum class CollectiveKind : std::uint8_t {
    all_reduce,
    all_gather,
    reduce_scatter,
    all_to_all,
    send
};
constexpr auto kCollectiveNames = std::to_array<std::string_view>(
    {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "send"});

enum class CollectiveAlgorithm : std::uint8_t {
    direct,
    two_shot,
    ring,
    in_switch,
    hierarchical,
    by_axis
};
constexpr auto kAlgorithmNames = std::to_array<std::string_view>(
    {"direct", "two_shot", "ring", "switch", "hierarchical", "by_axis"});

/// What a group of chips is to do, whatever the algorithm.
struct Collective {
    CollectiveKind kind = CollectiveKind::all_reduce;
    ChipGroup group;
    /// The larger of a chip's input and output. Where they are cut by rank, it is whole pieces.
    Bytes size;
    NumberFormat format = NumberFormat::bf16;
    /// The two tensors, with their addresses left to be given out.
    ExchangeView input;
    ExchangeView output;
    /// It stands for a host's call of NCCL or the like, which has no direct algorithm.
    bool library_call = false;
    ChipRange chips;
    /// What the user has pinned.
    std::optional<CollectiveAlgorithm> algorithm;
    std::optional<Protocol> protocol;
};

/// How the chips of one axis sum or gather.
enum class AxisMethod : std::uint8_t { ring, direct, in_switch };

/// One way of doing a collective.
struct CollectiveSchedule {
    CollectiveAlgorithm algorithm = CollectiveAlgorithm::direct;
    Protocol protocol = Protocol::fenced;
    std::vector<ChipAxis> axes;
    /// How many of them, from the first, lie within a node. Between nodes all goes direct.
    Count local_axes = 1;
    AxisMethod method = AxisMethod::direct;
    /// Shares of the data that run side by side: each starts on another axis, or goes the other
    /// way round.
    Count rotations = 1;
    Count directions = 1;
    /// Shares of the data that follow each other through the phases.
    Count slices = 1;
    /// The axes that are whole rings of links.
    std::set<std::size_t> wrapping_axes;
};

}  // namespace tpusim
