#include "workloads/gemm/core_grid.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "isa/program/team.hpp"
#include "workloads/gemm/emit.hpp"

namespace tpusim {
namespace {

/// The first fill overlaps nothing, so there should be this many steps.
constexpr Count kGridSteps = 8;

/// The least that covers `size` in as few parts as `most` does.
Count balanced_part(Count size, Count most) { return ceil_div(size, ceil_div(size, most)); }

/// A relay is priced as if it had its line to itself. So several grids stand side by side only
/// where one could not cover the cores.
bool crowds_relays(const GemmProblem& problem, const GemmTiling& tiling, Extent grid,
                   const Machine& machine) {
    const Count blocks = ceil_div(std::min(problem.m, problem.n), machine.cluster.subtile);
    return machine.cluster.relay && 2 * tiling.block() <= grid.area() && problem.batch == 1 &&
           blocks >= std::min(grid.rows, grid.columns);
}

}  // namespace

Extent core_grid(const Machine& machine) {
    const Count cores = machine.cluster_count();
    switch (machine.network_kind()) {
        case NetworkKind::flit_mesh: return {1, 1};
        case NetworkKind::crossbar: {
            if (machine.has_cache()) return {1, 1};
            auto rows = static_cast<Count>(std::sqrt(real(cores)));
            while (cores % rows != 0) --rows;
            return {rows, cores / rows};
        }
        case NetworkKind::packet: {
            const std::vector<Coord>& tiles = machine.tiles.cores;
            // Cores that are listed column by column make the same grid, turned.
            const bool by_column = cores > 1 && tiles[1].x == tiles[0].x;
            const auto leaves_line = [&](Coord tile) {
                return by_column ? tile.x != tiles[0].x : tile.y != tiles[0].y;
            };
            const Count columns = std::ranges::find_if(tiles, leaves_line) - tiles.begin();
            return {cores / columns, columns};
        }
    }
    unknown_kind();
}

std::vector<GemmTiling> grid_tilings(const GemmProblem& problem, Extent tile, Extent grid,
                                     const Machine& machine) {
    std::vector<GemmTiling> found;
    for (const Side inner : {Side::b, Side::a}) {
        GemmTiling tiling{.gm = tile.rows, .gn = tile.columns, .inner = inner};
        const GemmCounts counts(problem, tiling, machine);
        tiling.cross = balanced_part(counts.outer_tiles, grid.rows);
        // A team that is shorter than a row pads less, but leaves the others out of line.
        for (const Count width : {grid.columns, balanced_part(counts.inner_tiles, grid.columns)}) {
            tiling.multicast = width;
            if (width < 2 * counts.inner_tiles && tiling.block() > 2 &&
                !crowds_relays(problem, tiling, grid, machine)) {
                found.push_back(tiling);
            }
        }
    }
    return found;
}

bool needs_grid(const GemmProblem& problem, Extent grid, const Machine& machine) {
    const Count blocks = ceil_div(std::min(problem.m, problem.n), machine.cluster.subtile);
    return Relay::sends_from_own_bank(machine, problem.on_chip.a || problem.on_chip.w) &&
           blocks >= std::min(grid.rows, grid.columns);
}

Count longest_relayed_step(const GemmProblem& problem, const GemmTiling& tiling,
                           const Machine& machine) {
    Count longest = std::numeric_limits<Count>::max();
    for (const Side side : {Side::a, Side::b}) {
        if (tiling.sharers(side) > 1 &&
            Relay::sends_from_own_bank(machine, problem.on_chip.operand(side))) {
            const Count entries = ceil_div(problem.k, machine.cluster.entry_depth);
            longest = std::min(longest, ceil_div(entries, tiling.sharers(side)));
        }
    }
    return longest;
}

Count grid_step(const GemmProblem& problem, const GemmTiling& tiling, Count buffers,
                const Machine& machine) {
    const Count entries = ceil_div(ceil_div(problem.k, machine.cluster.entry_depth), tiling.split);
    const Bytes slice = held_entry_bytes(Side::a, problem, machine) * tiling.gm +
                        held_entry_bytes(Side::b, problem, machine) * tiling.gn;
    const Count most =
        std::min({machine.cluster.l1_size.count() / slice.count() / buffers,
                  ceil_div(entries, kGridSteps), longest_relayed_step(problem, tiling, machine)});
    return balanced_part(entries, std::max<Count>(most, 1));
}

bool fits_on_chip(const GemmProblem& problem, const GemmTiling& tiling, const Machine& machine) {
    const GemmOperands operands = gemm_operands(problem, tiling, machine);
    const auto size = [](bool there, const Stored& stored) { return there ? stored.size() : 0_B; };
    return size(problem.on_chip.a, operands.a) + size(problem.on_chip.w, operands.w) +
               size(problem.on_chip.c, operands.c) <=
           machine.addressed_store_size();
}

}  // namespace tpusim
