#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isa/base/count.hpp"

// Slurm's commands. `clusters` is a list as --clusters takes it, and empty for the local one.

namespace tpusim::sweep {

/// A line for a shell, which takes each word as it is.
std::string shell_line(std::vector<std::string> words);

/// What the user's words for sbatch, and its variables in the environment, ask for.
struct SbatchWishes {
    explicit SbatchWishes(const std::vector<std::string>& words);

    std::string clusters;
    /// The end of an array's range that limits its running tasks, such as "%4"; or empty.
    std::string throttle;
};

/// The most tasks that an array may have on all of them. Refuses where there is no Slurm.
Count site_array_limit(const std::string& clusters);

/// The job's number, or nothing if sbatch refuses. Its own messages go to standard error.
std::optional<std::string> submit_job(const std::vector<std::string>& words);

/// The user's jobs of one name.
struct QueueState {
    /// Whether any task has yet to end.
    bool has_tasks = false;
    /// Why tasks wait, in Slurm's words, where none runs.
    std::string reason;
    /// Whether scancel has ended a task of the newest job.
    bool cancelled = false;
};

/// Absent where Slurm does not answer.
std::optional<QueueState> queue_state(const std::string& job_name, const std::string& clusters);

}  // namespace tpusim::sweep
