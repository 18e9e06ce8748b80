#pragma once

#include "workloads/language/vector_storage.hpp"

namespace tpusim::language {

/// For each mask and index of a run, the range of its start at one place in the program.
using StartRanges = std::map<ValueId, Interval>;

struct RunCode {
    std::vector<std::uint32_t> words;
    /// The sources that it reads.
    std::set<ValueId> read;
};

/// It leaves out the masks that those ranges decide. Absent where the registers run out.
std::optional<RunCode> write_run(const TileProgram& program, const Schedule& schedule,
                                 const TileRun& run, const RunFrame& frame,
                                 const StartRanges& starts);

}  // namespace tpusim::language
