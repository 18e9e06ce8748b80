#include "isa/io/csv.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/io/file.hpp"

namespace tpusim {
namespace {

void replace_wide_spaces(std::string& text) {
    std::string plain;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const std::string_view rest = std::string_view(text).substr(i);
        const std::size_t width =
            rest.starts_with("\u00a0") ? 2 : (rest.starts_with("\u202f") ? 3 : 1);
        plain += width > 1 ? ' ' : text[i];
        i += width - 1;
    }
    text = std::move(plain);
}

class CsvScanner {
public:
    CsvScanner(std::string_view text, char separator) : rest_(text), separator_(separator) {}

    std::vector<CsvRow> rows() {
        std::vector<CsvRow> found;
        while (!rest_.empty()) {
            CsvRow row{line_};
            do {
                row.cells.push_back(cell());
            } while (take() == separator_);
            while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
            if (!row.cells.empty()) found.push_back(std::move(row));
        }
        return found;
    }

    /// The line of a quote that nothing closes, or 0.
    [[nodiscard]] int open_quote() const { return open_quote_; }

private:
    char take() {
        if (rest_.empty()) return '\n';
        const char next = rest_.front();
        rest_.remove_prefix(1);
        if (next == '\n') ++line_;
        return next;
    }

    std::string cell() {
        std::string text;
        while (rest_.starts_with(' ')) take();
        if (rest_.starts_with('"')) text = quoted();
        while (!rest_.empty() && rest_.front() != separator_ && rest_.front() != '\n')
            text += take();
        return std::string(trim(text));
    }

    std::string quoted() {
        const int first_line = line_;
        std::string text;
        take();
        while (!rest_.empty()) {
            const char next = take();
            if (next == '"' && !rest_.starts_with('"')) return text;
            text += next == '"' ? take() : next;
        }
        open_quote_ = first_line;
        return text;
    }

    std::string_view rest_;
    char separator_;
    int line_ = 1;
    int open_quote_ = 0;
};

bool looks_numeric(const std::string& cell) {
    return !cell.empty() && cell.back() >= '0' && cell.back() <= '9' &&
           cell.find_first_not_of("0123456789.,+-eE") == std::string::npos;
}

/// The one that parts the most rows. Decimal commas are never in more rows than the semicolons
/// around them, and tabs that only pad cells leave the commas in them.
char likeliest_separator(std::string_view text) {
    constexpr std::size_t kSampleBytes = 1 << 16;
    char best = ',';
    std::pair<Count, Count> best_score;
    for (const char separator : {';', '\t', ','}) {
        std::pair<Count, Count> score;
        for (const CsvRow& row : CsvScanner(text.substr(0, kSampleBytes), separator).rows()) {
            if (row.cells.size() > 1) ++score.first;
            score.second += std::count_if(row.cells.begin(), row.cells.end(), looks_numeric);
        }
        if (score > best_score) std::tie(best, best_score) = std::pair(separator, score);
    }
    return best;
}

std::string header_key(std::string_view name) {
    std::string key = lowercase(name);
    std::replace_if(
        key.begin(), key.end(), [](char c) { return c == ' ' || c == '-'; }, '_');
    return key;
}

std::string with_decimal_point(std::string_view cell) {
    std::string text(cell);
    std::replace(text.begin(), text.end(), ',', '.');
    return text;
}

/// Whether its one mark could part thousands, as in 1,024 and 12.500.
bool looks_grouped(std::string_view cell) {
    if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
    const std::size_t mark = cell.find_first_not_of("0123456789");
    return mark >= 1 && mark <= 3 && cell.size() == mark + 4 && cell.front() != '0' &&
           (cell[mark] == ',' || cell[mark] == '.') &&
           cell.find_first_not_of("0123456789", mark + 1) == std::string_view::npos;
}

char mark_of(std::string_view cell) {
    const std::size_t mark = cell.find_first_of(".,");
    return mark == std::string_view::npos ? '\0' : cell[mark];
}

}  // namespace

std::string_view CsvRow::cell(std::size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : std::string_view();
}

