#include "sim/report/stage_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "isa/base/text.hpp"
#include "sim/report/table.hpp"
#include "sim/report/utilisation.hpp"

namespace tpusim {
namespace {

/// Consecutive stages of one layer.
struct StageLine {
    std::string number;
    std::string label;
    Cycles simulated;
    Cycles predicted;
    Occupancy units;
    /// Of its longest stage.
    std::string bottleneck;
    Cycles longest;
};

std::vector<StageLine> stage_lines(const Findings& findings) {
    std::vector<StageLine> lines;
    std::size_t first = 0;
    const std::vector<Stage>& stages = findings.program.stages;
    for (std::size_t i = 0; i < findings.best().stages.size(); ++i) {
        const Stage& stage = stages[i];
        if (i == 0 || stage.layer.empty() || stage.layer != stages[i - 1].layer) {
            first = i;
            const std::string times = stage.repeats > 1 ? fmt::format(" x{}", stage.repeats) : "";
            lines.push_back(
                {.label = excerpt(stage.layer.empty() ? stage.name : stage.layer) + times});
        }
        StageLine& line = lines.back();
        line.number = first == i ? std::to_string(i + 1) : fmt::format("{}-{}", first + 1, i + 1);
        const Cycles predicted = findings.prediction.figures.stages[i].cycles * stage.repeats;
        line.predicted += predicted;
        const bool cut_short = findings.simulation && !findings.simulation->complete &&
                               i + 1 == findings.best().stages.size();
        line.simulated += findings.best().stages[i].cycles * (cut_short ? 1 : stage.repeats);
        line.units.include(findings.best().stages[i]);
        if (predicted >= line.longest) {
            line.longest = predicted;
            line.bottleneck = findings.prediction.stages[i].bottleneck;
        }
    }
    return lines;
}

/// Keeps the longest lines in their order, and sums the others into a last one.
void fold_shortest(std::vector<StageLine>& lines, std::size_t kept) {
    if (lines.size() <= kept + 1) return;
    std::vector<Cycles> lengths;
    lengths.reserve(lines.size());
    for (const StageLine& line : lines) lengths.push_back(line.simulated);
    std::sort(lengths.begin(), lengths.end(), std::greater<>());
    StageLine others{.label = fmt::format("{} others (--full)", lines.size() - kept)};
    std::vector<StageLine> shown;
    for (StageLine& line : lines) {
        if (shown.size() < kept && line.simulated >= lengths[kept - 1]) {
            shown.push_back(std::move(line));
        } else {
            others.simulated += line.simulated;
            others.predicted += line.predicted;
        }
    }
    shown.push_back(std::move(others));
    lines = std::move(shown);
}

std::string fraction(Count active, Count physical) {
    return active > 0 ? fmt::format("{}/{}", active, physical) : "-";
}

}  // namespace

std::string units_text(Count clusters, Count vector_cores, const Machine& machine) {
    std::string text = fmt::format("{}/{} clusters", clusters, machine.cluster_count());
    if (vector_cores > 0)
        text += fmt::format(", {}/{} vector cores", vector_cores, machine.vector_core_count());
    return text;
}

std::string stage_table(const Findings& findings, bool full) {
    constexpr std::size_t kLinesOnAScreen = 7;
    std::vector<StageLine> lines = stage_lines(findings);
    const std::vector<Stage>& stages = findings.program.stages;
    const bool layered = std::any_of(stages.begin(), stages.end(),
                                     [](const Stage& stage) { return !stage.layer.empty(); });
    StageLine total{.label = "total"};
    for (const StageLine& line : lines) {
        total.simulated += line.simulated;
        total.predicted += line.predicted;
    }
    if (!full && !layered) fold_shortest(lines, kLinesOnAScreen);
    if (lines.size() > 1) lines.push_back(total);

    TableRows rows = {{"", "stage", "simulated", "predicted", "divergence", "clusters", "vector",
                       "waves", "bottleneck"}};
    for (const StageLine& line : lines) {
        rows.push_back({line.number, line.label, grouped(line.simulated), grouped(line.predicted),
                        findings.divergence ? signed_percent(percent_off(line.predicted.real(),
                                                                         line.simulated.real()))
                                            : ""});
        if (line.number.empty()) continue;
        rows.back().insert(rows.back().end(),
                           {fraction(line.units.clusters, findings.machine.cluster_count()),
                            fraction(line.units.vector_cores, findings.machine.vector_core_count()),
                            grouped(line.units.waves), line.bottleneck});
    }
    if (findings.simulation) return table_text(rows, "><>>>>>><");
    for (auto& row : rows) {
        row.erase(row.begin() + 4);
        row.erase(row.begin() + 2);
    }
    return table_text(rows, "><>>>><");
}

}  // namespace tpusim
