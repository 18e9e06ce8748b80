#pragma once

#include <string>
#include <vector>

#include "isa/base/count.hpp"

namespace tpusim {

/// A note, and how many it stands for.
struct CountedNote {
    std::string text;
    Count count = 1;
};

/// Three or more notes that differ only in their first word and their figures, as those about each
/// tensor of a network do, become one.
std::vector<CountedNote> counted_notes(const std::vector<std::string>& notes);
/// The same, as lines for a terminal.
std::vector<std::string> gathered_notes(const std::vector<std::string>& notes);

/// The last section of a run's report: the commonest few, or with `full` every one.
std::string notes_text(const std::vector<std::string>& notes, bool full);

}  // namespace tpusim
