#include "workloads/collectives/choose.hpp"

#include <algorithm>

#include "analytic/chips/exchange_timing.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/schema.hpp"
#include "isa/program/exchange_plan.hpp"
#include "workloads/collectives/write_exchange.hpp"

namespace tpusim {
namespace {

std::string_view word_for(Protocol protocol) {
    return schema::kWords<Protocol>.at(static_cast<std::size_t>(protocol));
}
std::string_view word_for(CollectiveAlgorithm algorithm) {
    return kAlgorithmNames.at(static_cast<std::size_t>(algorithm));
}

/// Lists the schedules that a group's links allow.
class ScheduleSpace {
public:
    ScheduleSpace(const Collective& collective, const Machine& machine)
        : collective_(collective), chips_(machine.chips), network_(machine) {
        const ChipGroup& group = collective.group;
        flat_ = {{"rank", group.size, group.stride}};
        crosses_nodes_ = network_.node_size() % (group.size * group.stride) != 0 &&
                         network_.node_size() < chips_.count;
        if (collective.kind == CollectiveKind::send || !cut_along_dimensions()) {
            axes_ = flat_;
            dimensions_.clear();
        }
        local_axes_ = std::ssize(axes_) - (!dimensions_.empty() && crosses_nodes_ ? 1 : 0);
    }

    /// Those of a pinned algorithm or protocol include some that no library would take.
    [[nodiscard]] std::vector<CollectiveSchedule> all(bool pinned) const {
        std::vector<CollectiveSchedule> found;
        for (const Protocol protocol : {Protocol::fenced, Protocol::flagged, Protocol::direct}) {
            if (!has_protocol(chips_, protocol)) continue;
            if (protocol == Protocol::direct &&
                (crosses_nodes_ || collective_.size > chips_.direct_buffer ||
                 (collective_.library_call && !pinned))) {
                continue;
            }
            add_algorithms(found, protocol, pinned);
        }
        return found;
    }

private:
    /// Gives the group an axis for each dimension of the links that it has chips along.
    bool cut_along_dimensions() {
        Count left = collective_.group.size;
        Count stride = collective_.group.stride;
        for (const ChipDimension& dimension : network_.dimensions()) {
            if (left == 1 || stride >= dimension.end()) continue;
            const Count size = std::min(left, dimension.end() / stride);
            if (left % size != 0 || network_.dimension_holding(size, stride) != &dimension) {
                return false;
            }
            const bool nodes = dimension.kind == ChipDimension::Kind::nodes;
            axes_.push_back({nodes ? "node" : fmt::format("r{}", axes_.size()), size, stride});
            dimensions_.push_back(&dimension);
            left /= size;
            stride *= size;
        }
        if (axes_.size() == 1) axes_ = flat_;
        return left == 1 && !axes_.empty();
    }

    [[nodiscard]] bool has_dimension(ChipDimension::Kind kind) const {
        return std::ranges::count(dimensions_, kind, &ChipDimension::kind) > 0;
    }

    void add_algorithms(std::vector<CollectiveSchedule>& found, Protocol protocol,
                        bool pinned) const {
        using enum CollectiveAlgorithm;
        const auto add = [&](CollectiveAlgorithm algorithm, AxisMethod method) {
            const bool is_flat = algorithm == ring;
            add_shares(found, {algorithm, protocol, is_flat ? flat_ : axes_,
                               is_flat ? 1 : local_axes_, method});
        };
        const CollectiveKind kind = collective_.kind;
        if (kind == CollectiveKind::all_to_all || kind == CollectiveKind::send ||
            collective_.group.size == 1) {
            return add(direct, AxisMethod::direct);
        }
        // Where a machine has the direct protocol, that is how a chip reaches all of its node at
        // once. The other two join a chip to its neighbours in a ring, to the switch and to nodes.
        const bool reaches_all =
            pinned || protocol == Protocol::direct || local_axes_ == 0 ||
            (!has_protocol(chips_, Protocol::direct) && !collective_.library_call);
        if (reaches_all) {
            add(direct, AxisMethod::direct);
            if (kind == CollectiveKind::all_reduce) add(two_shot, AxisMethod::direct);
        }
        if (protocol == Protocol::direct && !pinned) return;
        const bool switch_reduces = has_dimension(ChipDimension::Kind::switched) &&
                                    chips_.fabric_switch.reduces &&
                                    (protocol == Protocol::fenced || pinned);
        if (axes_.size() == 1 || pinned) add(ring, AxisMethod::ring);
        if (axes_.size() == 1) {
            if (switch_reduces) add(in_switch, AxisMethod::in_switch);
        } else if (!crosses_nodes_) {
            add(by_axis, AxisMethod::ring);
        } else {
            add(hierarchical, AxisMethod::ring);
            if (switch_reduces) add(hierarchical, AxisMethod::in_switch);
            if (!has_protocol(chips_, Protocol::direct)) add(hierarchical, AxisMethod::direct);
        }
    }

