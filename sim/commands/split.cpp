#include "isa/base/text.hpp"
#include "sim/cli/machine_options.hpp"
#include "sim/cli/report_output.hpp"
#include "sim/commands/commands.hpp"
#include "sim/compile/flags.hpp"
#include "sim/split/report.hpp"

namespace tpusim {
namespace {

ExitStatus run_split(const Arguments& given) {
    constexpr Count kShown = 10;
    constexpr Count kMost = 1'000'000;
    constexpr Count kMostJobs = 1024;
    Arguments arguments = given;
    if (const auto chips = given.integer("chips", 1, kMost)) {
        arguments.flags["set"].push_back(fmt::format("chips.count={}", *chips));
    }
    static_cast<void>(arguments.only("CONFIG.JSON"));
    const Workload workload = workload_from(arguments);
    const Machine machine = machine_from(arguments);
    const Count most = arguments.integer("top", 1, kMost).value_or(kShown);
    ReportOutput report(arguments);
    const SplitRanking ranking =
        rank_splits(workload, machine, compile_options_from(arguments),
                    lowercase(arguments.text("rank-by").value_or(split_objectives().front())),
                    arguments.integer("jobs", 1, kMostJobs).value_or(0));
    report.emit(splits_text(ranking, machine, most), splits_json(ranking, machine));
    return ExitStatus::done;
}

}  // namespace

Command split_command() {
    std::vector<Option> options = {
        {"chips", "N", "the chips to use; the same as --set chips.count=N"},
        {"rank-by", "FIGURE", join(split_objectives(), ", ") + " (default: the first)"},
        {"top", "N", "how many to list (default 10)"},
        {"jobs,j", "N", "splits to predict at once (default: one for each core)"}};
    for (Option& option : compile_flags()) {
        for (const char* taken : {"dim", "option", "dtype", "weights", "ignore-fit"}) {
            if (option.name == taken) options.push_back(option);
        }
    }
    options.push_back(json_option());
    return {
        "split",
        "--config MACHINE --chips N CONFIG.JSON --dim NAME=N...",
        "Rank the ways to split a model over several chips.\n\n"
        "It predicts each mix of tensor, expert, pipeline and data parallelism. A tp, ep, pp, dp\n"
        "or micro_batches that --dim gives stays as it is.",
        "tpusim split --config h200 --chips 16 config.json --dim batch=64,length=2048,output=256",
        with_machine_options(options),
        run_split};
}

}  // namespace tpusim
