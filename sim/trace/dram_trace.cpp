#include "sim/trace/dram_trace.hpp"

#include <fmt/format.h>

namespace tpusim {
namespace {

/// A write is announced early by at most what the memory ports hold, which is far less than this.
constexpr std::size_t kMostHeld = 1 << 14;

}  // namespace

DramTrace::DramTrace(const std::string& path, const Machine& machine)
    : file_(path), line_bytes_(line_bytes(machine)) {}

Bytes DramTrace::line_bytes(const Machine& machine) {
    return machine.dram.burst > 0_B ? machine.dram.burst : machine.gmem.beat;
}

void DramTrace::add(Count address, Bytes size, bool write, Cycles at) {
    held_.push({at, added_++, address, size, write});
    if (held_.size() > kMostHeld) write_earliest();
}

void DramTrace::flush() {
    while (!held_.empty()) write_earliest();
}

void DramTrace::commit() {
    flush();
    file_.commit();
}

void DramTrace::write_earliest() {
    const Held request = held_.top();
    held_.pop();
    const Count step = line_bytes_.count();
    const Count end = request.address + request.size.count();
    for (Count address = request.address / step * step; address < end; address += step) {
        file_.write(fmt::format("{} {:#x}\n", request.write ? "ST" : "LD", address));
    }
}

}  // namespace tpusim
