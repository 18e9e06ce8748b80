#pragma once

#include <string>
#include <vector>

#include "analytic/mapping/evaluate.hpp"
#include "analytic/mapping/read.hpp"
#include "isa/figures/figures.hpp"
#include "workloads/compile.hpp"

namespace tpusim {

/// One count of the closed form that a run of the program can be held against.
struct MappedCount {
    /// Places in the study.
    std::size_t level = 0;
    std::size_t tensor = 0;
    /// "reads", "fills" or "updates".
    std::string_view kind;
    /// In elements, over all instances.
    Count closed_form = 0;
    /// The same, but for what the notes say that the machine does otherwise.
    Count expected = 0;

    /// Where a run counts it. With no tag, it is the whole level.
    Storage storage = Storage::l1;
    std::optional<TensorTag> tag;
    Bytes Accesses::*field = &Accesses::reads;
    Bytes element;

    [[nodiscard]] Count in(const Figures& run) const;
};

struct LoweredMapping {
    /// Over the machine's own levels, with the windows unrolled that it cannot hold as they are.
    mapping::Study study;
    mapping::Evaluation evaluation;
    /// Its notes say what the lowering chose, and where the machine falls short of the closed form.
    Program program;
    std::vector<MappedCount> counts;
};

/// Counts a mapping over a machine's own levels, and compiles it. Of the options, the format and
/// the seed apply. Refuses what the machine cannot do, with the line and a fix.
LoweredMapping lower_mapping(const mapping::Documents& documents, const Machine& machine,
                             const CompileOptions& options = {});

}  // namespace tpusim
