#include <algorithm>
#include <map>
#include <set>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "workloads/graph/shape.hpp"
#include "workloads/language/operators.hpp"

namespace tpusim::language {
namespace {

void collect_assigned(const std::vector<Statement>& body, std::set<std::string>& names) {
    for (const Statement& statement : body) {
        if (statement.kind == Statement::Kind::assign) names.insert(statement.name);
        collect_assigned(statement.body, names);
    }
}

/// Follows the statements once, with the indices as unknowns.
class KernelBinder {
public:
    KernelBinder(const KernelText& text, const Dims& dims, TileProgram& program)
        : text_(text), program_(program), values_(program), operators_(values_) {
        for (const TensorDeclaration& tensor : text.tensors) {
            program.tensors.push_back(tensor.factors(dims));
        }
        for (const DimDeclaration& dim : text.dims)
            names_[dim.name] = Term::whole(dims.at(dim.name));
    }

    void bind() {
        run(text_.body);
        at(text_.tensors.back().place, [&] { check_coverage(); });
    }

private:
    template <typename Work>
    void at(const std::string& place, const Work& work) {
        values_.set_place(place);
        refusing_at([&] { return place; }, work);
    }

    void run(const std::vector<Statement>& body) {
        for (const Statement& statement : body) {
            const auto here = [&](const auto& work) { at(statement.place, work); };
            switch (statement.kind) {
                case Statement::Kind::assign: here([&] { assign(statement); }); break;
                case Statement::Kind::store: here([&] { store(statement); }); break;
                case Statement::Kind::grid: here([&] { add_grid_index(statement); }); break;
                case Statement::Kind::loop: loop(statement); break;
            }
        }
    }

    void require_no_tensor(const std::string& name) const {
        if (text_.tensor_named(name)) {
            refuse("{0} is a tensor; take a slice of it, as in {0}[0:64, :]", excerpt(name));
        }
    }

    void define(const std::string& name, Term term) {
        require_no_tensor(name);
        if (names_.insert_or_assign(name, std::move(term)).second) defined_.push_back(name);
    }

    void define_index(const std::string& name, const Affine& index) {
        if (names_.contains(name)) refuse("{} is in use; give the index a new name", excerpt(name));
        define(name, Term::whole(index));
    }

    void assign(const Statement& statement) { define(statement.name, evaluate(statement.value)); }

    Term evaluate(const Expression& expression) {
        switch (expression.kind) {
            case Expression::Kind::integer: return Term::whole(expression.integer);
            case Expression::Kind::real: return {.value = values_.constant(expression.real)};
            case Expression::Kind::name: return named(expression.name);
            case Expression::Kind::subscript: {
                const TensorSlice slice = slice_of(expression);
                if (slice.tensor + 1 == text_.tensors.size()) {
                    refuse("{} is the output, which cannot be loaded; keep the tile in a variable",
                           expression.name);
                }
                return {.shape = slice.size, .value = values_.load(slice), .loaded = true};
            }
            case Expression::Kind::call: break;
            case Expression::Kind::range:
            case Expression::Kind::omitted: unknown_kind();
        }
        std::vector<Term> operands;
        operands.reserve(expression.operands.size());
        for (const Expression& operand : expression.operands) operands.push_back(evaluate(operand));
        return operators_.call(expression.name, operands);
    }

    [[nodiscard]] Term named(const std::string& name) const {
        if (const auto found = names_.find(name); found != names_.end()) return found->second;
        require_no_tensor(name);
        refuse(
            "{} has no value here; what a loop leaves behind must be assigned before the loop too",
            excerpt(name));
    }