    /// The ways to share the data among lanes and slices.
    void add_shares(std::vector<CollectiveSchedule>& found, CollectiveSchedule schedule) const {
        constexpr Count kMostSlices = 64;
        // Less than this for each rank cannot repay one more turn's latency.
        constexpr Count kLeastSlice = 4096;
        const bool rings = schedule.method == AxisMethod::ring;
        const bool overlaps = schedule.algorithm == CollectiveAlgorithm::hierarchical ||
                              (schedule.algorithm == CollectiveAlgorithm::in_switch &&
                               collective_.kind == CollectiveKind::all_reduce);
        const bool two_ways = rings && (has_dimension(ChipDimension::Kind::ring) ||
                                        has_dimension(ChipDimension::Kind::full));
        for (std::size_t axis = 0; axis < dimensions_.size(); ++axis) {
            const ChipDimension& dimension = *dimensions_[axis];
            if (dimension.kind == ChipDimension::Kind::ring &&
                axes_[axis].size * axes_[axis].stride == dimension.end()) {
                schedule.wrapping_axes.insert(axis);
            }
        }
        const Count element = element_bytes(collective_.format).count();
        for (Count slices = 1; slices <= (overlaps ? kMostSlices : 1); slices *= 2) {
            const Count piece = piece_of(collective_, slices).count();
            if (slices > 1 && (piece % (slices * element) != 0 || piece < slices * kLeastSlice)) {
                break;
            }
            schedule.slices = slices;
            for (Count rotations = 1; rotations <= (rings ? schedule.local_axes : 1); ++rotations) {
                for (Count directions = 1; directions <= (two_ways ? 2 : 1); ++directions) {
                    schedule.rotations = rotations;
                    schedule.directions = directions;
                    const Count lanes = rotations * directions;
                    if (lanes == 1 || piece / slices >= lanes * element) found.push_back(schedule);
                }
            }
        }
    }

    const Collective& collective_;
    const Chips& chips_;
    ChipNetwork network_;
    std::vector<ChipAxis> flat_;
    std::vector<ChipAxis> axes_;
    /// By axis; empty where the group lies across them.
    std::vector<const ChipDimension*> dimensions_;
    Count local_axes_ = 1;
    bool crosses_nodes_ = false;
};

[[noreturn]] void refuse_pins(const Collective& collective, const ScheduleSpace& space) {
    std::vector<std::string> algorithms;
    std::vector<std::string> protocols;
    const auto note = [](std::vector<std::string>& words, std::string_view word) {
        if (std::ranges::count(words, word) == 0) words.emplace_back(word);
    };
    for (const CollectiveSchedule& schedule : space.all(true)) {
        note(algorithms, word_for(schedule.algorithm));
        note(protocols, word_for(schedule.protocol));
    }
    refuse(
        "{} of {} on {} chips cannot run as it is pinned; on these links its algorithm may be {}, "
        "and its protocol {}",
        kCollectiveNames.at(static_cast<std::size_t>(collective.kind)),
        binary_size(collective.size), collective.group.size, join(algorithms, " or "),
        join(protocols, " or "));
}

}  // namespace

CollectiveChoice cheapest_collective(const Collective& collective, const Machine& machine) {
    const ScheduleSpace space(collective, machine);
    std::vector<CollectiveSchedule> schedules;
    for (const bool pinned : {false, true}) {
        schedules = space.all(pinned);
        std::erase_if(schedules, [&](const CollectiveSchedule& schedule) {
            return collective.algorithm.value_or(schedule.algorithm) != schedule.algorithm ||
                   collective.protocol.value_or(schedule.protocol) != schedule.protocol;
        });
        if (!schedules.empty()) break;
    }
    std::optional<CollectiveChoice> best;
    for (const CollectiveSchedule& schedule : schedules) {
        Program program;
        Stage& stage = program.stages.emplace_back();
        stage.work = write_exchange(collective, schedule, 0);
        stage.chips = collective.chips;
        number_instructions(program);
        const Cycles cycles = predict_exchange(stage, machine).figures.cycles;
        if (!best || cycles < best->cycles) best = {schedule, cycles};
    }
    if (!best) refuse_pins(collective, space);
    return *best;
}

std::string schedule_text(const CollectiveSchedule& schedule) {
    std::string text(word_for(schedule.algorithm));
    if (schedule.algorithm == CollectiveAlgorithm::hierarchical) {
        constexpr std::array kMethods = {" with rings", " and direct", " with the switch"};
        text += kMethods.at(static_cast<std::size_t>(schedule.method));
    }
    text += fmt::format(", {} protocol", word_for(schedule.protocol));
    if (schedule.rotations > 1) text += fmt::format(", on {} axes at once", schedule.rotations);
    if (schedule.directions > 1) text += ", both ways round";
    if (schedule.slices > 1) text += fmt::format(", {} slices", schedule.slices);
    return text;
}

}  // namespace tpusim
