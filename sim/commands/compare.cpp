#include <algorithm>
#include <cmath>
#include <filesystem>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "sim/cli/machine_options.hpp"
#include "sim/cli/report_output.hpp"
#include "sim/commands/commands.hpp"
#include "sim/harness/suite.hpp"
#include "sim/report/figures_json.hpp"
#include "sim/report/table.hpp"

namespace tpusim {
namespace {

/// A folder stands for the programs in it, in order of name.
std::vector<std::string> suite_paths(const std::vector<std::string>& named) {
    namespace fs = std::filesystem;
    if (named.empty()) refuse("no PROGRAM is named; give files, or a folder of them");
    std::vector<std::string> paths;
    for (const std::string& name : named) {
        if (!fs::is_directory(name)) {
            paths.push_back(name);
            continue;
        }
        const auto before = std::ssize(paths);
        for (const fs::directory_entry& entry : fs::directory_iterator(name)) {
            const std::string ending = lowercase(entry.path().extension().string());
            if (ending == ".bin" || ending == ".json" || ending == ".s" || ending == ".asm") {
                paths.push_back(entry.path());
            }
        }
        if (std::ssize(paths) == before)
            refuse("{}: holds no .bin, .json, .s or .asm file; name the programs", name);
        std::sort(paths.begin() + before, paths.end());
    }
    return paths;
}

std::string suite_text(std::vector<SuiteEntry> entries, const SuiteSummary& summary,
                       const Machine& machine) {
    std::stable_sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) {
        return std::abs(a.percent()) > std::abs(b.percent());
    });
    TableRows rows = {{"program", "simulated", "predicted", "divergence", "largest term"}};
    for (const SuiteEntry& entry : entries) {
        if (!entry.failure.empty()) continue;
        rows.push_back(
            {printable(std::filesystem::path(entry.path).filename().string()),
             grouped(entry.simulated), grouped(entry.predicted), signed_percent(entry.percent()),
             entry.counts_agree ? entry.explanation : "counts that must be equal differ"});
    }
    const std::string ranks = std::isnan(summary.rank_correlation)
                                  ? "-"
                                  : fmt::format("{:.4f}", summary.rank_correlation);
    return table_text(rows, "<>>><") + fmt::format(
                                           "\n{} programs on {}: mean error {:.2f}%, worst "
                                           "{:.2f}%, bias {:+.2f}%, rank correlation {}\n",
                                           summary.programs, machine.name, summary.mean_error,
                                           summary.worst_error, summary.bias, ranks);
}

Json suite_json(const std::vector<SuiteEntry>& entries, const SuiteSummary& summary,
                const Machine& machine) {
    Json programs = Json::array();
    for (const SuiteEntry& entry : entries) {
        Json row = Json::object().set("program", entry.path);
        if (entry.failure.empty()) {
            row.set("simulated", entry.simulated)
                .set("predicted", entry.predicted)
                .set("percent", entry.percent());
            row.set("counts_agree", entry.counts_agree).set("explanation", entry.explanation);
        } else {
            row.set("error", entry.failure);
        }
        programs.push(std::move(row));
    }
    Json json = Json::object();
    json.set("schema", kReportSchema).set("machine", machine.name);
    json.set("mean_error_percent", summary.mean_error)
        .set("worst_error_percent", summary.worst_error);
    json.set("bias_percent", summary.bias).set("rank_correlation", summary.rank_correlation);
    json.set("programs", std::move(programs));
    return json;
}

ExitStatus run_compare(const Arguments& arguments) {
    const Machine machine = machine_from(arguments);
    const std::optional<double> limit = arguments.real("max-divergence", 0, 1e9);
    const Count workers = arguments.integer("jobs", 1, 4096).value_or(0);
    const std::vector<std::string> paths = suite_paths(arguments.positional);
    ReportOutput output(arguments, html::Page::suite);

    const std::vector<SuiteEntry> entries = run_suite(paths, machine, workers);
    const SuiteSummary summary = summarise(entries);
    if (summary.programs > 0)
        output.emit(suite_text(entries, summary, machine), suite_json(entries, summary, machine));

    ExitStatus status = ExitStatus::done;
    for (const SuiteEntry& entry : entries) {
        if (!entry.failure.empty()) {
            fmt::print(stderr, "tpusim: {}{}\n", entry.faulted ? entry.path + ": " : "",
                       entry.failure);
            status =
                std::max(status, entry.faulted ? ExitStatus::machine_fault : ExitStatus::bad_input);
        } else if (limit && std::abs(entry.percent()) > *limit) {
            fmt::print(stderr,
                       "tpusim: {}: the prediction is {:+.2f}% from the simulation, over "
                       "--max-divergence {}\n",
                       entry.path, entry.percent(), *limit);
            status = std::max(status, ExitStatus::check_failed);
        }
    }
    return status;
}

}  // namespace

Command compare_command() {
    return {"compare",
            "--config MACHINE PROGRAM|FOLDER...",
            "Hold the prediction against the simulation over a suite of programs.",
            "tpusim compare --config kohakutpu kernels/ --max-divergence 5",
            with_machine_options(
                {{"max-divergence", "PCT", "exit with status 1 if any prediction is further off"},
                 {"jobs,j", "N", "programs at a time (default: one for each core)"},
                 json_option(),
                 html_option()}),
            run_compare};
}

}  // namespace tpusim
