#pragma once

#include "workloads/language/syntax.hpp"

namespace tpusim::language {

/// The words, signs and expressions of one line. Operators bind as Python's do.
class LineReader {
public:
    explicit LineReader(std::string_view line);

    [[nodiscard]] bool at_end() const { return next_ == tokens_.size(); }
    /// Empty past the end.
    [[nodiscard]] std::string_view peek(std::size_t ahead = 0) const;
    bool accept(std::string_view token);
    void expect(std::string_view token);
    void expect_end() const;

    /// These say in a refusal `what` was expected.
    std::string name(std::string_view what);
    Count integer(std::string_view what);
    std::string quoted(std::string_view what);
    Expression expression();
    Expression primary();

private:
    [[noreturn]] void fail(std::string_view expected) const;
    Expression binary(std::size_t level);
    Expression unary();
    Expression index();

    std::vector<std::string_view> tokens_;
    std::size_t next_ = 0;
    int depth_ = 0;
};

Expression call_of(std::string_view name, std::vector<Expression> operands);

}  // namespace tpusim::language
