#include "sim/report/chips.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "isa/base/text.hpp"
#include "isa/machine/chip_network.hpp"
#include "isa/machine/interlink.hpp"
#include "sim/report/unit_kinds.hpp"

namespace tpusim {
namespace {

/// Over the whole run, of the resources whose names start with `kind`.
Cycles busiest_link(std::string_view kind, const Figures& figures, const Program& program) {
    std::map<std::string_view, Cycles> busy;
    Cycles most;
    for (std::size_t i = 0; i < figures.stages.size(); ++i) {
        for (const ResourceFigures& resource : figures.stages[i].resources) {
            if (!resource.name.starts_with(kind)) continue;
            most = std::max(
                most, busy[resource.name] += resource.busy * runs_in_totals(figures, program, i));
        }
    }
    return std::min(most, figures.cycles);
}

}  // namespace

TableRows linked_chips_rows(const Findings& findings) {
    if (const Count meshes = interlink::mesh_count(findings.machine); meshes > 1)
        return {{"system", fmt::format("{} meshes in a line", meshes)}};
    const Count chips = findings.machine.chips.count;
    if (chips == 1) return {};
    std::string text = chips_text(findings.machine);
    if (findings.simulation) {
        const Count simulated = findings.simulation->chips_simulated;
        text += simulated == chips
                    ? "; all are simulated"
                    : fmt::format("; {} simulated, and the rest do the same", simulated);
    }
    const ByCause& cycles = findings.best().by_cause;
    return {
        {"system", text},
        {"communication",
         share_text(cycles[Cause::communication].real(), cycles.total().real()) + " of the time"}};
}

std::string use_heading(const Machine& machine) {
    if (interlink::mesh_count(machine) > 1) return "All the meshes together\n";
    return machine.chips.count > 1 ? "One chip\n" : "";
}

void add_link_rows(TableRows& rows, const Findings& findings) {
    const Figures& figures = findings.best();
    const auto add = [&](const char* kind, Count carried, const std::string& amount) {
        if (carried == 0) return;
        const Cycles busy = busiest_link(kind, figures, findings.program);
        rows.push_back({kind, fmt::format("the busiest is held for {} of the time; {} in all",
                                          share_text(busy.real(), figures.cycles.real()), amount)});
    };
    const Counters& counters = figures.counters;
    add("chip link", counters.chip_link_bytes, binary_size(Bytes(counters.chip_link_bytes)));
    add("node link", counters.node_link_bytes, binary_size(Bytes(counters.node_link_bytes)));
    add("interlink", counters.interlink_beats, grouped(counters.interlink_beats) + " beats");
}

Json linked_chips_json(const Findings& findings) {
    Json json = Json::object().set("count", findings.machine.chips.count);
    if (findings.simulation) json.set("simulated", findings.simulation->chips_simulated);
    return json;
}

}  // namespace tpusim
