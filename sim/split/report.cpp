#include "sim/split/report.hpp"

#include <algorithm>

#include "isa/base/text.hpp"
#include "isa/formats/versions.hpp"
#include "workloads/split/request.hpp"

namespace tpusim {
namespace {

struct SplitColumn {
    const char* figure;
    const char* heading;
};
constexpr SplitColumn kSplitColumns[] = {
    {"time_ns", "time"},          {"ttft_ns", "first token"},      {"tpot_ns", "a token"},
    {"tokens_per_s", "tokens/s"}, {"chip_tokens_per_s", "a chip"}, {"joules_per_token", "J/token"},
    {"images_per_s", "images/s"}, {"joules_per_image", "J/image"}};

/// Those that the run has. The whole time is left out where another column is the same.
std::vector<SplitColumn> columns_of(const RankedSplit& first) {
    std::vector<SplitColumn> columns;
    for (const SplitColumn& column : kSplitColumns) {
        if (first.figure(column.figure)) columns.push_back(column);
    }
    if (first.time_ns &&
        (first.time_ns == first.serving.ttft_ns || first.time_ns == first.serving.tpot_ns))
        columns.erase(columns.begin());
    return columns;
}

std::vector<std::string> split_row(const RankedSplit& ranked, Count rank,
                                   const std::vector<SplitColumn>& columns) {
    std::vector<std::string> row = {ranked.fits && ranked.time_ns ? std::to_string(rank) : "-",
                                    split_text(ranked.split)};
    for (const SplitColumn& column : columns) {
        const std::optional<double> value = ranked.figure(column.figure);
        row.push_back(value ? serving_text(column.figure, *value) : "-");
    }
    row.push_back(ranked.time_ns ? share_text(ranked.communication, 1) : "-");
    row.push_back((ranked.memory.activations == 0_B ? "over " : "") +
                  binary_size(ranked.memory.total()));
    if (!ranked.error.empty()) {
        row.emplace_back("refused");
    } else if (!ranked.fits) {
        row.emplace_back("DOES NOT FIT");
    } else if (!ranked.warnings.empty()) {
        row.emplace_back("?");
    }
    return row;
}

}  // namespace

std::string splits_text(const SplitRanking& ranking, const Machine& machine, Count most) {
    const std::vector<RankedSplit>& splits = ranking.splits;
    const std::vector<SplitColumn> columns = columns_of(splits.front());
    TableRows rows = {{"rank", "--dim"}};
    for (const SplitColumn& column : columns) rows.front().emplace_back(column.heading);
    rows.front().insert(rows.front().end(), {"links", "memory"});
    Count fitting = 0;
    Count others = 0;
    bool doubts = false;
    std::string remarks;
    for (const RankedSplit& ranked : splits) {
        Count& count = ranked.fits && ranked.time_ns ? fitting : others;
        if (++count > most) continue;
        rows.push_back(split_row(ranked, count, columns));
        doubts = doubts || rows.back().back() == "?";
        if (!ranked.error.empty())
            remarks += fmt::format("  {}: {}\n", split_text(ranked.split), ranked.error);
    }
    if (doubts) remarks += "  ?: the prediction is in doubt; check it with tpusim run.\n";
    if (const Count hidden = std::ssize(splits) + 1 - std::ssize(rows); hidden > 0) {
        remarks += fmt::format("  {} more are listed by --json, or with a larger --top.\n", hidden);
    }
    if (fitting == 0) {
        remarks += "  None fits. Raise chips.count, narrow the --weights, or use smaller dims.\n";
    }
    return fmt::format(
        "{} on {} x {}: {} of {} splits fit in {} a chip; predicted, by {}\n\n{}{}{}",
        ranking.model, grouped(machine.chips.count), machine.name, fitting, splits.size(),
        binary_size(machine.gmem.size), ranking.objective,
        table_text(rows, "><" + std::string(columns.size() + 2, '>') + "<"),
        remarks.empty() ? "" : "\n", remarks);
}

Json splits_json(const SplitRanking& ranking, const Machine& machine) {
    Json splits = Json::array();
    for (const RankedSplit& ranked : ranking.splits) {
        Json warnings = Json::array();
        for (const ModelWarning& warning : ranked.warnings) warnings.push(Json(warning.regime));
        Json entry = Json::object();
        entry.set("dims", split_text(ranked.split))
            .set("split", split_json(ranked.split))
            .set("fits", ranked.fits)
            .set("error", ranked.error.empty() ? Json() : Json(ranked.error))
            .set("time_ns", ranked.time_ns ? Json(*ranked.time_ns) : Json())
            .set("communication", ranked.time_ns ? Json(ranked.communication) : Json());
        add_serving_json(entry, ranked.serving);
        splits.push(entry.set("memory", memory_json(ranked.memory, machine))
                        .set("warnings", std::move(warnings)));
    }
    const RankedSplit* best = ranking.best();
    return Json::object()
        .set("schema", kReportSchema)
        .set("program", ranking.model)
        .set("machine", machine.name)
        .set("chips", machine.chips.count)
        .set("rank_by", ranking.objective)
        .set("best", best != nullptr ? Json(split_text(best->split)) : Json())
        .set("splits", std::move(splits));
}

}  // namespace tpusim
