#include "sim/report/run_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "isa/check/fit.hpp"
#include "isa/formats/text/named_instructions.hpp"
#include "isa/machine/units.hpp"
#include "sim/harness/names.hpp"
#include "sim/report/advice_report.hpp"
#include "sim/report/chips.hpp"
#include "sim/report/detail_tables.hpp"
#include "sim/report/host_copies.hpp"
#include "sim/report/notes.hpp"
#include "sim/report/operators.hpp"
#include "sim/report/resource_use.hpp"
#include "sim/report/serving.hpp"
#include "sim/report/stage_table.hpp"
#include "sim/report/table.hpp"

namespace tpusim {
namespace {

const ValueCheck* value_check(const Findings& findings) {
    return findings.simulation && findings.simulation->check ? &*findings.simulation->check
                                                             : nullptr;
}

std::string headline(const Findings& findings) {
    const Machine& machine = findings.machine;
    const std::string time = duration_text(machine.nanoseconds(findings.best().cycles.real()));
    const bool stopped = findings.simulation && !findings.simulation->complete;
    const ValueCheck* check = value_check(findings);
    // A split model's name has all its dims.
    constexpr std::size_t kLongestName = 160;
    const std::string& name = findings.program.name;
    return fmt::format("{} on {} at {}: {}{}{}\n",
                       name.size() <= kLongestName ? printable(name) : excerpt(name), machine.name,
                       measure_text(machine.clock_hz, Measure::frequency, machine.clock_hz),
                       stopped ? "stopped after " + time
                               : fmt::format("{}, limited by {}", time, findings.bottleneck()),
                       check != nullptr && check->mismatches > 0 ? "; its values are WRONG" : "",
                       unpriced_remark(findings.program));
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
    // A whole count must not lose a cycle on its way through nanoseconds.
    constexpr double kRoundingError = 1e-3;
    const double floor = prediction.ideal_ns / machine.nanoseconds(1);
    rows.push_back(row("floor", Cycles(static_cast<Count>(std::ceil(floor - kRoundingError))),
                       duration_text(prediction.peak_ideal_ns) + " with every unit at its peak"));
    // That compiler counts a cycle for each step, so it says nothing of any other array.
    if (prediction.bracket && machine.cluster.macs_per_cycle == machine.step_macs()) {
        rows.push_back({"bracket",
                        fmt::format("{} to {} cycles", grouped(prediction.bracket->low),
                                    grouped(prediction.bracket->high)),
                        "", "what KohakuTPU's compiler quotes"});
    }
    return table_text(rows, "<>><") + model_warnings_text(findings);
}

/// The chips, a model's figures in its user's terms, whether it fits, and whether its values are
/// right.
std::string outcome_table(const Findings& findings, bool is_model) {
    const Program& program = findings.program;
    const Machine& machine = findings.machine;
    TableRows rows =
        serving_rows(serving_figures(findings.whole(), program, machine), program.serving);
    if (program.memory != MemoryNeed{} &&
        (!rows.empty() || is_model || !fits(program.memory, machine))) {
        rows.push_back({"memory", memory_text(program.memory, machine)});
    }
    const TableRows chips = linked_chips_rows(findings);
    rows.insert(rows.begin(), chips.begin(), chips.end());
    if (const ValueCheck* check = value_check(findings)) {
        rows.push_back(
            {"values", check->mismatches > 0
                           ? fmt::format("{} of {} WRONG, the first {}", grouped(check->mismatches),
                                         grouped(check->values), check->first)
                           : fmt::format("all {} within tolerance", grouped(check->values))});
    }
    return table_text(rows, "<<");
}

/// An instruction's text is left out where it would not fit on the line, unless `full`.
std::string explanation(const Findings& findings, bool full) {
    constexpr std::size_t kLongestInstruction = 94;
    const std::size_t most_terms = full ? 20 : 3;
    // Smaller terms are lost in the rounding of the percentages above.
    const double least = std::max(1.0, 0.0005 * findings.best().cycles.real());
    NamedInstructions instructions(findings.program);
    std::string text;
    std::size_t shown = 0;
    for (const DivergenceTerm& term : findings.divergence->terms) {
        if (shown++ == most_terms || std::abs(term.cycles) < least) break;
        text += fmt::format("  {}\n", explain(term, findings.program));
        if (term.instruction == DivergenceTerm::kNoInstruction) continue;
        const std::string line =
            instructions.text(findings.program.stages[term.stage], term.instruction);
        const std::string tensor = tensor_of(findings.program, term.stage, term.instruction);
        if (full || line.size() <= kLongestInstruction) {
            text += fmt::format("      {}\n", printable(line));
        } else if (!tensor.empty()) {
            text += fmt::format("      most of all those of tensor {}\n", tensor);
        }
    }
    for (const CountDivergence& count : findings.divergence->counts) {
        const double error = percent_off(real(count.predicted), real(count.simulated));
        if (count.must_be_equal) {
            text += fmt::format("  {} should be equal, but is {} simulated and {} predicted\n",
                                count.counter->name, grouped(count.simulated),
                                grouped(count.predicted));
        } else if (std::abs(error) >= 1) {
            const bool bytes = count.counter->unit == "B";
            text += fmt::format(
                "  {}, which {}, is predicted {} ({})\n", count.counter->name,
                count.counter->cache_decides ? "the L2 decides" : "hashed addresses decide",
                bytes ? binary_size(Bytes(count.predicted)) : grouped(count.predicted),
                signed_percent(error));
        }
    }
    return text.empty() ? text : "Where the models differ\n" + text;
}

}  // namespace

std::string run_text(const Findings& findings, bool full) {
    const std::string operators = operator_table(findings, full);
    std::vector<std::string> sections = {headline(findings),
                                         answers(findings),
                                         outcome_table(findings, !operators.empty()),
                                         advice_text(findings, full),
                                         operators,
                                         stage_table(findings, full),
                                         cause_table(findings),
                                         use_table(findings),
                                         findings.divergence ? explanation(findings, full) : "",
                                         notes_text(findings.program.notes, full)};
    std::erase(sections, "");
    return join(sections, "\n") + (full ? detail_tables(findings) : "");
}

}  // namespace tpusim
