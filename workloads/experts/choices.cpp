#include "workloads/experts/choices.hpp"

#include <algorithm>
#include <numbers>

#include "isa/base/error.hpp"
#include "workloads/experts/shares.hpp"
#include "workloads/vector/functions.hpp"
#include "workloads/vector/lower.hpp"

namespace tpusim {
namespace {

using vec::kChunk;
using vec::Opcode;
using vec::v;

/// Within fp16's range, and beyond any logit.
constexpr Count kBeyondLogits = 60000;

enum TopDescriptor : std::uint8_t { kLogits, kPadding, kChosen, kLogitColumn, kOneWord, kInTurn };

struct TopCode {
    Code code;
    /// The run that finds the next rank's logit. The one at 0 brings the logits.
    Count next_rank = 0;
};

/// The next rank's logit is the largest below this one's, unless this one has a tie left.
TopCode top_code(Count experts, const RowTiles& tiles, Count row_chunks, NumberFormat format) {
    enum TopRegister : std::uint8_t { kCurrent = 2, kBelow, kPassed, kRank, kLargest };
    const Count chunks = ceil_div(experts, kChunk);
    const Count padding_word = tiles.rows() * round_up(chunks, row_chunks);
    const auto word_of = [&](Count chunk) {
        return chunk / row_chunks * tiles.in_band() * row_chunks + chunk % row_chunks;
    };
    const auto guarded = [](Opcode op, int to, vec::Operand x, vec::Guard guard) {
        return vec::guarded(vec::binary(op, to, v(to), x), guard, 0);
    };
    Code code;
    code.add(vec::fill(kLogits, 0));
    if (experts % kChunk != 0) code.add(vec::fill(kPadding, padding_word));
    code.add(vec::barrier());
    code.length(tiles.rows() * kChunk);
    code.apply(Opcode::mov, kCurrent, code.number(kBeyondLogits));
    code.apply(Opcode::mov, kLargest, code.number(-kBeyondLogits));
    code.apply(Opcode::mov, kRank, code.number(0));
    if (experts % kChunk != 0) {
        code.add(vec::load(0, format, kLogitColumn, word_of(chunks - 1)));
        code.add(vec::load(1, format, kOneWord, padding_word));
        code.apply(Opcode::min, 0, v(0), v(1));
        code.add(vec::store(0, format, kLogitColumn, word_of(chunks - 1)));
    }
    code.add(vec::halt());

    const Count next_rank = code.entry();
    code.apply(Opcode::mov, kBelow, code.number(-kBeyondLogits));
    code.apply(Opcode::mov, kPassed, code.number(0));
    for (Count chunk = 0; chunk < chunks; ++chunk) {
        code.add(vec::load(0, format, kLogitColumn, word_of(chunk)));
        code.add(vec::compare(Opcode::cmplt, 0, v(0), v(kCurrent)));
        code.add(guarded(Opcode::max, kBelow, v(0), vec::Guard::if_set));
        code.add(guarded(Opcode::add, kPassed, code.number(1), vec::Guard::if_clear));
    }
    code.spread_over_chunks(Opcode::max, kBelow, 0);
    code.spread_over_chunks(Opcode::add, kPassed, 1);
    code.add(vec::compare(Opcode::cmplt, 0, v(kRank), v(kPassed)));
    code.add(guarded(Opcode::min, kCurrent, v(kBelow), vec::Guard::if_clear));
    code.apply(Opcode::add, kRank, v(kRank), code.number(1));
    code.apply(Opcode::max, kLargest, v(kLargest), v(kCurrent));
    code.apply(Opcode::sub, 0, v(kCurrent), v(kLargest));
    code.apply(Opcode::mul, 0, v(0), code.number(std::numbers::log2e));
    code.apply(Opcode::exp2, 0, v(0));
    code.add(vec::store(0, format, kInTurn, padding_word + 1));
    code.add(vec::drain(kChosen, padding_word + 1));
    code.add(vec::halt());
    return {code, next_rank};
}

/// The rows that give every vector core some, in whole bands.
Count rows_of_core(Count rows, const Machine& machine) {
    return round_up(ceil_div(rows, machine.vector_core_count()), band_rows(machine));
}

void require_room_for_choices(bool fits, const Call& call) {
    if (fits) return;
    refuse(
        "the vector cores cannot hold a token's {} logits or its {} results; raise "
        "vector.l1_words, vector.max_walk and vector.imem_words",
        call.dim("experts"), call.dim("top_k"));
}

}  // namespace

ChoiceWeights weigh_choices(Compilation& compilation, const Call& call) {
    const Machine& machine = compilation.machine();
    const TensorId id = call.inputs.at("logits");
    const NumberFormat format = row_format(compilation, id);
    const Extent matrix{call.dim("tokens"), call.dim("experts")};
    const ColumnView logits(
        read_in_like_blocks(compilation, id, matrix, banded_layout(1, matrix, machine), format));
    const Count row_chunks = strip_columns(machine) / kChunk;
    const Count strips = ceil_div(matrix.columns, strip_columns(machine));
    const Count room =
        std::min(machine.vector.l1_words - 1, machine.vector.max_walk) / (strips * row_chunks + 1);
    require_room_for_choices(room > 0, call);
    RowTiles tiles(
        matrix.rows,
        std::min({room, machine.vector.max_length / kChunk, rows_of_core(matrix.rows, machine)}),
        machine);
    const Extent all{checked_mul(call.dim("top_k"), tiles.covered()), kChunk};
    const Stored weights = compilation.write(
        compilation.temporary("weights", {all.rows, all.columns}), word_rows(all, format), format);
    const Stored padding = compilation.constant(
        "padding", word_rows({1, kChunk}, format), format, [&](Count, Count lane) {
            return lane < matrix.columns % kChunk ? kBeyondLogits : -kBeyondLogits;
        });
    const TopCode top = top_code(matrix.columns, tiles, row_chunks, format);
    require_room_for_choices(top.code.size() <= machine.vector.imem_words, call);

    Nest nest;
    tiles.add_dimensions(nest);
    nest.setup([&] {
        nest.add(top.code.instruction());
        describe(nest, kLogits,
                 {{row_chunks, kWordBytes.count()},
                  tiles.along_rows(logits),
                  {strips, logits.strip_stride},
                  tiles.along_bands(logits)});
        describe(nest, kPadding, {});
        nest.add(DescriptorBase{kPadding, {padding.address}});
        describe(nest, kChosen, {{tiles.rows(), kWordBytes.count()}});
        describe_l1(nest, kLogitColumn,
                    {{tiles.in_band(), row_chunks},
                     {tiles.bands(), tiles.in_band() * row_chunks * strips}});
        describe_l1(nest, kOneWord, {{tiles.rows(), 0}});
        describe_l1(nest, kInTurn, {{tiles.rows(), 1}});
    });
    nest.add(DescriptorBase{kLogits, {tiles.address(logits)}});
    nest.add(VectorRun{});
    const ColumnView chosen(weights);
    nest.loop("rank", call.dim("top_k"), [&](const Affine& rank) {
        nest.add(DescriptorBase{kChosen,
                                {tiles.address(chosen) + rank * chosen.distance(tiles.covered())}});
        nest.add(VectorRun{.pc = top.next_rank});
    });
    compilation.add_stage(nest.finish(), "top_k");
    return {weights, tiles.covered()};
}

ChoiceResults::ChoiceResults(Compilation& compilation, const std::string& name, Count first_slot,
                             Count slots, NumberFormat format) {
    const Call& call = compilation.call();
    const Machine& machine = compilation.machine();
    const Count tokens = call.dim("tokens");
    const Count width = call.dim("width");
    first_rank = slots > 0 ? first_slot / tokens : 0;
    origin = first_rank * tokens;
    ranks = slots > 0 ? ceil_div(first_slot + slots, tokens) - first_rank : 1;
    const Count rows = checked_mul(ranks, tokens);
    const TensorLayout layout = strip_layout({rows + band_rows(machine) - 1, width}, machine);
    stored = slots < rows
                 ? compilation.scratch(call.name + "." + name, layout, format)
                 : compilation.write(compilation.temporary(name, {layout.padded().rows, width}),
                                     layout, format);
}

void sum_choices(Compilation& compilation, const Call& call, const ChoiceWeights& weights,
                 const ChoiceResults& chosen_results) {
    const Stored& slots = chosen_results.stored;
    const Count ranks = chosen_results.ranks;
    enum SumDescriptor : std::uint8_t { kResults, kWeightRows, kSums, kSlice, kSpread };
    enum SumRegister : std::uint8_t { kTotal = 2, kSum };
    const Machine& machine = compilation.machine();
    const Extent matrix{call.dim("tokens"), call.dim("width")};
    const Count top_k = call.dim("top_k");
    const Count row_chunks = strip_columns(machine) / kChunk;
    const Count strips = ceil_div(matrix.columns, strip_columns(machine));
    // Counted in one row of one strip, of which a register holds several.
    const Count room = std::min(machine.vector.l1_words, machine.vector.max_walk) /
                       ((ranks + 1) * row_chunks + top_k);
    const Count most = std::min(room, machine.vector.max_length / strip_columns(machine));
    require_room_for_choices(most > 0, call);
    RowTiles tiles(matrix.rows, std::min(most, std::max(band_rows(machine), most / strips)),
                   machine);
    const Count taken = divisor_up_to(
        strips, std::min(most / tiles.rows(), ceil_div(strips * tiles.covered() / tiles.rows(),
                                                       machine.vector_core_count())));
    const Count slice = tiles.rows() * taken * row_chunks;
    const Count sum_word = ranks * slice;
    const Count weight_word = sum_word + slice;

    Code code;
    code.add(vec::fill(kResults, 0));
    code.add(vec::fill(kWeightRows, weight_word));
    code.add(vec::barrier());
    code.length(slice * kChunk);
    for (Count rank = 0; rank < top_k; ++rank) {
        code.add(vec::load(1, weights.stored.format, kSpread, weight_word + rank * tiles.rows()));
        code.apply(Opcode::add, kTotal, v(1), rank == 0 ? code.number(0) : v(kTotal));
        const Count held = rank - chosen_results.first_rank;
        if (held < 0 || held >= ranks) continue;
        code.add(vec::load(0, slots.format, kSlice, held * slice));
        code.fma(kSum, v(0), v(1), held == 0 ? code.number(0) : v(kSum));
    }
    code.apply(Opcode::inv, kTotal, v(kTotal));
    code.apply(Opcode::mul, 0, v(kSum), v(kTotal));
    code.add(vec::store(0, slots.format, kSlice, sum_word));
    code.add(vec::drain(kSums, sum_word));
    code.add(vec::halt());
    require_room_for_choices(code.size() <= machine.vector.imem_words, call);

    const TensorLayout layout = banded_layout(1, matrix, machine);
    // Other chips' tiles may run over by more.
    const Bytes spare = writes_each_share(compilation, call)
                            ? Stored{0, layout, slots.format}.size()
                            : tiles.overrun(layout, slots.format);
    const ColumnView y(shared_output(compilation, call, layout, slots.format, spare));
    const ColumnView results(slots);
    const ColumnView chosen(weights.stored);
    const Strides of_results = {{row_chunks, kWordBytes.count()},
                                {tiles.rows(), results.row_stride},
                                {taken, results.strip_stride},
                                {ranks, results.distance(matrix.rows)}};
    const Strides of_weights = {{tiles.rows(), kWordBytes.count()},
                                {top_k, chosen.distance(weights.pitch)}};
    if (!can_walk(of_results, machine) || !can_walk(of_weights, machine)) {
        refuse("the results of {} tokens lie too far apart for vector.stride_bits; use fewer",
               matrix.rows);
    }
    Nest nest;
    tiles.add_dimensions(nest);
    const Affine strip = nest.dimension("strip", strips / taken) * taken;
    nest.setup([&] {
        nest.add(code.instruction());
        describe(nest, kResults, of_results);
        describe(nest, kWeightRows, of_weights);
        describe(nest, kSums,
                 {{row_chunks, kWordBytes.count()},
                  tiles.along_rows(y),
                  tiles.along_bands(y),
                  {taken, y.strip_stride}});
        describe_l1(nest, kSlice, {{slice, 1}});
        describe_l1(nest, kSpread, {{row_chunks, 0}, {tiles.rows(), 1}, {taken, 0}});
    });
    nest.add(DescriptorBase{kResults, {tiles.address(results) + strip * results.strip_stride}});
    nest.add(DescriptorBase{kWeightRows, {tiles.address(chosen)}});
    nest.add(DescriptorBase{kSums, {tiles.address(y) + strip * y.strip_stride}});
    nest.add(VectorRun{});
    compilation.add_stage(nest.finish(), "sum");
}

Values exact_choice_weights(const Call& call, const Values& logits) {
    const Count tokens = call.dim("tokens");
    const Count experts = call.dim("experts");
    Values by_slot(call.product({"tokens", "top_k"}));
    for (Count token = 0; token < tokens; ++token) {
        const auto first = logits.begin() + token * experts;
        Values weights(call.dim("top_k"));
        std::partial_sort_copy(first, first + experts, weights.begin(), weights.end(),
                               std::greater());
        exact_softmax(weights);
        for (Count rank = 0; rank < std::ssize(weights); ++rank) {
            by_slot[rank * tokens + token] = weights[rank];
        }
    }
    return by_slot;
}

}  // namespace tpusim
