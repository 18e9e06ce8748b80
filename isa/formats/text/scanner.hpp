#pragma once

#include <string>
#include <string_view>

namespace tpusim {

/// A cursor over assembly text. It passes over spaces and comments, and over a line's end after
/// a backslash or within brackets.
class Scanner {
public:
    explicit Scanner(std::string_view text) : text_(text) {}

    [[nodiscard]] int line() const { return line_; }
    /// The next character; a line end at the end of the text.
    char peek();
    bool accept(char symbol);
    void expect(char symbol);

    /// The next run of letters, digits, `_` and `.`, which may be empty.
    std::string_view peek_word();
    std::string_view word();
    /// `keyword` is in lower case, and matches in any.
    bool accept_keyword(std::string_view keyword);
    /// Whether `symbol` comes after the next word.
    bool word_precedes(char symbol);
    /// A word, or a string in double quotes.
    std::string name();
    /// A word that may also hold signs.
    std::string_view signed_word();

    bool at_statement_end();
    /// Moves on to the next statement, if there is one.
    bool next_statement();
    /// The text up to the statement's end, as it stands.
    std::string_view raw_statement();

    /// Refuses what comes next, where `wanted` should have been.
    [[noreturn]] void unexpected(std::string_view wanted);

private:
    void skip_space();
    std::string quoted();
    char escaped();

    std::string_view text_;
    int line_ = 1;
    int open_brackets_ = 0;
};

/// Whether `text` can stand in an expression.
bool is_identifier(std::string_view text);
/// What Scanner::name() reads as `text`.
std::string name_text(std::string_view text);

}  // namespace tpusim
