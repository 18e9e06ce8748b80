#include "isa/machine/coalescing.hpp"

#include <algorithm>

namespace tpusim {

Coalescing::Coalescing(const Machine& machine) {
    // Routers charge for each request's header, and a limit on misses counts requests.
    switch (machine.network_kind()) {
        case NetworkKind::crossbar: break;
        case NetworkKind::flit_mesh:
        case NetworkKind::packet: return;
    }
    if (!machine.has_cache() || machine.l2.misses_in_flight > 0) return;

    // A gather waits for room for all of it, so it stays a small share of what may be in flight.
    constexpr Count kShare = 64;
    constexpr Bytes kMost = 64_B * 1024;
    if (machine.gmem.model == GmemModel::ideal) {
        largest_gather = std::min(kMost, Bytes(machine.cluster.bytes_in_flight.count() / kShare));
    }
    const double last_link = machine.crossbar.cluster_bandwidth;
    if (machine.l2.slices == 1 &&
        last_link <= std::min(machine.crossbar.group_bandwidth, machine.store_bandwidth())) {
        train_cycles_per_byte = 1 / last_link;
    }
}

}  // namespace tpusim