std::optional<std::size_t> CsvRow::find(std::string_view name) const {
    for (std::size_t column = 0; column < cells.size(); ++column) {
        if (header_key(cells[column]) == header_key(name)) return column;
    }
    return std::nullopt;
}

Csv Csv::parse(std::string text, std::string source) {
    text = plain_text(std::move(text));
    replace_wide_spaces(text);
    Csv csv;
    csv.source_ = std::move(source);
    csv.separator_ = likeliest_separator(text);
    CsvScanner scanner(text, csv.separator_);
    csv.rows_ = scanner.rows();
    if (scanner.open_quote() > 0) {
        refuse("{}:{}: a quote opens here and never closes; close it, or remove it", csv.source_,
               scanner.open_quote());
    }
    csv.decimal_mark_ = csv.find_decimal_mark();
    return csv;
}

Csv Csv::load(const std::string& path) { return parse(read_small_text(path), path); }

std::string Csv::place(const CsvRow& row) const { return fmt::format("{}:{}", source_, row.line); }

CsvRow Csv::take_header(const std::vector<std::string>& required) {
    if (rows_.empty()) {
        refuse("{}: the table is empty; it needs the columns {}", source_, join(required, ", "));
    }
    const auto missing_from = [&](const CsvRow& row) {
        std::vector<std::string> missing = required;
        std::erase_if(missing, [&](const std::string& name) { return row.find(name).has_value(); });
        return missing;
    };
    const auto nearest = std::min_element(rows_.begin(), rows_.end(), [&](auto& a, auto& b) {
        return missing_from(a).size() < missing_from(b).size();
    });
    if (const auto missing = missing_from(*nearest); !missing.empty()) {
        refuse("{}: the header has no column {}; it needs {}", place(*nearest), join(missing, ", "),
               join(required, ", "));
    }
    CsvRow header = std::move(*nearest);
    rows_.erase(rows_.begin(), nearest + 1);
    for (const std::string& name : required) {
        const auto alike = [&](const auto& cell) { return header_key(cell) == header_key(name); };
        if (std::count_if(header.cells.begin(), header.cells.end(), alike) > 1) {
            refuse("{}: two columns are named {}; keep one", place(header), name);
        }
    }
    return header;
}

char Csv::find_decimal_mark() const {
    std::map<char, Count> uses;
    for (const CsvRow& row : rows_) {
        for (const std::string& cell : row.cells) {
            if (!looks_grouped(cell) && parse_real(with_decimal_point(cell))) ++uses[mark_of(cell)];
        }
    }
    if (uses[','] > 0) return uses['.'] > 0 ? '\0' : ',';
    // Semicolons are what a spreadsheet writes where a point may part thousands.
    return uses['.'] > 0 || separator_ != ';' ? '.' : '\0';
}

double Csv::real(const CsvRow& row, std::size_t column, std::string_view what) const {
    const std::string_view text = row.cell(column);
    if (text.empty()) refuse("{}: {} is missing; fill in column {}", place(row), what, column + 1);
    const std::optional<double> value = parse_real(with_decimal_point(text));
    if (!value) {
        refuse("{}: {} is '{}'; write a plain number, with no unit and nothing between thousands",
               place(row), what, excerpt(text));
    }
    if (looks_grouped(text) && mark_of(text) != decimal_mark_) {
        refuse(
            "{}: {} is '{}', which could be {} or {}; write the first, or add a 0 for the second",
            place(row), what, text, std::llround(*value * 1000), *value);
    }
    return *value;
}

Count Csv::integer(const CsvRow& row, std::size_t column, std::string_view what) const {
    const std::string_view text = row.cell(column);
    if (const std::optional<Count> exact = parse_integer(text)) return *exact;
    if (looks_grouped(text)) {
        refuse("{}: {} is '{}', which could be read in two ways; write it in digits alone",
               place(row), what, text);
    }
    const double value = real(row, column, what);
    if (value != std::floor(value) || std::abs(value) > 0x1p53) {
        refuse("{}: {} is '{}'; write a whole number", place(row), what, excerpt(text));
    }
    return static_cast<Count>(value);
}

}  // namespace tpusim
