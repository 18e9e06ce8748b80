#include "hw/network/crossbar.hpp"

#include <fmt/format.h>

namespace tpusim {
namespace {

/// The cluster's, the group's and the target's.
constexpr Count kLinksEndToEnd = 3;

Count flits_of(const Request& request) {
    constexpr std::size_t kWord = kWordBytes.count();
    return static_cast<Count>((request.size.count() + kWord - 1) / kWord);
}

}  // namespace

Crossbar::Crossbar(Context& context, Responder& memory)
    : Module("crossbar", context.calendar),
      Network(context.machine.crossbar.clusters, memory),
      context_(context),
      hop_(context.machine.noc.hop_cycles.real()),
      one_target_(context.machine.has_cache() && context.machine.l2.slices == 1),
      to_memory_(context.requests, memory) {
    const Machine::Crossbar& shape = context.machine.crossbar;
    clusters_.assign(shape.clusters,
                     {FifoServer(shape.cluster_bandwidth), FifoServer(shape.cluster_bandwidth)});
    asking_.assign(shape.clusters, FifoServer(shape.cluster_bandwidth));
    groups_.assign(shape.groups,
                   {FifoServer(shape.group_bandwidth), FifoServer(shape.group_bandwidth)});
    group_copies_.resize(shape.groups);
    // Pairs of cores share a group, so that a fill shared by two crosses one group's link.
    for (Count core = 0; core < shape.clusters; ++core)
        group_of_core_.push_back(static_cast<int>(core / 2 % shape.groups));
}

void Crossbar::inject(Handle handle, Cycles now) {
    Request& request = context_.requests[handle];
    request.tail = request.head;
    request.delay.noc = 4 * hop_;
    if (!request.write) {
        count_flits(kLinksEndToEnd * request.runs);
        const double waited = asking_[request.core].carry(request);
        request.tail = request.head;
        request.delay.noc += waited;
        if (waited >= 1) return post(cycle_of(request.head + 2 * hop_), handle | kAtTarget);
        reads_.push(handle, now + context_.machine.noc.hop_cycles * 2);
        wake_at(reads_.ready_at());
        return;
    }
    ascend(CrossbarLevel::cluster, request.core, request);
    request.head += hop_;
    request.tail += hop_;
    post(cycle_of(request.head), handle);
}

void Crossbar::response(Handle handle, Cycles now) {
    Request& request = context_.requests[handle];
    count_flits(flits_of(request));
    if (request.write) {
        count_flits(kLinksEndToEnd * request.runs);
        request.tail += 2 * hop_;
        deliver(request.core, handle, now);
        return;
    }
    request.head += hop_;
    request.tail += hop_;
    if (!one_target_) return post(cycle_of(request.head), handle);
    multicast(request);
    deliver(request.core, handle, now);
}

Cycles Crossbar::step(Cycles now) {
    while (reads_.ready_at() <= now) to_memory_.send(reads_.pop(), now);
    return reads_.ready_at();
}

void Crossbar::receive(Handle message, Cycles now) {
    if ((message & kAtTarget) != 0) return to_memory_.send(message & ~kAtTarget, now);
    Request& request = context_.requests[message];
    if (request.write) {
        ascend(CrossbarLevel::group, group_of(request.core), request);
        post(cycle_after(request.tail + hop_), message | kAtTarget);
        return;
    }
    multicast(request);
    deliver(request.core, message, now);
}

// A cluster's link is fed by its group's alone, in this same order, so it needs no event.
void Crossbar::multicast(Request& request) {
    const auto receiver = [&](int rank) {
        return request.first_receiver + rank * request.receiver_stride;
    };
    const Passage sent{request.head, request.tail};
    if (request.receivers == 1) {
        const int core = request.first_receiver;
        Passage copy = sent;
        const double at_group = descend(CrossbarLevel::group, group_of(core), copy, request.size);
        request.delay.noc += at_group + descend(CrossbarLevel::cluster, core, copy, request.size);
        request.tail = copy.tail + hop_;
        return count_flits(2 * flits_of(request));
    }
    double latest = sent.tail;
    double queued = 0;
    Count links = 0;
    ++multicasts_;
    for (int rank = 0; rank < request.receivers; ++rank) {
        const int group = group_of(receiver(rank));
        GroupCopy& shared = group_copies_[group];
        if (shared.multicast != multicasts_) {
            shared = {multicasts_, sent};
            shared.queued = descend(CrossbarLevel::group, group, shared.passage, request.size);
            ++links;
        }
        Passage copy = shared.passage;
        const double waited = descend(CrossbarLevel::cluster, receiver(rank), copy, request.size);
        queued = copy.tail >= latest ? shared.queued + waited : queued;
        latest = std::max(latest, copy.tail);
    }
    count_flits((links + request.receivers) * flits_of(request));
    request.delay.noc += queued;
    request.tail = latest + hop_;
}

std::string Crossbar::stuck_on() const {
    if (to_memory_.held() == 0) return {};
    return fmt::format("the crossbar holds {} requests that memory refused", to_memory_.held());
}

void Crossbar::ascend(CrossbarLevel level, int index, Request& request) {
    FifoServer& server =
        (level == CrossbarLevel::cluster ? clusters_ : groups_)[index].toward_memory;
    request.delay.noc += server.carry(request);
    count_flits(flits_of(request));
    if (context_.observer != nullptr) observe(level, index, true, request.head, request.size);
}

inline double Crossbar::descend(CrossbarLevel level, int index, Passage& passage, Bytes size) {
    FifoServer& server =
        (level == CrossbarLevel::cluster ? clusters_ : groups_)[index].toward_clusters;
    const double queued = server.carry(passage, size);
    if (context_.observer != nullptr) observe(level, index, false, passage.head, size);
    return queued;
}

[[gnu::noinline]] void Crossbar::observe(CrossbarLevel level, int index, bool write, double head,
                                         Bytes size) const {
    const Duplex& link = (level == CrossbarLevel::cluster ? clusters_ : groups_)[index];
    const double end = (write ? link.toward_memory : link.toward_clusters).free_at();
    context_.observer->packet({cycle_of(head) - context_.origin, cycle_after(end) - context_.origin,
                               level, index, write, size});
}

}  // namespace tpusim
