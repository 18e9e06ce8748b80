#include "sim/report/operators.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "sim/report/access_text.hpp"
#include "sim/report/table.hpp"
#include "sim/report/useful_work.hpp"

namespace tpusim {
namespace {

struct OperatorTotals {
    std::string name;
    bool decodes = false;
    Cycles cycles;
    Count macs = 0;
    Bytes gmem;
    std::vector<std::size_t> stages;
};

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
        totals.macs = checked_add(totals.macs, stated_useful_macs(run, stage));
        totals.stages.push_back(i);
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
                    Count steps, const Findings& findings, bool full) {
    constexpr std::size_t kMostShown = 6;
    if (phase.empty()) return;
    Cycles whole;
    for (const OperatorTotals& each : phase) whole += each.cycles;
    if (!full && phase.size() > kMostShown + 1) {
        OperatorTotals others{fmt::format("{} others (--full)", phase.size() - kMostShown)};
        for (; phase.size() > kMostShown; phase.pop_back()) {
            others.cycles += phase.back().cycles;
            others.macs += phase.back().macs;
            others.gmem += phase.back().gmem;
            others.stages.insert(others.stages.end(), phase.back().stages.begin(),
                                 phase.back().stages.end());
        }
        phase.push_back(others);
    }
    if (!rows.empty()) rows.emplace_back();
    rows.push_back({title, "time", "share", "useful TMAC/s", "gmem", "bottleneck"});
    for (const OperatorTotals& each : phase) {
        const double time = findings.machine.nanoseconds(each.cycles.real());
        const bool multiplies = each.macs > 0 && time > 0;
        rows.push_back({excerpt(each.name), duration_text(time / real(steps)),
                        share_text(each.cycles.real(), whole.real()),
                        multiplies ? three_digits(real(each.macs) / time / 1000) : "-",
                        binary_size(Bytes(each.gmem.count() / steps)),
                        findings.bottleneck(each.stages)});
    }
}

}  // namespace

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

std::vector<std::vector<std::size_t>> stages_by_operator(const Figures& figures,
                                                         const Program& program) {
    std::vector<std::vector<std::size_t>> stages;
    for (OperatorTotals& each : operator_totals(figures, program))
        stages.push_back(std::move(each.stages));
    return stages;
}

std::string operator_table(const Findings& findings, bool full) {
    const Program& program = findings.program;
    constexpr std::size_t kFewestOperators = 3;
    const std::vector<OperatorTotals> all = operator_totals(findings.whole(), program);
    if (all.size() < kFewestOperators) return "";
    const auto decode = std::ranges::find_if(all, &OperatorTotals::decodes);
    TableRows rows;
    add_phase_rows(rows, {all.begin(), decode},
                   program.serving.first_token ? "operator, in prefill" : "operator", 1, findings,
                   full);
    add_phase_rows(rows, {decode, all.end()}, "operator, in a decode step",
                   program.serving.decode_steps, findings, full);
    return table_text(rows, "<>>>><");
}

}  // namespace tpusim
