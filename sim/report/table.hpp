#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tpusim {

using TableRows = std::vector<std::vector<std::string>>;

/// Indented, aligned columns. `alignment` has a < or a > for each; a row may be shorter.
std::string table_text(const TableRows& rows, std::string_view alignment);

/// Takes a column out of the rows that have it, and out of their `alignment`.
void drop_column(TableRows& rows, std::string& alignment, std::size_t column);

/// "+1.2%".
std::string signed_percent(double percent);
/// `part` of `whole` as "43%", or "0.4%" below ten; "-" where the whole is nothing.
std::string share_text(double part, double whole);
/// A share from 0 to 1 with two digits however small it is: "43%", "0.77%".
std::string fine_share_text(double share);

}  // namespace tpusim
