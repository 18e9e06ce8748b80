#include "workloads/meshes/gemm_shards.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/program/meshes.hpp"
#include "isa/program/placement.hpp"
#include "workloads/meshes/traffic.hpp"

namespace tpusim {
namespace {

/// How the shards divide an operand's matrices.
enum class Cut : std::uint8_t { none, rows, columns };

Cut cut_of(ShardAxis axis, ShardAxis rows, ShardAxis columns) {
    return axis == rows ? Cut::rows : axis == columns ? Cut::columns : Cut::none;
}
Cut cut_of_a(ShardAxis axis) { return cut_of(axis, ShardAxis::m, ShardAxis::k); }
Cut cut_of_w(ShardAxis axis) { return cut_of(axis, ShardAxis::n, ShardAxis::k); }
Cut cut_of_c(ShardAxis axis) { return cut_of(axis, ShardAxis::m, ShardAxis::n); }
Cut cut_of_bias(ShardAxis axis) { return cut_of(axis, ShardAxis::none, ShardAxis::n); }

Count GemmProblem::*dim_of(ShardAxis axis) {
    return axis == ShardAxis::m   ? &GemmProblem::m
           : axis == ShardAxis::n ? &GemmProblem::n
                                  : &GemmProblem::k;
}

/// From the layout of one shard to that of all, side by side or one below another.
void widen(Stored& stored, Cut cut, const GemmShards& shards) {
    if (cut == Cut::none) return;
    TensorLayout& layout = stored.layout;
    Count& tiles = cut == Cut::rows ? layout.tiles.rows : layout.tiles.columns;
    tiles = checked_mul(tiles, shards.meshes);
    Extent matrix{layout.axes[1].size, layout.axes[2].size};
    (cut == Cut::rows ? matrix.rows : matrix.columns) = shards.whole.*dim_of(shards.axis);
    const Count batch = shards.whole.batch;
    layout.axes = stacked_matrices(batch, matrix, layout.padded().rows / batch);
}

/// From where each shard but the first lies in the whole, to where the first does.
std::vector<Move> parts_of(const Stored& stored, Cut cut, const GemmShards& shards) {
    const Count runs = cut == Cut::none   ? 1
                       : cut == Cut::rows ? shards.whole.batch
                                          : stored.layout.tiles.rows;
    const Count stride = stored.size().count() / runs;
    const Count run = cut == Cut::none ? stride : stride / shards.meshes;
    std::vector<Move> parts;
    for (Count i = 1; i < shards.meshes; ++i) {
        const Count from = stored.address + (cut == Cut::none ? 0 : i * run);
        parts.push_back(contiguous_move(from, stored.address, Bytes(run)));
        parts.back().loops.push_back({runs, stride, stride});
    }
    return parts;
}

/// Tiles that the clusters of one mesh hold at once.
struct Panel {
    GemmProblem problem;
    GemmTiling tiling;
    GemmOperands operands;
};

/// Nothing if all the tiles make one panel.
std::optional<Extent> panel_tiles(const GemmShards& shards, const Machine& machine) {
    const GemmCounts counts(shards.shard, shards.tiling, machine);
    const Count cores =
        std::min(counts.cores, usable_clusters(machine, shards.epilogue != nullptr));
    if (counts.instances <= cores) return std::nullopt;
    const auto panels = [&](Extent each) {
        return ceil_div(counts.tiles.rows, each.rows) *
               ceil_div(counts.tiles.columns, each.columns);
    };
    Extent best;
    for (Count columns = 1; columns <= std::min(cores, counts.tiles.columns); ++columns) {
        const Extent each{std::min(cores / columns, counts.tiles.rows), columns};
        if (panels(each) < panels(best)) best = each;
    }
    return best;
}

/// `tiles` of one matrix of the batch, from the tile at `first` on.
Panel panel_at(const GemmShards& shards, const GemmOperands& operands, Count matrix, Extent first,
               Extent tiles) {
    const GemmTiling& tiling = shards.tiling;
    const Extent block = operands.c.layout.block;
    Panel panel{shards.shard, tiling, operands};
    panel.problem.batch = 1;
    panel.problem.m = tiles.rows * tiling.gm * block.rows;
    panel.problem.n = tiles.columns * tiling.gn * block.columns;
    panel.tiling.band = 0;
    const auto start_at = [&](Stored& stored, Count row, Count column) {
        const Count pitch =
            stored.layout.padded().rows / stored.layout.block.rows / shards.whole.batch;
        stored.address = stored.block_address(matrix * pitch + row, column).constant();
    };
    const Count row = first.rows * tiling.gm;
    const Count column = first.columns * tiling.gn;
    GemmOperands& own = panel.operands;
    start_at(own.a, row, 0);
    start_at(own.w, column, 0);
    start_at(own.c, row, column);
    if (own.bias) start_at(*own.bias, 0, column);
    if (own.residual) start_at(*own.residual, row, column);
    return panel;
}

std::vector<Panel> panels_of(const GemmShards& shards, const GemmOperands& operands,
                             const Machine& machine) {
    const std::optional<Extent> each = panel_tiles(shards, machine);
    if (!each) return {{shards.shard, shards.tiling, operands}};
    const Extent all = GemmCounts(shards.shard, shards.tiling, machine).tiles;
    std::vector<Panel> panels;
    for (Count matrix = 0; matrix < shards.whole.batch; ++matrix) {
        for (Count row = 0; row < all.rows; row += each->rows) {
            for (Count column = 0; column < all.columns; column += each->columns) {
                panels.push_back(panel_at(shards, operands, matrix, {row, column},
                                          {std::min(each->rows, all.rows - row),
                                           std::min(each->columns, all.columns - column)}));
            }
        }
    }
    return panels;
}

/// Each cluster adds its tile into its twin on the mesh before, once it has that of the mesh after.
/// So the tiles go down the chain one behind another.
///
/// Two senders of one mesh deadlock its packer. A drain that leaves by the dispatcher's port is
/// ahead of its own signal all the way, so awaiting that makes the senders take turns.
Round sum_down_the_chain(const std::vector<Coord>& clusters, Count subtiles, Count meshes,
                         const Machine& machine) {
    constexpr Count kWordsOfSums = 2;
    const std::vector<Count>& chain = machine.interlink.chain;
    const Coord dispatcher = machine.layout.dispatcher();
    const Count bursts = ceil_div(subtiles * kWordsOfSums, machine.cluster.burst_words);
    Round round;
    for (Count position = 0; position < meshes; ++position) {
        std::vector<DispatchStep> steps;
        // A kick's last instruction returns no credit.
        if (position > 0) steps.emplace_back(SeedCredits{std::ssize(clusters)});
        for (const Coord cluster : clusters) {
            if (position + 1 < meshes) steps.emplace_back(Await{cluster, bursts});
            if (position == 0) continue;
            Nest nest;
            nest.add(Drain{.subtiles = subtiles,
                           .to = Transfer{.unit = cluster,
                                          .buffer = Buffer::accumulator,
                                          .signal = true,
                                          .acknowledge = dispatcher,
                                          .mesh = chain[position - 1],
                                          .via = dispatcher}});
            steps.emplace_back(Kick{cluster, nest.finish().body});
            steps.emplace_back(Await{cluster, 1});
        }
        round.scripts.push_back({chain[position], std::move(steps)});
    }
    return round;
}

std::vector<Stage> stages_along_k(const GemmShards& shards, const GemmOperands& operands,
                                  const Machine& machine) {
    const std::vector<Panel> panels = panels_of(shards, operands, machine);
    std::vector<Stage> stages;
    for (std::size_t i = 0; i < panels.size(); ++i) {
        const Panel& panel = panels[i];
        const auto add = [&](const char* name, StageWork work) {
            const std::string number = panels.size() > 1 ? fmt::format(".{}", i + 1) : "";
            stages.push_back({fmt::format("{}{}", name, number), std::move(work)});
        };
        const auto grid = [&](GemmPhase phase) {
            return gemm_phase(panel.problem, panel.tiling, panel.operands, machine, shards.epilogue,
                              phase);
        };
        const Grid sweeps = grid(GemmPhase::sweeps);
        add("parts", sweeps);
        run_on_meshes(stages.back(), 0, shards.meshes);
        add("sum", sum_down_the_chain(place(sweeps, machine).clusters,
                                      panel.tiling.gm * panel.tiling.gn, shards.meshes, machine));
        add("drain", grid(GemmPhase::results));
    }
    return stages;
}

}  // namespace

GemmProblem shard_problem(const GemmProblem& whole, ShardAxis axis, Count meshes,
                          const Machine& machine) {
    const Count block =
        axis == ShardAxis::k ? machine.cluster.entry_depth : machine.cluster.subtile;
    GemmProblem shard = whole;
    Count& dim = shard.*dim_of(axis);
    dim = std::min(dim, round_up(ceil_div(dim, meshes), block));
    return shard;
}

Count meshes_with_work(const GemmShards& shards, const Machine& machine) {
    const GemmOperands own = gemm_operands(shards.shard, shards.tiling, machine);
    const Extent c = own.c.layout.padded();
    const Count padded = shards.axis == ShardAxis::m   ? c.rows / shards.shard.batch
                         : shards.axis == ShardAxis::n ? c.columns
                                                       : own.a.layout.padded().columns;
    return ceil_div(shards.whole.*dim_of(shards.axis), padded);
}

GemmOperands whole_operands(const GemmShards& shards, const Machine& machine) {
    GemmOperands operands = gemm_operands(shards.shard, shards.tiling, machine);
    widen(operands.a, cut_of_a(shards.axis), shards);
    widen(operands.w, cut_of_w(shards.axis), shards);
    widen(operands.c, cut_of_c(shards.axis), shards);
    if (operands.bias) widen(*operands.bias, cut_of_bias(shards.axis), shards);
    if (operands.residual) widen(*operands.residual, cut_of_c(shards.axis), shards);
    return operands;
}

std::vector<SharedOperand> shared_operands(const GemmShards& shards, GemmOperands& operands) {
    std::vector<SharedOperand> shared;
    const auto add = [&](Stored& stored, Cut cut) {
        shared.push_back({&stored, cut == Cut::none, parts_of(stored, cut, shards)});
    };
    add(operands.a, cut_of_a(shards.axis));
    add(operands.w, cut_of_w(shards.axis));
    if (shards.axis == ShardAxis::k) return shared;
    if (operands.bias) add(*operands.bias, cut_of_bias(shards.axis));
    if (operands.residual) add(*operands.residual, cut_of_c(shards.axis));
    return shared;
}

std::vector<Move> result_parts(const GemmShards& shards, const Stored& c) {
    if (shards.axis == ShardAxis::k) return {};
    std::vector<Move> parts = parts_of(c, cut_of_c(shards.axis), shards);
    for (Move& part : parts) std::swap(part.from, part.to);
    return parts;
}

Count panel_count(const GemmShards& shards, const Machine& machine) {
    const std::optional<Extent> each = panel_tiles(shards, machine);
    if (!each) return 1;
    const Extent all = GemmCounts(shards.shard, shards.tiling, machine).tiles;
    return checked_mul(shards.whole.batch,
                       ceil_div(all.rows, each->rows) * ceil_div(all.columns, each->columns));
}

std::vector<Stage> shard_stages(const GemmShards& shards, const GemmOperands& operands,
                                const Machine& machine) {
    if (shards.axis == ShardAxis::k) return stages_along_k(shards, operands, machine);
    std::vector<Stage> stages =
        gemm_stages(shards.shard, shards.tiling, operands, machine, shards.epilogue);
    for (Stage& stage : stages) run_on_meshes(stage, 0, shards.meshes);
    return stages;
}

}  // namespace tpusim
