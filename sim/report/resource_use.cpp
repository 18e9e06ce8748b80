#include "sim/report/resource_use.hpp"

#include <fmt/format.h>

#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "sim/harness/limits.hpp"
#include "sim/harness/names.hpp"
#include "sim/report/access_text.hpp"
#include "sim/report/chips.hpp"
#include "sim/report/table.hpp"
#include "sim/report/unit_kinds.hpp"
#include "sim/report/useful_work.hpp"
#include "sim/report/utilisation.hpp"

namespace tpusim {
namespace {

std::string size_text(Count bytes) { return binary_size(Bytes(bytes)); }

std::string units_text(const Findings& findings) {
    const Occupancy most = occupancy(findings.best());
    const Occupancy all = all_units(findings.machine);
    std::string text = fmt::format("{}/{} clusters", most.clusters, all.clusters);
    if (most.vector_cores > 0)
        text += fmt::format(", {}/{} vector cores", most.vector_cores, all.vector_cores);
    return text;
}

/// The padding is named where it is a hundredth of the array's work or more.
std::string array_text(const Findings& findings, const Utilisation& use) {
    const Count macs = findings.best().counters.macs;
    const Count useful = useful_macs(findings.best(), findings.program);
    const Count in_arrays = useful_array_macs(findings.best(), findings.program);
    std::string text = fmt::format("{} of peak, {} useful MACs", fine_share_text(use.useful_array),
                                   grouped(in_arrays));
    if (in_arrays < macs - macs / 100) {
        text +=
            fmt::format("; with padding {}, {} MACs", fine_share_text(use.array), grouped(macs));
    }
    if (useful > in_arrays + useful / 100)
        text += fmt::format("; {} more are not done in the arrays", grouped(useful - in_arrays));
    return text;
}

std::string gmem_text(const Findings& findings, const Utilisation& use) {
    const Counters& counters = findings.best().counters;
    const Bytes dirty = left_dirty(findings.best(), findings.program);
    return fmt::format(
        "{} of peak, {} read, {} written{}", share_text(use.gmem, 1),
        size_text(counters.gmem_read_bytes), size_text(counters.gmem_write_bytes),
        dirty > 0_B ? fmt::format(" ({} of it from the L2 after the end)", binary_size(dirty))
                    : "");
}

/// The instruction that moves the most bytes beyond its distinct ones, over the whole run.
std::string repeated_traffic(const Findings& findings) {
    const Prediction& prediction = findings.prediction;
    double most = 0;
    std::size_t stage = 0;
    std::size_t id = 0;
    for (std::size_t i = 0; i < prediction.stages.size(); ++i) {
        const std::vector<Bytes>& distinct = prediction.stages[i].distinct;
        for (std::size_t each = 0; each < distinct.size(); ++each) {
            const Bytes excess =
                prediction.figures.stages[i].instructions[each].moved - distinct[each];
            const double over_run = excess.real() * real(findings.program.stages[i].repeats);
            if (over_run <= most) continue;
            most = over_run;
            stage = i;
            id = each;
        }
    }
    if (most == 0) return "";
    const std::string tensor = tensor_of(findings.program, stage, static_cast<int>(id));
    return fmt::format("{} moves {} for {} distinct{}", stage_title(findings.program, stage),
                       binary_size(prediction.figures.stages[stage].instructions[id].moved),
                       binary_size(prediction.stages[stage].distinct[id]),
                       tensor.empty() ? "" : ", of tensor " + tensor);
}

}  // namespace

std::string cause_table(const Findings& findings) {
    std::vector<Cause> shown;
    // An exchange holds every unit, and other stages only those with work, so the two are not
    // shares of one whole. The line on the chips has the exchanges' share of the time.
    const bool exchanges = findings.prediction.figures.by_cause[Cause::communication] > 0_cy;
    TableRows rows = {{exchanges ? "cycles spent between exchanges" : "cycles spent"}};
    for (const CauseDeclaration& each : causes()) {
        if (each.cause == Cause::idle || each.cause == Cause::communication) continue;
        shown.push_back(each.cause);
        rows[0].emplace_back(each.name);
    }
    const auto add = [&](const std::string& label, const ByCause& cycles) {
        rows.push_back({label});
        const Cycles whole = cycles.total() - cycles[Cause::idle] - cycles[Cause::communication];
        for (const Cause cause : shown)
            rows.back().push_back(share_text(cycles[cause].real(), whole.real()));
    };
    const auto add_kind = [&](const std::string& kind, ByCause CausesByKind::*part) {
        if (findings.simulation)
            add(kind + ", simulated", causes_by_kind(findings.best(), findings.program).*part);
        add(kind + (findings.simulation ? ", predicted" : ""),
            causes_by_kind(findings.prediction.figures, findings.program).*part);
    };
    const Occupancy most = occupancy(findings.prediction.figures);
    if (most.clusters > 0) add_kind("clusters", &CausesByKind::clusters);
    if (most.vector_cores > 0) add_kind("vector cores", &CausesByKind::vector_cores);
    return rows.size() > 1 ? table_text(rows, "<" + std::string(shown.size(), '>')) : "";
}

std::string use_table(const Findings& findings) {
    const Figures& figures = findings.best();
    const Program& program = findings.program;
    const Machine& machine = findings.machine;
    const Utilisation use = utilisation(figures, program, machine);
    TableRows rows;
    const Occupancy most = occupancy(figures);
    if (most.clusters + most.vector_cores > 0) rows.push_back({"units", units_text(findings)});
    if (figures.counters.macs > 0 || useful_macs(figures, program) > 0)
        rows.push_back({"array", array_text(findings, use)});
    if (figures.counters.link_transfers > 0) {
        rows.push_back(
            {"NoC", fmt::format("{} of all links, {} flit crossings", share_text(use.noc, 1),
                                grouped(figures.counters.link_transfers))});
    }
    rows.push_back({"gmem", gmem_text(findings, use)});
    add_link_rows(rows, findings);
    rows.push_back({"dynamic energy", energy_summary(figures, program, machine)});
    rows.push_back({"power", power_summary(figures, program, machine)});
    if (machine.derives_defaults) {
        rows.push_back(
            {"assumed", fmt::format("{} values follow from the config; tpusim config lists them",
                                    machine.assumed_keys.size())});
    }
    for (const AssumedLimit& limit : assumed_limits(program, machine)) {
        rows.push_back({"assumed limit", limit_text(limit)});
    }
    if (const std::string repeated = repeated_traffic(findings); !repeated.empty()) {
        rows.push_back({"repeated", repeated});
    }
    return use_heading(machine) + table_text(rows, "<<");
}

}  // namespace tpusim
