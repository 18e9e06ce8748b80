#include "sim/replay/replay_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/versions.hpp"

namespace tpusim {
namespace {

constexpr std::size_t kRowsShown = 8;

/// A multicast's bytes count once.
struct IssuedTotals {
    Count transfers = 0;
    Bytes bytes;

    IssuedTotals& add(const EngineList& engine) {
        for (const TransferLine& line : engine.lines) {
            transfers += line.op == TransferOp::wait ? 0 : 1;
            bytes += line.size;
        }
        return *this;
    }
};

IssuedTotals issued_by_all(const TransferList& list) {
    IssuedTotals totals;
    for (const EngineList& engine : list.engines) totals.add(engine);
    return totals;
}

Cycles last_end(const ReplayFigures& figures) {
    return std::ranges::max(figures.engines, {}, &EngineFigures::cycles).cycles;
}

double per_cycle(Count amount, Cycles cycles) {
    return real(amount) / std::max(cycles, 1_cy).real();
}

std::string slowest_engines_text(const TransferList& list, const ReplayFigures& figures) {
    std::vector<std::size_t> order(list.engines.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{},
                             [&](std::size_t each) { return figures.engines[each].cycles; });
    order.resize(std::min(order.size(), kRowsShown));
    constexpr std::string_view kRow = "  {:<24}{:>13}{:>13}{:>13}{:>10}\n";
    std::string text =
        fmt::format(kRow, order.size() < list.engines.size() ? "slowest engines" : "engines",
                    "cycles", "waiting", "reserving", "B/cycle");
    for (const std::size_t each : order) {
        const EngineList& engine = list.engines[each];
        const EngineFigures& took = figures.engines[each];
        const double rate = per_cycle(IssuedTotals().add(engine).bytes.count(), took.cycles);
        text +=
            fmt::format(kRow, fmt::format("{} engine {}", to_string(engine.tile), engine.engine),
                        grouped(took.cycles), grouped(took.waiting), grouped(took.reserving),
                        fmt::format("{:.1f}", rate));
    }
    return text;
}

std::string busiest_links_text(const ReplayFigures& figures) {
    if (figures.links.empty()) return "";
    constexpr std::string_view kRow = "  {:<24}{:>13}{:>13}\n";
    std::string text = "\n" + fmt::format(kRow, "busiest links", "flits", "busy");
    for (std::size_t each = 0; each < std::min(figures.links.size(), kRowsShown); ++each) {
        const LinkUse& link = figures.links[each];
        text +=
            fmt::format(kRow, fmt::format("noc {} {}", link.plane, link_name(link.tile, link.port)),
                        grouped(link.flits),
                        fmt::format("{:.1f}%", 100 * per_cycle(link.flits, last_end(figures))));
    }
    return text;
}

}  // namespace

std::string replay_text(const Machine& machine, const TransferList& list,
                        const ReplayFigures& figures) {
    const IssuedTotals issued = issued_by_all(list);
    const Cycles cycles = last_end(figures);
    return fmt::format(
        "Replay on {}\n"
        "  time       {} cycles, {}\n"
        "  engines    {}\n"
        "  transfers  {}\n"
        "  data       {}, {:.1f} B/cycle\n\n{}{}",
        printable(machine.name), grouped(cycles), duration_text(machine.nanoseconds(cycles.real())),
        list.engines.size(), grouped(issued.transfers), binary_size(issued.bytes),
        per_cycle(issued.bytes.count(), cycles), slowest_engines_text(list, figures),
        busiest_links_text(figures));
}

Json replay_json(const Machine& machine, const TransferList& list, const ReplayFigures& figures) {
    Json engines = Json::array();
    for (std::size_t each = 0; each < list.engines.size(); ++each) {
        const EngineList& engine = list.engines[each];
        const EngineFigures& took = figures.engines[each];
        const IssuedTotals issued = IssuedTotals().add(engine);
        engines.push(Json::object()
                         .set("x", engine.tile.x)
                         .set("y", engine.tile.y)
                         .set("engine", engine.engine)
                         .set("cycles", took.cycles)
                         .set("waiting_cycles", took.waiting)
                         .set("reserving_cycles", took.reserving)
                         .set("transfers", issued.transfers)
                         .set("bytes", issued.bytes));
    }
    Json links = Json::array();
    for (const LinkUse& link : figures.links) {
        links.push(Json::object()
                       .set("noc", link.plane)
                       .set("x", link.tile.x)
                       .set("y", link.tile.y)
                       .set("port", port_name(link.port))
                       .set("flits", link.flits));
    }
    Json warnings = Json::array();
    for (const std::string& warning : list.warnings) warnings.push(warning);
    const IssuedTotals issued = issued_by_all(list);
    return Json::object()
        .set("schema", kReportSchema)
        .set("machine", machine.name)
        .set("cycles", last_end(figures))
        .set("time_ns", machine.nanoseconds(last_end(figures).real()))
        .set("transfers", issued.transfers)
        .set("bytes", issued.bytes)
        .set("engines", std::move(engines))
        .set("links", std::move(links))
        .set("warnings", std::move(warnings));
}

}  // namespace tpusim
