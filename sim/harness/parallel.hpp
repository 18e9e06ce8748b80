#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "isa/base/count.hpp"

namespace tpusim {

struct JobResult {
    enum class End : std::uint8_t { returned, threw, died };

    Count index = 0;
    End end = End::returned;
    /// What the job returned, or else why it failed.
    std::string text;

    [[nodiscard]] bool failed() const { return end != End::returned; }
};

/// Runs in a forked copy of the caller, which takes one job after another: it can read all that the
/// caller held, and what it changes the caller never sees.
using Job = std::function<std::string(Count index)>;

/// The cores that this process may run on.
Count available_cores();

/// Calls `work` with 0 to `count` - 1, on this thread and up to `threads` - 1 others. For work that
/// simulates nothing.
void share_among_threads(std::size_t count, Count threads,
                         const std::function<void(std::size_t)>& work);

/// Runs jobs 0 to `count` - 1, started in that order, and hands each result to `finished` in this
/// process as it comes. A job that throws or kills its worker fails alone. Workers are processes
/// because SystemC allows one simulation in each; they end when the caller dies or `finished`
/// throws. `workers` of 0 is one for each core. `waiting` is called twice a second while nothing
/// finishes.
void run_jobs(Count count, const Job& job, const std::function<void(JobResult)>& finished,
              Count workers = 0, const std::function<void()>& waiting = {});

/// The same, with the results in the order of their jobs.
std::vector<JobResult> collect_jobs(Count count, const Job& job, Count workers = 0);

}  // namespace tpusim
