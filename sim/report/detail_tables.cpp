#include "sim/report/detail_tables.hpp"

#include <fmt/format.h>

#include "isa/base/text.hpp"
#include "isa/formats/text/named_instructions.hpp"
#include "sim/harness/names.hpp"
#include "sim/report/access_text.hpp"
#include "sim/report/table.hpp"

namespace tpusim {
namespace {

std::string counter_table(const Findings& findings) {
    TableRows rows = {{"count", "simulated", "predicted", "unit"}};
    for (const CounterDeclaration& counter : counter_declarations()) {
        rows.push_back(
            {std::string(counter.name),
             findings.simulation ? grouped(findings.best().counters.*counter.field) : "-",
             grouped(findings.prediction.figures.counters.*counter.field),
             std::string(counter.unit)});
    }
    return "\nCounts\n" + table_text(rows, "<>><");
}

std::string unit_table(const Simulation& simulation) {
    constexpr std::size_t kMostUnits = 32;
    if (simulation.units.size() > kMostUnits) return {};
    TableRows rows = {{"unit"}};
    for (const CauseDeclaration& each : causes()) rows[0].emplace_back(each.name);
    for (const UnitFigures& unit : simulation.units) {
        rows.push_back({unit.name});
        for (const CauseDeclaration& each : causes())
            rows.back().push_back(grouped(unit.by_cause[each.cause]));
    }
    return "\nSimulated cycles of each unit\n" +
           table_text(rows, "<" + std::string(kCauseCount, '>'));
}

std::string instruction_table(const Findings& findings, std::size_t index,
                              NamedInstructions& named) {
    const Stage& stage = findings.program.stages[index];
    const StageFigures& predicted = findings.prediction.figures.stages[index];
    const std::vector<Bytes>& distinct = findings.prediction.stages[index].distinct;
    TableRows rows = {{"runs", "simulated", "predicted", "moved", "distinct", "instruction"}};
    for (std::size_t id = 0; id < predicted.instructions.size(); ++id) {
        const InstructionFigures& figures = predicted.instructions[id];
        const bool moves = figures.moved > 0_B;
        rows.push_back({grouped(figures.executions),
                        findings.simulation
                            ? grouped(findings.best().stages[index].instructions[id].cycles.total())
                            : "-",
                        grouped(figures.cycles.total()), moves ? binary_size(figures.moved) : "",
                        moves ? binary_size(distinct[id]) : "",
                        named.text(stage, static_cast<int>(id))});
    }
    return fmt::format("\nStage {} ({}), cycles summed over units\n{}", index + 1,
                       stage_title(findings.program, index), table_text(rows, ">>>>><"));
}

}  // namespace

std::string detail_tables(const Findings& findings) {
    std::string text = counter_table(findings);
    text += access_table(findings.simulation ? &*findings.simulation : nullptr,
                         findings.prediction.figures, findings.program, findings.machine);
    if (findings.simulation) text += unit_table(*findings.simulation);
    NamedInstructions named(findings.program);
    for (std::size_t i = 0; i < findings.best().stages.size(); ++i)
        text += instruction_table(findings, i, named);
    return text;
}

}  // namespace tpusim
