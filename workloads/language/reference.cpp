#include "workloads/language/reference.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <span>

#include "isa/base/error.hpp"
#include "isa/base/random.hpp"
#include "isa/base/real.hpp"
#include "workloads/build/stored_values.hpp"
#include "workloads/gemm/exact_product.hpp"
#include "workloads/gemm/gemm_kernel.hpp"
#include "workloads/graph/shape.hpp"
#include "workloads/vector/functions.hpp"

namespace tpusim::language {
namespace {

/// A tile, or with one element a number.
struct ExactTile {
    /// Only what is computed from a tensor is rounded.
    enum class Origin : std::uint8_t { indices, loaded, computed };
    Count rows = 1;
    Count columns = 1;
    Origin origin = Origin::indices;
    std::shared_ptr<const Values> values;

    [[nodiscard]] double at(Count row, Count column) const {
        return (*values)[(rows > 1 ? row * columns : 0) + (columns > 1 ? column : 0)];
    }
    [[nodiscard]] Count whole() const { return checked_round(values->front()); }
};

template <typename Element>
ExactTile tabulate(Count rows, Count columns, ExactTile::Origin origin, const Element& element) {
    constexpr Count kMostElements = Count{1} << 26;
    if (checked_mul(rows, columns) > kMostElements) {
        refuse("a tile of [{}, {}] is too large to work out; use smaller tiles", rows, columns);
    }
    Values values;
    values.reserve(rows * columns);
    for (Count row = 0; row < rows; ++row) {
        for (Count column = 0; column < columns; ++column) values.push_back(element(row, column));
    }
    return {rows, columns, origin, std::make_shared<const Values>(std::move(values))};
}

ExactTile exact_number(double number) {
    return {.values = std::make_shared<const Values>(1, number)};
}

ExactTile exact_transpose(const ExactTile& x) {
    return tabulate(x.columns, x.rows, x.origin,
                    [&](Count row, Count column) { return x.at(column, row); });
}

struct ExactOperator {
    double (*of)(double, double);
    bool rounds = false;
};

/// One of a single operand gets it twice.
const std::map<std::string, ExactOperator>& exact_operators() {
    using D = double;
    static const std::map<std::string, ExactOperator> all = {
        {"+", {[](D x, D y) { return x + y; }, true}},
        {"-", {[](D x, D y) { return x - y; }, true}},
        {"*", {[](D x, D y) { return x * y; }, true}},
        {"/", {[](D x, D y) { return x / y; }, true}},
        {"**", {[](D x, D y) { return std::pow(x, y); }, true}},
        {"exp2", {[](D x, D) { return std::exp2(x); }, true}},
        {"log2", {[](D x, D) { return std::log2(x); }, true}},
        {"//", {[](D x, D y) { return std::floor(x / y); }}},
        {"%", {[](D x, D y) { return x - y * std::floor(x / y); }}},
        {"cdiv", {[](D x, D y) { return std::ceil(x / y); }}},
        {"maximum", {[](D x, D y) { return std::max(x, y); }}},
        {"minimum", {[](D x, D y) { return std::min(x, y); }}},
        {"<", {[](D x, D y) -> D { return x < y; }}},
        {"<=", {[](D x, D y) -> D { return x <= y; }}},
        {">", {[](D x, D y) -> D { return x > y; }}},
        {">=", {[](D x, D y) -> D { return x >= y; }}},
        {"==", {[](D x, D y) -> D { return x == y; }}},
        {"!=", {[](D x, D y) -> D { return x != y; }}},
        {"&", {[](D x, D y) -> D { return x != 0 && y != 0; }}},
        {"|", {[](D x, D y) -> D { return x != 0 || y != 0; }}},
        {"~", {[](D x, D) -> D { return x == 0; }}}};
    return all;
}

class Interpreter {
public:
    /// With no machine, nothing is rounded.
    Interpreter(const KernelText& text, const Dims& dims, const InputValues& inputs,
                const Machine* machine)
        : text_(text), inputs_(inputs), machine_(machine) {
        for (const TensorDeclaration& tensor : text.tensors)
            shapes_.push_back(tensor.factors(dims));
        for (const auto& [name, size] : dims) names_[name] = exact_number(real(size));
        output_.resize(element_count(shapes_.back()));
        written_.resize(output_.size());
    }

    Values result() {
        run(text_.body);
        const auto gap = std::find(written_.begin(), written_.end(), false);
        if (gap != written_.end()) {
            refuse("{}: no store writes element {} of {}; write each once",
                   text_.tensors.back().place, gap - written_.begin(), text_.tensors.back().name);
        }
        return std::move(output_);
    }

private:
    using Origin = ExactTile::Origin;

