#include "analytic/mapping/expression/scope.hpp"

#include <limits>
#include <numbers>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::mapping::expression {

Scope::Scope(Dialect dialect) : dialect_(dialect), work_(std::make_shared<std::size_t>(0)) {}

Scope Scope::inner(ExtraFunctions functions) const {
    Scope scope(dialect_);
    scope.outer_ = this;
    scope.functions_ = std::move(functions);
    scope.work_ = work_;
    return scope;
}

void Scope::set(const std::string& name, Value value) { names_[name] = std::move(value); }

void Scope::unpack(const std::vector<std::string>& names, const Value& value) {
    if (names.size() == 1) return set(names[0], value);
    if (value.items().size() != names.size()) {
        refuse("{} names cannot take {} values", names.size(), value.items().size());
    }
    for (std::size_t i = 0; i < names.size(); ++i) set(names[i], value.items()[i]);
}

const Value* Scope::find(const std::string& name) const {
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
        const auto found = scope->names_.find(name);
        if (found != scope->names_.end()) return &found->second;
    }
    return nullptr;
}

void Scope::charge(std::size_t work) const {
    constexpr std::size_t kMostWork = 2'000'000;
    *work_ += work;
    if (*work_ > kMostWork) {
        refuse("expressions take over {} steps, the limit; use shorter loops", grouped(kMostWork));
    }
}

Value Scope::evaluate(const Expression& expression) const {
    charge(1);
    Value value = compute(expression);
    charge(value.weight() - 1);
    return value;
}

Value Scope::compute(const Expression& expression) const {
    const std::vector<Expression>& operands = expression.operands;
    switch (expression.kind) {
        case Expression::Kind::constant: return expression.constant;
        case Expression::Kind::name: return named(expression.word);
        case Expression::Kind::prefix: return apply_prefix(expression.word, evaluate(operands[0]));
        case Expression::Kind::binary: return binary(expression);
        case Expression::Kind::choice:
            return evaluate(operands[evaluate(operands[0]).truth() ? 1 : 2]);
        case Expression::Kind::list: return Value::of_list(call_in(expression).arguments);
        case Expression::Kind::map: return dictionary(expression);
        case Expression::Kind::member: {
            const Value whole = evaluate(operands[0]);
            return member_of(whole, evaluate(operands[1]));
        }
        case Expression::Kind::call: return function(call_in(expression));
        case Expression::Kind::method: return call_method(call_in(expression));
        case Expression::Kind::filter: return call_filter(call_in(expression));
        case Expression::Kind::test: return call_test(call_in(expression));
        case Expression::Kind::comprehension: return comprehension(expression);
    }
    unknown_kind();
}

Value Scope::named(const std::string& name) const {
    if (const Value* value = find(name)) return *value;
    if (dialect_ == Dialect::jinja) {
        return Value::of_unknown(fmt::format(
            "the template's variable {0} is not defined; add --var {0}=VALUE", excerpt(name)));
    }
    if (name == "inf") return Value::of_real(std::numeric_limits<double>::infinity());
    if (name == "pi") return Value::of_real(std::numbers::pi);
    return Value::of_unknown(
        fmt::format("{} is not defined; add it to the 'variables' section", excerpt(name)));
}

Value Scope::binary(const Expression& expression) const {
    const std::string& sign = expression.word;
    Value left = evaluate(expression.operands[0]);
    if (sign == "and" || sign == "or") {
        return left.truth() == (sign == "or") ? left : evaluate(expression.operands[1]);
    }
    if (sign != "chain") return apply_operator(sign, left, evaluate(expression.operands[1]));
    for (std::size_t i = 0; i < expression.names.size(); ++i) {
        Value right = evaluate(expression.operands[i + 1]);
        if (!apply_operator(expression.names[i], left, right).truth())
            return Value::of_truth(false);
        left = std::move(right);
    }
    return Value::of_truth(true);
}

Value Scope::dictionary(const Expression& expression) const {
    std::vector<std::string> keys;
    std::vector<Value> items;
    for (std::size_t i = 0; i < expression.operands.size(); i += 2) {
        keys.push_back(evaluate(expression.operands[i]).printed());
        items.push_back(evaluate(expression.operands[i + 1]));
    }
    return Value::of_map(std::move(keys), std::move(items));
}

Value Scope::comprehension(const Expression& expression) const {
    Scope loop = inner();
    std::vector<Value> items;
    for (const Value& element : evaluate(expression.operands[1]).elements()) {
        loop.unpack(expression.names, element);
        if (!loop.evaluate(expression.operands[2]).truth()) continue;
        items.push_back(loop.evaluate(expression.operands[0]));
    }
    return Value::of_list(std::move(items));
}

Value Scope::function(const Call& call) const {
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
        if (!scope->functions_) continue;
        if (auto value = scope->functions_(call, *this)) return *value;
    }
    return call_function(call);
}

Call Scope::call_in(const Expression& expression) const {
    Call call{expression.word};
    std::vector<Value> keywords;
    for (const Expression& operand : expression.operands) {
        const bool has_keyword =
            call.arguments.size() + expression.names.size() == expression.operands.size();
        (has_keyword ? keywords : call.arguments).push_back(evaluate(operand));
    }
    call.keywords = Value::of_map(expression.names, std::move(keywords));
    return call;
}

}  // namespace tpusim::mapping::expression
