#include <algorithm>

#include "workloads/language/vector_storage.hpp"

namespace tpusim::language {
namespace {

/// As many chunks to a row as leave room for full registers, so that few fetches wait for memory.
Count flat_row_chunks(const TileRun& run, Count chunks, Count code_words,
                      const TileProgram& program, const Machine& machine) {
    // A constant or a pick takes more than one.
    constexpr Count kWordsPerValue = 4;
    const Count lines = divisor_up_to(chunks, machine.vector.max_length / vec::kChunk);
    const Count tiles = std::ssize(run.sinks) + std::ranges::count_if(run.values, [&](ValueId id) {
                            return program.values[id].op == Op::load;
                        });
    const Count tile_words = std::min(usable_l1_words(machine) / tiles, machine.vector.max_walk);
    const Count steps = std::ssize(run.values) + std::ssize(run.sinks);
    return divisor_up_to(chunks / lines, std::min(tile_words / (lines * kHomeWords),
                                                  code_words / (steps * kWordsPerValue)));
}

}  // namespace

void flatten_runs(std::vector<TileRun>& runs, const TileProgram& program, const Machine& machine) {
    if (program.text->multiplies) return;
    for (TileRun& run : runs) {
        const auto stored_columns = [&](const Sink& sink) {
            return sink.kind == Sink::Kind::store
                       ? round_up(program.stores[sink.target].slice.size.columns, vec::kChunk)
                       : 0;
        };
        const Count columns = stored_columns(run.sinks.front());
        const auto stores_all = [&](const Sink& sink) { return stored_columns(sink) == columns; };
        const auto ignores_columns = [&](ValueId id) {
            const TileValue& value = program.values[id];
            return value.op == Op::constant || value.op == Op::index || value.op == Op::lanes ||
                   (value.op == Op::pick && !value.indices) ||
                   (value.op == Op::load && value.shape.columns == columns);
        };
        if (run.rows > 1 || columns == 0 || !run.inputs.empty() ||
            !std::ranges::all_of(run.sinks, stores_all) ||
            !std::ranges::all_of(run.values, ignores_columns)) {
            continue;
        }
        const Count code_words = machine.vector.imem_words / std::ssize(runs);
        const Count chunks =
            flat_row_chunks(run, columns / vec::kChunk, code_words, program, machine);
        run.flat_columns = chunks * vec::kChunk;
        run.rows = columns / *run.flat_columns;
    }
}

}  // namespace tpusim::language
