#include "sim/split/ranking.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <tuple>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/check/fit.hpp"
#include "sim/harness/parallel.hpp"
#include "workloads/build/memory_need.hpp"
#include "workloads/split/share.hpp"

namespace tpusim {
namespace {

void require_objective(const std::string& objective, const Serving& serving) {
    const std::vector<std::string> known = split_objectives();
    if (std::ranges::count(known, objective) == 0) {
        refuse("splits cannot be ranked by '{}'; {}", excerpt(objective),
               suggest(objective, known));
    }
    const bool has_tokens = serving.input_tokens > 0 || serving.decode_steps > 0;
    const bool has = objective == "ttft_ns"                         ? serving.first_token
                     : objective == "tpot_ns"                       ? serving.decode_steps > 0
                     : objective.find("token") != std::string::npos ? has_tokens
                     : objective.find("image") != std::string::npos ? serving.images > 0
                                                                    : true;
    if (!has) {
        refuse("this run has no {}; rank by time_ns, or change --dim output or --option phase",
               objective);
    }
}

void time_split(const Workload& workload, const Machine& machine, CompileOptions options,
                RankedSplit& ranked) {
    const bool times_any = std::exchange(options.ignore_fit, true);
    const Program program = compile(with_split(workload, ranked.split), machine, options).program;
    ranked.memory = program.memory;
    ranked.fits = fits(program.memory, machine);
    if (!ranked.fits && !times_any) return;
    const Prediction prediction = predict(program, machine);
    const Figures& figures = prediction.figures;
    ranked.time_ns = machine.nanoseconds(figures.cycles.real());
    ranked.serving = serving_figures(figures, program, machine);
    ranked.warnings = prediction.warnings;
    for (std::size_t i = 0; i < program.stages.size(); ++i) {
        const Stage& stage = program.stages[i];
        if (!std::holds_alternative<Exchange>(stage.work)) continue;
        ranked.communication +=
            (figures.stages[i].cycles * stage.repeats).real() / figures.cycles.real();
    }
}

/// Splits have many GEMMs in common, so the threads pass their tile searches on to each other.
class SearchExchange {
public:
    /// One thread's, with how many of them and of the exchange's it has seen.
    struct Searches {
        std::shared_ptr<std::vector<GemmChoice>> own = std::make_shared<std::vector<GemmChoice>>();
        std::ptrdiff_t given = 0;
        std::ptrdiff_t taken = 0;
    };

    void trade(Searches& searches) {
        const std::scoped_lock lock(mutex_);
        std::vector<GemmChoice>& own = *searches.own;
        const std::ptrdiff_t made = std::ssize(own);
        own.insert(own.end(), all_.begin() + searches.taken, all_.end());
        all_.insert(all_.end(), own.begin() + searches.given, own.begin() + made);
        searches.given = std::ssize(own);
        searches.taken = std::ssize(all_);
    }

private:
    std::mutex mutex_;
    std::vector<GemmChoice> all_;
};

void time_splits(const Workload& workload, const Machine& machine, const CompileOptions& options,
                 Count threads, std::vector<RankedSplit>& splits) {
    std::atomic<std::size_t> next = 0;
    SearchExchange exchange;
    share_among_threads(std::min<std::size_t>(threads, splits.size()), threads, [&](std::size_t) {
        SearchExchange::Searches searches;
        CompileOptions own = options;
        own.searches = searches.own;
        for (std::size_t i = next++; i < splits.size(); i = next++) {
            if (!splits[i].fits && !options.ignore_fit) continue;
            exchange.trade(searches);
            try {
                time_split(workload, machine, own, splits[i]);
            } catch (const InputError& error) {
                splits[i].error = error.what();
            }
        }
    });
}

}  // namespace

std::optional<double> RankedSplit::figure(const std::string& name) const {
    for (const auto& [field_name, field] : kServingFields) {
        if (field_name == name) return serving.*field;
    }
    return time_ns;
}

const RankedSplit* SplitRanking::best() const {
    return !splits.empty() && splits.front().fits && splits.front().time_ns ? splits.data()
                                                                            : nullptr;
}

std::vector<std::string> split_objectives() {
    return {"time_ns",          "ttft_ns",      "tpot_ns",         "tokens_per_s",
            "joules_per_token", "images_per_s", "joules_per_image"};
}

SplitRanking rank_splits(const Workload& workload, const Machine& machine, CompileOptions options,
                         const std::string& objective, Count workers) {
    if (!workload.model || !workload.splitter) {
        refuse(
            "{} has no splits to rank: only a Hugging Face config.json is split in more than one "
            "way; time it with tpusim analyze",
            excerpt(workload.name));
    }
    refuse_split_over_meshes(machine);
    const Splitter& splitter = *workload.splitter;
    const Serving& serving = workload.model->serving;
    const Count chips = machine.chips.count;
    require_objective(objective, serving);
    const std::vector<Split> candidates =
        candidate_splits(splitter.asked, splitter.limits, chips, machine.chips.per_node,
                         serving.input_tokens > 0 || serving.images > 0);
    if (candidates.empty()) {
        if (splitter.asked != SplitRequest{}) resolve_split(splitter.asked, splitter.limits, chips);
        refuse(
            "no split uses all {} chips, as tp is at most the model's {} heads, pp its {} layers "
            "and dp the batch of {}; raise --dim batch, or change chips.count",
            grouped(chips), splitter.limits.heads, splitter.limits.layers,
            grouped(splitter.limits.batch));
    }
    options.data_seed.reset();
    const Compilation formats(workload, machine, options);
    SplitRanking ranking{workload.name, objective};
    for (const Split& split : candidates) {
        RankedSplit& ranked = ranking.splits.emplace_back(RankedSplit{
            .split = split, .memory = fullest_chip(splitter.loads(split), 0_B, formats)});
        ranked.fits = fits(ranked.memory, machine);
    }
    time_splits(workload, machine, options, workers > 0 ? workers : available_cores(),
                ranking.splits);
    const auto has_error = [](const RankedSplit& ranked) { return !ranked.error.empty(); };
    if (std::ranges::all_of(ranking.splits, has_error)) {
        refuse("no split can be compiled: {}", ranking.splits.front().error);
    }
    const double sign = objective.ends_with("_per_s") ? -1 : 1;
    std::ranges::stable_sort(ranking.splits, {}, [&](const RankedSplit& ranked) {
        return std::tuple(has_error(ranked), !ranked.fits,
                          sign * ranked.figure(objective).value_or(0),
                          ranked.memory.total().count());
    });
    return ranking;
}

}  // namespace tpusim
