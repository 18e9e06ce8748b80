#include "analytic/mapping/template/jinja.hpp"

#include <algorithm>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"

namespace tpusim::mapping {
namespace {

using expression::Expression;
using expression::Parser;
using expression::Scope;
using expression::Value;

constexpr std::string_view kTemplateSpace = " \t\r\n";
constexpr int kDeepestStatements = 24;

struct Statement {
    enum class Kind : std::uint8_t { text, print, set, check, branch, choice, loop };

    Kind kind = Kind::text;
    int line = 1;
    std::string_view text;
    std::vector<std::string> names;
    /// A check's condition and message, a loop's list and condition, or else the one value.
    std::vector<Expression> values;
    /// A choice holds its branches.
    std::vector<Statement> body;
};

std::size_t find_tag(std::string_view text, std::size_t from) {
    for (std::size_t i = text.find('{', from); i != std::string_view::npos && i + 1 < text.size();
         i = text.find('{', i + 1)) {
        if (text[i + 1] == '{' || text[i + 1] == '%' || text[i + 1] == '#') return i;
    }
    return std::string_view::npos;
}

Expression always_true() { return {.constant = Value::of_truth(true)}; }

class TemplateParser {
public:
    explicit TemplateParser(std::string_view text) : text_(text) {}

    std::vector<Statement> parse() {
        std::vector<Statement> statements;
        const std::string word = block(statements, 0);
        if (!word.empty()) refuse("'{}' has no 'if' or 'for' before it; remove it", word);
        return statements;
    }

    [[nodiscard]] int line() const { return line_; }

private:
    /// Up to a word that ends a block, which it gives with the rest of its tag unread.
    std::string block(std::vector<Statement>& body, int depth) {
        if (depth > kDeepestStatements)
            refuse("statements nest deeper than {}", kDeepestStatements);
        for (char kind = text_until_tag(body); kind != '\0'; kind = text_until_tag(body)) {
            if (kind == '#') {
                skip_comment();
                continue;
            }
            Statement statement{Statement::Kind::print, line_};
            if (kind == '{') {
                statement.values.push_back(tag_.expression());
                close_tag("}}");
            } else {
                std::string word = tag_.name();
                if (word == "elif" || word == "else" || word == "endif" || word == "endfor") {
                    return word;
                }
                read_statement(word, statement, depth);
            }
            body.push_back(std::move(statement));
        }
        return "";
    }

    void read_statement(const std::string& word, Statement& statement, int depth) {
        if (word == "if") return read_choice(statement, depth);
        if (word == "for") return read_loop(statement, depth);
        if (word == "raw") return read_raw(statement);
        if (word == "set") {
            statement.kind = Statement::Kind::set;
            statement.names = tag_.names();
            tag_.expect("=");
            statement.values.push_back(tag_.expression());
        } else if (word == "assert") {
            statement.kind = Statement::Kind::check;
            statement.values.push_back(tag_.expression());
            if (tag_.accept(",")) statement.values.push_back(tag_.expression());
        } else {
            refuse("Jinja's '{}' is not supported; use set, if, for, raw, assert or include_text()",
                   excerpt(word));
        }
        close_tag("%}");
    }

    /// Everything up to endraw is text, whatever tags it seems to hold.
    void read_raw(Statement& raw) {
        const int opened = line_;
        close_tag("%}");
        for (std::size_t open = text_.find("{%", position_); open != std::string_view::npos;
             open = text_.find("{%", open + 2)) {
            const char mark = open_tag(open);
            if (!tag_.accept("endraw")) continue;
            raw = {Statement::Kind::text, line_, text_before(open, mark)};
            return close_tag("%}");
        }
        refuse("the 'raw' on line {} is not closed; add {{% endraw %}}", opened);
    }

    void read_choice(Statement& choice, int depth) {
        choice.kind = Statement::Kind::choice;
        std::string word = "elif";
        for (bool is_last = false; !is_last && (word == "elif" || word == "else");) {
            is_last = word == "else";
            Statement& branch = choice.body.emplace_back(Statement{Statement::Kind::branch, line_});
            branch.values.push_back(is_last ? always_true() : tag_.expression());
            close_tag("%}");
            word = block(branch.body, depth + 1);
        }
        close_block(word, "if", choice.line);
    }

    void read_loop(Statement& loop, int depth) {
        loop.kind = Statement::Kind::loop;
        loop.names = tag_.names();
        tag_.expect("in");
        loop.values.push_back(tag_.disjunction());
        loop.values.push_back(tag_.accept("if") ? tag_.expression() : always_true());
        close_tag("%}");
        close_block(block(loop.body, depth + 1), "for", loop.line);
    }

    void close_block(const std::string& word, const std::string& opener, int opened) {
        if (word != "end" + opener) {
            refuse("the '{0}' on line {1} is not closed; add {{% end{0} %}}", opener, opened);
        }
        close_tag("%}");
    }

    /// Gives the second letter of the tag that it opens, or 0 at the end.
    char text_until_tag(std::vector<Statement>& body) {
        const std::size_t open = std::min(find_tag(text_, position_), text_.size());
        const std::string_view piece = text_before(open, open_tag(open));
        if (!piece.empty()) body.push_back({Statement::Kind::text, line_, piece});
        advance(open);
        return open == text_.size() ? '\0' : text_[open + 1];
    }

    /// Starts to read the tag at `open`, and gives the letter after its brace and sign.
    char open_tag(std::size_t open) {
        const char mark = open + 2 < text_.size() ? text_[open + 2] : '\0';
        tag_ =
            Parser(text_, expression::Dialect::jinja, open + (mark == '-' || mark == '+' ? 3 : 2));
        return mark;
    }

