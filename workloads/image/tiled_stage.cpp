#include "workloads/image/tiled_stage.hpp"

#include <algorithm>

#include "workloads/build/cheapest.hpp"
#include "workloads/vector/pipeline.hpp"

namespace tpusim {
namespace {

/// The tiles that an instance takes in turn, along one of the loops.
struct TileSteps {
    std::size_t loop = 0;
    Count count = 1;
};

/// An instance's first fill overlaps nothing, and so costs about a step more.
TileSteps quickest_steps(const std::vector<TiledWork::Loop>& loops, Count cores) {
    Count tiles = 1;
    for (const TiledWork::Loop& loop : loops) tiles = checked_mul(tiles, loop.count);
    const auto cost = [&](Count steps) { return ceil_div(tiles / steps, cores) * (steps + 1); };
    TileSteps best;
    for (std::size_t i = 0; i < loops.size(); ++i) {
        for (Count divisor = 1; divisor * divisor <= loops[i].count; ++divisor) {
            if (loops[i].count % divisor != 0) continue;
            for (const Count steps : {divisor, loops[i].count / divisor}) {
                if (cost(steps) < cost(best.count)) best = {i, steps};
            }
        }
    }
    return best;
}

std::optional<Grid> stage_with_steps(const TiledWork& work, TileSteps steps,
                                     const Machine& machine) {
    const Count buffers = std::min<Count>(steps.count, 2);
    if (work.shared_words + buffers * work.buffer_words > usable_l1_words(machine)) return {};
    Code code;
    const auto writer = [&](const TiledWork::Writer& write) {
        return [&](Count buffer) { write(code, work.shared_words + buffer * work.buffer_words); };
    };
    const Pipeline pipeline(
        code, buffers, [] {}, writer(work.fill), writer(work.work));
    if (code.size() > machine.vector.imem_words) return {};

    Nest nest;
    std::vector<Affine> first;
    first.reserve(work.pointers.size());
    for (const TiledWork::Pointer& pointer : work.pointers) first.emplace_back(pointer.address);
    for (std::size_t i = 0; i < work.loops.size(); ++i) {
        const Count taken = i == steps.loop ? steps.count : 1;
        const Affine tile = nest.dimension("tile" + std::to_string(i), work.loops[i].count / taken);
        for (std::size_t p = 0; p < first.size(); ++p) {
            first[p] = first[p] + tile * (taken * work.loops[i].steps[p]);
        }
    }
    nest.setup([&] {
        nest.add(code.instruction());
        work.describe(nest);
    });
    const auto point = [&](std::size_t from, std::size_t to) {
        return [&, from, to](const Affine& step) {
            for (std::size_t p = from; p < to; ++p) {
                const Count bytes = steps.count > 1 ? work.loops[steps.loop].steps[p] : 0;
                nest.add(DescriptorBase{work.pointers[p].descriptor, {first[p] + step * bytes}});
            }
        };
    };
    const std::size_t result = first.size() - 1;
    pipeline.add_steps(nest, steps.count, point(0, result), point(result, result + 1));
    return nest.finish();
}

}  // namespace

Cut cut_evenly(Count total, Count most) {
    if (total <= most) return {1, total, total};
    // A tile costs a little besides its elements. Any step up to half of `most` fits.
    const auto work = [&](const Cut& cut) { return cut.count * (8 * cut.size + most); };
    std::optional<Cut> best;
    for (Count step = most; step >= std::max<Count>(most / 4, 1); --step) {
        const Cut cut{total / step, step, step + total % step};
        if (cut.size <= most && (!best || work(cut) < work(*best))) best = cut;
    }
    return best.value();
}

std::optional<Grid> tiled_stage(const TiledWork& work, const Machine& machine) {
    // Where a fill holds the vector core up, a second buffer would gain nothing.
    if (machine.core().background_vector_fills) {
        const TileSteps steps = quickest_steps(work.loops, machine.vector_core_count());
        if (std::optional<Grid> grid = stage_with_steps(work, steps, machine)) return grid;
    }
    return stage_with_steps(work, {}, machine);
}

Grid quickest_stage(std::vector<Grid> stages, const Machine& machine) {
    std::vector<std::vector<Grid>> ways(stages.size());
    for (std::size_t i = 0; i < stages.size(); ++i) ways[i].push_back(std::move(stages[i]));
    return std::move(ways[cheapest(ways, machine)].front());
}

}  // namespace tpusim
