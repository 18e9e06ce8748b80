#include "isa/formats/text/scanner.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

bool starts_identifier(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

bool in_word(char c) { return starts_identifier(c) || (c >= '0' && c <= '9') || c == '.'; }

template <typename Belongs>
std::string_view leading(std::string_view text, const Belongs& belongs) {
    return text.substr(0, std::find_if_not(text.begin(), text.end(), belongs) - text.begin());
}

std::string_view rest_of_line(std::string_view text) { return text.substr(0, text.find('\n')); }

}  // namespace

void Scanner::skip_space() {
    bool continued = false;
    while (!text_.empty()) {
        const char next = text_.front();
        if (next == '#') {
            text_.remove_prefix(rest_of_line(text_).size());
            continue;
        }
        if (next == '\n' && (continued || open_brackets_ > 0)) {
            ++line_;
            continued = false;
        } else if (next == '\\' && trim(rest_of_line(text_)).size() == 1) {
            continued = true;
        } else if (next != ' ' && next != '\t' && next != '\r') {
            return;
        }
        text_.remove_prefix(1);
    }
}

char Scanner::peek() {
    skip_space();
    return text_.empty() ? '\n' : text_.front();
}

bool Scanner::accept(char symbol) {
    if (peek() != symbol || text_.empty()) return false;
    text_.remove_prefix(1);
    if (symbol == '(' || symbol == '[') ++open_brackets_;
    if (symbol == ')' || symbol == ']') --open_brackets_;
    if (symbol == '\n') ++line_;
    return true;
}

void Scanner::expect(char symbol) {
    if (!accept(symbol)) unexpected(fmt::format("'{}'", symbol));
}

std::string_view Scanner::peek_word() {
    skip_space();
    return leading(text_, in_word);
}

std::string_view Scanner::word() {
    const std::string_view found = peek_word();
    text_.remove_prefix(found.size());
    return found;
}

bool Scanner::accept_keyword(std::string_view keyword) {
    const std::string_view found = peek_word();
    if (found.size() != keyword.size() || lowercase(found) != keyword) return false;
    word();
    return true;
}

bool Scanner::word_precedes(char symbol) {
    Scanner ahead = *this;
    return !ahead.word().empty() && ahead.peek() == symbol;
}

std::string_view Scanner::signed_word() {
    skip_space();
    const std::string_view found =
        leading(text_, [](char c) { return in_word(c) || c == '-' || c == '+'; });
    text_.remove_prefix(found.size());
    return found;
}

std::string Scanner::name() {
    if (accept('"')) return quoted();
    if (peek_word().empty()) unexpected("a name, or text in double quotes");
    return std::string(signed_word());
}

std::string Scanner::quoted() {
    std::string text;
    while (true) {
        const std::string_view plain =
            leading(text_, [](char c) { return c != '"' && c != '\\' && c != '\n'; });
        text += plain;
        text_.remove_prefix(plain.size());
        if (text_.empty() || text_.front() == '\n') {
            refuse("the line ends inside quotes; close them with \"");
        }
        if (text_.front() == '"') break;
        text += escaped();
    }
    text_.remove_prefix(1);
    return text;
}

char Scanner::escaped() {
    const std::string_view escape = text_.substr(0, text_.starts_with("\\x") ? 4 : 2);
    text_.remove_prefix(escape.size());
    if (escape == "\\\"" || escape == "\\\\") return escape[1];
    if (escape == "\\n") return '\n';
    if (escape.size() == 4) {
        const auto code = parse_integer(fmt::format("0{}", escape.substr(1)));
        if (code) return static_cast<char>(*code);
    }
    refuse(R"('{}' is no escape; use \\, \", \n or \x and two hex digits)", excerpt(escape));
}

bool Scanner::at_statement_end() {
    const char next = peek();
    return next == '\n' || next == ';' || next == '}';
}

bool Scanner::next_statement() {
    while (accept('\n') || accept(';')) {
    }
    return !text_.empty();
}

std::string_view Scanner::raw_statement() {
    skip_space();
    const std::string_view found = text_.substr(0, text_.find_first_of("\n;}#"));
    text_.remove_prefix(found.size());
    return trim(found);
}

void Scanner::unexpected(std::string_view wanted) {
    if (peek() == '\n') {
        refuse("expected {}, but the {} ends; complete it", wanted,
               text_.empty() ? "file" : "line");
    }
    refuse("expected {}, found '{}'", wanted, excerpt(rest_of_line(text_)));
}

bool is_identifier(std::string_view text) {
    return !text.empty() && starts_identifier(text.front()) && leading(text, in_word) == text;
}

std::string name_text(std::string_view text) {
    if (is_identifier(text)) return std::string(text);
    std::string quoted = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\') quoted += '\\';
        if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
            quoted += fmt::format("\\x{:02x}", static_cast<int>(c));
        } else {
            quoted += c;
        }
    }
    return quoted + '"';
}

}  // namespace tpusim