    [[nodiscard]] std::string_view text_before(std::size_t open, char mark) const {
        const std::string_view piece = text_.substr(position_, open - position_);
        return mark == '-' ? piece.substr(0, piece.find_last_not_of(kTemplateSpace) + 1) : piece;
    }

    void skip_comment() {
        const std::size_t close = text_.find("#}", tag_.position());
        if (close == std::string_view::npos) refuse("a comment is not closed; add #}}");
        advance(close + 2);
        if (text_[close - 1] == '-') skip_space();
    }

    void close_tag(const std::string& close) {
        const bool strips = tag_.accept("-" + close);
        if (!strips && !tag_.accept("+" + close)) tag_.expect(close);
        advance(tag_.position());
        if (strips) skip_space();
    }

    void skip_space() {
        advance(std::min(text_.find_first_not_of(kTemplateSpace, position_), text_.size()));
    }

    void advance(std::size_t to) {
        line_ += static_cast<int>(std::count(text_.begin() + position_, text_.begin() + to, '\n'));
        position_ = to;
    }

    std::string_view text_;
    Parser tag_{"", expression::Dialect::jinja};
    std::size_t position_ = 0;
    int line_ = 1;
};

class TemplateRun {
public:
    TemplateRun(const std::string& source, Rendered& out) : source_(source), out_(out) {}

    void run(const std::vector<Statement>& body, Scope& scope) {
        for (const Statement& statement : body) run(statement, scope);
    }

    [[nodiscard]] int line() const { return line_; }

private:
    void run(const Statement& statement, Scope& scope) {
        line_ = statement.line;
        switch (statement.kind) {
            case Statement::Kind::text: return out_.append(statement.text, source_, line_);
            case Statement::Kind::print: return print(statement.values[0], scope);
            case Statement::Kind::set:
                return scope.unpack(statement.names, value_of(statement.values[0], scope));
            case Statement::Kind::check:
                if (value_of(statement.values[0], scope).truth()) return;
                refuse("its assert fails: {}",
                       printable(value_of(statement.values.back(), scope).printed()));
            case Statement::Kind::branch: return run(statement.body, scope);
            case Statement::Kind::choice: return choose(statement, scope);
            case Statement::Kind::loop: return repeat(statement, scope);
        }
    }

    void print(const Expression& value, const Scope& scope) {
        const bool is_call = value.kind == Expression::Kind::call && value.word == "include_text";
        out_.append((is_call ? scope.evaluate(value) : value_of(value, scope)).printed(), source_,
                    line_);
    }

    /// include_text writes straight to the rendering, so that its lines keep their places.
    [[nodiscard]] Value value_of(const Expression& expression, const Scope& scope) const {
        const std::size_t written = out_.text.size();
        Value value = scope.evaluate(expression);
        if (out_.text.size() != written) {
            refuse("include_text within an expression is not supported; give it a tag of its own");
        }
        return value;
    }

    void choose(const Statement& choice, Scope& scope) {
        for (const Statement& branch : choice.body) {
            line_ = branch.line;
            if (value_of(branch.values[0], scope).truth()) return run(branch, scope);
        }
    }

    /// What a trip sets is gone after it, as in Jinja.
    void repeat(const Statement& loop, const Scope& scope) {
        std::vector<Value> elements = value_of(loop.values[0], scope).elements();
        std::erase_if(elements, [&](const Value& element) {
            Scope trip = scope.inner();
            trip.unpack(loop.names, element);
            return !value_of(loop.values[1], trip).truth();
        });
        const auto trips = static_cast<Count>(elements.size());
        for (Count i = 0; i < trips; ++i) {
            Scope trip = scope.inner();
            const Value counters = Value::of_map(
                {"index", "index0", "first", "last", "length"},
                {Value::of_integer(i + 1), Value::of_integer(i), Value::of_truth(i == 0),
                 Value::of_truth(i + 1 == trips), Value::of_integer(trips)});
            scope.charge(counters.weight());
            trip.unpack(loop.names, elements[i]);
            trip.set("loop", counters);
            run(loop.body, trip);
        }
    }

    const std::string& source_;
    Rendered& out_;
    int line_ = 1;
};

}  // namespace

void Rendered::append(std::string_view piece, const std::string& source, int line) {
    constexpr std::size_t kLongestRendering = std::size_t{1} << 20U;
    if (text.size() + piece.size() > kLongestRendering) {
        refuse("it renders to over 1 MiB, the limit for YAML");
    }
    for (const char letter : piece) {
        if (text.empty() || text.back() == '\n') places.emplace_back();
        // A line is from where its first word is, not its indentation.
        if (places.back().empty() && letter != ' ')
            places.back() = fmt::format("{}:{}", source, line);
        text += letter;
        if (letter == '\n') ++line;
    }
}

bool is_template(std::string_view text) {
    const std::vector<std::string_view> lines = split(text, '\n');
    return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
        return !line.starts_with('#') &&
               find_tag(line.substr(0, line.find(" #")), 0) != std::string_view::npos;
    });
}

void render_template(std::string_view text, const std::string& source, Scope& scope,
                     Rendered& out) {
    // Jinja drops one last line end.
    TemplateParser parser(text.ends_with('\n') ? text.substr(0, text.size() - 1) : text);
    const std::vector<Statement> statements = refusing_at(
        [&] { return fmt::format("{}:{}: in this Jinja template", source, parser.line()); },
        [&] { return parser.parse(); });
    TemplateRun run(source, out);
    refusing_at([&] { return fmt::format("{}:{}", source, run.line()); },
                [&] { run.run(statements, scope); });
}

}  // namespace tpusim::mapping
