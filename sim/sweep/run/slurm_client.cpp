#include "sim/sweep/run/slurm_client.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <set>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::sweep {
namespace {

/// The states in which Slurm still lists a task that has ended.
constexpr std::array<std::string_view, 10> kEndedStates = {
    "BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
    "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED",  "TIMEOUT"};

std::string shell_word(std::string_view word) {
    std::string text = "'";
    for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string(1, letter);
    return text + "'";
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

/// The last value of one of sbatch's flags, in any of its spellings; else the first of these
/// variables that is set. A long flag may be cut down to `least`.
std::string sbatch_setting(const std::vector<std::string>& words, std::string_view letter,
                           std::string_view flag, std::string_view least,
                           const std::vector<const char*>& variables) {
    std::optional<std::string> value;
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::string& word = words[i];
        const std::string name = word.substr(0, word.find('='));
        const bool is_long = name.starts_with(least) && flag.starts_with(name);
        if (!is_long && !word.starts_with(letter)) continue;
        const std::size_t from = is_long ? name.size() + 1 : letter.size();
        if (from < word.size()) {
            value = trim(std::string_view(word).substr(from));
        } else if (i + 1 < words.size()) {
            value = words[++i];
        }
    }
    for (const char* variable : variables) {
        if (const char* text = std::getenv(variable); text != nullptr && !value) value = text;
    }
    return value.value_or("");
}

}  // namespace

std::string shell_line(std::vector<std::string> words) {
    for (std::string& word : words) word = shell_word(word);
    return join(words, " ");
}

SbatchWishes::SbatchWishes(const std::vector<std::string>& words)
    : clusters(sbatch_setting(words, "-M", "--clusters", "--cluster",
                              {"SBATCH_CLUSTERS", "SLURM_CLUSTERS"})) {
    const std::string range = sbatch_setting(words, "-a", "--array", "--ar", {"SBATCH_ARRAY_INX"});
    if (const std::size_t at = range.find('%'); at != std::string::npos)
        throttle = range.substr(at);
}

Count site_array_limit(const std::string& clusters) {
    Count limit = std::numeric_limits<Count>::max();
    for (const std::string_view cluster : split(clusters, ',')) {
        std::vector<std::string> words = {"env", "-uSLURM_CLUSTERS", "scontrol", "show", "config"};
        // It asks one cluster at a time.
        if (!cluster.empty() && cluster != "all")
            words.push_back(fmt::format("--clusters={}", cluster));
        const std::optional<std::string> settings = output_of(words);
        if (!settings) refuse("--slurm: scontrol failed; run this where Slurm's commands work");
        const Count indices = site_setting(*settings, "MaxArraySize").value_or(0);
        if (indices < 1)
            refuse("--slurm: this site allows no job arrays; run the sweep in one job");
        limit = std::min(
            limit, std::clamp<Count>(site_setting(*settings, "max_array_tasks").value_or(indices),
                                     1, indices));
    }
    return limit;
}

std::optional<std::string> submit_job(const std::vector<std::string>& words) {
    std::vector<std::string> line = {"sbatch", "--parsable"};
    line.insert(line.end(), words.begin(), words.end());
    const std::optional<std::string> answer = output_of(line);
    if (!answer) return std::nullopt;
    return excerpt(split(trim(*answer), ';').front());
}

std::optional<QueueState> queue_state(const std::string& job_name, const std::string& clusters) {
    // A user's own defaults for squeue could hide a task.
    std::vector<std::string> words = {"env",
                                      "-uSQUEUE_ACCOUNT",
                                      "-uSQUEUE_PARTITION",
                                      "-uSQUEUE_QOS",
                                      "-uSLURM_CLUSTERS",
                                      "SLURM_TIME_FORMAT=%s",
                                      "squeue",
                                      "--noheader",
                                      "--all",
                                      "--states=all",
                                      "--format=%V|%F|%T|%r",
                                      fmt::format("--user={}", ::getuid()),
                                      "--name=" + job_name};
    if (!clusters.empty()) words.push_back("--clusters=" + clusters);
    const std::optional<std::string> listed = output_of(words);
    if (!listed) return std::nullopt;

    QueueState state;
    bool runs = false;
    std::set<std::string> reasons;
    // Each cluster numbers its own jobs, so the time of submission decides first.
    std::pair<Count, Count> newest;
    for (const std::string_view line : split(*listed, '\n')) {
        const std::vector<std::string_view> fields = split(trim(line), '|');
        // Other lines name a cluster.
        if (fields.size() < 4) continue;
        const std::pair job(parse_integer(fields[0]).value_or(0),
                            parse_integer(fields[1]).value_or(0));
        if (job > newest) state.cancelled = false;
        newest = std::max(newest, job);
        state.cancelled = state.cancelled || (job == newest && fields[2] == "CANCELLED");
        if (std::ranges::count(kEndedStates, fields[2]) > 0) continue;
        state.has_tasks = true;
        if (fields[2] != "PENDING") {
            runs = true;
        } else if (fields[3] != "None" && fields[3] != "JobArrayTaskLimit") {
            reasons.emplace(fields[3]);
        }
    }
    if (!runs) state.reason = join(std::vector(reasons.begin(), reasons.end()), "; ");
    return state;
}

}  // namespace tpusim::sweep
