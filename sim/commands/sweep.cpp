#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "sim/cli/report_output.hpp"
#include "sim/commands/commands.hpp"
#include "sim/html/sweep_extras.hpp"
#include "sim/sweep/plan/request.hpp"
#include "sim/sweep/plan/scoring_request.hpp"
#include "sim/sweep/run/runner.hpp"
#include "sim/sweep/run/slurm.hpp"
#include "sim/sweep/table/documents.hpp"
#include "sim/sweep/table/summary.hpp"

namespace tpusim {
namespace {

using sweep::Folder;
using sweep::Model;
using sweep::Plan;
using sweep::Table;

constexpr Count kMostPointsInJson = 100'000;

void check_sweep_flags(const Arguments& arguments) {
    const auto needs = [&](const std::string& flag, bool met, const char* what) {
        if (arguments.has(flag) && !met) refuse("--{} needs {}; add it", flag, what);
    };
    const bool resumes = arguments.has("resume");
    needs("slurm", resumes || arguments.has("output"), "-o FOLDER");
    needs("restart", arguments.has("output"), "-o FOLDER");
    for (const char* flag : {"sbatch", "slurm-tasks"})
        needs(flag, arguments.has("slurm"), "--slurm");
    for (const char* flag : {"partial", "task"}) needs(flag, resumes, "--resume FOLDER");
    if (arguments.has("jobs") && arguments.has("slurm")) {
        refuse("--jobs counts local workers; for Slurm, use --sbatch=--cpus-per-task=N");
    }
    bool describes_points = !arguments.positional.empty() || arguments.has("output");
    for (const Option& flag : sweep::point_flags()) {
        describes_points |= arguments.has(flag.name.substr(0, flag.name.find(',')));
    }
    if (resumes && describes_points) {
        refuse("--resume takes the sweep from its folder; leave out the program, -o and the axes");
    }
}

Count sweep_jobs(const Arguments& arguments) {
    return arguments.integer("jobs", 1, 4096).value_or(0);
}

/// A sweep that another version finished needs nothing run, so no two versions' figures would mix.
bool finished_by_another_version(const Arguments& arguments, const Folder* folder) {
    if (!arguments.has("resume") || arguments.has("task")) return false;
    Table table{folder->plan()};
    if (table.plan.tpusim_version == TPUSIM_VERSION) return false;
    sweep::apply_selection(arguments, table.plan);
    table.rows.resize(table.plan.point_count());
    Folder(folder->root()).read_journals(table);
    return complete(table, [](Model /*model*/, const auto& /*points*/) {}) == 0;
}

Plan sweep_plan(const Arguments& arguments, const Folder* folder, bool read_only) {
    if (!arguments.has("resume")) {
        Plan plan = sweep::plan_from(arguments);
        sweep::Evaluator(plan).refuse_if_hopeless();
        return plan;
    }
    const Plan stored = folder->plan();
    Plan plan = stored;
    sweep::apply_selection(arguments, plan);
    if (read_only) return plan;
    plan.take_fingerprints();
    if (const std::string change = difference(stored, plan); !change.empty()) {
        refuse(
            "{}: cannot resume: {}; read it with --partial, undo that, or run the whole command "
            "with --restart",
            arguments.required("resume"), change);
    }
    return plan;
}

void open_sweep_folder(const Arguments& arguments, Folder& folder, Table& table) {
    folder.claim();
    if (arguments.has("restart") || !arguments.has("slurm")) refuse_if_queued(folder);
    if (folder.has_plan()) {
        const std::string change = difference(folder.plan(), table.plan);
        if (arguments.has("restart")) {
            folder.discard_work();
        } else if (!change.empty()) {
            refuse(
                "{}: holds another sweep ({}); name another folder, or add --restart to "
                "discard that one",
                folder.root(), change);
        }
    }
    folder.store(table.plan);
    folder.read_journals(table);
    const Count kept = std::count_if(table.rows.begin(), table.rows.end(),
                                     [](const sweep::Row& row) { return row.analytic.finished(); });
    if (kept > 0) fmt::print(stderr, "resuming with results for {} points\n", grouped(kept));
}

/// These two give the number of points lost.
Count sweep_locally(const Arguments& arguments, const Folder* folder, Table& table) {
    sweep::LocalRunner runner(table, folder, "local-", sweep_jobs(arguments));
    return complete(table, [&](Model model, const auto& points) { runner.run(model, points); });
}

Count sweep_on_slurm(const Arguments& arguments, Folder& folder, Table& table) {
    const Count tasks = arguments.integer("slurm-tasks", 1, sweep::kMostPoints).value_or(1000);
    sweep::SlurmRunner runner(table, folder, {tasks, arguments.all("sbatch")});
    runner.rejoin();
    return complete(table, [&](Model model, const auto& points) { runner.run(model, points); });
}

ExitStatus run_sweep(const Arguments& arguments) {
    check_sweep_flags(arguments);
    std::optional<Folder> opened;
    if (const auto path = arguments.text(arguments.has("resume") ? "resume" : "output")) {
        opened.emplace(*path);
    }
    Folder* folder = opened ? &*opened : nullptr;
    const bool partial = arguments.has("partial") || finished_by_another_version(arguments, folder);
    Table table{sweep_plan(arguments, folder, partial)};
    for (const char* flag : {"json", "html"}) {
        if (!arguments.has(flag) || table.plan.point_count() <= kMostPointsInJson) continue;
        refuse("--{} holds up to {} points; read results.jsonl in the -o folder instead", flag,
               grouped(kMostPointsInJson));
    }
    table.rows.resize(table.plan.point_count());
    sweep::Scores scores(table);
    if (partial && scores.reads_configs()) sweep::require_same_configs(table.plan);
    if (const auto task = arguments.text("task")) {
        run_slurm_task(table, *folder, *task, sweep_jobs(arguments));
        return ExitStatus::done;
    }

    if (partial) {
        folder->read_journals(table);
    } else if (folder != nullptr) {
        open_sweep_folder(arguments, *folder, table);
    }
    ReportOutput output(arguments, html::Page::sweep);
    const Count lost = partial                  ? 0
                       : arguments.has("slurm") ? sweep_on_slurm(arguments, *folder, table)
                                                : sweep_locally(arguments, folder, table);
    std::string text = summary_text(scores);
    if (folder != nullptr) {
        folder->write_results(table);
        text += fmt::format("\nAll are in {}, and in results.jsonl beside it.\n",
                            folder->path("results.csv"));
        if (scores.designs().groups_points()) text += "The designs' scores are in designs.csv.\n";
    }
    output.emit(text, output.needs_json() ? table_json(table) : Json(),
                arguments.has("html") ? html::sweep_extras(table.plan) : Json());
    if (lost > 0) {
        refuse("Slurm's tasks left {} points unfinished; see the logs in {}, and resume",
               grouped(lost), folder->path("slurm"));
    }
    if (partial) return ExitStatus::done;
    if (std::ranges::none_of(
            table.rows, [](const sweep::Row& row) { return row.analytic.figures.has_value(); })) {
        refuse("every point failed; the first: {}", table.rows.front().error());
    }
    const bool grouped_points = scores.designs().groups_points();
    if ((grouped_points || !table.plan.constraints.empty()) && scores.best(1).empty()) {
        fmt::print(stderr, "tpusim: no {} both runs and meets the constraints\n",
                   grouped_points ? "design" : "point");
        return ExitStatus::check_failed;
    }
    return ExitStatus::done;
}

}  // namespace

Command sweep_command() {
    std::vector<Option> options = sweep::point_flags();
    for (Option& option : sweep::selection_flags()) options.push_back(std::move(option));
    options.insert(
        options.end(),
        {{"output,o", "FOLDER", "keep the results here; the same command then resumes"},
         {"resume", "FOLDER", "go on with the sweep that this folder holds"},
         {"partial", "", "with --resume: write the table as it stands, and run nothing"},
         {"restart", "", "discard the sweep that the -o folder holds"},
         {"jobs,j", "N", "workers on this machine (default: one for each core)"},
         {"slurm", "", "run the points as Slurm job arrays, and wait for them"},
         {"slurm-tasks", "N", "the most tasks in an array (default 1000, or the site's limit)"},
         {"sbatch", "WORD", "pass this to sbatch, as in --sbatch=--time=30; repeatable", true},
         {"task", "BATCH:INDEX", "run one task of an array; the Slurm script passes this"},
         json_option(),
         html_option()});
    return {"sweep",
            "--config MACHINE PROGRAM|KERNEL|WORKLOAD --vary KEY=VALUES... [-o FOLDER]\n"
            "       tpusim sweep SWEEP.yaml [-o FOLDER]\n"
            "       tpusim sweep --resume FOLDER",
            "Predict a grid of machines and shapes, and simulate the best.",
            "tpusim sweep --config kohakutpu gemm --dim m=256,n=256,k=256 "
            "--vary gmem.latency=8..128:x2cycles --vary gmem.reads_in_flight=1,2,4 --simulate 3",
            options,
            run_sweep};
}

}  // namespace tpusim
