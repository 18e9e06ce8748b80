#pragma once

#include <string>
#include <vector>

namespace tpusim {

/// A program's notes for a terminal. Three or more that differ only in their first word and their
/// figures, as those about each tensor of a network do, become one.
std::vector<std::string> gathered_notes(const std::vector<std::string>& notes);

}  // namespace tpusim