    void run(std::span<const Statement> body) {
        for (std::size_t i = 0; i < body.size(); ++i) {
            const Statement& statement = body[i];
            const ExactTile value = evaluate(statement.value);
            switch (statement.kind) {
                case Statement::Kind::assign: names_[statement.name] = value; break;
                case Statement::Kind::store: store(statement, value); break;
                case Statement::Kind::loop:
                    for (Count trip = 0; trip < value.whole(); ++trip) {
                        names_[statement.name] = exact_number(real(trip));
                        run(statement.body);
                    }
                    break;
                case Statement::Kind::grid:
                    const std::map<std::string, ExactTile> before = names_;
                    for (Count instance = 0; instance < value.whole(); ++instance) {
                        names_ = before;
                        names_[statement.name] = exact_number(real(instance));
                        run(body.subspan(i + 1));
                    }
                    return;
            }
        }
    }

    struct Side {
        Count size = 1;
        /// How many of them lie within the tensor, and how far apart they are there.
        Count within = 1;
        Count stride = 0;
    };
    struct Region {
        Count first = 0;
        Side rows;
        Side columns;
        Count sides = 0;

        [[nodiscard]] bool holds(Count row, Count column) const {
            return row < rows.within && column < columns.within;
        }
        [[nodiscard]] Count at(Count row, Count column) const {
            return first + row * rows.stride + column * columns.stride;
        }
    };

    Region region_of(const Expression& subscript) {
        const Shape& shape = shapes_[text_.tensor_named(subscript.name).value()];
        const std::vector<Count> strides = row_major_strides(shape);
        const auto bound = [&](const Expression& given, Count otherwise) {
            return given.kind == Expression::Kind::omitted ? otherwise : evaluate(given).whole();
        };
        Region region;
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            const Expression& index = subscript.operands[axis];
            const bool ranges = index.kind == Expression::Kind::range;
            const Count start = bound(ranges ? index.operands[0] : index, 0);
            region.first += std::min(start, shape[axis]) * strides[axis];
            if (!ranges) continue;
            region.rows = region.columns;
            region.columns = {bound(index.operands[1], shape[axis]) - start, shape[axis] - start,
                              strides[axis]};
            ++region.sides;
        }
        return region;
    }

    void store(const Statement& statement, const ExactTile& tile) {
        Region region = region_of(statement.target);
        if (region.sides == 1 && tile.rows > 1) std::swap(region.rows, region.columns);
        for (Count row = 0; row < region.rows.size; ++row) {
            for (Count column = 0; column < region.columns.size; ++column) {
                if (!region.holds(row, column)) continue;
                const Count element = region.at(row, column);
                if (written_[element]) {
                    refuse("{}: element {} of {} is stored twice; write each once", statement.place,
                           element, statement.name);
                }
                written_[element] = true;
                output_[element] = tile.at(row, column);
            }
        }
    }

    ExactTile evaluate(const Expression& expression) {
        if (expression.kind == Expression::Kind::integer)
            return exact_number(real(expression.integer));
        if (expression.kind == Expression::Kind::real) return exact_number(expression.real);
        if (expression.kind == Expression::Kind::name) return names_.at(expression.name);
        if (expression.kind == Expression::Kind::subscript) {
            const Region region = region_of(expression);
            const Values& tensor = *inputs_.at(expression.name);
            return tabulate(region.rows.size, region.columns.size, Origin::loaded,
                            [&](Count row, Count column) {
                                return region.holds(row, column) ? tensor[region.at(row, column)]
                                                                 : 0;
                            });
        }
        std::vector<ExactTile> operands;
        operands.reserve(expression.operands.size());
        for (const Expression& operand : expression.operands) operands.push_back(evaluate(operand));
        return call(expression.name, operands);
    }

    /// Uniform, with a root mean square of 1.
    double noise() { return (2 * random_.real() - 1) * std::numbers::sqrt3; }

    template <typename Element>
    ExactTile elementwise(const std::vector<ExactTile>& operands, bool rounds,
                          const Element& element) {
        Count rows = 1;
        Count columns = 1;
        Origin origin = Origin::indices;
        for (const ExactTile& operand : operands) {
            rows = std::max(rows, operand.rows);
            columns = std::max(columns, operand.columns);
            if (operand.origin != Origin::indices) origin = Origin::computed;
        }
        if (machine_ == nullptr || !rounds || origin == Origin::indices) {
            return tabulate(rows, columns, origin, element);
        }
        const double error = lane_error(*machine_);
        return tabulate(rows, columns, origin, [&](Count row, Count column) {
            return element(row, column) * (1 + error * noise());
        });
    }

