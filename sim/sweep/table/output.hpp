#pragma once

#include <string>

#include "sim/sweep/table/table.hpp"

namespace tpusim::sweep {

void write_csv(const Table& table, const std::string& path);
void write_json_lines(const Table& table, const std::string& path);

/// The counts, the best points and the first failures, for a terminal.
std::string summary_text(const Table& table);

}  // namespace tpusim::sweep
