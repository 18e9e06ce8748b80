#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/base/count.hpp"

namespace tpusim {

struct CsvRow {
    /// Where it starts in the file, from 1.
    int line = 0;
    /// Unquoted and trimmed, without the empty ones at the end.
    std::vector<std::string> cells;

    /// Empty past the last one.
    [[nodiscard]] std::string_view cell(std::size_t column) const;
    /// The first column that holds `name`, in any letter case; a space, `-` and `_` are alike.
    [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
};

/// A table as people save it: with a byte-order mark or CRLF, parted by commas, semicolons or tabs,
/// with quotes, blank rows or a title.
class Csv {
public:
    /// `source` names the text in messages.
    static Csv parse(std::string text, std::string source);
    static Csv load(const std::string& path);

    /// Those that hold anything.
    [[nodiscard]] const std::vector<CsvRow>& rows() const { return rows_; }
    /// "file:line".
    [[nodiscard]] std::string place(const CsvRow& row) const;

    /// Takes the first row that names all of `required` off the top, with any title above it, and
    /// gives it. Refuses a table that has none.
    CsvRow take_header(const std::vector<std::string>& required);

    /// These two refuse a cell that holds no number, or one that could be read in two ways, such as
    /// "1,024". `what` names the cell. A decimal comma is read where it can only be that.
    [[nodiscard]] double real(const CsvRow& row, std::size_t column, std::string_view what) const;
    [[nodiscard]] Count integer(const CsvRow& row, std::size_t column, std::string_view what) const;

private:
    /// The decimal mark that the table's unambiguous numbers use, or 0.
    [[nodiscard]] char find_decimal_mark() const;

    std::string source_;
    char separator_ = ',';
    char decimal_mark_ = 0;
    std::vector<CsvRow> rows_;
};

}  // namespace tpusim
