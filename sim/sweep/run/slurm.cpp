#include "sim/sweep/run/slurm.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <thread>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/crc32.hpp"
#include "isa/io/file.hpp"
#include "sim/sweep/run/progress.hpp"
#include "sim/sweep/run/runner.hpp"
#include "sim/sweep/run/slurm_client.hpp"

namespace tpusim::sweep {
namespace {

constexpr std::string_view kSlurmFolder = "slurm";
constexpr std::string_view kBatchFormat = "tpusim-sweep-batch";
/// It can be read even after a rebuild has replaced its file.
constexpr const char* kRunningProgram = "/proc/self/exe";
/// A prediction takes far less time than starting a task.
constexpr Count kPredictionsInTask = 1000;

/// Jobs are found by name, so a kill just after sbatch cannot leave one unknown.
std::string job_name(const Folder& folder) {
    return fmt::format("tpusim-{:08x}", crc32(folder.root()));
}

std::string scancel_line(const Folder& folder, const std::string& clusters) {
    return fmt::format("scancel {}--name={}",
                       clusters.empty() ? "" : shell_line({"--clusters=" + clusters}) + " ",
                       job_name(folder));
}

std::string batch_path(const Folder& folder, Count batch, std::string_view ending) {
    return folder.path(fmt::format("{}/batch-{}.{}", kSlurmFolder, batch, ending));
}

/// 0 where none has been sent.
Count last_batch(const Folder& folder) {
    Count batch = 0;
    while (::access(batch_path(folder, batch + 1, "json").c_str(), F_OK) == 0) ++batch;
    return batch;
}

struct Batch {
    std::string sweep;
    Model model = Model::analytic;
    Count tasks = 0;
    std::vector<Count> points;
    /// Where it was sent, so that a later command finds it with no flag.
    std::string clusters;

    void store(const std::string& path) const {
        Json list = Json::array();
        for (const Count index : points) list.push(index);
        Json json = format_header(kBatchFormat).set("sweep", sweep).set("model", model_name(model));
        if (!clusters.empty()) json.set("clusters", clusters);
        write_file(path, json.set("tasks", tasks).set("points", std::move(list)).compact() + "\n");
    }

