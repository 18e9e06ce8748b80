#include "workloads/attention/kv_cache.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/attention/operands.hpp"
#include "workloads/vector/lower.hpp"
#include "workloads/vector/row_copies.hpp"

namespace tpusim {
namespace {

void derive_append(Dims& dims) {
    dims["slots"] = dims["context"] > 0 ? dims["context"] : dims["tokens"];
    if (dims["slots"] < dims["tokens"]) {
        refuse("a context of {} cannot hold {} new tokens; context counts them too",
               dims["context"], dims["tokens"]);
    }
    dims["rows"] = checked_mul(dims["batch"], dims["tokens"]);
    dims["cache_rows"] = checked_mul(dims["batch"], dims["slots"]);
    dims["width"] = checked_mul(dims["heads"], dims["head_size"]);
}

/// As fused attention reads it, with room after it for a last step's overhang.
TensorLayout cache_layout(const Heads& heads, const Machine& machine) {
    const Extent matrix = heads.matrix();
    if (!blocks_are_chunks(machine)) {
        return word_rows({checked_mul(heads.batch, matrix.rows), matrix.columns},
                         NumberFormat::fp16);
    }
    TensorLayout layout = TensorLayout::tiled(heads.batch, matrix, subtile_block(machine), {});
    const Count room = kTallestTile + std::min(matrix.rows / 4, kMostTileKeys);
    layout.tiles.rows += ceil_div(room, machine.cluster.subtile);
    return heads.within(layout);
}

void lower_append(Compilation& compilation, const Call& call) {
    const Machine& machine = compilation.machine();
    const TensorId x = call.inputs.at("x");
    const TensorId past = call.inputs.at("cache");
    if (compilation.written(past) || compilation.readers(past) > 1) {
        refuse("it writes tensor {} in place; give it a cache that no other call writes or reads",
               excerpt(compilation.tensors()[past].logical.name));
    }
    const NumberFormat format = row_format(compilation, x);
    const bool narrows = call.settings.at("cache") == "fp8" && keeps_fp8_cache(compilation);
    const Count batch = call.dim("batch");
    const Count tokens = call.dim("tokens");
    const Count size = call.dim("head_size");
    const bool blocked = blocks_are_chunks(machine);
    const Count band = band_rows(machine);
    Heads heads{batch, call.dim("slots"), call.dim("heads"), size,
                blocked ? head_pitch(size, machine) : size};
    const Count first = heads.rows - tokens;
    const Count pitch = round_up(heads.rows, band);
    const Stored cache =
        compilation.read(past, cache_layout(heads, machine), narrows ? NumberFormat::fp8 : format);
    compilation.alias(call.output, cache);

    // Rows are copied from blocks to blocks only where they have the same place in both.
    const bool aligned = tokens > 1 && first % band == 0;
    heads.batch = aligned ? batch : 1;
    heads.rows = aligned ? tokens : batch * tokens;
    const TensorLayout layout =
        heads.within(aligned || tokens == 1 ? banded_layout(heads.batch, heads.matrix(), machine)
                                            : strip_layout(heads.matrix(), machine));
    const Stored source = heads.is_padded() || heads.batch > 1 || layout.tile != Extent{}
                              ? compilation.read(x, layout, format)
                              : read_in_like_blocks(compilation, x, heads.matrix(), layout, format);
    RowCopies copies(machine, heads.matrix().columns, format, cache.format);
    const ColumnView to(cache);
    if (tokens == 1) {
        copies.add({ColumnView(source)}, {to.every(pitch, first)}, batch);
    } else {
        copies.add({ColumnView(source), 0, aligned ? round_up(tokens, band) : tokens},
                   {to, first, pitch}, tokens, batch);
    }
    compilation.add_stage(copies.stage()).launches = call.dim("launches");
}

Reference append_reference(const Call& call, const InputValues& inputs, const Machine&) {
    Reference reference{*inputs.at("cache")};
    const Count fresh = call.product({"tokens", "width"});
    const Count sequence = call.product({"slots", "width"});
    for (Count i = 0; i < call.dim("batch"); ++i) {
        std::copy_n(inputs.at("x")->begin() + i * fresh, fresh,
                    reference.values.begin() + (i + 1) * sequence - fresh);
    }
    return reference;
}

}  // namespace

bool keeps_fp8_cache(Compilation& compilation) {
    const Machine& machine = compilation.machine();
    if (machine.core().paired_vector_core && blocks_are_chunks(machine) &&
        machine.multiplies(compilation.result_format()) &&
        vector_cores_hold(machine, NumberFormat::fp8)) {
        return true;
    }
    compilation.note(
        "the KV cache stays in 16 bits: one in fp8 needs fused attention, and fp8 in "
        "vector.formats");
    return false;
}

Kernel cache_append_kernel() {
    return {.name = "cache_append",
            .summary = "writes new tokens' keys or values at the end of a KV cache, in place",
            .dims = {{"batch", 1},
                     {"tokens", 1},
                     {"context", 0, 0},
                     {"heads", 1},
                     {"head_size"},
                     {"launches", 1, 0}},
            .settings = {{"cache", {"16bit", "fp8"}}},
            .inputs = {{"x", {"rows", "width"}}, {"cache", {"cache_rows", "width"}}},
            .output = {"y", {"cache_rows", "width"}},
            .derive = derive_append,
            .lower = lower_append,
            .reference = append_reference};
}

}  // namespace tpusim
