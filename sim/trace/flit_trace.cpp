#include "sim/trace/flit_trace.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/trace/links.hpp"

namespace tpusim {
namespace {

std::string dotted(Coord cell) { return fmt::format("{}.{}", cell.x, cell.y); }

}  // namespace

FlitTrace::FlitTrace(const std::string& path) : file_(path) {
    file_.write("round,cycle,event,from,to,src,dst,txn,last,addr,beats\n");
}

void FlitTrace::stage_ends(Cycles /*length*/) {
    std::sort(rows_.begin(), rows_.end());
    for (const auto& [at, row] : rows_)
        file_.write(fmt::format("{},{},{}\n", stage_, at.count(), row));
    rows_.clear();
}

void FlitTrace::kick(Cycles at) { rows_.emplace_back(at, "kick,,,,,,,,"); }

void FlitTrace::signal(Cycles at, Coord unit) {
    rows_.emplace_back(at, fmt::format("retire,,,{},,,,,", dotted(unit)));
}

void FlitTrace::flit(const FlitCrossing& crossing) {
    rows_.emplace_back(
        crossing.at,
        fmt::format("{},{},{},{},{},{},{:d},{},", crossing.kind, trace::end_name(crossing.from),
                    trace::end_name(crossing.to), dotted(crossing.source),
                    dotted(crossing.destination), crossing.tag, crossing.last,
                    crossing.address < 0 ? "" : fmt::format("{:#x}", crossing.address)));
}

void FlitTrace::dram(const DramBurst& burst) {
    const char* kind = burst.write ? "dram_write" : "dram_read";
    rows_.emplace_back(burst.addressed, fmt::format("{},,,,,{},,{:#x},{}", kind, burst.source,
                                                    burst.address, burst.beats));
    rows_.emplace_back(burst.moved,
                       fmt::format("{}{}_done,,,,,{},,,", kind, burst.write ? "_data" : "",
                                   burst.write ? 0 : burst.source));
    if (burst.write) {
        rows_.emplace_back(burst.acknowledged,
                           fmt::format("dram_write_ack,,,,,{},,,", burst.source));
    }
}

}  // namespace tpusim
