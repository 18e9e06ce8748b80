#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analytic/mapping/expression/functions.hpp"
#include "analytic/mapping/expression/syntax.hpp"

namespace tpusim::mapping::expression {

/// Names and their values. A scope must outlive those inside it, and they share one limit on work.
class Scope {
public:
    /// Answers the calls that it knows, before Python's functions.
    using ExtraFunctions = std::function<std::optional<Value>(const Call&, const Scope&)>;

    explicit Scope(Dialect dialect = Dialect::python);
    [[nodiscard]] Scope inner(ExtraFunctions functions = {}) const;

    void set(const std::string& name, Value value);
    /// One name takes the value, and several take its elements.
    void unpack(const std::vector<std::string>& names, const Value& value);
    [[nodiscard]] const Value* find(const std::string& name) const;

    /// A name that is not defined gives an unknown value; any other fault is refused.
    [[nodiscard]] Value evaluate(const Expression& expression) const;
    /// Refuses more work than any real file takes.
    void charge(std::size_t work) const;

private:
    [[nodiscard]] Value compute(const Expression& expression) const;
    [[nodiscard]] Value named(const std::string& name) const;
    [[nodiscard]] Value binary(const Expression& expression) const;
    [[nodiscard]] Value dictionary(const Expression& expression) const;
    [[nodiscard]] Value comprehension(const Expression& expression) const;
    [[nodiscard]] Value function(const Call& call) const;
    [[nodiscard]] Call call_in(const Expression& expression) const;

    Dialect dialect_;
    const Scope* outer_ = nullptr;
    std::map<std::string, Value> names_;
    ExtraFunctions functions_;
    std::shared_ptr<std::size_t> work_;
};

}  // namespace tpusim::mapping::expression
