#pragma once

#include <string>

#include "isa/io/json.hpp"
#include "sim/harness/findings.hpp"

namespace tpusim {

/// Time, multiply-adds and DRAM traffic for each operator, the longest first. Those of decode steps
/// are apart from the prefill's.
Json operators_json(const Figures& figures, const Program& program, const Machine& machine);
/// The stages of each of them, in that order.
std::vector<std::vector<std::size_t>> stages_by_operator(const Figures& figures,
                                                         const Program& program);
/// The same as a table. Empty for a program of a kernel or two, whose stages say as much.
std::string operator_table(const Findings& findings, bool full);

}  // namespace tpusim
