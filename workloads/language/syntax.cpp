#include "workloads/language/syntax.hpp"

#include <algorithm>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "workloads/graph/shape.hpp"
#include "workloads/language/line_reader.hpp"

namespace tpusim::language {
namespace {

constexpr std::size_t kDeepestLoops = 8;
constexpr std::size_t kMostDeclarations = 64;
constexpr std::size_t kMostGridIndices = 8;

Count factor_size(const Expression& factor, const Dims& dims) {
    return factor.kind == Expression::Kind::integer ? factor.integer : dims.at(factor.name);
}

bool holds_dot(const Expression& expression) {
    return (expression.kind == Expression::Kind::call && expression.name == "dot") ||
           std::ranges::any_of(expression.operands, holds_dot);
}

class KernelParser {
public:
    KernelText parse(std::string_view text, const std::string& source) {
        open_.emplace_back();
        Count number = 0;
        for (const std::string_view line : split(text, '\n')) {
            ++number;
            place_ = quoted_place_.empty() ? fmt::format("{}:{}", source, number) : quoted_place_;
            refusing_at([&] { return place_; }, [&] { read_line(LineReader(line)); });
        }
        if (kernel_.name.empty()) refuse("{}: is no kernel; start it with 'kernel NAME'", source);
        if (open_.size() > 1) refuse("{}: this loop is not closed; add a }}", open_.back().place);
        if (!output_) {
            refuse("{}: the kernel has no output; declare one, as in 'output y [m, n]'",
                   kernel_.place);
        }
        if (kernel_.tensors.empty()) {
            refuse("{}: the kernel has no input; declare one, as in 'input x [m, n]'",
                   kernel_.place);
        }
        kernel_.tensors.push_back(std::move(*output_));
        kernel_.body = std::move(open_.front().body);
        return std::move(kernel_);
    }

private:
    void read_line(LineReader line) {
        if (line.at_end()) return;
        // A keyword is free as a name, since no keyword is followed by one of these signs.
        const bool assigns = line.peek(1) == "=" || line.peek(1) == "+=" || line.peek(1) == "[";
        if (kernel_.name.empty() && line.peek() != "at") {
            line.expect("kernel");
            kernel_.name = line.name("the kernel's name");
            kernel_.place = place_;
        } else if (assigns) {
            read_assignment(line);
        } else if (line.accept("}")) {
            if (open_.size() == 1) refuse("this }} closes no loop; remove it");
            open_[open_.size() - 2].body.push_back(std::move(open_.back()));
            open_.pop_back();
        } else {
            read_keyword(line.name("a statement"), line);
        }
        line.expect_end();
    }

    void read_keyword(const std::string& keyword, LineReader& line) {
        if (keyword == "at") {
            const std::string file = line.quoted("a file's name in quotes");
            quoted_place_ = fmt::format("{}:{}", file, line.integer("a line number"));
        } else if (keyword == "dim") {
            DimDeclaration& dim = dim_named(line.name("a dim's name"));
            if (line.accept("=")) dim.preset = line.integer("a whole number");
            if (dim.preset == 0) dim.least = 0;
        } else if (keyword == "input") {
            kernel_.tensors.push_back(read_tensor(line));
        } else if (keyword == "output") {
            if (output_) refuse("a kernel has one output, and {} is declared", output_->name);
            output_ = read_tensor(line);
        } else if (keyword == "for" || keyword == "grid") {
            read_index(keyword == "for" ? Statement::Kind::loop : Statement::Kind::grid, line);
        } else {
            refuse("'{}' starts no statement; {}", excerpt(keyword),
                   suggest(keyword, {"dim", "input", "output", "grid", "for", "at"}));
        }
    }

    /// Flags and workload files name dims and inputs in any case.
    void check_new_name(const std::string& name) const {
        if (name != lowercase(name)) {
            refuse("the names of dims and tensors are in lower case; write {}",
                   excerpt(lowercase(name)));
        }
        if (kernel_.tensor_named(name) || (output_ && output_->name == name)) {
            refuse("{} is a tensor already; choose another name", excerpt(name));
        }
        if (kernel_.dims.size() + kernel_.tensors.size() >= kMostDeclarations) {
            refuse("a kernel has up to {} dims and tensors; split it", kMostDeclarations);
        }
    }

