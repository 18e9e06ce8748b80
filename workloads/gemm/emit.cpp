#include "workloads/gemm/emit.hpp"

#include <algorithm>

#include "workloads/gemm/split.hpp"

namespace tpusim {
namespace {

/// The rows of blocks from one matrix of a batch to the next.
Count batch_blocks(const Stored& stored, Count batch, Extent matrix) {
    return stored.layout.matrix_pitch(batch, matrix).value_or(stored.layout.padded().rows / batch) /
           stored.layout.block.rows;
}

/// Writes the loop nest of one tiling.
class GemmWriter {
public:
    GemmWriter(const GemmProblem& problem, const GemmTiling& tiling, const GemmOperands& operands,
               const Machine& machine, const Epilogue* epilogue, GemmPhase phase = GemmPhase::both)
        : problem_(problem),
          tiling_(tiling),
          operands_(operands),
          machine_(machine),
          epilogue_(phase == GemmPhase::sweeps ? nullptr : epilogue),
          phase_(phase),
          counts_(problem, tiling, machine),
          outer_side_(tiling.inner == Side::a ? Side::b : Side::a) {}

    Grid grid() {
        batch_ = nest_.dimension("batch", problem_.batch);
        split_ = nest_.dimension("split", tiling_.split);
        const Affine band = nest_.dimension("band", counts_.inner_tiles / counts_.band);
        const Affine strips = nest_.dimension(index_name(outer_side_),
                                              counts_.outer_tiles / counts_.strip / tiling_.cross);
        const Affine team =
            nest_.dimension(index_name(tiling_.inner), counts_.band / tiling_.multicast);
        const Affine strip = strips * tiling_.cross + nest_.dimension("line", tiling_.cross);
        tile_of(tiling_.inner) = band * counts_.band + team * tiling_.multicast +
                                 nest_.dimension("member", tiling_.multicast);

        if (epilogue_ != nullptr) {
            nest_.setup([&] { epilogue_->setup(nest_, problem_, operands_, subtiles()); });
        }
        if (tiling_.resident > 0)
            for_each_step([&](const Step& step) { fill(tiling_.inner, step); });
        nest_.loop("tile", counts_.strip, [&](const Affine& tile) {
            tile_of(outer_side_) = strip * counts_.strip + tile;
            turn_ = Nest::wave() * counts_.strip + tile;
            compute_tile();
        });

        Grid grid = nest_.finish();
        grid.units = tiling_.units;
        if (!machine_.core().synchronised_multicast && tiling_.multicast > 1) {
            grid.on = teams_by_port(machine_, tiling_.multicast);
        }
        return grid;
    }

    /// What ends a tile that has no epilogue. Call grid() first.
    [[nodiscard]] Drain drain() const {
        const ResultTile tile = result_tile();
        Drain drain{subtiles().area(), tile.from, drained().format, destination(), fuses_drain()};
        drain.shift = tile.shift;
        return drain;
    }

private:
    struct Step {
        /// Among the steps of one tile.
        Affine number;
        Count tap = 0;
        /// Along k, within the tap.
        Affine first_entry;
        Count entries = 1;
        /// Set on a tile's last step, where that stands outside the loop.
        bool last = false;
    };

    static const char* index_name(Side side) { return side == Side::a ? "m" : "n"; }
    Affine& tile_of(Side side) { return side == Side::a ? m_tile_ : n_tile_; }
    [[nodiscard]] Extent subtiles() const { return {tiling_.gm, tiling_.gn}; }

    /// An array cannot hand a result on from the step that opens its sub-tile.
    [[nodiscard]] bool fuses_drain() const {
        return machine_.core().fused_emit && epilogue_ == nullptr && tiling_.split == 1 &&
               phase_ == GemmPhase::both && counts_.taps * counts_.k_entries > 1;
    }

    void for_each_step(const std::function<void(const Step&)>& visit) {
        if (phase_ == GemmPhase::results) return;
        const Count steps = counts_.steps() / counts_.taps;
        for (Count tap = 0; tap < counts_.taps; ++tap) {
            const bool last_tap = tap == counts_.taps - 1;
            const bool peeled = counts_.last_entries > 0 || (last_tap && fuses_drain());
            nest_.loop("k", steps - (peeled ? 1 : 0), [&](const Affine& k) {
                visit({k + tap * steps, tap, k * tiling_.nk, tiling_.nk});
            });
            if (!peeled) continue;
            const Count done = (steps - 1) * tiling_.nk;
            visit({(tap + 1) * steps - 1, tap, done, counts_.k_entries - done, last_tap});
        }
    }

