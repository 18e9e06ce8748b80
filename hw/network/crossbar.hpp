#pragma once

#include <vector>

#include "hw/engine/module.hpp"
#include "hw/network/network.hpp"
#include "hw/port/fifo_server.hpp"
#include "hw/stats/context.hpp"

namespace tpusim {

/// Two levels of switches between the cores and the targets: core to group, and group to target.
/// Read requests and acknowledgements are single flits on a network of their own, and never
/// queue there. The other queues are bounded by what the senders may have in flight.
class Crossbar final : public Module, public Network {
public:
    Crossbar(Context& context, Responder& memory);

    void response(Handle handle, Cycles now) override;
    void retry(int target, Cycles now) override { to_memory_.retry(target, now); }
    [[nodiscard]] std::string stuck_on() const override;

private:
    struct Duplex {
        FifoServer toward_memory;
        FifoServer toward_clusters;
    };
    /// What a group's link made of the last read's data that crossed it, for all its receivers.
    struct GroupCopy {
        Count multicast = 0;
        Passage passage;
        double queued = 0;
    };
    /// Set in a message whose request has reached its target, and not its group's link.
    static constexpr Handle kAtTarget = Handle{1} << 31;

    void inject(Handle handle, Cycles now) override;
    Cycles step(Cycles now) override;
    void receive(Handle message, Cycles now) override;
    void multicast(Request& request);
    /// Moves a write's data over one link.
    void ascend(CrossbarLevel level, int index, Request& request);
    /// Moves a copy of a read's data over one link, and returns how long it queued there.
    double descend(CrossbarLevel level, int index, Passage& passage, Bytes size);
    void observe(CrossbarLevel level, int index, bool write, double head, Bytes size) const;
    [[nodiscard]] int group_of(int core) const { return group_of_core_[core]; }
    void count_flits(Count flits) { context_.figures.counters.link_transfers += flits; }

    Context& context_;
    double hop_;
    /// One target answers in the order of its data's times, so its links need no event to order
    /// them.
    bool one_target_;
    RetryQueue to_memory_;
    /// Reads that left at once, on their way to their targets. All take the same time.
    TimedQueue<Handle> reads_;
    std::vector<int> group_of_core_;
    /// By core. It asks no faster than its link can bring the data, so that the requests which
    /// cores send at one moment reach memory in turn.
    std::vector<FifoServer> asking_;
    std::vector<Duplex> clusters_;
    std::vector<Duplex> groups_;
    std::vector<GroupCopy> group_copies_;
    Count multicasts_ = 0;
};

}  // namespace tpusim
