#include "sim/report/run_text.hpp"

#include <fmt/core.h>

#include <cmath>

#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "isa/check/fit.hpp"
#include "isa/formats/assembly.hpp"
#include "isa/machine/units.hpp"
#include "sim/harness/limits.hpp"
#include "sim/report/access_text.hpp"
#include "sim/report/chips.hpp"
#include "sim/report/detail_tables.hpp"
#include "sim/report/host_copies.hpp"
#include "sim/report/notes.hpp"
#include "sim/report/operators.hpp"
#include "sim/report/serving.hpp"
#include "sim/report/stage_table.hpp"
#include "sim/report/table.hpp"
#include "sim/report/utilisation.hpp"

namespace tpusim {
namespace {

std::string heading(const Findings& findings, bool full) {
    const Machine& machine = findings.machine;
    const Occupancy most = occupancy(findings.best());
    std::string text = fmt::format(
        "{} on {} at {}: {}\n", excerpt(findings.program.name), machine.name,
        measure_text(machine.clock_hz, Measure::frequency, machine.clock_hz),
        units_text(most.clusters, most.vector_cores, machine) + unpriced_remark(findings.program));
    const std::vector<std::string>& notes = findings.program.notes;
    for (const std::string& note : full ? notes : gathered_notes(notes))
        text += "  " + printable(note) + "\n";
    return text;
}

std::string model_warnings_text(const Findings& findings) {
    std::string text;
    for (const ModelWarning& warning : findings.prediction.warnings) {
        text +=
            fmt::format("\n  The prediction is in doubt ({}): {}", warning.regime, warning.reason);
    }
    if (text.empty()) return text;
    return text + (findings.simulation ? "\n" : "\n  Check it with tpusim run.\n");
}

std::string answers(const Findings& findings) {
    const Machine& machine = findings.machine;
    const Prediction& prediction = findings.prediction;
    const auto row = [&](const std::string& name, Cycles cycles, const std::string& remark) {
        return std::vector<std::string>{name, grouped(cycles) + " cycles",
                                        duration_text(machine.nanoseconds(cycles.real())), remark};
    };
    TableRows rows;
    if (const auto& simulation = findings.simulation) {
        rows.push_back(
            row("simulated", simulation->figures.cycles,
                simulation->complete ? "" : "stopped early: the figures below are partial"));
    }
    rows.push_back(row(
        "predicted", prediction.figures.cycles,
        findings.divergence ? "divergence " + signed_percent(findings.divergence->percent) : ""));
    rows.push_back(row("floor",
                       Cycles(static_cast<Count>(prediction.ideal_ns / machine.nanoseconds(1))),
                       duration_text(prediction.peak_ideal_ns) + " with every unit at its peak"));
    if (const auto& bracket = prediction.bracket) {
        rows.push_back(
            {"bracket",
             fmt::format("{} to {} cycles", grouped(bracket->low), grouped(bracket->high)), "",
             "what KohakuTPU's compiler quotes"});
    }
    return table_text(rows, "<>><") + model_warnings_text(findings);
}

/// A model's figures in its user's terms, and where its time goes. Empty for a lone kernel.
std::string model_sections(const Findings& findings, bool full) {
    const Program& program = findings.program;
    const Machine& machine = findings.machine;
    const bool simulated = findings.divergence.has_value();
    const Figures& figures = simulated ? findings.best() : findings.prediction.figures;
    TableRows rows = serving_rows(serving_figures(figures, program, machine), program.serving);
    const std::string operators = operator_table(figures, program, machine, full);
    if (program.memory != MemoryNeed{} &&
        (!rows.empty() || !operators.empty() || !fits(program.memory, machine))) {
        rows.push_back({"memory", memory_text(program.memory, machine)});
    }
    return (rows.empty() ? "" : table_text(rows, "<<") + "\n") +
           (operators.empty() ? "" : operators + "\n");
}

/// The padding is named where it is a hundredth of the array's work or more.
std::string array_text(const Findings& findings, double share) {
    const Count macs = findings.best().counters.macs;
    const Count useful = useful_macs(findings.best(), findings.program);
    if (useful >= macs - macs / 100) {
        return fmt::format("{} of peak, {} MACs", share_text(share, 1), grouped(macs));
    }
    return fmt::format("{} of peak, {} useful MACs; with padding {}, {} MACs",
                       share_text(share * real(useful), real(macs)), grouped(useful),
                       share_text(share, 1), grouped(macs));
}

/// Shares of the cycles of the units that had work.
std::string cause_table(const Findings& findings) {
    TableRows rows = {{"cycles spent"}};
    for (const CauseDeclaration& each : causes()) {
        if (each.cause != Cause::idle) rows[0].emplace_back(each.name);
    }
    const auto add = [&](const std::string& name, const ByCause& cycles) {
        rows.push_back({name});
        for (const CauseDeclaration& each : causes()) {
            if (each.cause == Cause::idle) continue;
            rows.back().push_back(share_text(cycles[each.cause].real(),
                                             (cycles.total() - cycles[Cause::idle]).real()));
        }
    };
    if (findings.simulation) add("simulated", findings.simulation->figures.by_cause);
    add("predicted", findings.prediction.figures.by_cause);
    return table_text(rows, "<" + std::string(rows[0].size() - 1, '>'));
}

std::string size_text(Count bytes) { return binary_size(Bytes(bytes)); }

/// The instruction that moves the most bytes beyond its distinct ones.
std::string repeated_traffic(const Findings& findings) {
    std::string text;
    Bytes most;
    const Prediction& prediction = findings.prediction;
    for (std::size_t stage = 0; stage < prediction.stages.size(); ++stage) {
        const std::vector<Bytes>& distinct = prediction.stages[stage].distinct;
        for (std::size_t id = 0; id < distinct.size(); ++id) {
            const Bytes moved = prediction.figures.stages[stage].instructions[id].moved;
            if (moved - distinct[id] <= most) continue;
            most = moved - distinct[id];
            text = fmt::format(
                "{} moved for {} distinct, in stage {}: {}", binary_size(moved),
                binary_size(distinct[id]), stage + 1,
                excerpt(instruction_text(findings.program.stages[stage], static_cast<int>(id))));
        }
    }
    return text;
}

TableRows use_rows(const Findings& findings) {
    const Counters& counters = findings.best().counters;
    const Utilisation use = utilisation(findings.best(), findings.program, findings.machine);
    TableRows rows = {
        {"array", array_text(findings, use.array)},
        {"NoC", fmt::format("{} of all links, {} flit crossings", share_text(use.noc, 1),
                            grouped(counters.link_transfers))},
        {"gmem",
         fmt::format("{} of peak, {} read, {} written", share_text(use.gmem, 1),
                     size_text(counters.gmem_read_bytes), size_text(counters.gmem_write_bytes))}};
    rows.push_back({"energy", energy_summary(findings.best(), findings.program, findings.machine)});
    rows.push_back({"power", power_summary(findings.best(), findings.program, findings.machine)});
    if (findings.machine.derives_defaults) {
        rows.push_back(
            {"assumed", fmt::format("{} values follow from the config; tpusim config lists them",
                                    findings.machine.assumed_keys.size())});
    }
    for (const AssumedLimit& limit : assumed_limits(findings.program, findings.machine)) {
        rows.push_back({"assumed limit", limit_text(limit)});
    }
    if (const std::string repeated = repeated_traffic(findings); !repeated.empty()) {
        rows.push_back({"repeated", repeated});
    }
    if (findings.simulation && findings.simulation->check) {
        const ValueCheck& check = *findings.simulation->check;
        rows.push_back(
            {"values", check.mismatches > 0
                           ? fmt::format("{} of {} WRONG, the first {}", grouped(check.mismatches),
                                         grouped(check.values), check.first)
                           : fmt::format("all {} within tolerance", grouped(check.values))});
    }
    return rows;
}

std::string explanation(const Findings& findings, std::size_t most_terms) {
    // Smaller terms are lost in the rounding of the percentages above.
    const double least = std::max(1.0, 0.0005 * findings.best().cycles.real());
    std::string text;
    std::size_t shown = 0;
    for (const DivergenceTerm& term : findings.divergence->terms) {
        if (shown++ == most_terms || std::abs(term.cycles) < least) break;
        text += "  " + explain(term, findings.program) + "\n";
        if (term.instruction == DivergenceTerm::kNoInstruction) continue;
        text += fmt::format(
            "      {}\n",
            excerpt(instruction_text(findings.program.stages[term.stage], term.instruction)));
    }
    for (const CountDivergence& count : findings.divergence->counts) {
        const double error =
            percent_off(static_cast<double>(count.predicted), static_cast<double>(count.simulated));
        if (count.must_be_equal) {
            text += fmt::format("  {} should be equal, but is {} simulated and {} predicted\n",
                                count.counter->name, grouped(count.simulated),
                                grouped(count.predicted));
        } else if (std::abs(error) >= 1) {
            text +=
                fmt::format("  {}, which the L2 decides, is predicted {} ({})\n",
                            count.counter->name, size_text(count.predicted), signed_percent(error));
        }
    }
    return text.empty() ? text : "\nWhere the models differ\n" + text;
}

}  // namespace

std::string run_text(const Findings& findings, bool full) {
    std::string text = heading(findings, full) + linked_chips_text(findings) + "\n" +
                       answers(findings) + "\n" + model_sections(findings, full) +
                       stage_table(findings, full) + "\n" + cause_table(findings) + "\n" +
                       table_text(use_rows(findings), "<<");
    if (findings.divergence) text += explanation(findings, full ? 20 : 3);
    return full ? text + detail_tables(findings) : text;
}

}  // namespace tpusim
