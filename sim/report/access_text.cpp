#include "sim/report/access_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "isa/figures/conservation.hpp"
#include "isa/figures/energy.hpp"
#include "isa/figures/tensor_tags.hpp"
#include "isa/machine/area.hpp"
#include "sim/report/table.hpp"
#include "sim/report/useful_work.hpp"

namespace tpusim {
namespace {

std::string level_title(Storage level) {
    constexpr std::array<const char*, kStorages.size()> kTitles = {
        "gmem", "staging", "L2", "scratchpad", "L1", "accumulator", "vector L1"};
    return kTitles[static_cast<std::size_t>(level)];
}

std::string beside(const std::string& shown, const std::string& analytic) {
    return shown == analytic ? shown : fmt::format("{} ({})", shown, analytic);
}

void add_level_rows(TableRows& text, const Energy& shown, const Energy& analytic,
                    const Program& program, const Machine& machine) {
    std::map<std::pair<Storage, std::optional<TensorTag>>, std::pair<AccessRow, AccessRow>> rows;
    for (const AccessRow& row : shown.rows) rows[{row.level, row.tensor}].first = row;
    for (const AccessRow& row : analytic.rows) rows[{row.level, row.tensor}].second = row;
    const char* untagged = !machine.has_cache() ? "(rest of beats)" : "(all)";
    for (const auto& [key, pair] : rows) {
        const auto& [level, tensor] = key;
        std::vector<std::string> cells = {level_title(level),
                                          tensor ? excerpt(name(*tensor, program)) : untagged};
        for (const auto field : {&Accesses::reads, &Accesses::fills, &Accesses::updates}) {
            cells.push_back(beside(grouped((pair.first.accesses.*field).count()),
                                   grouped((pair.second.accesses.*field).count())));
        }
        cells.push_back(
            beside(energy_text(pair.first.energy_pj), energy_text(pair.second.energy_pj)));
        text.push_back(std::move(cells));
    }
}

std::string conservation_text(const Simulation* simulation, const Figures& analytic,
                              const Machine& machine) {
    std::string text;
    const auto check = [&](const char* model, const Figures& figures, bool cut_short) {
        for (const std::string& fault : conservation_faults(figures, machine, cut_short)) {
            text += fmt::format("  The {} counts are NOT conserved in {}.\n", model, fault);
        }
    };
    if (simulation != nullptr) check("simulated", simulation->figures, !simulation->complete);
    check("analytic", analytic, false);
    if (!text.empty()) return text;
    return fmt::format("  Counts are conserved{}.\n",
                       simulation != nullptr ? " in both models" : "");
}

}  // namespace

std::string three_digits(double value) {
    return value < 999.5 ? fmt::format("{:.3g}", value) : grouped(checked_round(value));
}

std::string energy_text(double picojoules) {
    for (const char* unit : {"pJ", "nJ", "uJ", "mJ"}) {
        if (picojoules < 999.5) return fmt::format("{:.3g} {}", picojoules, unit);
        picojoules /= 1000;
    }
    return picojoules < 999.5 ? fmt::format("{:.3g} J", picojoules)
                              : fmt::format("{:.0f} J", picojoules);
}

std::string power_text(double watts) { return three_digits(watts) + " W"; }
std::string area_text(double mm2) { return three_digits(mm2) + " mm2"; }

std::string power_summary(const Figures& figures, const Program& program, const Machine& machine) {
    const double dynamic = energy_of(figures, program, machine).total_pj();
    return fmt::format("{} on average, {} of it leakage; {} at {:g} nm",
                       power_text(mean_power_w(dynamic, figures.cycles, machine)),
                       power_text(machine.energy.leakage_w), area_text(area_mm2(machine)),
                       machine.process.node_nm);
}

std::string energy_summary(const Figures& figures, const Program& program, const Machine& machine) {
    constexpr std::size_t kLargestParts = 3;
    const Energy energy = energy_of(figures, program, machine);
    const double total = energy.total_pj();
    std::string text = energy_text(total);
    if (total == 0) return text;
    const Count macs = figures.counters.macs;
    if (const Count useful = useful_macs(figures, program); useful > 0) {
        text += fmt::format(", {} a useful MAC", energy_text(total / real(useful)));
        if (useful < macs - macs / 100)
            text += fmt::format(" ({} with padding)", energy_text(total / real(macs)));
    }
    std::vector<std::pair<double, std::string>> parts = {{energy.network_pj, "network"},
                                                         {energy.macs_pj, "MACs"},
                                                         {energy.vector_pj, "vector lanes"}};
    for (const Storage level : kStorages)
        parts.emplace_back(energy.level_pj(level), level_title(level));
    std::ranges::sort(parts, std::greater<>());
    for (std::size_t i = 0; i < kLargestParts && parts[i].first > 0; ++i) {
        text += fmt::format("{} {} {:.0f}%", i == 0 ? ':' : ',', parts[i].second,
                            100 * parts[i].first / total);
    }
    return text;
}

std::string access_table(const Simulation* simulation, const Figures& analytic,
                         const Program& program, const Machine& machine) {
    const Figures& figures = simulation != nullptr ? simulation->figures : analytic;
    const Energy shown = energy_of(figures, program, machine);
    const Energy predicted = energy_of(analytic, program, machine);
    TableRows rows = {{"level", "tensor", "reads", "fills", "updates", "energy"}};
    add_level_rows(rows, shown, predicted, program, machine);
    const auto add_part = [&](const char* part, double one, double other) {
        if (one == 0 && other == 0) return;
        rows.push_back({part, "", "", "", "", beside(energy_text(one), energy_text(other))});
    };
    add_part("network", shown.network_pj, predicted.network_pj);
    add_part("MACs", shown.macs_pj, predicted.macs_pj);
    add_part("vector lanes", shown.vector_pj, predicted.vector_pj);
    add_part("total", shown.total_pj(), predicted.total_pj());
    const char* source = simulation != nullptr
                             ? "simulated, and analytic in parentheses where that differs"
                             : "analytic";
    return fmt::format("Accesses in bytes, {}\n{}{}", source, table_text(rows, "<<>>>>"),
                       conservation_text(simulation, analytic, machine));
}

}  // namespace tpusim