    TensorSlice slice_of(const Expression& subscript) {
        const std::optional<std::size_t> tensor = text_.tensor_named(subscript.name);
        if (!tensor)
            refuse("{} is no tensor, and only tensors are sliced", excerpt(subscript.name));
        const Shape& factors = program_.tensors[*tensor];
        if (subscript.operands.size() != factors.size()) {
            refuse("{} is {}, so it takes {} indices, and is given {}", subscript.name,
                   shape_text(factors), factors.size(), subscript.operands.size());
        }
        TensorSlice slice{*tensor};
        std::vector<std::pair<std::size_t, Count>> sides;
        for (std::size_t axis = 0; axis < factors.size(); ++axis) {
            const Expression& index = subscript.operands[axis];
            const bool ranges = index.kind == Expression::Kind::range;
            const auto bound = [&](const Expression& given, Count otherwise) {
                return given.kind == Expression::Kind::omitted
                           ? otherwise
                           : Operators::affine_of(evaluate(given), "an index of a tensor");
            };
            const Affine start = bound(ranges ? index.operands[0] : index, 0);
            const Count size =
                ranges ? Operators::size_of(
                             Term::whole(bound(index.operands[1], factors[axis]) - start),
                             "the size of a slice")
                       : 1;
            const Interval starts = values_.range(start);
            if (starts.least < 0 || (size == 1 && starts.greatest >= factors[axis])) {
                refuse("index {} of {} goes from {} to {}; keep it from 0 to {}", axis + 1,
                       subscript.name, starts.least, starts.greatest, factors[axis] - 1);
            }
            if (ranges) sides.emplace_back(axis, size);
            slice.starts.push_back(start);
            slice.last_starts.push_back(starts.greatest);
        }
        if (sides.size() > 2) {
            refuse("a tile has two sides, and this slices {} axes; give the others one index each",
                   sides.size());
        }
        if (!sides.empty()) slice.size.columns = sides.back().second;
        if (sides.size() == 2) slice.size.rows = sides.front().second;
        if (slice.size.columns > 1) slice.column_axis = sides.back().first;
        if (slice.size.rows > 1) slice.row_axis = sides.front().first;
        return slice;
    }

    void store(const Statement& statement) {
        TensorSlice slice = slice_of(statement.target);
        if (slice.tensor + 1 != text_.tensors.size()) {
            refuse("{} is an input; a kernel stores to its output, {}", statement.name,
                   text_.tensors.back().name);
        }
        Term term = evaluate(statement.value);
        const bool one_side = std::ranges::count(statement.target.operands, Expression::Kind::range,
                                                 &Expression::kind) == 1;
        if (one_side && term.shape.columns == 1 && term.shape.rows > 1) slice = slice.transposed();
        if (!stretches_to(term.shape, slice.size)) {
            refuse("a tile of {} cannot be stored to a slice of {}", extent_text(term.shape),
                   extent_text(slice.size));
        }
        if (term.transposed && !term.loaded) {
            slice = slice.transposed();
            term = operators_.call("transpose", {&term, 1});
        }
        check_written_once(slice);
        ValueId value = operators_.value_of(term);
        if (program_.target.output_is_read) value = with_finite_padding(value, slice);
        program_.stores.push_back({std::move(slice), value, values_.scope(), values_.place()});
    }

    void check_written_once(const TensorSlice& slice) const {
        for (std::size_t i = 0; i < program_.grid.size(); ++i) {
            if (slice.depends_on(kFirstGridIndex + i)) continue;
            refuse("every instance along {0} stores to this one slice; make it depend on {0}",
                   program_.grid[i].name);
        }
        for (ScopeId id = values_.scope(); id != kInstance; id = program_.scopes[id].parent) {
            if (slice.depends_on(program_.scopes[id].position)) continue;
            refuse("every trip of the loop at {} stores to this one slice; store after the loop",
                   program_.scopes[id].place);
        }
    }

    ValueId with_finite_padding(ValueId value, const TensorSlice& slice) {
        const auto is_fed = [](const Product& product) { return product.a.fed || product.b.fed; };
        if (values_[value].op == Op::sum && std::ranges::none_of(values_[value].products, is_fed)) {
            return value;
        }
        const Extent shape = program_.target.padded(slice.size);
        const auto clip = [&](std::optional<std::size_t> axis, Count per_row, Count per_column) {
            if (!axis) return;
            const Affine left = Affine(program_.tensors.back()[*axis] - 1) - slice.starts[*axis];
            value = values_.mask({left, per_row, per_column}, shape, values_.constant(0), value);
        };
        clip(slice.row_axis, -1, 0);
        clip(slice.column_axis, 0, -1);
        return value;
    }

