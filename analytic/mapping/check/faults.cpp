#include "analytic/mapping/check/faults.hpp"

#include <algorithm>
#include <limits>

#include "analytic/mapping/check/structure.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::mapping {
namespace {

std::optional<Fault> factor_fault(const Study& study, std::size_t index) {
    const Dimension& dimension = study.problem.dimensions[index];
    const Count covered = covered_by_factors(study.mapping, index);
    if (covered == dimension.bound) return std::nullopt;
    std::string place;
    std::vector<std::string> factors;
    bool shortened = false;
    for (const Loop& loop : study.mapping.loops) {
        if (loop.dimension != index || loop.size == 1) continue;
        if (factors.empty()) place = loop.place;
        shortened = shortened || loop.last;
        factors.push_back(loop.last ? fmt::format("{},{}", loop.size, *loop.last)
                                    : std::to_string(loop.size));
    }
    return Fault{Fault::Kind::factors, index, 0, factors.empty() ? study.mapping.place : place,
                 fmt::format("the factors of {} ({}) {} {}, but its bound is {}", dimension.name,
                             factors.empty() ? "all 1" : join(factors, " x "),
                             shortened ? "cover" : "multiply to", covered, dimension.bound)};
}

std::optional<Fault> unfinished_fault(const Study& study, const Nest& nest, std::size_t index) {
    const Count left = nest.extent(index, nest.loops.size());
    if (left == 1) return std::nullopt;
    return Fault{Fault::Kind::unfinished, index, 0, study.mapping.end_place,
                 fmt::format("{} never reaches a tile shape of 1: a compute takes 1, but is "
                             "handed {}",
                             study.problem.dimensions[index].name, left)};
}

std::optional<Fault> fanout_fault(const Study& study, const Nest& nest, std::size_t level,
                                  std::size_t axis) {
    const auto on_axis = [&](const NestLoop& loop) {
        return loop.level == level && loop.axis == axis;
    };
    Count needed = 1;
    for (const NestLoop& loop : nest.loops) {
        if (on_axis(loop)) needed = checked_mul(needed, loop.trips);
    }
    const Level& parent = study.architecture.levels[level];
    if (needed <= parent.fanout[axis].size) return std::nullopt;
    std::vector<std::string> names;
    std::vector<std::string> trips;
    std::string place;
    for (const NestLoop& loop : nest.loops) {
        if (!on_axis(loop)) continue;
        names.push_back(study.problem.dimensions[loop.dimension].name);
        trips.push_back(std::to_string(loop.trips));
        place = study.mapping.loops[loop.source].place;
    }
    const std::string need =
        names.size() == 1 ? fmt::format("spatial loop over {} needs", names[0])
                          : fmt::format("spatial loops over {} need {} =", join(names, " and "),
                                        join(trips, " x "));
    return Fault{Fault::Kind::fanout, axis, level, place,
                 fmt::format("{} {} units, but axis {} below {} has {}", need, needed,
                             parent.fanout[axis].name, parent.name, parent.fanout[axis].size)};
}

std::optional<Fault> homeless_fault(const Study& study, const Nest& nest, std::size_t index) {
    const Tensor& tensor = study.problem.tensors[index];
    const Mapping& mapping = study.mapping;
    const auto top = std::find_if(nest.keeps.begin(), nest.keeps.end(),
                                  [&](const Keep& keep) { return keep.tensor == index; });
    const Count whole = reserved_size(tensor, nest, 0);
    if (top != nest.keeps.end() && reserved_size(tensor, nest, top->depth) == whole) {
        return std::nullopt;
    }
    const bool bypassed = !mapping.bypass_places.empty() && !mapping.bypass_places[0].empty();
    Fault fault{Fault::Kind::homeless, index, 0,
                bypassed ? mapping.bypass_places[0] : mapping.place,
                fmt::format("no level keeps {}", tensor.name)};
    if (top == nest.keeps.end()) return fault;
    if (!bypassed) fault.place = top->place;
    fault.text = fmt::format(
        "{} is the outermost level that keeps {}, but its tile is {} of the {} elements",
        study.architecture.levels[top->level].name, tensor.name,
        reserved_size(tensor, nest, top->depth), whole);
    return fault;
}

std::optional<Fault> capacity_fault(const Study& study, const Nest& nest, std::size_t index) {
    const Level& level = study.architecture.levels[index];
    const auto usable = usable_capacity(level);
    if (!usable) return std::nullopt;
    const Count needed = occupied_capacity(study, nest, index);
    if (needed <= *usable) return std::nullopt;
    std::vector<std::string> tiles;
    std::string place;
    for (const Keep& keep : nest.keeps) {
        if (keep.level != index) continue;
        const Tensor& tensor = study.problem.tensors[keep.tensor];
        tiles.push_back(fmt::format(
            "{} {}", tensor.name,
            reserved_size(tensor, nest, keep.depth) * level.width_of(study.problem, keep.tensor)));
        place = keep.place;
    }
    const std::string share = level.buffering == 1
                                  ? ""
                                  : fmt::format(" usable ({} / {} for multiple buffering)",
                                                level.capacity.value_or(0), level.buffering);
    return Fault{Fault::Kind::capacity, 0, index, place,
                 fmt::format("the tiles at {} need {} {} ({}), but it has {}{}", level.name, needed,
                             study.architecture.unit, join(tiles, " + "), *usable, share)};
}

}  // namespace

Count covered_by_factors(const Mapping& mapping, std::size_t dimension) {
    Count before_last = 0;
    for (const Loop& loop : mapping.loops) {
        if (loop.dimension != dimension) continue;
        if (before_last >= std::numeric_limits<Count>::max() / loop.size) {
            refuse("{}a factor of {} takes its dimension past 2^63; use a smaller one",
                   at(loop.place), loop.size);
        }
        before_last = before_last * loop.size + loop.last.value_or(loop.size) - 1;
    }
    return before_last + 1;
}

std::optional<Fault> first_fault(const Study& study, Nest& nest) {
    const std::size_t dimensions = study.problem.dimensions.size();
    const std::vector<Level>& levels = study.architecture.levels;
    for (std::size_t i = 0; i < dimensions && study.mapping.notation == Notation::factors; ++i) {
        if (auto fault = factor_fault(study, i)) return fault;
    }
    nest = resolve(study.problem, study.mapping);
    for (std::size_t level = 0; level < levels.size(); ++level) {
        for (std::size_t axis = 0; axis < levels[level].fanout.size(); ++axis) {
            if (auto fault = fanout_fault(study, nest, level, axis)) return fault;
        }
    }
    for (std::size_t i = 0; i < dimensions; ++i) {
        if (auto fault = unfinished_fault(study, nest, i)) return fault;
    }
    for (std::size_t i = 0; i < study.problem.tensors.size(); ++i) {
        if (auto fault = homeless_fault(study, nest, i)) return fault;
    }
    for (std::size_t level = 0; level < levels.size(); ++level) {
        if (auto fault = capacity_fault(study, nest, level)) return fault;
    }
    return std::nullopt;
}

}  // namespace tpusim::mapping
