#pragma once

#include <string>

#include "sim/sweep/table/table.hpp"

namespace tpusim::sweep {

void write_csv(const Table& table, const std::string& path);
void write_json_lines(const Table& table, const std::string& path);
/// A line for each design, in a sweep that scores several workloads together.
void write_designs_csv(const Table& table, const std::string& path);

}  // namespace tpusim::sweep