    /// The stores must reach each end of the output, and have just the area to cover it.
    void check_coverage() const {
        const Shape& factors = program_.tensors.back();
        const std::string& name = text_.tensors.back().name;
        if (program_.stores.empty()) refuse("nothing is stored to {}", name);
        Shape reach(factors.size());
        Count stored = 0;
        for (const TileStore& store : program_.stores) {
            const TensorSlice& slice = store.slice;
            for (std::size_t axis = 0; axis < factors.size(); ++axis) {
                const Count size = axis == slice.row_axis      ? slice.size.rows
                                   : axis == slice.column_axis ? slice.size.columns
                                                               : 1;
                reach[axis] = std::max(reach[axis], checked_add(slice.last_starts[axis], size));
            }
            stored = checked_add(stored,
                                 checked_mul(slice.size.area(), program_.executions(store.scope)));
        }
        for (std::size_t axis = 0; axis < factors.size(); ++axis) {
            if (reach[axis] >= factors[axis]) continue;
            refuse(
                "the stores to {} reach only {} of the {} along its index {}; round the grid up, "
                "with cdiv",
                name, reach[axis], factors[axis], axis + 1);
        }
        if (stored < element_count(factors)) {
            refuse("the stores write {} of the {} elements of {}; write each once", grouped(stored),
                   grouped(element_count(factors)), name);
        }
        if (stored > element_count(reach)) {
            refuse("the stores to {} overlap; write each element once", name);
        }
    }

    void add_grid_index(const Statement& statement) {
        const Count size = Operators::size_of(evaluate(statement.value), "the grid's size");
        if (statement.share && (*statement.share < 1 || size % *statement.share != 0)) {
            refuse("{} instances cannot share in teams of {}; use a number that divides them", size,
                   *statement.share);
        }
        define_index(statement.name, size == 1
                                         ? 0
                                         : values_.open_grid({statement.name, size, statement.share,
                                                              statement.place}));
    }

    struct OpenCarry {
        std::string name;
        Extent shape;
        std::size_t number;
    };

    void loop(const Statement& statement) {
        Affine trips;
        Interval lengths;
        std::vector<OpenCarry> carries;
        const std::size_t outer_names = defined_.size();
        const ValueId first_value = program_.values.size();
        at(statement.place, [&] {
            trips = Operators::affine_of(evaluate(statement.value), "a loop's length");
            lengths = values_.range(trips);
            if (lengths.greatest < 1) return;
            if (lengths == Interval{1, 1}) return define_index(statement.name, 0);
            carries = open_loop(statement, trips);
        });
        if (lengths.greatest < 1) return;
        run(statement.body);
        if (lengths != Interval{1, 1}) {
            at(statement.place, [&] { close_loop(carries, first_value, lengths.least > 0); });
        }
        for (; defined_.size() > outer_names; defined_.pop_back()) names_.erase(defined_.back());
    }

    std::vector<OpenCarry> open_loop(const Statement& statement, const Affine& trips) {
        std::set<std::string> assigned;
        collect_assigned(statement.body, assigned);
        std::vector<OpenCarry> carries;
        for (const std::string& name : assigned) {
            const auto known = names_.find(name);
            if (known == names_.end()) continue;
            carries.push_back({name, known->second.shape, program_.carries.size()});
            program_.carries.push_back({.initial = operators_.value_of(known->second)});
        }
        define_index(statement.name, values_.open_loop(statement.name, trips));
        for (const OpenCarry& open : carries) {
            Carry& carry = program_.carries[open.number];
            carry.loop = values_.scope();
            carry.carried = values_.append({.op = Op::carried,
                                            .shape = program_.target.padded(open.shape),
                                            .carry = open.number,
                                            .scope = carry.loop});
            names_[open.name] = {open.shape, carry.carried};
        }
        return carries;
    }

