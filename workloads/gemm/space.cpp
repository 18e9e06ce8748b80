#include "workloads/gemm/space.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "isa/program/sweep.hpp"
#include "workloads/gemm/core_grid.hpp"

namespace tpusim {
namespace {

/// The widest tile of in-order cores' instructions, and more than any other accumulator makes
/// useful.
constexpr Count kMostTileBlocks = 255;
constexpr Count kMostSplits = 64;
/// The most neighbours that share a fill, other than along the lines of a grid of cores.
constexpr Count kLargestTeam = 4;
/// Up to this many entries of k, starting the array sooner is worth steps of any size.
constexpr Count kShortK = 16;

void require_whole_blocks(std::optional<Count> pin, Count block, char axis) {
    if (pin && *pin % block != 0) {
        refuse("the tile's {} of {} is not a multiple of the machine's block of {}; try {}", axis,
               *pin, block, round_up(*pin, block));
    }
}

Count largest_divisor(Count value, Count most) {
    Count divisor = std::clamp<Count>(most, 1, value);
    while (value % divisor != 0) --divisor;
    return divisor;
}

/// The fewest blocks that a systolic array's folds cover with none part empty.
Count blocks_of_whole_folds(Count span, Count block) { return std::lcm(span, block) / block; }

Count power_of_two_below(Count value) {
    return static_cast<Count>(
        std::bit_floor(static_cast<std::uint64_t>(std::max<Count>(value, 1))));
}

Side other_side(Side side) { return side == Side::a ? Side::b : Side::a; }

double ratio_apart(double one, double other) { return std::max(one / other, other / one); }

/// 1, 2, 3, 4, 6, 8, 12 and so on.
Count next_rung(Count rung) { return rung + std::max<Count>(1, power_of_two_below(rung) / 2); }

template <typename Value>
void add_once(std::vector<Value>& values, const Value& value) {
    if (std::ranges::find(values, value) == values.end()) values.push_back(value);
}

/// The fewest units that need no more than so many waves.
Count units_for_waves(const GemmTiling& tiling, const GemmCounts& counts, Count waves) {
    return round_up(ceil_div(counts.instances, waves), tiling.block());
}

}  // namespace

TilingSpace::TilingSpace(const GemmProblem& problem, const Machine& machine, const GemmPins& pins,
                         const Epilogue* epilogue)
    : problem_(problem),
      machine_(machine),
      pins_(pins),
      epilogue_(epilogue),
      k_entries_(ceil_div(problem.k, machine.cluster.entry_depth)),
      grid_(core_grid(machine)) {
    require_whole_blocks(pins.tile_m, machine.cluster.subtile, 'm');
    require_whole_blocks(pins.tile_n, machine.cluster.subtile, 'n');
    require_whole_blocks(pins.tile_k, machine.cluster.entry_depth, 'k');
    if (machine.cluster_count() == 0) {
        refuse("a GEMM needs a cluster, and {} has none; add a mat to mesh.layout", machine.name);
    }
}

GemmCounts TilingSpace::counts_of(GemmTiling tiling) const {
    const Count usable = usable_clusters(machine_, epilogue_ != nullptr);
    tiling.units = tiling.units > 0 ? std::min(tiling.units, usable) : usable;
    return {problem_, tiling, machine_};
}

/// Only balanced sides: the least that cover the size in some number of tiles. `span` is the
/// elements that the array takes at a time along this axis.
std::vector<Count> TilingSpace::tile_sides(Count size, Count span, std::optional<Count> pin) const {
    if (pin) return {*pin / machine_.cluster.subtile};
    const Count blocks = ceil_div(size, machine_.cluster.subtile);
    const Count multiple = std::min(std::max(machine_.cluster.tile_multiple,
                                             blocks_of_whole_folds(span, machine_.cluster.subtile)),
                                    blocks);
    const Count units = ceil_div(blocks, multiple);
    std::vector<Count> sides;
    for (Count side = 1; side <= std::min(units, std::max<Count>(1, kMostTileBlocks / multiple));
         ++side) {
        if (ceil_div(units, ceil_div(units, side)) == side) {
            // A lone tile on systolic arrays need hold no more than there is.
            const bool trimmed = side == units && machine_.has_systolic_arrays();
            sides.push_back(trimmed ? blocks : side * multiple);
        }
    }
    return sides;
}

std::vector<Extent> TilingSpace::tiles() const {
    std::vector<Extent> found;
    const std::vector<Count> widths = tile_sides(problem_.n, array_span(machine_).n, pins_.tile_n);
    for (const Count gm : tile_sides(problem_.m, array_span(machine_).m, pins_.tile_m)) {
        for (const Count gn : widths) {
            // The first is kept even if it does not fit, so that a refusal has a reason.
            if (found.empty() || (gm * gn <= machine_.cluster.accumulator_subtiles &&
                                  (epilogue_ == nullptr || epilogue_->fits({gm, gn})))) {
                found.push_back({gm, gn});
            }
        }
    }
    return found;
}

/// Splitting pays only while clusters would stand idle.
std::vector<Count> TilingSpace::splits(const GemmTiling& tiling) const {
    if (pins_.split) return {*pins_.split};
    std::vector<Count> found = {1};
    if (epilogue_ != nullptr && epilogue_->most_parts() == 1) return found;
    const Count room =
        std::min({machine_.cluster_count() / GemmCounts(problem_, tiling, machine_).instances,
                  kMostSplits, k_entries_});
    const bool may_pad = problem_.taps.empty() && !problem_.has_computed_operand;
    for (Count rung = 2, most = 1; most < room; rung = next_rung(rung)) {
        most = std::min(rung, room);
        add_once(found, largest_divisor(k_entries_, most));
        if (may_pad) add_once(found, ceil_div(k_entries_, ceil_div(k_entries_, most)));
    }
    return found;
}

/// A band decides which tiles run together, and so how many of their reads the L2 serves.
std::vector<Count> TilingSpace::bands(const GemmTiling& tiling) const {
    const GemmCounts counts = counts_of(tiling);
    std::vector<Count> found = {0};
    if (!machine_.has_cache() || counts.instances <= counts.cores) return found;
    for (const Count most : {32, 16, 8, 4}) {
        const Count band =
            largest_divisor(counts.inner_tiles / tiling.multicast, most / tiling.multicast) *
            tiling.multicast;
        if (band > 2 && band < counts.inner_tiles) add_once(found, band);
    }
    return found;
}

/// A row of a step should be a whole request, or a fill makes many small requests.
Count TilingSpace::line_entries() const {
    const Bytes entry =
        std::min(machine_.entry_bytes(problem_.a_format), machine_.entry_bytes(problem_.w_format));
    return std::max<Count>(1, ceil_div(machine_.request_block().count(), entry.count()));
}

Count TilingSpace::ordinary_step(const GemmTiling& tiling) const {
    if (steps_by_one_entry(problem_, machine_)) return 1;
    if (tiling.block() > 2 && grid_.area() > 1) {
        return grid_step(problem_, tiling, pins_.buffers.value_or(2), machine_);
    }
    const Count entries = ceil_div(k_entries_, tiling.split);
    if (machine_.core().banked_l1) {
        const Count buffer = machine_.cluster.l1_bank_entries /
                             ceil_div(pins_.buffers.value_or(2), machine_.cluster.l1_banks);
        // The first fill and the last sweep overlap nothing, so there should be a few steps.
        return largest_divisor(
            entries, std::min(std::min(buffer, kMostTileBlocks) / std::max(tiling.gm, tiling.gn),
                              ceil_div(entries, 4)));
    }
    const Count fitting =
        machine_.cluster.l1_size.count() / slice_bytes(tiling).count() / pins_.buffers.value_or(4);
    if (machine_.has_systolic_arrays()) {
        // Where k streams, each sweep pays the array's skew again, so a step should be long.
        const Count span = array_span(machine_).k;
        if (span == 1) return std::clamp<Count>(2 * fitting, 1, entries);
        const Count fold = blocks_of_whole_folds(span, machine_.cluster.entry_depth);
        const Count wanted = std::max(line_entries(), entries / 8);
        if (fold <= 2 * fitting)
            return std::min(entries, std::max(fold, std::min(fitting, wanted) / fold * fold));
    }
    return std::min(entries,
                    power_of_two_below(std::min(fitting, std::max(line_entries(), entries / 8))));
}

/// Short steps start the array sooner, and long ones make fewer and larger requests.
std::vector<Count> TilingSpace::steps(const GemmTiling& tiling) const {
    if (pins_.tile_k) return {*pins_.tile_k / machine_.cluster.entry_depth};
    if (steps_by_one_entry(problem_, machine_)) return {1};
    const Count entries = ceil_div(k_entries_, tiling.split);
    const Count longest = std::min(entries, longest_relayed_step(problem_, tiling, machine_));
    const Count ordinary = std::min(ordinary_step(tiling), longest);
    const Count shortest = entries > kShortK ? std::min(line_entries(), ordinary) : 1;
    const Count fold = blocks_of_whole_folds(array_span(machine_).k, machine_.cluster.entry_depth);
    const Count room = machine_.core().banked_l1
                           ? kMostTileBlocks / std::max(tiling.gm, tiling.gn)
                           : machine_.cluster.l1_size.count() / slice_bytes(tiling).count();
    std::vector<Count> found = {ordinary};
    for (Count rung = 1, most = 0; most < std::min(longest, room); rung = next_rung(rung)) {
        most = std::min({rung * fold, longest, room});
        if (machine_.core().strided_windows) {
            if (most >= shortest) add_once(found, most);
            continue;
        }
        // Here a shorter last step is padded.
        add_once(found, largest_divisor(entries, most));
        if (!problem_.has_computed_operand)
            add_once(found, ceil_div(entries, ceil_div(entries, most)));
    }
    return found;
}

/// One entry of k, of both operands.
Bytes TilingSpace::slice_bytes(const GemmTiling& tiling) const {
    return held_entry_bytes(Side::a, problem_, machine_) * tiling.gm +
           held_entry_bytes(Side::b, problem_, machine_) * tiling.gn;
}

GemmTiling TilingSpace::pinned(GemmTiling tiling) const {
    tiling.inner = pins_.inner.value_or(tiling.inner);
    tiling.band = pins_.band.value_or(tiling.band);
    tiling.multicast = pins_.multicast.value_or(tiling.multicast);
    tiling.cross = pins_.cross.value_or(tiling.cross);
    tiling.resident = pins_.resident.value_or(tiling.resident);
    tiling.units = pins_.units.value_or(tiling.units);
    return tiling;
}

/// Gives the buffers whatever L1 is left.
GemmTiling TilingSpace::with_step(GemmTiling tiling, Count step) const {
    tiling.nk = step;
    tiling.buffers = pins_.buffers.value_or(2);
    if (pins_.buffers || machine_.core().banked_l1) return tiling;
    const Bytes a = held_entry_bytes(Side::a, problem_, machine_) * tiling.gm * tiling.nk;
    const Bytes w = held_entry_bytes(Side::b, problem_, machine_) * tiling.gn * tiling.nk;
    const Bytes own = tiling.inner == Side::a ? a : w;
    const Bytes kept = tiling.resident > 0 ? own : 0_B;
    const Bytes left =
        machine_.cluster.l1_size - kept * GemmCounts(problem_, tiling, machine_).steps();
    // Three instructions a step: more buffers than the queue has steps would stand empty.
    tiling.buffers = std::clamp<Count>(left.count() / (a + w - kept).count(), 1,
                                       ceil_div(machine_.dispatch.instruction_queue, 3));
    return tiling;
}

std::optional<std::string> TilingSpace::objection(const GemmTiling& tiling) const {
    if (auto reason = misfit(problem_, tiling, machine_)) return reason;
    if (epilogue_ == nullptr) return std::nullopt;
    if (tiling.split > epilogue_->most_parts()) return "its epilogue cannot sum so many parts of k";
    if (tiling.multicast > 1 && !machine_.core().synchronised_multicast) {
        return "through a memory port, a GEMM with an epilogue cannot multicast";
    }
    if (!epilogue_->fits({tiling.gm, tiling.gn})) return "the tile is too large for its epilogue";
    return std::nullopt;
}

/// The teams that are not lines of a grid: a row of neighbours, or a square of four.
std::vector<Extent> TilingSpace::teams(const GemmCounts& counts) const {
    std::vector<Extent> found = {{1, 1}};
    if (!machine_.core().synchronised_multicast) {
        if (counts.instances > counts.cores || epilogue_ != nullptr) return found;
        for (Count size = 2; size <= kLargestTeam; ++size) {
            if (counts.inner_tiles % size == 0) found.push_back({1, size});
        }
        return found;
    }
    if (counts.inner_tiles > 1) found.push_back({1, 2});
    if (counts.inner_tiles > 2) found.push_back({1, kLargestTeam});
    if (counts.inner_tiles > 1 && counts.outer_tiles > 1) found.push_back({2, 2});
    return found;
}

/// The outer tiles for which an instance keeps its inner one, if all are to run in one wave; 0
/// where they do anyway, or where L1 is too small.
Count TilingSpace::resident_strip(const GemmTiling& tiling) const {
    if (tiling.multicast > 1 && !machine_.core().synchronised_multicast) return 0;
    const GemmCounts counts = counts_of(tiling);
    if (counts.cores == 0 || counts.instances <= counts.cores) return 0;
    const Count entries = checked_mul(checked_mul(counts.k_entries, counts.taps),
                                      tiling.inner == Side::a ? tiling.gm : tiling.gn);
    const Count room = machine_.core().banked_l1
                           ? machine_.cluster.l1_bank_entries * machine_.cluster.l1_banks
                           : machine_.cluster.l1_size.count() /
                                 held_entry_bytes(tiling.inner, problem_, machine_).count();
    if (entries > room) return 0;
    const Count lines = counts.instances / counts.outer_tiles * tiling.cross;
    const Count strips = std::max<Count>(1, counts.cores / lines) * tiling.cross;
    const Count strip = ceil_div(counts.outer_tiles, strips);
    return strip > 1 ? strip : 0;
}

std::vector<GemmTiling> TilingSpace::arrangements(Extent tile, bool grids_only) const {
    std::vector<GemmTiling> found;
    const auto add = [&](GemmTiling tiling, bool plainly) {
        tiling = pinned(tiling);
        if (plainly || tiling.resident > 0) add_once(found, tiling);
        if (pins_.resident) return;
        // Where memory is the limit, fewer units with longer strips read less. Each halving is
        // offered, so a machine has the strips of one with half its clusters.
        for (Count units = tiling.units > 0 ? tiling.units : machine_.cluster_count();
             units >= tiling.block(); units /= 2) {
            GemmTiling kept = tiling;
            kept.units = units;
            kept.resident = resident_strip(kept);
            kept.units = tiling.units;
            if (kept.resident > 0) add_once(found, kept);
            if (pins_.units) break;
        }
    };
    for (GemmTiling tiling : grid_tilings(problem_, tile, grid_, machine_)) {
        tiling.split = pins_.split.value_or(1);
        if (fits_on_chip(problem_, pinned(tiling), machine_)) add(tiling, true);
    }
    if (grids_only) return found;

    // The smaller operand is the one to read again for each tile of the other.
    const Side usual = problem_.m <= problem_.n ? Side::a : Side::b;
    GemmTiling tiling{.gm = tile.rows, .gn = tile.columns};
    for (const Count split : splits(tiling)) {
        for (const Side inner : {usual, other_side(usual)}) {
            tiling = {.gm = tile.rows, .gn = tile.columns, .split = split, .inner = inner};
            for (const Extent team : teams(counts_of(tiling))) {
                tiling.cross = team.rows;
                tiling.multicast = team.columns;
                add(tiling, inner == usual || pinned(tiling).block() > 1);
            }
        }
    }
    return found;
}

bool TilingSpace::operands_exceed_cache() const {
    const double row = real(problem_.m) * mean_element_bytes(problem_.a_format) +
                       real(problem_.n) * mean_element_bytes(problem_.w_format);
    return machine_.has_cache() && row * real(problem_.k) > machine_.l2.size.real();
}

std::string TilingSpace::refusal() const {
    const Extent tile = tiles().front();
    const GemmTiling plain{.gm = tile.rows, .gn = tile.columns, .split = pins_.split.value_or(1)};
    return fitted(pinned(plain), nullptr).objection.value_or("");
}

bool TilingSpace::needs_grid() const { return tpusim::needs_grid(problem_, grid_, machine_); }

/// Units that would idle in the last wave only slow the others. 0 where the limit does not bind.
Count TilingSpace::units_under_power_limit(const GemmTiling& tiling) const {
    const GemmCounts counts = counts_of(tiling);
    if (counts.cores == 0) return 0;
    const Count even = units_for_waves(tiling, counts, ceil_div(counts.instances, counts.cores));
    const NumberFormat format = array_format(problem_, machine_);
    const bool quicker = machine_.sustained_macs_per_cycle(format, even) >
                         machine_.sustained_macs_per_cycle(format, counts.cores);
    return quicker ? even : 0;
}

TilingSpace::Fitted TilingSpace::fitted(GemmTiling tiling, const GemmTiling* like) const {
    std::vector<Count> choices = steps(tiling);
    double step = real(choices.front());
    if (like != nullptr && (like->block() > 2) == (tiling.block() > 2)) {
        step *= real(like->nk) / real(ordinary_step(*like));
    }
    std::ranges::stable_sort(choices, {},
                             [&](Count each) { return ratio_apart(real(each), step); });
    if (operands_exceed_cache()) {
        const GemmCounts counts = counts_of(tiling);
        // The tiles that run together read least where they make a square.
        const double shape = real(tiling.gm) / real(tiling.gn);
        const double side =
            std::sqrt(real(counts.cores) * (tiling.inner == Side::a ? 1 / shape : shape));
        tiling.band = std::ranges::min(bands(tiling), {}, [&](Count band) {
            return ratio_apart(real(band > 0 ? band : counts.inner_tiles), side);
        });
    }
    if (machine_.core().power_limit) tiling.units = units_under_power_limit(tiling);
    tiling = pinned(tiling);
    // A port's multicast needs few and long fills, and is slow to check on a large mesh.
    if (tiling.multicast > 1 && !machine_.core().synchronised_multicast && !pins_.multicast) {
        choices = {choices.front(), std::ranges::max(choices)};
    }
    Fitted first{with_step(tiling, choices.front())};
    first.objection = objection(first.tiling);
    for (std::size_t i = 1; first.objection && i < choices.size(); ++i) {
        const GemmTiling other = with_step(tiling, choices[i]);
        if (!objection(other)) return {other};
    }
    return first;
}

/// Where an operand is shared or kept, the other order is another arrangement. Along a single row
/// or column of tiles, it is the same program.
bool TilingSpace::may_turn(const GemmTiling& tiling) const {
    const Extent tiles = counts_of(tiling).tiles;
    return tiling.block() == 1 && tiling.resident == 0 && tiles.rows > 1 && tiles.columns > 1;
}

std::vector<GemmTiling> TilingSpace::vary(const GemmTiling& tiling, Choice choice) const {
    std::vector<GemmTiling> found;
    const auto offer = [&](const GemmTiling& other) {
        if (other != tiling && other == pinned(other) && !objection(other)) add_once(found, other);
    };
    GemmTiling other = tiling;
    switch (choice) {
        case Choice::step:
            for (const Count step : steps(tiling)) offer(with_step(tiling, step));
            break;
        case Choice::order:
            for (const Side inner : {tiling.inner, other_side(tiling.inner)}) {
                if (inner != tiling.inner && !may_turn(tiling)) continue;
                other.inner = inner;
                other.band = 0;
                for (const Count band : bands(other)) {
                    other.band = pins_.band.value_or(band);
                    offer(other);
                }
            }
            break;
        case Choice::units: {
            other.units = 0;
            offer(other);
            const GemmCounts counts = counts_of(other);
            const Count waves = ceil_div(counts.instances, counts.cores);
            for (const Count more : {waves, waves + 1, 2 * waves}) {
                other.units = units_for_waves(tiling, counts, more);
                if (other.units < counts.cores) offer(other);
            }
            break;
        }
        case Choice::buffers:
            // A core's reads leave in order, so fills that run ahead delay those of an epilogue.
            if (epilogue_ == nullptr || pins_.buffers) break;
            while ((other.buffers /= 2) >= 2) offer(other);
            break;
    }
    return found;
}

}  // namespace tpusim