    DimDeclaration& dim_named(const std::string& name) {
        const auto known = std::ranges::find(kernel_.dims, name, &DimDeclaration::name);
        if (known != kernel_.dims.end()) return *known;
        check_new_name(name);
        return kernel_.dims.emplace_back(DimDeclaration{name});
    }

    TensorDeclaration read_tensor(LineReader& line) {
        TensorDeclaration tensor{line.name("a tensor's name"), place_};
        check_new_name(tensor.name);
        line.expect("[");
        do {
            std::vector<Expression>& axis = tensor.axes.emplace_back();
            do {
                const Expression& factor = axis.emplace_back(line.primary());
                if (factor.kind == Expression::Kind::name) {
                    dim_named(factor.name);
                } else if (factor.kind != Expression::Kind::integer || factor.integer < 1) {
                    refuse("an axis is a product of dims and numbers above 0, such as 2 * n");
                }
            } while (line.accept("*"));
        } while (line.accept(","));
        line.expect("]");
        if (std::ranges::count(kernel_.dims, tensor.name, &DimDeclaration::name) > 0) {
            refuse("{} is a dim already; choose another name", excerpt(tensor.name));
        }
        return tensor;
    }

    void read_index(Statement::Kind kind, LineReader& line) {
        Statement statement{kind, place_, line.name("an index's name")};
        line.expect("<");
        statement.value = line.expression();
        if (kind == Statement::Kind::loop) {
            line.expect("{");
            if (open_.size() > kDeepestLoops) refuse("loops nest up to {} deep", kDeepestLoops);
            past_grid_ = true;
            return open_.push_back(std::move(statement));
        }
        if (past_grid_) refuse("the grid comes before every loop and store; move it up");
        if (++grid_indices_ > kMostGridIndices)
            refuse("a grid has up to {} indices", kMostGridIndices);
        if (line.accept("share")) statement.share = line.integer("how many instances share");
        open_.back().body.push_back(std::move(statement));
    }

    void read_assignment(LineReader& line) {
        Statement statement{.place = place_, .target = line.primary()};
        const bool stores = statement.target.kind == Expression::Kind::subscript;
        if (!stores && statement.target.kind != Expression::Kind::name) {
            refuse("only a name or a slice of the output can be assigned");
        }
        const bool adds = !stores && line.accept("+=");
        if (!adds) line.expect("=");
        statement.kind = stores ? Statement::Kind::store : Statement::Kind::assign;
        statement.name = statement.target.name;
        statement.value = line.expression();
        kernel_.multiplies = kernel_.multiplies || holds_dot(statement.value);
        if (adds) statement.value = call_of("+", {statement.target, statement.value});
        past_grid_ = past_grid_ || stores;
        open_.back().body.push_back(std::move(statement));
    }

    KernelText kernel_;
    std::optional<TensorDeclaration> output_;
    /// The kernel's own body, and then the loops that are not yet closed.
    std::vector<Statement> open_;
    std::string place_;
    std::string quoted_place_;
    std::size_t grid_indices_ = 0;
    bool past_grid_ = false;
};

}  // namespace

Shape TensorDeclaration::factors(const Dims& dims) const {
    Shape sizes;
    for (const std::vector<Expression>& axis : axes) {
        for (const Expression& factor : axis) sizes.push_back(factor_size(factor, dims));
    }
    return sizes;
}

Shape TensorDeclaration::shape(const Dims& dims) const {
    Shape sizes;
    for (const std::vector<Expression>& axis : axes) {
        Count& size = sizes.emplace_back(1);
        for (const Expression& factor : axis) size = checked_mul(size, factor_size(factor, dims));
    }
    return sizes;
}

std::optional<std::size_t> KernelText::tensor_named(std::string_view tensor) const {
    const auto found = std::ranges::find(tensors, tensor, &TensorDeclaration::name);
    if (found == tensors.end()) return std::nullopt;
    return found - tensors.begin();
}

bool looks_like_kernel(std::string_view text) {
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> parts = words(line.substr(0, line.find('#')));
        if (parts.empty() || parts.front() == "at") continue;
        return parts.size() == 2 && parts.front() == "kernel" && !parts.back().starts_with(':');
    }
    return false;
}

KernelText parse_kernel(std::string_view text, const std::string& source) {
    return KernelParser().parse(text, source);
}

}  // namespace tpusim::language