    [[nodiscard]] Place buffer(Side side, const Step& step) const {
        const L1Ring buffers = l1_ring(side, problem_, tiling_, machine_);
        if (tiling_.resident > 0 && side == tiling_.inner) return {step.number * buffers.pitch};
        // With no interlocks, a cluster has ended its sweeps by the end of a drain, so each tile
        // starts afresh.
        const Affine earlier = !machine_.core().interlocks ? Affine(0) : turn_ * counts_.steps();
        return ring(0, earlier + step.number, buffers.depth, buffers.pitch);
    }

    [[nodiscard]] Window a_window(const Step& step) const {
        const Stored& a = operands_.a;
        const Affine first_entry = split_ * counts_.k_entries + step.first_entry;
        if (problem_.taps.empty()) {
            const Count pitch = batch_blocks(a, problem_.batch, {problem_.m, problem_.k});
            return a.window(batch_ * pitch + m_tile_ * tiling_.gm, first_entry,
                            {tiling_.gm, step.entries});
        }
        const Count rows = machine_.cluster.subtile;
        const bool packed = problem_.strip_rows == 0;
        const Count strip = packed ? a.layout.padded().rows : problem_.strip_rows;
        const Count matrix = packed ? strip / problem_.batch : problem_.matrix_rows;
        const Count tap = problem_.taps[step.tap];
        const Affine entry = batch_ * (matrix / rows) + first_entry * (strip / rows) +
                             m_tile_ * tiling_.gm + tap / rows;
        const Count bytes = a.block_bytes().count();
        const Affine address = entry * bytes + (a.address + tap % rows * (bytes / rows));
        return step.entries == 1 ? Window{address} : Window{address, 1, strip / rows * bytes};
    }

    [[nodiscard]] Window w_window(const Step& step) const {
        const Count pitch = batch_blocks(operands_.w, problem_.batch, {problem_.n, problem_.k});
        const Affine part = split_ + step.tap * tiling_.split;
        return operands_.w.window(batch_ * pitch + n_tile_ * tiling_.gn,
                                  part * counts_.k_entries + step.first_entry,
                                  {tiling_.gn, step.entries});
    }

    void fill(Side side, const Step& step) {
        const bool is_a = side == Side::a;
        const bool crosses = side == tiling_.inner && tiling_.cross > 1;
        const Count rows = is_a ? tiling_.gm : tiling_.gn;
        // L1 holds a row of entries along k together, and a strip holds a column of them.
        const Count fills = is_a && !problem_.taps.empty() && step.entries > 1 ? rows : 1;
        nest_.loop("row", fills, [&](const Affine& row) {
            Fill fill{.side = side,
                      .from = is_a ? a_window(step) : w_window(step),
                      .entries = rows / fills * step.entries,
                      .format = is_a ? operands_.a.format : operands_.w.format,
                      .to = buffer(side, step),
                      .share = tiling_.sharers(side),
                      .share_stride = crosses ? tiling_.multicast : 1};
            if (fills > 1) {
                fill.from.address = fill.from.address + row * operands_.a.block_bytes().count();
                fill.to.base = fill.to.base + row * step.entries;
            }
            nest_.add(std::move(fill));
        });
    }

    [[nodiscard]] const Stored& drained() const {
        return operands_.partials ? *operands_.partials : operands_.c;
    }

    [[nodiscard]] ResultTile result_tile() const {
        const Count area = subtiles().area();
        const bool alternates = machine_.core().accumulator_offsets &&
                                2 * area <= machine_.cluster.accumulator_subtiles;
        return {.from = ring(0, turn_, alternates ? 2 : 1, area),
                .subtiles = subtiles(),
                .batch = batch_,
                .row = m_tile_ * tiling_.gm,
                .column = n_tile_ * tiling_.gn,
                .shift = operands_.a.shift + operands_.w.shift - drained().shift};
    }

    [[nodiscard]] Window destination() const {
        const TensorLayout& layout = drained().layout;
        const Count pitch = layout.padded().rows / layout.block.rows / problem_.batch /
                            (operands_.partials ? tiling_.split : 1);
        const Affine matrix = operands_.partials ? split_ * problem_.batch + batch_ : batch_;
        return drained().window(matrix * pitch + m_tile_ * tiling_.gm, n_tile_ * tiling_.gn,
                                subtiles());
    }