    ExactTile call(const std::string& name, const std::vector<ExactTile>& operands) {
        const ExactTile& x = operands.front();
        const ExactTile& y = operands.back();
        if (const auto found = exact_operators().find(name); found != exact_operators().end()) {
            return elementwise(operands, found->second.rounds, [&](Count row, Count column) {
                return found->second.of(x.at(row, column), y.at(row, column));
            });
        }
        if (name == "where") {
            return elementwise(operands, false, [&](Count row, Count column) {
                return operands[x.at(row, column) != 0 ? 1 : 2].at(row, column);
            });
        }
        if (name == "dot") return dot(x, y);
        if (name == "transpose" || name == "column") {
            return name == "column" && x.columns == 1 ? x : exact_transpose(x);
        }
        if (name == "zeros" || name == "full") {
            const bool zeros = name == "zeros";
            return tabulate(x.whole(), operands[1].whole(), y.origin,
                            [&](Count row, Count column) { return zeros ? 0 : y.at(row, column); });
        }
        if (name == "arange") {
            return tabulate(1, y.whole() - x.whole(), Origin::indices,
                            [&](Count, Count column) { return real(x.whole() + column); });
        }
        if (name == "sum" || name == "mean" || name == "max" || name == "min")
            return reduce(name, x);
        Reals reals;
        for (std::size_t i = 1; i < operands.size(); ++i) {
            reals[function_named(name).reals[i - 1].name] = operands[i].at(0, 0);
        }
        const Function function = function_with(name, reals);
        return elementwise(
            {x}, true, [&](Count row, Count column) { return function.exact(x.at(row, column)); });
    }

    ExactTile reduce(const std::string& name, const ExactTile& x) {
        const bool adds = name == "sum" || name == "mean";
        const auto combine = exact_operators().at(adds ? "+" : name + "imum").of;
        const double error = machine_ != nullptr && adds ? lane_error(*machine_) : 0;
        return tabulate(x.rows, 1, Origin::computed, [&](Count row, Count) {
            double total = x.at(row, 0);
            for (Count column = 1; column < x.columns; ++column) {
                total = combine(total, x.at(row, column) * (error > 0 ? 1 + error * noise() : 1));
            }
            return name == "mean" ? total / real(x.columns) : total;
        });
    }

    /// The vector core rounds what it hands to the array. Like values round alike, so their errors
    /// add up where noise alone would cancel.
    ExactTile as_operand(const ExactTile& x) {
        if (machine_ == nullptr || x.origin == Origin::loaded) return x;
        const double error = rounding_error(*machine_);
        Values rounded = *x.values;
        round_as_stored(rounded,
                        {.format = machine_->core().result_format.value_or(NumberFormat::bf16)});
        return tabulate(x.rows, x.columns, Origin::computed, [&](Count row, Count column) {
            return rounded[row * x.columns + column] * (1 + error * noise());
        });
    }

    ExactTile dot(const ExactTile& a, const ExactTile& b) {
        Values sums(checked_mul(a.rows, b.columns));
        const double squares = multiply_exactly(
            *as_operand(a).values, *exact_transpose(as_operand(b)).values, a.columns, sums);
        // The zeros past a tensor's end say nothing of a sum's size.
        const Count counted = std::max<Count>(1, std::ssize(sums) - std::ranges::count(sums, 0.0));
        const double error =
            machine_ == nullptr || !std::isfinite(squares)
                ? 0
                : product_error(*machine_, a.columns) * std::sqrt(squares / real(counted));
        return tabulate(a.rows, b.columns, Origin::computed, [&](Count row, Count column) {
            const double sum = sums[row * b.columns + column];
            return sum == 0 ? sum : sum + error * noise();
        });
    }

    const KernelText& text_;
    const InputValues& inputs_;
    const Machine* machine_;
    std::vector<Shape> shapes_;
    std::map<std::string, ExactTile> names_;
    Values output_;
    std::vector<bool> written_;
    Random random_{1};
};

}  // namespace

Values interpret(const KernelText& text, const Dims& dims, const InputValues& inputs) {
    return Interpreter(text, dims, inputs, nullptr).result();
}

Reference reference_on(const Machine& machine, const KernelText& text, const Dims& dims,
                       const InputValues& inputs) {
    // A product of two sums has a few errors that are far above the rest.
    constexpr double kWorstOverTypical = 4;
    Reference reference{interpret(text, dims, inputs), lane_error(machine)};
    Values errors = Interpreter(text, dims, inputs, &machine).result();
    double worst = 0;
    for (std::size_t i = 0; i < errors.size(); ++i) {
        errors[i] -= reference.values[i];
        if (!std::isfinite(errors[i])) errors[i] = 0;
        worst = std::max(worst, std::abs(errors[i]));
    }
    if (const double size = root_mean_square(reference.values); std::isnormal(size)) {
        const double error = std::max(root_mean_square(errors), worst / kWorstOverTypical) / size;
        reference.error = std::min(1.0, std::hypot(reference.error, error));
    }
    return reference;
}

}  // namespace tpusim::language
