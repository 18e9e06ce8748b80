#include "analytic/mapping/check/fixes.hpp"

#include <algorithm>

#include "analytic/mapping/check/rewrite.hpp"
#include "analytic/mapping/count/rate.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::mapping {
namespace {

using Fixes = std::vector<Fix>;

Fixes factor_fixes(const Study& study, std::size_t index) {
    const Dimension& dimension = study.problem.dimensions[index];
    Fixes fixes;
    Count product = 1;
    for (const Loop& loop : study.mapping.loops) {
        if (loop.dimension == index) product = checked_mul(product, loop.size);
    }
    Study grown = study;
    Loop& outermost = temporal_loop(grown.mapping, 0, index);
    const Count inner = product / outermost.size;
    outermost.size = ceil_div(dimension.bound, inner);
    trim_to_bound(grown, index);
    fixes.push_back({fmt::format("{} cover {}",
                                 dimension.bound % inner == 0
                                     ? "make the factors"
                                     : "declare a shorter last tile, so that the factors",
                                 dimension.bound),
                     std::move(grown)});
    for (std::size_t i = 0; i < study.mapping.loops.size(); ++i) {
        const Loop& loop = study.mapping.loops[i];
        const Count others = product / loop.size;
        if (loop.dimension != index || loop.size == 1 || dimension.bound % others != 0) continue;
        Fix& fix = fixes.emplace_back(
            Fix{fmt::format("use {} in place of {}", dimension.bound / others, loop.size), study});
        fix.study.mapping.loops[i].size = dimension.bound / others;
        trim_to_bound(fix.study, index);
    }
    const Count covered = covered_by_factors(study.mapping, index);
    if (covered > dimension.bound && !dimension.place.empty()) {
        fixes.push_back({fmt::format("pad {} to {}", dimension.name, covered), study});
        fixes.back().study.problem.dimensions[index].bound = covered;
    }
    return fixes;
}

Fixes unfinished_fixes(Study study, std::size_t dimension) {
    insert_tile_loop(study.mapping, study.mapping.loops.size(), dimension, 1,
                     study.architecture.levels.size());
    std::string advice = fmt::format("end with a temporal loop over {} of tile shape 1",
                                     study.problem.dimensions[dimension].name);
    return {{std::move(advice), std::move(study)}};
}

/// The largest divisor of `number` that is at most `most`, looking a bounded way down.
Count largest_divisor(Count number, Count most) {
    constexpr Count kMostTried = 1'000'000;
    for (Count divisor = most; divisor > std::max<Count>(most - kMostTried, 1); --divisor) {
        if (number % divisor == 0) return divisor;
    }
    return 1;
}

void add_narrowings(const Study& study, const NestLoop& loop, Count trips, Fixes& fixes) {
    const std::string& name = study.problem.dimensions[loop.dimension].name;
    const Count rounds = ceil_div(loop.trips, trips);
    const char* uneven = loop.trips % trips == 0 ? "" : ", the last round partly idle";
    fixes.push_back(
        {trips == 1
             ? fmt::format("make the loop over {} temporal", name)
             : fmt::format("put a temporal loop of {} outside a spatial loop of {} over {}{}",
                           rounds, trips, name, uneven),
         study});
    narrow_into_rounds(fixes.back().study, loop, trips);
    const bool feeds_multipliers = loop.level + 1 == study.architecture.levels.size();
    if (trips == 1 || loop.trips % trips != 0 ||
        (feeds_multipliers && study.mapping.notation == Notation::factors)) {
        return;
    }
    fixes.push_back({fmt::format("give each unit a tile of {} along {}, on {} of them",
                                 rounds * loop.tile, name, trips),
                     study});
    narrow_into_tiles(fixes.back().study, loop, trips);
}

Fixes fanout_fixes(const Study& study, std::size_t level, std::size_t axis) {
    std::vector<NestLoop> loops = resolve(study.problem, study.mapping).loops;
    std::erase_if(loops, [&](const NestLoop& on) { return on.level != level || on.axis != axis; });
    Count needed = 1;
    for (const NestLoop& loop : loops) needed *= loop.trips;
    Fixes fixes;
    for (const NestLoop& loop : loops) {
        const Count size = study.architecture.levels[level].fanout[axis].size;
        const Count room = std::max<Count>(size / (needed / loop.trips), 1);
        const Count divisor = largest_divisor(loop.trips, room);
        add_narrowings(study, loop, divisor, fixes);
        if (ceil_div(loop.trips, room) < loop.trips / divisor) {
            add_narrowings(study, loop, room, fixes);
        }
    }
    return fixes;
}

Count occupied(const Study& study, std::size_t level) {
    return occupied_capacity(study, resolve(study.problem, study.mapping), level);
}

/// Shortens a level's tiles along each of `dimensions` in turn, until they fit.
void add_shortening(const Study& study, std::size_t level,
                    const std::vector<std::size_t>& dimensions, Fixes& fixes) {
    const Level& store = study.architecture.levels[level];
    const Count usable = usable_capacity(store).value_or(0);
    Study smaller = study;
    std::vector<std::string> names;
    for (bool shortened = true; shortened;) {
        shortened = false;
        for (const std::size_t dimension : dimensions) {
            if (!shorten_tiles(smaller, level, dimension)) continue;
            shortened = true;
            const std::string& name = study.problem.dimensions[dimension].name;
            if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
            const Count needed = occupied(smaller, level);
            if (needed > usable) continue;
            fixes.push_back(
                {fmt::format("shorten the tiles at {} along {}, to need {} {}", store.name,
                             join(names, " and "), needed, study.architecture.unit),
                 std::move(smaller)});
            return;
        }
    }
}

void add_enlargement(const Study& study, std::size_t level, Fixes& fixes) {
    const Level& store = study.architecture.levels[level];
    if (!store.capacity_key) return;
    const Count capacity = round_up(Rate(store.buffering).multiply_up(occupied(study, level)),
                                    store.capacity_key->step);
    fixes.push_back(
        {fmt::format("enlarge {} to {} {}", store.name, capacity, study.architecture.unit), study});
    fixes.back().study.architecture.levels[level].capacity = capacity;
}

Fixes capacity_fixes(const Study& study, std::size_t level) {
    constexpr std::size_t kMostShortenings = 2;
    Fixes fixes;
    std::vector<std::size_t> all;
    for (std::size_t i = 0; i < study.problem.dimensions.size(); ++i) {
        if (fixes.size() < kMostShortenings) add_shortening(study, level, {i}, fixes);
        all.push_back(i);
    }
    if (fixes.empty()) add_shortening(study, level, all, fixes);
    add_enlargement(study, level, fixes);
    const std::vector<Keep>& keeps = study.mapping.keeps;
    if (level == 0 || !study.architecture.levels[level].may_be_bypassed) return fixes;
    for (std::size_t i = 0; i < keeps.size(); ++i) {
        if (keeps[i].level != level) continue;
        fixes.push_back(
            {fmt::format("let {} bypass {}", study.problem.tensors[keeps[i].tensor].name,
                         study.architecture.levels[level].name),
             study});
        std::vector<Keep>& left = fixes.back().study.mapping.keeps;
        left.erase(left.begin() + i);
    }
    return fixes;
}

Fixes homeless_fixes(Study study, std::size_t tensor) {
    std::vector<Keep>& keeps = study.mapping.keeps;
    std::erase_if(keeps,
                  [&](const Keep& keep) { return keep.level == 0 && keep.tensor == tensor; });
    keeps.insert(keeps.begin(), Keep{0, tensor});
    std::string advice = fmt::format("keep all of {} in {}", study.problem.tensors[tensor].name,
                                     study.architecture.levels[0].name);
    return {{std::move(advice), std::move(study)}};
}

}  // namespace

std::vector<Fix> propose_fixes(const Study& study, const Fault& fault) {
    switch (fault.kind) {
        case Fault::Kind::factors: return factor_fixes(study, fault.subject);
        case Fault::Kind::unfinished: return unfinished_fixes(study, fault.subject);
        case Fault::Kind::fanout: return fanout_fixes(study, fault.level, fault.subject);
        case Fault::Kind::capacity: return capacity_fixes(study, fault.level);
        case Fault::Kind::homeless: break;
    }
    return homeless_fixes(study, fault.subject);
}

}  // namespace tpusim::mapping
