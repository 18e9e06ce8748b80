#include "sim/report/operators.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "sim/report/table.hpp"

namespace tpusim {
namespace {

struct OperatorTotals {
    std::string name;
    bool decodes = false;
    Cycles cycles;
    Count macs = 0;
    Bytes gmem;
};

Count useful_macs_of(const StageFigures& figures, const Stage& stage) {
    return checked_mul(stage.op.empty() ? figures.counters.macs : stage.useful_macs, stage.repeats);
}

std::vector<OperatorTotals> operator_totals(const Figures& figures, const Program& program) {
    const std::size_t first_decode = program.stages.size() - program.serving.decode_stages;
    std::map<std::pair<bool, std::string>, OperatorTotals> by_name;
    for (std::size_t i = 0; i < figures.stages.size(); ++i) {
        const Stage& stage = program.stages[i];
        if (stage.op.empty()) continue;
        const StageFigures& run = figures.stages[i];
        OperatorTotals& totals = by_name[{i >= first_decode, stage.op}];
        totals.name = stage.op;
        totals.decodes = i >= first_decode;
        totals.cycles += run.cycles * stage.repeats;
        totals.macs = checked_add(totals.macs, useful_macs_of(run, stage));
        totals.gmem +=
            Bytes(run.counters.gmem_read_bytes + run.counters.gmem_write_bytes) * stage.repeats;
    }
    std::vector<OperatorTotals> all;
    all.reserve(by_name.size());
    for (auto& entry : by_name) all.push_back(std::move(entry.second));
    std::ranges::stable_sort(all, [](const OperatorTotals& a, const OperatorTotals& b) {
        return a.decodes != b.decodes ? b.decodes : a.cycles > b.cycles;
    });
    return all;
}

/// The operators of one phase, over its `steps`.
void add_phase_rows(TableRows& rows, std::vector<OperatorTotals> phase, const std::string& title,
                    Count steps, const Machine& machine, bool full) {
    constexpr std::size_t kMostShown = 10;
    if (phase.empty()) return;
    Cycles whole;
    for (const OperatorTotals& each : phase) whole += each.cycles;
    if (!full && phase.size() > kMostShown + 1) {
        OperatorTotals others{fmt::format("{} others (--full)", phase.size() - kMostShown)};
        for (; phase.size() > kMostShown; phase.pop_back()) {
            others.cycles += phase.back().cycles;
            others.macs += phase.back().macs;
            others.gmem += phase.back().gmem;
        }
        phase.push_back(others);
    }
    if (!rows.empty()) rows.emplace_back();
    rows.push_back({title, "time", "share", "useful TMAC/s", "gmem"});
    for (const OperatorTotals& each : phase) {
        const double time = machine.nanoseconds(each.cycles.real());
        const bool multiplies = each.macs > 0 && time > 0;
        rows.push_back({excerpt(each.name), duration_text(time / real(steps)),
                        share_text(each.cycles.real(), whole.real()),
                        multiplies ? fmt::format("{:.2f}", real(each.macs) / time / 1000) : "-",
                        binary_size(Bytes(each.gmem.count() / steps))});
    }
}

}  // namespace

Count useful_macs(const Figures& figures, const Program& program) {
    Count total = 0;
    for (std::size_t i = 0; i < figures.stages.size(); ++i) {
        total = checked_add(total, useful_macs_of(figures.stages[i], program.stages[i]));
    }
    return total;
}

Json operators_json(const Figures& figures, const Program& program, const Machine& machine) {
    Json list = Json::array();
    for (const OperatorTotals& each : operator_totals(figures, program)) {
        list.push(Json::object()
                      .set("name", each.name)
                      .set("decode", each.decodes)
                      .set("cycles", each.cycles)
                      .set("time_ns", machine.nanoseconds(each.cycles.real()))
                      .set("useful_macs", each.macs)
                      .set("gmem_bytes", each.gmem));
    }
    return list;
}

std::string operator_table(const Figures& figures, const Program& program, const Machine& machine,
                           bool full) {
    constexpr std::size_t kFewestOperators = 3;
    const std::vector<OperatorTotals> all = operator_totals(figures, program);
    if (all.size() < kFewestOperators) return "";
    const auto decode = std::ranges::find_if(all, &OperatorTotals::decodes);
    TableRows rows;
    add_phase_rows(rows, {all.begin(), decode},
                   program.serving.first_token ? "operator, in prefill" : "operator", 1, machine,
                   full);
    add_phase_rows(rows, {decode, all.end()}, "operator, in a decode step",
                   program.serving.decode_steps, machine, full);
    return table_text(rows, "<>>>>");
}

}  // namespace tpusim
