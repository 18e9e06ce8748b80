#include "isa/check/fit.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {

Count chips_needed(const MemoryNeed& need, const Machine& machine) {
    return std::max(Count{1}, ceil_div((need.total() * machine.chips.count).count(),
                                       machine.gmem.size.count()));
}

void require_fit(const MemoryNeed& need, const Machine& machine) {
    if (fits(need, machine) || need.total() <= need.assumed_gmem) return;
    refuse(
        "the workload {}: {} {} (weights {}, cache {}, activations {}), and {} has {}. It "
        "would take at least {} such chips.\n"
        "  Narrow its --weights, use smaller dims, or raise gmem.size. Compiled with --ignore-fit, "
        "it is timed anyway.",
        kDoesNotFit, machine.chips.count > 1 ? "its fullest chip needs" : "it needs",
        binary_size(need.total()), binary_size(need.weights), binary_size(need.cache),
        binary_size(need.activations), machine.name, binary_size(machine.gmem.size),
        grouped(chips_needed(need, machine)));
}

std::optional<Machine> with_addressable_gmem(const Machine& machine, const MemoryNeed& need) {
    const Bytes end = std::min(std::max(machine.gmem.size, need.assumed_gmem), Bytes(kOnChipBase));
    if (end == machine.gmem.size) return std::nullopt;
    Machine adjusted = machine;
    adjusted.gmem.size = end;
    return adjusted;
}

}  // namespace tpusim
