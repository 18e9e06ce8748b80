#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tpusim {

using TableRows = std::vector<std::vector<std::string>>;

/// Indented, aligned columns. `alignment` has a < or a > for each; a row may be shorter.
std::string table_text(const TableRows& rows, std::string_view alignment);

/// "+1.2%".
std::string signed_percent(double percent);
/// `part` of `whole` as "43%", or "0.4%" below ten; "-" where the whole is nothing.
std::string share_text(double part, double whole);

}  // namespace tpusim
