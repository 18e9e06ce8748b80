#include "workloads/language/value_builder.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "isa/vector/lanes.hpp"

namespace tpusim::language {
namespace {

constexpr std::size_t kMostValues = 4096;

std::optional<double> folded(vec::Opcode opcode, double x, double y) {
    switch (opcode) {
        case vec::Opcode::add: return x + y;
        case vec::Opcode::sub: return x - y;
        case vec::Opcode::mul: return x * y;
        case vec::Opcode::max: return std::max(x, y);
        case vec::Opcode::min: return std::min(x, y);
        case vec::Opcode::inv: return 1 / x;
        case vec::Opcode::exp2: return std::exp2(x);
        case vec::Opcode::log2: return std::log2(x);
        default: return std::nullopt;
    }
}

bool same_value(const TileValue& a, const TileValue& b) {
    return a.op == b.op && a.opcode == b.opcode && a.number == b.number && a.shape == b.shape &&
           a.scope == b.scope && a.operands == b.operands && a.indices == b.indices &&
           a.range == b.range && a.slice == b.slice;
}

}  // namespace

ValueBuilder::ValueBuilder(TileProgram& program) : program_(program) { space_.enter(1); }

std::optional<double> ValueBuilder::constant_of(ValueId id) const {
    if ((*this)[id].op != Op::constant) return std::nullopt;
    return (*this)[id].number;
}

Interval ValueBuilder::range(const Affine& value) const {
    if (value.is_constant()) return {value.constant(), value.constant()};
    return space_.range(value);
}

ScopeId ValueBuilder::inner_of(ScopeId a, ScopeId b) const {
    return program_.scopes[a].depth > program_.scopes[b].depth ? a : b;
}

ScopeId ValueBuilder::scope_of(const Affine& value) const {
    ScopeId scope = scope_;
    while (scope != kInstance && value.coefficient(program_.scopes[scope].position) == 0) {
        scope = program_.scopes[scope].parent;
    }
    return scope;
}

Affine ValueBuilder::open_grid(GridIndex index) {
    space_.enter(index.size);
    program_.grid.push_back(std::move(index));
    return Affine::index(space_.depth() - 1);
}

Affine ValueBuilder::open_loop(const std::string& name, const Affine& trips) {
    program_.scopes.push_back(
        {name, scope_, space_.depth(), program_.scopes[scope_].depth + 1, trips, place_});
    scope_ = program_.scopes.size() - 1;
    space_.enter(trips);
    return Affine::index(space_.depth() - 1);
}

void ValueBuilder::close_loop() {
    space_.leave();
    scope_ = program_.scopes[scope_].parent;
}

ValueId ValueBuilder::append(TileValue value) {
    if (program_.values.size() == kMostValues) {
        refuse("the kernel has over {} operations; use a loop where it repeats itself",
               kMostValues);
    }
    value.place = place_;
    program_.values.push_back(std::move(value));
    return program_.values.size() - 1;
}

ValueId ValueBuilder::intern(TileValue value) {
    ValueId first = 0;
    value.recomputed = value.op != Op::load;
    for (const ValueId id : value.operands) {
        const TileValue& operand = (*this)[id];
        value.shape = {std::max(value.shape.rows, operand.shape.rows),
                       std::max(value.shape.columns, operand.shape.columns)};
        value.scope = inner_of(value.scope, operand.scope);
        value.recomputed = value.recomputed && operand.recomputed;
        first = std::max(first, id);
    }
    if (value.op == Op::fold) value.shape.columns = 1;
    for (ValueId id = first; id < program_.values.size(); ++id) {
        if (same_value((*this)[id], value)) return id;
    }
    return append(std::move(value));
}

ValueId ValueBuilder::constant(double number) {
    if (std::isnan(number)) refuse("this constant is no number");
    return intern({.number = number});
}

ValueId ValueBuilder::load(const TensorSlice& slice) {
    TileValue value{
        .op = Op::load,
        .shape = {target().padded(slice.size).rows, target().whole_granules(slice.size).columns},
        .slice = slice};
    for (const Affine& start : slice.starts) value.scope = inner_of(value.scope, scope_of(start));
    return intern(std::move(value));
}

ValueId ValueBuilder::within_chunk(const IndexTile& tile, Count rows) {
    ValueId total = tile.start.is_constant() ? constant(real(tile.start.constant()))
                                             : intern({.op = Op::index,
                                                       .indices = IndexTile{tile.start},
                                                       .range = range(tile.start),
                                                       .scope = scope_of(tile.start)});
    const auto add_ramp = [&](Op op, Count ramp_rows, Count step) {
        if (step == 0) return;
        const ValueId ramp = intern({.op = op, .shape = {ramp_rows, 1}});
        total = apply(vec::Opcode::add, {scaled(ramp, real(step)), total});
    };
    add_ramp(Op::row_ramp, rows, tile.per_row);
    add_ramp(Op::lane_ramp, 1, tile.per_column);
    return total;
}

ValueId ValueBuilder::chunk_start(Count factor, Count columns) {
    if (factor == 0) return constant(0);
    return intern({.op = Op::chunk_start, .shape = {1, columns}, .number = real(factor)});
}

ValueId ValueBuilder::indices(const IndexTile& tile, Extent shape) {
    return apply(vec::Opcode::add,
                 {within_chunk(tile, shape.rows), chunk_start(tile.per_column, shape.columns)});
}

ValueId ValueBuilder::apply(vec::Opcode opcode, std::vector<ValueId> operands) {
    using enum vec::Opcode;
    if (opcode == mov) return operands[0];
    if (opcode == neg) return scaled(operands[0], -1);
    if ((opcode == add || opcode == mul) && constant_of(operands[0])) {
        std::swap(operands[0], operands[1]);
    }
    const std::optional<double> x = constant_of(operands.front());
    const std::optional<double> y = constant_of(operands.back());
    if (const auto result = x && y ? folded(opcode, *x, *y) : std::nullopt)
        return constant(*result);
    if (y && opcode == sub) return apply(add, {operands[0], constant(-*y)});
    if (y && ((opcode == add && *y == 0) || (opcode == mul && *y == 1))) return operands[0];
    if (const TileValue& first = (*this)[operands[0]];
        y && opcode == mul && first.op == Op::lanes && first.opcode == mul) {
        const std::optional<double> earlier = constant_of(first.operands[1]);
        if (earlier && std::isnormal(static_cast<float>(*earlier * *y))) {
            return scaled(first.operands[0], *earlier * *y);
        }
    }
    return intern({.op = Op::lanes, .opcode = opcode, .operands = std::move(operands)});
}

ValueId ValueBuilder::apply(const Function& function, ValueId x) {
    if (const std::optional<double> number = constant_of(x))
        return constant(function.exact(*number));
    if (function.rounds && !target().fp32_lanes) {
        refuse("{} needs lanes of fp32; set vector.lane_format", function.name);
    }
    Code code;
    function.write(code);
    const std::vector<std::uint32_t> words = code.instruction().words;
    std::array<ValueId, vec::kRegisters> vectors{x};
    std::array<double, vec::kRegisters> scalars{};
    std::vector<ValueId> compared;
    vec::Opcode comparison = vec::Opcode::cmplt;
    for (std::size_t i = 0; i < words.size(); ++i) {
        const vec::Word word(words[i]);
        if (word.opcode() == vec::Opcode::seti) {
            scalars[word.destination()] = vec::immediate_value(LaneFormat::fp32, words[++i]);
        }
        if (!vec::is_arithmetic(word.opcode())) continue;
        std::vector<ValueId> operands;
        for (int slot = 0; slot < 3; ++slot) {
            if (!vec::reads_slot(word.opcode(), slot)) continue;
            const vec::Operand from = word.operand(slot);
            operands.push_back(from.source == vec::Source::vector   ? vectors[from.number]
                               : from.source == vec::Source::scalar ? constant(scalars[from.number])
                                                                    : constant(from.number));
        }
        if (vec::is_compare(word.opcode())) {
            comparison = word.opcode();
            compared = std::move(operands);
            continue;
        }
        ValueId& to = vectors[word.destination()];
        const ValueId made = apply(word.opcode(), std::move(operands));
        to = word.guard() == vec::Guard::always ? made
             : word.guard() == vec::Guard::if_set
                 ? pick(comparison, compared.at(0), compared.at(1), made, to)
                 : pick(comparison, compared.at(0), compared.at(1), to, made);
    }
    return vectors[0];
}

ValueId ValueBuilder::pick(vec::Opcode comparison, ValueId a, ValueId b, ValueId x, ValueId y) {
    if (x == y) return x;
    if (comparison == vec::Opcode::cmpgt) return pick(vec::Opcode::cmplt, b, a, x, y);
    if (const auto first = constant_of(a), second = constant_of(b); first && second) {
        return (comparison == vec::Opcode::cmplt ? *first < *second : *first == *second) ? x : y;
    }
    return intern({.op = Op::pick, .opcode = comparison, .operands = {a, b, x, y}});
}

ValueId ValueBuilder::mask(const IndexTile& tile, Extent shape, ValueId x, ValueId y) {
    const Extent extent{std::max(shape.rows, target().chunk.rows), shape.columns};
    const Interval values = tile.range(range(tile.start), extent);
    if (values.greatest < 0 || x == y) return x;
    if (values.least >= 0) return y;
    return intern({.op = Op::pick,
                   .opcode = vec::Opcode::cmplt,
                   .operands = {within_chunk(tile, shape.rows),
                                chunk_start(checked_mul(tile.per_column, -1), shape.columns), x, y},
                   .indices = tile,
                   .mask_extent = extent});
}

std::optional<int> ValueBuilder::picks_in(ValueId id, int most) const {
    const TileValue& value = (*this)[id];
    if (value.op == Op::constant) return 0;
    if (value.op != Op::pick || most == 0) return std::nullopt;
    const std::optional<int> first = picks_in(value.operands[2], most - 1);
    if (!first) return std::nullopt;
    const std::optional<int> second = picks_in(value.operands[3], most - 1 - *first);
    if (!second) return std::nullopt;
    return 1 + *first + *second;
}

ValueId ValueBuilder::select(ValueId condition, ValueId x, ValueId y) {
    constexpr int kMostPicks = 8;
    if (const std::optional<double> number = constant_of(condition)) return *number != 0 ? x : y;
    if (x == y) return x;
    if (!picks_in(condition, kMostPicks)) return apply(vec::Opcode::sel, {x, y, condition});
    // Each comparison then guards the values themselves, and a mask can be dropped on its own.
    TileValue choice = (*this)[condition];
    choice.operands[2] = select(choice.operands[2], x, y);
    choice.operands[3] = select(choice.operands[3], x, y);
    return intern(std::move(choice));
}

ValueId ValueBuilder::clipped(ValueId x, Extent shape, Extent size, double filler) {
    if (size.rows < shape.rows) x = mask({size.rows - 1, -1, 0}, shape, constant(filler), x);
    if (size.columns < shape.columns) {
        x = mask({size.columns - 1, 0, -1}, shape, constant(filler), x);
    }
    return x;
}

ValueId ValueBuilder::rotate(ValueId x, Count lanes) {
    return intern({.op = Op::rotate, .operands = {x}, .number = real(lanes)});
}

ValueId ValueBuilder::reduce(vec::Opcode opcode, ValueId x, Count columns) {
    using enum vec::Opcode;
    const Extent shape = (*this)[x].shape;
    if (shape.columns == 1) return opcode == add ? scaled(x, real(columns)) : x;
    if (const TileValue& value = (*this)[x];
        opcode != add && value.op == Op::lanes && value.opcode == mul) {
        const std::optional<double> factor = constant_of(value.operands[1]);
        if (factor && *factor > 0)
            return scaled(reduce(opcode, value.operands[0], columns), *factor);
    }
    constexpr double kEndless = std::numeric_limits<double>::infinity();
    x = clipped(x, shape, {shape.rows, columns},
                opcode == add   ? 0
                : opcode == max ? -kEndless
                                : kEndless);
    x = intern({.op = Op::fold, .opcode = opcode, .operands = {x}});
    const Count width = target().chunk.columns;
    for (Count turn = width / 2; turn > 0; turn /= 2) {
        ValueId turned = rotate(x, turn);
        if (width < vec::kChunk) {
            // A chunk holds several rows, and each must turn within itself.
            turned = pick(cmplt, intern({.op = Op::lane_ramp}), constant(real(width - turn)),
                          turned, rotate(x, vec::kChunk + turn - width));
        }
        x = apply(opcode, {x, turned});
    }
    return x;
}

ValueId ValueBuilder::broadcastable(ValueId x, Extent size) {
    if (size.columns == 1) x = reduce(vec::Opcode::add, x, 1);
    if (size.rows > 1 || target().chunk.rows == 1) return x;
    x = mask({0, -1, 0}, (*this)[x].shape, constant(0), x);
    for (Count turn = vec::kChunk / 2; turn >= target().chunk.columns; turn /= 2) {
        x = apply(vec::Opcode::add, {x, rotate(x, turn)});
    }
    return x;
}

}  // namespace tpusim::language
