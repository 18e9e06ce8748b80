#include "sim/report/stage_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "isa/base/text.hpp"
#include "sim/harness/names.hpp"
#include "sim/report/table.hpp"
#include "sim/report/unit_kinds.hpp"
#include "sim/report/utilisation.hpp"

namespace tpusim {
namespace {

struct StageLine {
    std::string label;
    std::vector<std::size_t> stages;
};

Cycles line_cycles(const StageLine& line, const Figures& figures, const Program& program) {
    Cycles sum;
    for (const std::size_t i : line.stages)
        sum += figures.stages[i].cycles * runs_in_totals(figures, program, i);
    return sum;
}

/// " x31", where all the stages repeat alike.
std::string repeats_suffix(const std::vector<std::size_t>& stages, const Program& program) {
    const Count repeats = program.stages[stages.front()].repeats;
    const bool alike = std::ranges::all_of(
        stages, [&](std::size_t i) { return program.stages[i].repeats == repeats; });
    return alike && repeats != 1 ? fmt::format(" x{}", repeats) : "";
}

std::vector<StageLine> line_for_each_stage(const Findings& findings) {
    std::vector<StageLine> lines;
    for (std::size_t i = 0; i < findings.best().stages.size(); ++i) {
        lines.push_back(
            {stage_title(findings.program, i) + repeats_suffix({i}, findings.program), {i}});
    }
    return lines;
}

std::vector<StageLine> line_for_each_layer(const Findings& findings) {
    std::vector<StageLine> lines;
    for (std::vector<std::size_t>& stages : layers_of(findings.program)) {
        std::erase_if(stages, [&](std::size_t i) { return i >= findings.best().stages.size(); });
        if (stages.empty()) break;
        const std::string& layer = findings.program.stages[stages.front()].layer;
        lines.push_back(
            {(layer.empty() ? stage_title(findings.program, stages.front()) : printable(layer)) +
                 repeats_suffix(stages, findings.program),
             stages});
    }
    return lines;
}

/// "layer0.mlp" and "layer1.mlp" become "layer*.mlp (2)". A name that ends with its number says
/// nothing of what it is, and stays.
void gather_numbered(std::vector<StageLine>& lines) {
    std::vector<StageLine> gathered;
    std::vector<std::pair<std::string, Count>> patterns;
    std::map<std::string, std::size_t> positions;
    for (StageLine& line : lines) {
        std::string pattern = line.label;
        const std::size_t first = pattern.find_first_of("0123456789");
        const std::size_t end = pattern.find_first_not_of("0123456789", first);
        if (end != std::string::npos && pattern[end] != ' ')
            pattern.replace(first, end - first, "*");
        const auto [position, is_new] = positions.try_emplace(pattern, gathered.size());
        if (is_new) {
            gathered.push_back({line.label, {}});
            patterns.emplace_back(pattern, 0);
        }
        std::vector<std::size_t>& stages = gathered[position->second].stages;
        stages.insert(stages.end(), line.stages.begin(), line.stages.end());
        ++patterns[position->second].second;
    }
    for (std::size_t i = 0; i < gathered.size(); ++i) {
        if (patterns[i].second > 1)
            gathered[i].label = fmt::format("{} ({})", patterns[i].first, patterns[i].second);
    }
    lines = std::move(gathered);
}

/// Keeps the longest lines in their order, and sums the others into a last one.
void fold_shortest(std::vector<StageLine>& lines, std::size_t kept, const Findings& findings) {
    if (lines.size() <= kept + 1) return;
    std::vector<std::pair<Cycles, std::size_t>> by_length;
    by_length.reserve(lines.size());
    for (std::size_t i = 0; i < lines.size(); ++i)
        by_length.emplace_back(0_cy - line_cycles(lines[i], findings.best(), findings.program), i);
    std::ranges::sort(by_length);
    std::vector<bool> is_kept(lines.size());
    for (std::size_t i = 0; i < kept; ++i) is_kept[by_length[i].second] = true;
    StageLine others{fmt::format("{} others (--full)", lines.size() - kept), {}};
    std::vector<StageLine> shown;
    for (std::size_t i = 0; i < lines.size(); ++i) {
        if (is_kept[i]) {
            shown.push_back(std::move(lines[i]));
        } else {
            others.stages.insert(others.stages.end(), lines[i].stages.begin(),
                                 lines[i].stages.end());
        }
    }
    shown.push_back(std::move(others));
    lines = std::move(shown);
}

std::string fraction(Count active, Count physical) {
    return active > 0 ? fmt::format("{}/{}", active, physical) : "-";
}

std::vector<std::string> stage_cells(const StageLine& line, const Findings& findings) {
    const Cycles best = line_cycles(line, findings.best(), findings.program);
    const Cycles predicted = line_cycles(line, findings.prediction.figures, findings.program);
    Occupancy units;
    for (const std::size_t i : line.stages) units.include(findings.best().stages[i]);
    const Occupancy physical = all_units(findings.machine);
    return {line.label,
            grouped(best),
            grouped(predicted),
            findings.divergence ? signed_percent(percent_off(predicted.real(), best.real())) : "",
            share_text(best.real(), findings.best().cycles.real()),
            fraction(units.clusters, physical.clusters),
            fraction(units.vector_cores, physical.vector_cores),
            grouped(units.waves),
            findings.bottleneck(line.stages)};
}

}  // namespace

std::vector<std::vector<std::size_t>> layers_of(const Program& program) {
    const auto layer_of = [&](std::size_t i) -> const std::string& {
        const Stage& stage = program.stages[i];
        return stage.layer.empty() ? stage.name : stage.layer;
    };
    std::vector<std::vector<std::size_t>> layers;
    for (std::size_t i = 0; i < program.stages.size(); ++i) {
        if (i == 0 || layer_of(i).empty() || layer_of(i) != layer_of(i - 1)) layers.emplace_back();
        layers.back().push_back(i);
    }
    return layers;
}

std::string stage_table(const Findings& findings, bool full) {
    constexpr std::size_t kLinesOnAScreen = 8;
    std::vector<StageLine> lines =
        full ? line_for_each_stage(findings) : line_for_each_layer(findings);
    if (!full && lines.size() > kLinesOnAScreen + 1) {
        gather_numbered(lines);
        fold_shortest(lines, kLinesOnAScreen, findings);
    }
    TableRows rows = {{"stage", "simulated", "predicted", "divergence", "share", "clusters",
                       "vector", "waves", "bottleneck"}};
    StageLine total{"total", {}};
    for (const StageLine& line : lines) {
        rows.push_back(stage_cells(line, findings));
        total.stages.insert(total.stages.end(), line.stages.begin(), line.stages.end());
    }
    if (lines.size() > 1) {
        constexpr std::size_t kSummedColumns = 4;
        rows.push_back(stage_cells(total, findings));
        rows.back().resize(kSummedColumns);
    }
    std::string alignment = "<>>>>>>><";
    if (!findings.simulation) {
        drop_column(rows, alignment, 3);
        drop_column(rows, alignment, 1);
    }
    if (!full) return table_text(rows, alignment);
    // Traces and faults number the stages.
    for (std::size_t i = 0; i < rows.size(); ++i)
        rows[i].insert(rows[i].begin(), i == 0 || i > lines.size() ? "" : std::to_string(i));
    return table_text(rows, ">" + alignment);
}

}  // namespace tpusim
