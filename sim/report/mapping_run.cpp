#include "sim/report/mapping_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/base/text.hpp"
#include "sim/report/access_text.hpp"
#include "sim/report/figures_json.hpp"
#include "sim/report/table.hpp"

namespace tpusim {
namespace {

std::string mapped_count_table(const LoweredMapping& lowered, const Figures& simulated) {
    TableRows rows = {{"level", "tensor", "", "closed form", "simulated", ""}};
    for (const MappedCount& count : lowered.counts) {
        const Count found = count.in(simulated);
        if (found == 0 && count.expected == 0) continue;
        rows.push_back({lowered.study.architecture.levels[count.level].name,
                        lowered.study.problem.tensors[count.tensor].name, std::string(count.kind),
                        grouped(count.closed_form), grouped(found),
                        found != count.expected      ? "DIFFERS"
                        : found != count.closed_form ? "see the note"
                                                     : ""});
    }
    return table_text(rows, "<<<>><");
}

}  // namespace

bool MappingRun::counts_agree() const {
    return !simulation || std::ranges::all_of(lowered.counts, [&](const MappedCount& count) {
        return count.in(simulation->figures) == count.expected;
    });
}

std::string MappingRun::text() const {
    const auto cycles = [&](Cycles count) {
        return fmt::format("{} cycles, {}", grouped(count),
                           duration_text(machine.nanoseconds(count.real())));
    };
    TableRows rows = {{"closed form", cycles(lowered.evaluation.cycles())},
                      {"predicted", cycles(prediction.figures.cycles)}};
    if (simulation) rows.push_back({"simulated", cycles(simulation->figures.cycles)});
    rows.push_back({"energy", energy_summary(simulation ? simulation->figures : prediction.figures,
                                             lowered.program, machine)});
    if (simulation && simulation->check) {
        const ValueCheck& check = *simulation->check;
        rows.push_back(
            {"values", fmt::format("{} of {} right", grouped(check.values - check.mismatches),
                                   grouped(check.values))});
    }
    std::string text =
        fmt::format("\nAs a program on {}\n{}", machine.name, table_text(rows, "<<"));
    if (simulation) {
        text +=
            "\nElements, over all instances\n" + mapped_count_table(lowered, simulation->figures);
    }
    if (!lowered.program.notes.empty()) text += "\n";
    for (const std::string& note : lowered.program.notes) text += "Note: " + note + ".\n";
    return text;
}

void MappingRun::add_json(Json& report) const {
    const Program& program = lowered.program;
    Json notes = report["notes"];
    for (const std::string& note : program.notes) notes.push(note);
    report.set("machine", machine.name).set("notes", std::move(notes));
    report.set("analytic", prediction_json(prediction, program, machine));
    if (!simulation) return;
    report.set("simulated", simulation_json(*simulation, program, machine));
    if (simulation->check) report.set("check", check_json(*simulation->check));
    Json counts = Json::array();
    for (const MappedCount& count : lowered.counts) {
        counts.push(Json::object()
                        .set("level", lowered.study.architecture.levels[count.level].name)
                        .set("tensor", lowered.study.problem.tensors[count.tensor].name)
                        .set("count", count.kind)
                        .set("closed_form", count.closed_form)
                        .set("expected", count.expected)
                        .set("simulated", count.in(simulation->figures)));
    }
    report.set("comparison", std::move(counts));
}

}  // namespace tpusim
