#include "sim/sweep/run/slurm.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <thread>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/crc32.hpp"
#include "isa/io/file.hpp"
#include "sim/sweep/run/progress.hpp"
#include "sim/sweep/run/runner.hpp"

namespace tpusim::sweep {
namespace {

constexpr std::string_view kSlurmFolder = "slurm";
constexpr std::string_view kBatchFormat = "tpusim-sweep-batch";
/// A prediction takes far less time than starting a task.
constexpr Count kPredictionsInTask = 1000;

std::string shell_word(std::string_view word) {
    std::string text = "'";
    for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string(1, letter);
    return text + "'";
}

std::string shell_line(std::vector<std::string> words) {
    for (std::string& word : words) word = shell_word(word);
    return join(words, " ");
}

/// What a command prints, or nothing if it fails. Its own messages go to standard error.
std::optional<std::string> output_of(const std::vector<std::string>& words) {
    std::FILE* pipe = ::popen(shell_line(words).c_str(), "re");
    if (pipe == nullptr) return std::nullopt;
    std::string text;
    std::array<char, 4096> chunk{};
    while (const std::size_t size = std::fread(chunk.data(), 1, chunk.size(), pipe)) {
        text.append(chunk.data(), size);
    }
    return ::pclose(pipe) == 0 ? std::optional(text) : std::nullopt;
}

/// The number after "name =" or "name=".
std::optional<Count> site_setting(const std::string& settings, std::string_view name) {
    const std::size_t at = settings.find(name);
    if (at == std::string::npos) return std::nullopt;
    const std::size_t from =
        std::min(settings.find_first_not_of(" =", at + name.size()), settings.size());
    return parse_integer(settings.substr(from, settings.find_first_of(", \n", from) - from));
}

Count site_array_limit() {
    const std::optional<std::string> settings = output_of({"scontrol", "show", "config"});
    if (!settings) refuse("--slurm: scontrol failed; run this where Slurm's commands work");
    const Count indices = site_setting(*settings, "MaxArraySize").value_or(0);
    if (indices < 1) refuse("--slurm: this site allows no job arrays; run the sweep in one job");
    return std::clamp<Count>(site_setting(*settings, "max_array_tasks").value_or(indices), 1,
                             indices);
}

/// Jobs are found by name, so a kill just after sbatch cannot leave one unknown.
std::string job_name(const Folder& folder) {
    return fmt::format("tpusim-{:08x}", crc32(folder.root()));
}

/// Absent where Slurm does not answer.
std::optional<bool> has_tasks(const Folder& folder) {
    // A user's own defaults for squeue could hide a task, or list a finished one.
    const auto jobs =
        output_of({"env", "-uSQUEUE_ACCOUNT", "-uSQUEUE_PARTITION", "-uSQUEUE_QOS",
                   "-uSQUEUE_STATES", "squeue", "--noheader", "--all", "--format=%i",
                   fmt::format("--user={}", ::getuid()), "--name=" + job_name(folder)});
    return jobs ? std::optional(!trim(*jobs).empty()) : std::nullopt;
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

    void store(const std::string& path) const {
        Json list = Json::array();
        for (const Count index : points) list.push(index);
        Json json = format_header(kBatchFormat).set("sweep", sweep).set("model", model_name(model));
        write_file(path, json.set("tasks", tasks).set("points", std::move(list)).compact() + "\n");
    }

    static Batch load(const std::string& path) {
        const Json json = Json::parse(read_text(path), path);
        refusing_at([&] { return path; }, [&] { require_format(json, kBatchFormat); });
        Batch batch{json["sweep"].text(), model_named(json["model"].text()),
                    json["tasks"].integer()};
        for (const Json& index : json["points"].items()) batch.points.push_back(index.integer());
        return batch;
    }
};

/// Slurm reads a % anywhere in the path as a pattern, unless it is doubled.
std::string log_pattern(const std::string& folder, Count batch) {
    std::string pattern;
    for (const char letter : folder) pattern.append(letter == '%' ? 2 : 1, letter);
    return fmt::format("{}/batch-{}-%a.log", pattern, batch);
}

std::string task_script(const Folder& folder, Count batch) {
    const std::string program = std::filesystem::read_symlink("/proc/self/exe");
    return fmt::format(
        "#!/bin/sh\n"
        "exec {} \\\n"
        "    --task \"{}:$SLURM_ARRAY_TASK_ID\" --jobs \"${{SLURM_CPUS_PER_TASK:-1}}\"\n",
        shell_line({program, "sweep", "--resume", folder.root()}), batch);
}

}  // namespace

SlurmRunner::SlurmRunner(Table& table, Folder& folder, SlurmOptions options)
    : table_(table), folder_(folder), options_(std::move(options)) {
    if (folder.root().find('\\') != std::string::npos) {
        refuse("{}: Slurm cannot log to a path with a backslash; name another folder",
               folder.root());
    }
    options_.most_tasks = std::min(options_.most_tasks, site_array_limit());
}

void SlurmRunner::rejoin() {
    const Count number = last_batch(folder_);
    if (number == 0) return;
    const Batch batch = Batch::load(batch_path(folder_, number, "json"));
    if (batch.sweep == table_.plan.identity()) wait(batch.model, batch.points);
}

void SlurmRunner::run(Model model, const std::vector<Count>& points) {
    const Count in_task = model == Model::analytic ? kPredictionsInTask : 1;
    submit(model, points, std::min(options_.most_tasks, ceil_div(std::ssize(points), in_task)));
    wait(model, points);
}

void SlurmRunner::submit(Model model, const std::vector<Count>& points, Count tasks) const {
    const std::string logs = folder_.subfolder(kSlurmFolder);
    const Count number = last_batch(folder_) + 1;
    Batch{table_.plan.identity(), model, tasks, points}.store(batch_path(folder_, number, "json"));
    const std::string script = batch_path(folder_, number, "sh");
    write_file(script, task_script(folder_, number));

    std::vector<std::string> words = {"sbatch"};
    words.insert(words.end(), options_.sbatch.begin(), options_.sbatch.end());
    words.insert(words.end(), {"--parsable", "--job-name=" + job_name(folder_),
                               fmt::format("--array=0-{}", tasks - 1), "--chdir=" + logs,
                               "--output=" + log_pattern(logs, number), script});
    const std::optional<std::string> job = output_of(words);
    if (!job) {
        refuse("sbatch refused an array of {} tasks; adjust --sbatch or --slurm-tasks, and resume",
               tasks);
    }
    fmt::print(stderr, "Slurm job {} has {} points to be {}, in {} tasks\n",
               excerpt(split(trim(*job), ';').front()), grouped(std::ssize(points)),
               past_tense(model), tasks);
}

void SlurmRunner::wait(Model model, const std::vector<Count>& points) {
    constexpr std::chrono::milliseconds kLongestPause(15'000);
    constexpr int kMostSilences = 20;
    PointProgress progress(past_tense(model), std::ssize(points));
    std::chrono::milliseconds pause(100);
    for (int silences = 0;; pause = std::min(pause * 5 / 4, kLongestPause)) {
        // Asked before the reading, so that all that a finished task wrote is read.
        const std::optional<bool> queued = has_tasks(folder_);
        folder_.read_journals(table_);
        if (queued == false) return;
        silences = queued ? 0 : silences + 1;
        if (silences > kMostSilences) {
            refuse("squeue keeps failing; the tasks go on, so resume when Slurm answers");
        }
        progress.show(std::ssize(points) - std::ssize(unfinished(table_, model, points)));
        std::this_thread::sleep_for(pause);
    }
}

void refuse_if_queued(const Folder& folder) {
    if (last_batch(folder) > 0 && has_tasks(folder) == true) {
        refuse("Slurm still has tasks of this sweep; resume with --slurm, or run scancel --name={}",
               job_name(folder));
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