    void close_loop(const std::vector<OpenCarry>& carries, ValueId first_value, bool always_runs) {
        for (const OpenCarry& open : carries) {
            const Term& next = names_.at(open.name);
            if (next.shape != open.shape) {
                refuse(
                    "a variable enters this loop as {} and becomes {}; keep one shape, with "
                    "zeros or full",
                    extent_text(open.shape), extent_text(next.shape));
            }
            program_.carries[open.number].next = operators_.value_of(next);
        }
        const std::vector<Count> uses = uses_since(first_value, carries);
        values_.close_loop();
        for (const OpenCarry& open : carries) {
            Carry& carry = program_.carries[open.number];
            TileValue after{.op = Op::result,
                            .shape = values_[carry.carried].shape,
                            .carry = open.number,
                            .scope = values_.scope()};
            carry.result = values_.append(after);
            ValueId value = carry.result;
            // A variable that only gains products stays in the accumulator.
            if (always_runs && uses[carry.carried] == 1 && carry.next != carry.carried &&
                count_in_sum(carry, carry.next, uses, after.products) == 1) {
                after.op = Op::sum;
                accumulated_.insert(open.number);
                value = values_.apply(vec::Opcode::add, {values_.append(after), carry.initial});
            }
            names_[open.name] = {open.shape, value};
        }
    }

    /// By the values from `first` on, the stores, and the variables of this loop and those in it.
    [[nodiscard]] std::vector<Count> uses_since(ValueId first,
                                                const std::vector<OpenCarry>& carries) const {
        std::vector<Count> uses(program_.values.size());
        for (const TileStore& store : program_.stores) ++uses[store.value];
        for (const OpenCarry& open : carries) ++uses[program_.carries[open.number].next];
        for (ValueId id = first; id < uses.size(); ++id) {
            const TileValue& value = values_[id];
            for (const ValueId operand : value.operands) ++uses[operand];
            for (const Product& product : value.products) {
                ++uses[product.a.value];
                ++uses[product.b.value];
            }
            if (value.op != Op::result || accumulated_.contains(value.carry)) continue;
            ++uses[program_.carries[value.carry].initial];
            ++uses[program_.carries[value.carry].next];
        }
        return uses;
    }

    /// How many times the carried value is a term of `id`, whose other terms must be sums that
    /// nothing else needs. It gathers their products.
    [[nodiscard]] std::optional<int> count_in_sum(const Carry& carry, ValueId id,
                                                  const std::vector<Count>& uses,
                                                  std::vector<Product>& products) const {
        if (id == carry.carried) return 1;
        const TileValue& value = values_[id];
        if (uses[id] != 1 || value.scope != carry.loop ||
            value.shape != values_[carry.carried].shape) {
            return std::nullopt;
        }
        if (value.op == Op::sum) {
            std::ranges::copy(value.products, std::back_inserter(products));
            return 0;
        }
        if (value.op != Op::lanes || value.opcode != vec::Opcode::add) return std::nullopt;
        const std::optional<int> first = count_in_sum(carry, value.operands[0], uses, products);
        const std::optional<int> second = count_in_sum(carry, value.operands[1], uses, products);
        if (!first || !second) return std::nullopt;
        return *first + *second;
    }

    const KernelText& text_;
    TileProgram& program_;
    ValueBuilder values_;
    Operators operators_;
    std::map<std::string, Term> names_;
    /// In the order of their first assignment, so that a loop can take its own away.
    std::vector<std::string> defined_;
    /// The carries that a sum has replaced.
    std::set<std::size_t> accumulated_;
};

}  // namespace

TileProgram bind_kernel(const KernelText& text, const Dims& dims, const Target& target) {
    TileProgram program{&text, target};
    program.scopes.front().place = text.place;
    KernelBinder(text, dims, program).bind();
    simplify(program);
    return program;
}

}  // namespace tpusim::language
