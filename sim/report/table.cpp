#include "sim/report/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tpusim {

std::string table_text(const TableRows& rows, std::string_view alignment) {
    std::vector<std::size_t> widths(alignment.size());
    for (const auto& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    std::string text;
    for (const auto& row : rows) {
        std::string line;
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::string padding(widths[i] - row[i].size(), ' ');
            line += "  " + (alignment[i] == '<' ? row[i] + padding : padding + row[i]);
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

void drop_column(TableRows& rows, std::string& alignment, std::size_t column) {
    for (auto& row : rows) {
        if (column < row.size()) row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
    }
    alignment.erase(column, 1);
}

std::string signed_percent(double percent) {
    return std::abs(percent) < 0.05 ? "0.0%" : fmt::format("{:+.1f}%", percent);
}

std::string share_text(double part, double whole) {
    if (whole <= 0) return "-";
    const double percent = 100 * part / whole;
    return fmt::format("{:.{}f}%", percent, percent > 0 && percent < 9.95 ? 1 : 0);
}

std::string fine_share_text(double share) {
    const double percent = 100 * share;
    if (percent <= 0 || percent >= 1) return share_text(share, 1);
    return fmt::format("{:.{}f}%", percent, 1 - static_cast<int>(std::floor(std::log10(percent))));
}

}  // namespace tpusim
