#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/sweep/run/folder.hpp"

namespace tpusim::sweep {

struct SlurmOptions {
    /// The site's limit on an array holds too.
    Count most_tasks = 0;
    /// Words for sbatch, such as "--partition=short".
    std::vector<std::string> sbatch;
};

/// The back end that sends points out as job arrays. The folder must be visible from the nodes.
class SlurmRunner {
public:
    /// Asks for the site's limit, so it refuses where there is no Slurm.
    SlurmRunner(Table& table, Folder& folder, SlurmOptions options);

    /// Waits for the tasks of an earlier command, and reads what they finish.
    void rejoin();
    void run(Model model, const std::vector<Count>& points);

private:
    void submit(Model model, const std::vector<Count>& points, Count tasks) const;
    /// Returns whether the job was cancelled.
    bool wait(Model model, const std::vector<Count>& points, const std::string& clusters);

    Table& table_;
    Folder& folder_;
    SlurmOptions options_;
    /// Where tpusim was when the command began.
    std::string program_;
};

/// Refuses while Slurm holds tasks of this folder, whose points would be run twice.
void refuse_if_queued(const Folder& folder);

/// Runs the share of one task of an array. `task` is "BATCH:INDEX".
void run_slurm_task(Table& table, Folder& folder, const std::string& task, Count jobs);

}  // namespace tpusim::sweep