    /// An instruction serves every tile, so it can leave out only padding that all of them have.
    void mark_padding(Gemm& gemm, const Step& step) const {
        const Machine::Cluster& cluster = machine_.cluster;
        const auto used = [](Count left, Count held) { return left < held ? left : 0; };
        gemm.used_m = used(problem_.m, gemm.gm * cluster.subtile);
        gemm.used_n = used(problem_.n, gemm.gn * cluster.subtile);
        if (tiling_.split > 1 || !step.first_entry.is_constant()) return;
        gemm.used_k = used(problem_.k - step.first_entry.constant() * cluster.entry_depth,
                           gemm.nk * cluster.entry_depth);
    }

    void compute_tile() {
        const ResultTile tile = result_tile();
        for_each_step([&](const Step& step) {
            // A cluster's own fill goes first, so that it is over when the shared one arrives.
            if (tiling_.resident == 0) fill(tiling_.inner, step);
            fill(outer_side_, step);
            Gemm gemm{.gm = tiling_.gm,
                      .gn = tiling_.gn,
                      .nk = step.entries,
                      .format = machine_.held_format(problem_.a_format),
                      .a = buffer(Side::a, step),
                      .b = buffer(Side::b, step),
                      .into = tile.from,
                      .accumulate = step.number.is_constant()
                                        ? Affine(std::min<Count>(step.number.constant(), 1))
                                        : step.number};
            if (machine_.has_systolic_arrays()) mark_padding(gemm, step);
            if (const NumberFormat w = machine_.held_format(problem_.w_format); w != gemm.format) {
                gemm.b_format = w;
            }
            if (step.last && fuses_drain()) gemm.emit = destination();
            nest_.add(std::move(gemm));
        });
        if (phase_ == GemmPhase::sweeps) return;
        if (epilogue_ != nullptr) return epilogue_->finish(nest_, problem_, operands_, tile);
        if (tiling_.split == 1 || operands_.partials) nest_.add(drain());
    }

