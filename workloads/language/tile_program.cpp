#include "workloads/language/tile_program.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"

namespace tpusim::language {
namespace {

/// Counts the points of a nest. It steps only the indices that later trip counts depend on.
class PointCounter {
public:
    PointCounter(std::vector<Affine> trips, std::string_view place)
        : trips_(std::move(trips)), at_(trips_.size()), place_(place) {}

    Count from(std::size_t position) {
        constexpr Count kMostSteps = Count{1} << 22;
        if (position == trips_.size()) return 1;
        const Count trips = std::max<Count>(trips_[position].at(at_), 0);
        const auto depends = [&](const Affine& later) { return later.coefficient(position) != 0; };
        if (std::ranges::none_of(trips_, depends)) return checked_mul(trips, from(position + 1));
        if ((steps_ = checked_add(steps_, trips)) > kMostSteps) {
            refuse("{}: this loop takes over {} different lengths; use larger tiles", place_,
                   kMostSteps);
        }
        Count total = 0;
        for (at_[position] = 0; at_[position] < trips; ++at_[position]) {
            total = checked_add(total, from(position + 1));
        }
        return total;
    }

private:
    std::vector<Affine> trips_;
    std::vector<Count> at_;
    std::string_view place_;
    Count steps_ = 0;
};

/// How much of what the slices cover along a side lies within the tensor.
double share_within(const TileProgram& program, const TensorSlice& slice, bool rows) {
    const std::optional<std::size_t> axis = rows ? slice.row_axis : slice.column_axis;
    if (!axis) return 1;
    const Count reach = slice.last_starts[*axis] + (rows ? slice.size.rows : slice.size.columns);
    return std::min(1.0, real(program.tensors[slice.tensor][*axis]) / real(reach));
}

double share_needed(const TileProgram& program, const Product& product) {
    // A computed operand does not say where it ends, so the output stands in for it.
    const TensorSlice& output = program.stores.front().slice;
    const auto outer = [&](const ProductOperand& operand, bool rows, bool like_output) {
        if (operand.fed) return like_output ? share_within(program, output, rows) : 1;
        return share_within(program, program.values[operand.value].slice, !operand.transposed);
    };
    const auto inner = [&](const ProductOperand& operand) {
        return operand.fed
                   ? 1
                   : share_within(program, program.values[operand.value].slice, operand.transposed);
    };
    return outer(product.a, true, product.m == output.size.rows) *
           outer(product.b, false, product.n == output.size.columns) *
           std::min(inner(product.a), inner(product.b));
}

Count count_macs(const TileProgram& program, bool clipped) {
    Count total = 0;
    for (ValueId id = 0; id < program.values.size(); ++id) {
        if (!program.live[id]) continue;
        for (const Product& product : program.values[id].products) {
            const Count all =
                checked_mul(checked_mul(product.m, product.n),
                            checked_mul(product.k, program.executions(product.scope)));
            const double share = clipped ? share_needed(program, product) : 1;
            total = checked_add(total, share == 1 ? all : checked_round(real(all) * share));
        }
    }
    return total;
}

/// Marks what the stores depend on, and gives how many times each value is used.
std::vector<Count> count_uses(TileProgram& program) {
    std::vector<Count> uses(program.values.size());
    std::vector<bool> carry_seen(program.carries.size());
    std::vector<ValueId> open;
    const auto use = [&](ValueId id) {
        if (uses[id]++ == 0) open.push_back(id);
    };
    for (const TileStore& store : program.stores) use(store.value);
    while (!open.empty()) {
        const TileValue& value = program.values[open.back()];
        open.pop_back();
        for (const ValueId operand : value.operands) use(operand);
        for (const Product& product : value.products) {
            use(product.a.value);
            use(product.b.value);
        }
        if ((value.op != Op::carried && value.op != Op::result) || carry_seen[value.carry])
            continue;
        carry_seen[value.carry] = true;
        use(program.carries[value.carry].initial);
        use(program.carries[value.carry].next);
    }
    program.live.assign(uses.size(), false);
    for (ValueId id = 0; id < uses.size(); ++id) program.live[id] = uses[id] > 0;
    return uses;
}

}  // namespace

Interval IndexTile::range(Interval starts, Extent extent, Count first_column) const {
    const Count offset = checked_mul(per_column, first_column);
    starts = {checked_add(starts.least, offset), checked_add(starts.greatest, offset)};
    for (const Count span :
         {checked_mul(per_row, extent.rows - 1), checked_mul(per_column, extent.columns - 1)}) {
        Count& end = span < 0 ? starts.least : starts.greatest;
        end = checked_add(end, span);
    }
    return starts;
}

TensorSlice TensorSlice::transposed() const {
    return {tensor, starts, last_starts, column_axis, row_axis, {size.columns, size.rows}};
}

bool TensorSlice::depends_on(std::size_t position) const {
    return std::ranges::any_of(
        starts, [&](const Affine& start) { return start.coefficient(position) != 0; });
}

ScopeId TileProgram::child_towards(ScopeId outer, ScopeId inner) const {
    while (scopes[inner].parent != outer) inner = scopes[inner].parent;
    return inner;
}

Count TileProgram::executions(ScopeId scope) const {
    std::vector<Affine> trips(kFirstGridIndex + grid.size() + scopes[scope].depth, 1);
    for (std::size_t i = 0; i < grid.size(); ++i) trips[kFirstGridIndex + i] = grid[i].size;
    for (ScopeId loop = scope; loop != kInstance; loop = scopes[loop].parent) {
        trips[scopes[loop].position] = scopes[loop].trips;
    }
    return PointCounter(std::move(trips), scopes[scope].place).from(0);
}

Count TileProgram::macs() const { return count_macs(*this, true); }
Count TileProgram::tile_macs() const { return count_macs(*this, false); }

void simplify(TileProgram& program) {
    using enum vec::Opcode;
    const std::vector<Count> uses = count_uses(program);
    std::vector<TileValue>& values = program.values;
    for (ValueId id = 0; id < values.size(); ++id) {
        TileValue& value = values[id];
        if (!program.live[id] || value.op != Op::lanes) continue;
        if (value.opcode != add && value.opcode != sub) continue;
        const auto is_own = [&](ValueId operand, Op op) {
            return values[operand].op == op && uses[operand] == 1 &&
                   values[operand].scope == value.scope;
        };
        const auto is_own_sum = [&](ValueId operand) {
            return is_own(operand, Op::sum) && values[operand].shape == value.shape;
        };
        const auto is_own_product = [&](ValueId operand) {
            return is_own(operand, Op::lanes) && values[operand].opcode == mul;
        };
        ValueId x = value.operands[0];
        ValueId y = value.operands[1];
        if (value.opcode == add && is_own_sum(x) && is_own_sum(y)) {
            value.op = Op::sum;
            value.operands.clear();
            value.products = values[x].products;
            std::ranges::copy(values[y].products, std::back_inserter(value.products));
            continue;
        }
        if (value.opcode == add && is_own_product(x)) std::swap(x, y);
        if (!is_own_product(y)) continue;
        value.opcode = value.opcode == add ? vec::Opcode::fma : fnma;
        value.operands = {values[y].operands[0], values[y].operands[1], x};
    }
    count_uses(program);
}

Affine substituted(const Affine& value, const std::vector<Affine>& indices) {
    Affine result = value.constant();
    for (std::size_t i = 0; i < value.coefficients().size(); ++i) {
        if (value.coefficient(i) != 0)
            result = std::move(result) + indices[i] * value.coefficient(i);
    }
    return result;
}

std::optional<Affine> floor_quotient(const Affine& value, Count divisor) {
    Affine result = value.constant() / divisor - (value.constant() % divisor < 0 ? 1 : 0);
    for (std::size_t i = 0; i < value.coefficients().size(); ++i) {
        const Count coefficient = value.coefficient(i);
        if (coefficient % divisor != 0) return std::nullopt;
        if (coefficient != 0)
            result = std::move(result) + Affine::index(i) * (coefficient / divisor);
    }
    return result;
}

bool is_multiple(const Affine& value, Count divisor) {
    return value.constant() % divisor == 0 &&
           std::ranges::all_of(value.coefficients(),
                               [&](Count step) { return step % divisor == 0; });
}

}  // namespace tpusim::language
