#include "workloads/vector/lower.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "workloads/build/cheapest.hpp"
#include "workloads/vector/row_piece.hpp"
#include "workloads/vector/split_rows.hpp"
#include "workloads/vector/stream.hpp"

namespace tpusim {
namespace {

/// The first input that a kernel wrote.
std::optional<Stored> leading_input(const Compilation& compilation, const VectorWork& work) {
    for (const TensorId id : work.inputs) {
        if (std::optional<Stored> stored = compilation.written(id)) return stored;
    }
    return {};
}

TensorLayout gemm_blocks(Extent matrix, const Machine& machine) {
    return TensorLayout::tiled(1, matrix, subtile_block(machine), {});
}

using RowViewOf = std::function<RowView(const Stored&)>;

void write_outputs(Compilation& compilation, const VectorWork& work, RowJob& job,
                   const TensorLayout& layout, const RowViewOf& view) {
    const NumberFormat format = work.output_format.value_or(job.inputs.front().format);
    require_vector_format(compilation.machine(), format);
    const Bytes spare = Bytes(view({0, layout, format}).band_stride) * (job.spare_bands() + 1);
    for (const TensorId id : work.outputs) {
        job.outputs.push_back(view(compilation.write(id, layout, format, spare)));
    }
}

/// The stages of split rows, where they are asked for or predicted to beat whole ones.
void add_row_stages(Compilation& compilation, const VectorWork& work, const RowJob& job) {
    const Machine& machine = compilation.machine();
    std::vector<std::vector<Grid>> alternatives = {{row_stage(job, machine)}};
    const bool has_idle_cores = 2 * job.rows <= machine.vector_core_count();
    std::optional<SplitRows> split;
    if (work.split == RowSplit::always || (work.split != RowSplit::never && has_idle_cores)) {
        split = split_rows(job, machine, compilation.first_free_address());
    }
    if (!split && work.split == RowSplit::always) {
        refuse(
            "split=yes: rows of {} are too short to split, or {}'s vector cores cannot hold the "
            "parts and their fp32 results; use split=auto",
            job.columns, machine.name);
    }
    if (split) alternatives.push_back(split->stages);
    if (!split || (work.split != RowSplit::always && cheapest(alternatives, machine) == 0)) {
        compilation.add_stage(std::move(alternatives.front().front()), work.part);
        return;
    }
    compilation.write(
        compilation.temporary("partials", {split->partials.rows, split->partials.columns}),
        word_rows(split->partials, NumberFormat::fp32), NumberFormat::fp32);
    for (std::size_t i = 0; i < split->stages.size(); ++i) {
        const std::string pass = fmt::format("pass{}", i + 1);
        compilation.add_stage(std::move(split->stages[i]),
                              work.part.empty() ? pass : work.part + "." + pass);
    }
}

/// The stage of operands that all have this layout, if the vector cores can stream them. It then
/// gives the outputs their memory.
std::optional<Grid> stream_stage(Compilation& compilation, const VectorWork& work,
                                 const TensorLayout& layout, const std::vector<Stored>& inputs) {
    const Machine& machine = compilation.machine();
    if (!machine.core().background_vector_fills || has_gpu_kernels(machine)) return {};
    const NumberFormat format = work.output_format.value_or(inputs.front().format);
    require_vector_format(machine, format);
    const Stream stream(machine, work.sweeps, layout.padded().area(), inputs,
                        std::vector<Stored>(work.outputs.size(), {0, layout, format}));
    if (!stream.fits()) return {};
    std::vector<Stored> outputs;
    outputs.reserve(work.outputs.size());
    for (const TensorId id : work.outputs) {
        outputs.push_back(
            compilation.write(id, layout, format, element_bytes(format) * stream.overrun()));
    }
    return stream.stage(outputs);
}

/// A slice must be whole runs. A run's chunks past the row's end are never stored, so they are
/// finite only where the result takes its input's place.
bool can_sweep_blocks(const Machine& machine, const VectorWork& work, NumberFormat format) {
    const Count run = machine.cluster.subtile;
    return run == vec::kChunk || (RowPiece::slice_columns(machine) % run == 0 &&
                                  work.output_format.value_or(format) == format);
}

/// Where most rows of the blocks are padding, as in a decode step: a stage of the others alone.
/// The outputs have their memory already.
std::optional<Grid> unpadded_stage(const Compilation& compilation, const VectorWork& work,
                                   const std::vector<Stored>& inputs) {
    const Machine& machine = compilation.machine();
    const NumberFormat format = inputs.front().format;
    const Count band = inputs.front().layout.block.rows;
    if (2 * work.matrix.rows > band || !can_sweep_blocks(machine, work, format) ||
        format == NumberFormat::fp8 || work.output_format == NumberFormat::fp8) {
        return {};
    }
    RowJob job{.rows = work.matrix.rows,
               .columns = work.matrix.columns,
               .band_rows = band,
               .sweeps = work.sweeps};
    for (const Stored& input : inputs) job.inputs.push_back(view_of_rows(input));
    for (const TensorId id : work.outputs) {
        job.outputs.push_back(view_of_rows(compilation.written(id).value()));
    }
    try {
        return row_stage(job, machine);
    } catch (const InputError&) {
        return {};
    }
}

/// Each row of blocks is contiguous, and is cut into the rows of the job. It gives the outputs
/// their memory.
Grid whole_blocks_stage(Compilation& compilation, const VectorWork& work,
                        const TensorLayout& layout, const std::vector<Stored>& inputs) {
    const Machine& machine = compilation.machine();
    const auto as_wide = [&](const Stored& input) {
        return input.layout.tiles.columns == layout.tiles.columns;
    };
    if (std::ranges::all_of(inputs, as_wide)) {
        if (std::optional<Grid> stage = stream_stage(compilation, work, layout, inputs))
            return *stage;
    }
    const Count blocks =
        divisor_up_to(layout.tiles.columns, machine.vector.max_length / layout.block.area());
    RowJob job{.rows = layout.tiles.area() / blocks,
               .columns = blocks * layout.block.area(),
               .band_rows = layout.tiles.columns / blocks,
               .sweeps = work.sweeps};
    const RowViewOf view = [&](const Stored& stored) {
        const Count block = stored.block_bytes().count();
        return RowView{stored.address, stored.format, block * stored.layout.tiles.columns,
                       block * blocks};
    };
    for (const Stored& input : inputs) job.inputs.push_back(view(input));
    write_outputs(compilation, work, job, layout, view);
    return row_stage(job, machine);
}

void lower_block_rows(Compilation& compilation, const VectorWork& work, NumberFormat format) {
    const Machine& machine = compilation.machine();
    const TensorLayout layout = gemm_blocks(work.matrix, machine);
    std::vector<Stored> inputs;
    inputs.reserve(work.inputs.size());
    for (const TensorId id : work.inputs) {
        inputs.push_back(read_in_like_blocks(compilation, id, work.matrix, layout, format));
    }
    Grid stage = whole_blocks_stage(compilation, work, layout, inputs);
    std::optional<Grid> unpadded = unpadded_stage(compilation, work, inputs);
    if (unpadded && cheapest({{stage}, {*unpadded}}, machine) == 1) stage = std::move(*unpadded);
    compilation.add_stage(std::move(stage), work.part);
}

/// Every operand has one layout, whose memory is cut into the rows of the job.
void lower_flat(Compilation& compilation, const VectorWork& work, const TensorLayout& layout,
                NumberFormat format) {
    // A shorter row would be all overhead.
    constexpr Count kLeastColumns = 256;
    const Machine& machine = compilation.machine();
    std::vector<Stored> inputs;
    inputs.reserve(work.inputs.size());
    for (const TensorId id : work.inputs) inputs.push_back(compilation.read(id, layout, format));
    if (std::optional<Grid> stage = stream_stage(compilation, work, layout, inputs)) {
        compilation.add_stage(std::move(*stage), work.part);
        return;
    }
    const Count elements = layout.padded().area();
    const Count share = std::max(ceil_div(elements, machine.vector_core_count()),
                                 std::min(elements, kLeastColumns));
    const Count columns = std::min(round_up(share, kWordBytes.count()),
                                   std::max(RowPiece::slice_columns(machine), kWordBytes.count()));
    RowJob job{.rows = ceil_div(elements, columns), .columns = columns, .sweeps = work.sweeps};
    const RowViewOf view = [&](const Stored& stored) {
        return RowView{stored.address, stored.format,
                       (element_bytes(stored.format) * columns).count()};
    };
    for (const Stored& input : inputs) job.inputs.push_back(view(input));
    write_outputs(compilation, work, job, layout, view);
    compilation.add_stage(row_stage(job, machine), work.part);
}

/// A GEMM on interlocked cores writes and reads blocks, so tensors between kernels stay in them.
bool keeps_blocks(const Compilation& compilation, const VectorWork& work) {
    if (!blocks_are_chunks(compilation.machine())) return false;
    const std::optional<Stored> lead = leading_input(compilation, work);
    return lead ? lead->layout.block == subtile_block(compilation.machine())
                : compilation.readers(work.outputs.front()) > 0;
}

}  // namespace

bool is_plain_matrix(const Stored& stored, Extent matrix) {
    return stored.layout.tile == Extent{} && stored.layout.matrix_pitch(1, matrix);
}

NumberFormat format_of_inputs(const Compilation& compilation, const VectorWork& work) {
    const std::optional<Stored> lead = leading_input(compilation, work);
    return lead ? lead->format : work.input_format.value_or(compilation.result_format());
}

TensorLayout word_rows(Extent matrix, NumberFormat format) {
    const Count word = kWordBytes.count() / element_bytes(format).count();
    return TensorLayout::row_major(matrix, round_up(matrix.columns, std::max(word, vec::kChunk)));
}

bool blocks_are_chunks(const Machine& machine) {
    return machine.core().strided_windows && machine.cluster.subtile % vec::kChunk == 0;
}

Stored read_in_like_blocks(Compilation& compilation, TensorId id, Extent matrix,
                           const TensorLayout& layout, NumberFormat format) {
    const std::optional<Stored> stored = compilation.written(id);
    if (stored && stored->format == format && stored->layout.block == layout.block &&
        is_plain_matrix(*stored, matrix)) {
        return *stored;
    }
    return compilation.read(id, layout, format);
}

RowView view_of_rows(const Stored& stored) {
    const TensorLayout& layout = stored.layout;
    const Count block = stored.block_bytes().count();
    const Count band = block * layout.tiles.columns;
    if (layout.block.rows == 1) return {stored.address, stored.format, band, block};
    return {stored.address, stored.format,       band, block / layout.block.rows,
            block,          layout.block.columns};
}

void lower_rows(Compilation& compilation, const VectorWork& work) {
    const NumberFormat format = format_of_inputs(compilation, work);
    require_vector_format(compilation.machine(), format);
    // A block's row of fp8 is half a word.
    const NumberFormat narrowest =
        work.output_format == NumberFormat::fp8 ? NumberFormat::fp8 : format;
    const bool blocked = narrowest != NumberFormat::fp8 && keeps_blocks(compilation, work) &&
                         can_sweep_blocks(compilation.machine(), work, format);
    const auto layout_of = [&](Extent matrix) {
        return blocked ? gemm_blocks(matrix, compilation.machine()) : word_rows(matrix, narrowest);
    };
    const TensorLayout layout = layout_of(work.matrix);
    RowJob job{.rows = work.matrix.rows,
               .columns = work.matrix.columns / work.segments,
               .band_rows = layout.block.rows,
               .sweeps = work.sweeps,
               .segments = work.segments};
    for (const TensorId id : work.inputs) {
        job.inputs.push_back(
            view_of_rows(read_in_like_blocks(compilation, id, work.matrix, layout, format)));
    }
    for (const TensorId id : work.parameters) {
        const Stored row = compilation.read(id, word_rows({1, job.columns}, format), format);
        job.parameters.push_back({row.address, format});
    }
    write_outputs(compilation, work, job, job.reduces() ? layout_of({job.rows, 1}) : layout,
                  view_of_rows);
    add_row_stages(compilation, work, job);
}

void lower_elements(Compilation& compilation, const VectorWork& work) {
    if (work.split == RowSplit::never) return lower_rows(compilation, work);
    const NumberFormat format = format_of_inputs(compilation, work);
    require_vector_format(compilation.machine(), format);
    const std::optional<Stored> lead = leading_input(compilation, work);
    if (keeps_blocks(compilation, work) && (!lead || is_plain_matrix(*lead, work.matrix))) {
        return lower_block_rows(compilation, work, format);
    }
    const TensorLayout supplied = compilation.readers(work.outputs.front()) > 0
                                      ? word_rows(work.matrix, format)
                                      : TensorLayout::row_major(work.matrix, work.matrix.columns);
    // A pass over the memory of part of a tensor would take in all the rest.
    const bool is_part = std::ranges::any_of(
        work.inputs, [&](TensorId id) { return compilation.tensors()[id].view; });
    if (is_part && keeps_blocks(compilation, work))
        return lower_block_rows(compilation, work, format);
    lower_flat(compilation, work, lead && !is_part ? lead->layout : supplied, format);
}

}  // namespace tpusim