    const GemmProblem& problem_;
    const GemmTiling& tiling_;
    const GemmOperands& operands_;
    const Machine& machine_;
    const Epilogue* epilogue_;
    GemmPhase phase_;
    GemmCounts counts_;
    Side outer_side_;
    Nest nest_;
    Affine batch_;
    Affine split_;
    Affine m_tile_;
    Affine n_tile_;
    Affine turn_;
};

/// Each column of entries is one run of rows, so a fill may start at any row.
TensorLayout image_layout(const GemmProblem& problem, Count rows_read, const Machine& machine) {
    const Count reach = rows_read + *std::max_element(problem.taps.begin(), problem.taps.end());
    if (problem.strip_rows > 0) {
        const Count strips = ceil_div(problem.k, machine.cluster.entry_depth);
        const Count last = checked_add(checked_mul(problem.batch - 1, problem.matrix_rows),
                                       checked_mul(strips - 1, problem.strip_rows));
        return strip_layout({checked_add(last, reach), 1}, entry_block(machine));
    }
    TensorLayout layout = TensorLayout::tiled(problem.batch, {problem.image_rows, problem.k},
                                              entry_block(machine), {}, {reach, 1});
    std::swap(layout.tile.rows, layout.tiles.rows);
    return layout;
}

/// The operands of an epilogue, for results that are padded to `padded`.
void add_fused_operands(GemmOperands& operands, const GemmProblem& problem, Extent padded) {
    const Extent block = operands.c.layout.block;
    if (problem.fused.bias) {
        operands.bias = {0,
                         TensorLayout::tiled(problem.batch, {block.rows, problem.n}, block, {},
                                             {1, padded.columns}),
                         problem.c_format};
    }
    if (problem.fused.residual) operands.residual = operands.c;
    if (problem.fused.mask) {
        operands.mask = {0, TensorLayout::tiled(1, {padded.rows, block.columns}, block, {}),
                         problem.c_format};
    }
}

}  // namespace

TensorLayout strip_layout(Extent matrix, Extent block) {
    return {block,
            {ceil_div(matrix.rows, block.rows), 1},
            {1, ceil_div(matrix.columns, block.columns)},
            {}};
}

GemmOperands gemm_operands(const GemmProblem& problem, const GemmTiling& tiling,
                           const Machine& machine) {
    const GemmCounts counts(problem, tiling, machine);
    const Extent entry = entry_block(machine);
    const Count rows = counts.tiles.rows * tiling.gm * entry.rows;
    const Count columns = counts.tiles.columns * tiling.gn * entry.rows;
    const Count depth = counts.k_entries * tiling.split * entry.columns;
    const Count w_depth = problem.taps.empty() ? problem.k : depth * counts.taps;
    // Without strided windows, each tile must be one contiguous block.
    const auto layout = [&](Extent matrix, Extent block, Extent tile, Extent least) {
        return TensorLayout::tiled(problem.batch, matrix, block,
                                   !machine.core().strided_windows ? tile : Extent{}, least);
    };
    GemmOperands operands{
        .a = {0,
              problem.taps.empty()
                  ? layout({problem.m, problem.k}, entry, {tiling.gm, tiling.nk}, {rows, depth})
                  : image_layout(problem, rows, machine),
              problem.a_format, Side::a},
        .w = {0, layout({problem.n, w_depth}, entry, {tiling.gn, tiling.nk}, {columns, depth}),
              problem.w_format, Side::b},
        .c = {0,
              layout({problem.m, problem.n}, subtile_block(machine), {tiling.gm, tiling.gn},
                     {rows, columns}),
              problem.c_format}};
    if (problem.c_strip_rows > 0) {
        operands.c.layout = strip_layout(
            {std::max(rows, problem.c_strip_rows), checked_mul(problem.batch, columns)},
            subtile_block(machine));
    }
    add_fused_operands(operands, problem, {rows, columns});
    if (tiling.split > 1 && !machine.core().accumulator_transfers) {
        const Count copies = checked_mul(problem.batch, tiling.split);
        operands.partials = {
            0, TensorLayout::tiled(copies, {rows, columns}, subtile_block(machine), {}),
            NumberFormat::fp32};
    }
    return operands;
}

bool reads_in_place(const Stored& stored, const Stored& wanted, const GemmProblem& problem,
                    const GemmTiling& tiling, const Machine& machine) {
    const GemmCounts counts(problem, tiling, machine);
    const Extent matrix{wanted.side == Side::a ? problem.m : problem.n, problem.k};
    const std::optional<Count> pitch = stored.layout.matrix_pitch(problem.batch, matrix);
    // Rows read past a matrix's end reach only padding of C, but blocks past its k would be summed.
    const bool k_overhangs =
        counts.k_entries * tiling.split > ceil_div(problem.k, machine.cluster.entry_depth);
    // Those rows must still be addresses, and a store on the chip can end just after the tensor.
    const Count rows_read =
        pitch.value_or(0) * (problem.batch - 1) + wanted.layout.padded().rows / problem.batch;
    const Count reach = ceil_div(stored.size().count(), stored.layout.padded().rows) * rows_read;
    const bool overruns =
        stored.address >= kOnChipBase &&
        Bytes(stored.address - kOnChipBase + reach) > machine.addressed_store_size();
    return !overruns && problem.taps.empty() && stored.format == wanted.format &&
           stored.layout.block == wanted.layout.block && stored.layout.tile == wanted.layout.tile &&
           pitch && *pitch % (stored.layout.block.rows * stored.layout.tile.rows) == 0 &&
           !k_overhangs;
}

std::vector<Stage> gemm_stages(const GemmProblem& problem, const GemmTiling& tiling,
                               const GemmOperands& operands, const Machine& machine,
                               const Epilogue* epilogue) {
    GemmWriter writer(problem, tiling, operands, machine, tiling.split > 1 ? nullptr : epilogue);
    std::vector<Stage> stages(tiling.split > 1 ? 2 : 1);
    const Grid& grid = stages[0].work.emplace<Grid>(writer.grid());
    if (tiling.split == 1) return stages;
    stages[0].name = "parts";
    stages[1].name = "sum";
    if (epilogue != nullptr) {
        stages[1].work = epilogue->sum_parts(problem, operands, tiling.split);
    } else if (operands.partials) {
        stages[1].work = sum_on_vector_cores(*operands.partials, tiling.split, operands.c, machine);
    } else {
        stages[1].work =
            sum_in_accumulators(grid, problem.batch, tiling.split, writer.drain(), machine);
    }
    return stages;
}

Grid gemm_phase(const GemmProblem& problem, const GemmTiling& tiling, const GemmOperands& operands,
                const Machine& machine, const Epilogue* epilogue, GemmPhase phase) {
    return GemmWriter(problem, tiling, operands, machine, epilogue, phase).grid();
}

}  // namespace tpusim
