#pragma once

#include "hw/engine/ring.hpp"

namespace tpusim {

/// How a wait for memory divides between its causes; only the proportions matter.
struct Delay {
    double latency = 0;
    double bandwidth = 0;
    double noc = 0;
};

/// A read or a write on its way to memory, and then its response on the way back. It carries no
/// values. Its times are real numbers, since it need not hold a link for whole cycles.
struct Request {
    Count address = 0;
    Bytes size;
    bool write = false;
    /// A train: each run is in a line of its own. The L2 answers together those whose lines are
    /// there in time, and makes other requests of the rest.
    bool is_train = false;
    /// `size` is in this many equal runs, `run_stride` apart. Unless it is a train, they are within
    /// one L2 line.
    std::uint16_t runs = 1;

    /// The slice, bank or channel that holds the address, and the address within that.
    int target = 0;
    Count local_address = 0;

    /// The core that asks, and the evenly spaced cores that a read's data goes to.
    int core = 0;
    int first_receiver = 0;
    int receivers = 1;
    int receiver_stride = 1;
    /// For the part that made the request. No other reads it.
    Handle tag = kNoHandle;
    int run_stride = 0;

    /// When its first and its last byte reach the next part. A memory channel answers with the
    /// cycles in which the first and the last beat are on its bus.
    double head = 0;
    double tail = 0;
    /// When it was first offered to the part that serves it.
    Cycles offered;
    /// From a memory channel: the fixed part of its time. A write's data has left the sender this
    /// long before `tail`.
    Cycles memory_latency;
    Delay delay;

    /// Calls visit(address, size) for each run.
    template <typename Visit>
    void for_each_run(const Visit& visit) const {
        if (runs == 1) return visit(address, size);
        const Bytes run(size.count() / runs);
        for (Count i = 0; i < runs; ++i) visit(address + i * run_stride, run);
    }
};

/// Requests are named by handle. Any call through a port may add one, and so move the others.
using RequestPool = Pool<Request>;

/// The cycle in which a moment falls, and the first cycle that starts no earlier than it.
inline Cycles cycle_of(double time) { return Cycles(static_cast<Count>(time)); }
inline Cycles cycle_after(double time) {
    const Cycles cycle = cycle_of(time);
    return cycle.real() < time ? cycle + 1_cy : cycle;
}

}  // namespace tpusim
