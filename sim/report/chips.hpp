#pragma once

#include <string>

#include "isa/io/json.hpp"
#include "sim/harness/findings.hpp"
#include "sim/report/table.hpp"

namespace tpusim {

/// What is linked, and the share of the time that goes to communication. None for one chip.
TableRows linked_chips_rows(const Findings& findings);
/// A line that says whose counts, energy and power follow; empty for one chip.
std::string use_heading(const Machine& machine);
/// A row for each kind of link between chips or meshes that the run uses.
void add_link_rows(TableRows& rows, const Findings& findings);
Json linked_chips_json(const Findings& findings);

}  // namespace tpusim