    static Batch load(const std::string& path) {
        const Json json = Json::parse(read_text(path), path);
        refusing_at([&] { return path; }, [&] { require_format(json, kBatchFormat); });
        Batch batch{json["sweep"].text(), model_named(json["model"].text()),
                    json["tasks"].integer()};
        for (const Json& index : json["points"].items()) batch.points.push_back(index.integer());
        if (const Json* clusters = json.find("clusters")) batch.clusters = clusters->text();
        return batch;
    }
};

/// Slurm reads a % anywhere in the path as a pattern, unless it is doubled.
std::string log_pattern(const std::string& folder, Count batch) {
    std::string pattern;
    for (const char letter : folder) pattern.append(letter == '%' ? 2 : 1, letter);
    return fmt::format("{}/batch-{}-%a.log", pattern, batch);
}

/// Returns the path of a copy of the running program, among the logs.
std::string keep_program(const Folder& folder) {
    const std::string bytes = read_file(kRunningProgram);
    std::string path = folder.path(fmt::format("{}/tpusim-{:08x}", kSlurmFolder, crc32(bytes)));
    if (::access(path.c_str(), F_OK) != 0) write_file(path, bytes);
    std::error_code ignored;
    using std::filesystem::perms;
    std::filesystem::permissions(path, perms::owner_exec | perms::group_exec,
                                 std::filesystem::perm_options::add, ignored);
    return path;
}

// The program in its own place is preferred, since it may find its libraries from there.
std::string task_script(const Folder& folder, Count batch, const std::string& program) {
    return fmt::format(
        "#!/bin/sh\n"
        "program={0}\n"
        "cmp -s \"$program\" {1} || program={1}\n"
        "exec \"$program\" {2} --task \"{3}:$SLURM_ARRAY_TASK_ID\" \\\n"
        "    --jobs \"${{SLURM_CPUS_ON_NODE:-${{SLURM_CPUS_PER_TASK:-1}}}}\"\n",
        shell_line({program}), shell_line({keep_program(folder)}),
        shell_line({"sweep", "--resume", folder.root()}), batch);
}

}  // namespace

SlurmRunner::SlurmRunner(Table& table, Folder& folder, SlurmOptions options)
    : table_(table), folder_(folder), options_(std::move(options)) {
    if (folder.root().find('\\') != std::string::npos) {
        refuse("{}: Slurm cannot log to a path with a backslash; name another folder",
               folder.root());
    }
    options_.most_tasks =
        std::min(options_.most_tasks, site_array_limit(SbatchWishes(options_.sbatch).clusters));
    std::error_code ignored;
    program_ = std::filesystem::read_symlink(kRunningProgram, ignored);
}

void SlurmRunner::rejoin() {
    const Count number = last_batch(folder_);
    if (number == 0) return;
    const Batch batch = Batch::load(batch_path(folder_, number, "json"));
    if (batch.sweep == table_.plan.identity()) wait(batch.model, batch.points, batch.clusters);
}

void SlurmRunner::run(Model model, const std::vector<Count>& points) {
    const Count in_task = model == Model::analytic ? kPredictionsInTask : 1;
    submit(model, points, std::min(options_.most_tasks, ceil_div(std::ssize(points), in_task)));
    const bool cancelled = wait(model, points, SbatchWishes(options_.sbatch).clusters);
    const Count left = std::ssize(unfinished(table_, model, points));
    if (!cancelled || left == 0) return;
    refuse(
        "Slurm's job was cancelled with {} points left; to send them out, resume {} with --slurm",
        grouped(left), folder_.root());
}

void SlurmRunner::submit(Model model, const std::vector<Count>& points, Count tasks) const {
    const std::string logs = folder_.subfolder(kSlurmFolder);
    const Count number = last_batch(folder_) + 1;
    const SbatchWishes wishes(options_.sbatch);
    Batch{table_.plan.identity(), model, tasks, points, wishes.clusters}.store(
        batch_path(folder_, number, "json"));
    const std::string script = batch_path(folder_, number, "sh");
    write_file(script, task_script(folder_, number, program_));

    std::vector<std::string> words = options_.sbatch;
    words.insert(words.end(), {"--job-name=" + job_name(folder_),
                               fmt::format("--array=0-{}{}", tasks - 1, wishes.throttle),
                               "--chdir=" + logs, "--output=" + log_pattern(logs, number), script});
    const std::optional<std::string> job = submit_job(words);
    if (!job) {
        refuse("sbatch refused an array of {} tasks; adjust --sbatch or --slurm-tasks, and resume",
               tasks);
    }
    fmt::print(stderr, "Slurm job {} has {} points to be {}, in {} tasks\n", *job,
               grouped(std::ssize(points)), past_tense(model), tasks);
}

bool SlurmRunner::wait(Model model, const std::vector<Count>& points, const std::string& clusters) {
    constexpr std::chrono::milliseconds kLongestPause(15'000);
    constexpr int kMostSilences = 20;
    PointProgress progress(past_tense(model), std::ssize(points));
    std::chrono::milliseconds pause(100);
    std::string told;
    for (int silences = 0;; pause = std::min(pause * 5 / 4, kLongestPause)) {
        // Asked before the reading, so that all that a finished task wrote is read.
        const std::optional<QueueState> queued = queue_state(job_name(folder_), clusters);
        folder_.read_journals(table_);
        if (queued && !queued->has_tasks) return queued->cancelled;
        if (queued && !queued->reason.empty() && queued->reason != told) {
            told = queued->reason;
            fmt::print(stderr, "The tasks wait, and Slurm's reason is: {}. To give up, run {}\n",
                       told, scancel_line(folder_, clusters));
        }
        silences = queued ? 0 : silences + 1;
        if (silences > kMostSilences) {
            refuse("squeue keeps failing; the tasks go on, so resume when Slurm answers");
        }
        progress.show(std::ssize(points) - std::ssize(unfinished(table_, model, points)));
        std::this_thread::sleep_for(pause);
    }
}

void refuse_if_queued(const Folder& folder) {
    const Count number = last_batch(folder);
    if (number == 0) return;
    const std::string clusters = Batch::load(batch_path(folder, number, "json")).clusters;
    if (const auto queued = queue_state(job_name(folder), clusters); queued && queued->has_tasks) {
        refuse("Slurm still has tasks of this sweep; resume with --slurm, or run {}",
               scancel_line(folder, clusters));
    }
}

void run_slurm_task(Table& table, Folder& folder, const std::string& task, Count jobs) {
    const std::vector<std::string_view> parts = split(task, ':');
    const std::optional<Count> number = parse_integer(parts.front());
    const std::optional<Count> index = parse_integer(parts.back());
    if (parts.size() != 2 || !number || !index) {
        refuse("--task {}: expected BATCH:INDEX", excerpt(task));
    }
    const Batch batch = Batch::load(batch_path(folder, *number, "json"));
    if (batch.sweep != table.plan.identity() || *index < 0 || *index >= batch.tasks) {
        refuse("--task {}: this sweep has no such task", excerpt(task));
    }
    std::vector<Count> share;
    for (Count i = *index; i < std::ssize(batch.points); i += batch.tasks) {
        share.push_back(batch.points[i]);
    }
    // Slurm may have requeued this task after it finished some of them.
    const std::string writer = fmt::format("batch-{}-{}-", *number, *index);
    folder.read_journals(table, writer);
    LocalRunner(table, &folder, writer, jobs)
        .run(batch.model, unfinished(table, batch.model, share));
}

}  // namespace tpusim::sweep
