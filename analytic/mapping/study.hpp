#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isa/base/count.hpp"

// Everything here refers to dimensions, tensors, levels and axes by index. A `place` is
// "file:line" for messages, and is empty in what was built in code.
namespace tpusim::mapping {

struct Dimension {
    std::string name;
    Count bound = 1;
    std::string place;
};

struct Term {
    std::size_t dimension = 0;
    Count coefficient = 1;
};

/// One index of a tensor: the sum of its terms, as in `r * dilation + p * stride`.
using Rank = std::vector<Term>;
constexpr std::size_t kMostTerms = 4;

struct Tensor {
    std::string name;
    std::vector<Rank> ranks;
    bool is_output = false;
    /// The size of one element in the architecture's unit.
    Count width = 1;
    std::string place;
};

/// One multiply-accumulate for every point of the dimensions.
struct Problem {
    std::string name;
    std::vector<Dimension> dimensions;
    std::vector<Tensor> tensors;
    /// What the reader passed over, for the report.
    std::vector<std::string> notes;
};

struct Axis {
    std::string name;
    Count size = 1;
    /// A bit for each tensor that is sent to every child by itself: no multicast, no reduction.
    std::uint64_t unicast = 0;
};

struct Port {
    /// Units that one access moves.
    Count block = 1;
    double energy_pj = 0;
    /// Units a cycle for one instance; unlimited if absent.
    std::optional<double> bandwidth;
};

struct Level {
    std::string name;
    /// The grid of children under one instance of this level.
    std::vector<Axis> fanout;
    /// Units in one instance; unlimited if absent.
    std::optional<Count> capacity;
    /// Only capacity / buffering is usable.
    double buffering = 1;
    Port read;
    Port write;
    std::optional<double> shared_bandwidth;
    /// Whether a fix may let a tensor bypass it.
    bool may_be_bypassed = true;

    /// The key that sets the capacity, as `step` units times its value. Fixes enlarge only a
    /// level that has one.
    struct CapacityKey {
        std::string name;
        Count step = 1;
        std::string place;
    };
    std::optional<CapacityKey> capacity_key;

    /// Reads and writes take turns, so their times add up.
    bool shares_port = false;
    /// Where an update costs other than a fill.
    std::optional<double> update_energy_pj;
    /// Each tensor's width here; empty where they are all the problem's.
    std::vector<Count> widths;
    /// It only stands for a fanout, and keeps nothing.
    bool is_placeholder = false;

    [[nodiscard]] Count width_of(const Problem& problem, std::size_t tensor) const {
        return widths.empty() ? problem.tensors[tensor].width : widths[tensor];
    }
};

struct Multiplier {
    std::string name = "MAC";
    double energy_pj = 0;
    /// Computes a cycle.
    double throughput = 1;
};

enum class Tool : std::uint8_t { none, timeloop, accelforge };

struct Architecture {
    /// Outermost first. The last one's fanout is the multipliers under it.
    std::vector<Level> levels;
    Multiplier multiplier;
    /// What capacities, blocks and bandwidths count.
    std::string unit = "words";
    /// Whose files it is from.
    Tool tool = Tool::none;
    /// Where the files give rates by the second.
    std::optional<double> cycle_ns;
    /// What the reader passed over or assumed, for the report.
    std::vector<std::string> notes;
};

enum class Notation : std::uint8_t {
    /// Timeloop's. Loops are sorted by level, a level's temporal loops before its spatial ones,
    /// and a level holds the tiles that its own loops and those below them span.
    factors,
    /// AccelForge's. Each Keep says where it stands among the loops.
    tile_shapes,
};

struct Loop {
    std::size_t dimension = 0;
    /// A trip count or a tile shape, as the notation says.
    Count size = 1;
    /// The level whose children share a spatial loop. With factors, a temporal loop's level too.
    std::size_t level = 0;
    /// Which axis of that level's fanout; absent for a temporal loop.
    std::optional<std::size_t> axis;
    /// With factors: the trip count while every outer loop on the dimension is on its last trip.
    std::optional<Count> last;
    std::string place;
};

/// A level holds a tensor. A tensor with no Keep at a level bypasses it.
struct Keep {
    std::size_t level = 0;
    std::size_t tensor = 0;
    /// With tile shapes: how many loops stand above it.
    std::size_t depth = 0;
    std::string place;
};

struct Mapping {
    Notation notation = Notation::factors;
    /// Outermost first.
    std::vector<Loop> loops;
    std::vector<Keep> keeps;
    /// The first entry, and with tile shapes the Compute node.
    std::string place;
    std::string end_place;
    /// With factors: each level's bypass entry, where it has one.
    std::vector<std::string> bypass_places;
};

struct Study {
    Problem problem;
    Architecture architecture;
    Mapping mapping;
};

}  // namespace tpusim::mapping
