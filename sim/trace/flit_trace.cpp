#include "sim/trace/flit_trace.hpp"

#include <fmt/format.h>

#include "isa/machine/interlink.hpp"
#include "sim/trace/links.hpp"

namespace tpusim {
namespace {

std::string dotted(Coord cell) { return fmt::format("{}.{}", cell.x, cell.y); }
std::string address_field(Count address) {
    return address < 0 ? "" : fmt::format("{:#x}", address);
}

}  // namespace

FlitTrace::FlitTrace(const std::string& path, const Machine& machine)
    : file_(path), linked_(interlink::is_linked(machine)) {
    file_.write(fmt::format("round,cycle,{}event,from,to,src,dst,txn,last,addr,beats\n",
                            linked_ ? "mesh," : ""));
}

void FlitTrace::stage_ends(Cycles /*length*/) {
    while (!held_.empty()) write_earliest();
}

void FlitTrace::add(Cycles at, Count mesh, const std::string& row) {
    // Rows come late by at most a DRAM's queueing, in which far fewer flits than this move.
    constexpr std::size_t kMostHeldRows = 1 << 17;
    held_.emplace(at, linked_ ? fmt::format("{},{}", mesh, row) : row);
    if (held_.size() > kMostHeldRows) write_earliest();
}

void FlitTrace::write_earliest() {
    file_.write(fmt::format("{},{},{}\n", stage_, held_.top().first.count(), held_.top().second));
    held_.pop();
}

void FlitTrace::host(const HostEvent& event) {
    const std::string source = event.unit     ? dotted(*event.unit)
                               : event.sender ? fmt::format("M{}", *event.sender)
                                              : "";
    add(event.at, event.mesh, fmt::format("{},,,{},,,,,", event.kind, source));
}

void FlitTrace::interlink(const InterlinkCrossing& crossing) {
    const std::string link = fmt::format("{},M{},M{}", crossing.kind, crossing.from, crossing.to);
    add(crossing.at, crossing.from,
        fmt::format("{},M{},M{},{},{:d},{},{}", link, crossing.source, crossing.destination,
                    crossing.credit_class, crossing.beats == 1, address_field(crossing.address),
                    crossing.credits > 0 ? crossing.credits : crossing.beats));
    for (Count beat = 1; beat < crossing.beats; ++beat) {
        add(crossing.at + Cycles(beat), crossing.from,
            fmt::format("{},,,,{:d},,", link, beat + 1 == crossing.beats));
    }
}

void FlitTrace::flit(const FlitCrossing& crossing) {
    // A flit for another mesh carries its last cell in place of its tag.
    const std::optional<Coord>& far = crossing.far_destination;
    add(crossing.at, crossing.mesh,
        fmt::format("{},{},{},{},{},{},{:d},{},", crossing.kind, trace::end_name(crossing.from),
                    trace::end_name(crossing.to), dotted(crossing.source),
                    dotted(crossing.destination), far ? far->y * 16 + far->x : crossing.tag,
                    crossing.last, address_field(crossing.address)));
}

void FlitTrace::dram(const DramBurst& burst) {
    const char* kind = burst.write ? "dram_write" : "dram_read";
    add(burst.addressed, burst.mesh,
        fmt::format("{},,,,,{},,{:#x},{}", kind, burst.source, burst.address, burst.beats));
    add(burst.moved, burst.mesh,
        fmt::format("{}{}_done,,,,,{},,,", kind, burst.write ? "_data" : "",
                    burst.write && !linked_ ? 0 : burst.source));
    if (burst.write) {
        add(burst.acknowledged, burst.mesh, fmt::format("dram_write_ack,,,,,{},,,", burst.source));
    }
}

}  // namespace tpusim
