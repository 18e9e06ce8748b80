#include "hw/core/interlocked/copy_engine.hpp"

namespace tpusim {
namespace {

/// Short runs in one line cost the simulator a request each. They may go as one where no part
/// charges by the request, so long as that is a small share of what may be in flight.
Bytes largest_gather(const Machine& machine) {
    constexpr Count kShare = 64;
    constexpr Bytes kMost = 64_B * 1024;
    if (!machine.has_cache() || machine.l2.misses_in_flight > 0 ||
        machine.gmem.model != GmemModel::ideal) {
        return 0_B;
    }
    switch (machine.network_kind()) {
        case NetworkKind::crossbar: break;
        case NetworkKind::flit_mesh:
        case NetworkKind::packet: return 0_B;
    }
    return std::min(kMost, Bytes(machine.cluster.bytes_in_flight.count() / kShare));
}

}  // namespace

CopyEngine::CopyEngine(Context& context, Responder& network, Pool<CopyJob>& jobs, int core)
    : Module("copy_engine", context.calendar),
      requests_(context.requests),
      to_network_(context.requests, network),
      map_(context.machine),
      jobs_(jobs),
      core_(core),
      block_(context.machine.request_block().count()),
      limit_(context.machine.cluster.bytes_in_flight),
      largest_gather_(largest_gather(context.machine)) {
    network.connect(*this);
}

void CopyEngine::read_part(Handle job, const MemoryExtent& extent, Bytes from, Bytes to,
                           Cycles now) {
    enqueue(reads_, job, extent, from, to, 0);
    issue(reads_, now);
}

void CopyEngine::write(Handle job, const MemoryExtent& extent, double bytes_per_cycle, Cycles now) {
    enqueue(writes_, job, extent, {}, extent.size, 1 / bytes_per_cycle);
    issue(writes_, now);
}

void CopyEngine::enqueue(Lane& lane, Handle job, const MemoryExtent& extent, Bytes from, Bytes to,
                         double cycles_per_byte) {
    if (from >= to) return;
    const bool contiguous = extent.run == 0_B || extent.run.count() == extent.stride;
    const Bytes run = contiguous ? extent.size : extent.run;
    const Count into_run = from.count() % run.count();
    lane.queue.push({job, extent.address + from.count() / run.count() * extent.stride + into_run,
                     to - from, run - Bytes(into_run), run, extent.stride - run.count(),
                     cycles_per_byte});
}

Count CopyEngine::runs_to_gather(const Pending& next) const {
    const Count run = next.run.count();
    if (next.gap <= 0 || run % kWordBytes.count() != 0) return 1;
    const Count room = block_ - (next.address & (block_ - 1)) - run;
    return std::min(room / (run + next.gap) + 1,
                    std::min(next.left, largest_gather_).count() / run);
}

void CopyEngine::issue(Lane& lane, Cycles now) {
    const bool write = &lane == &writes_;
    while (!lane.arrivals.empty() && lane.arrivals.front().at <= now) {
        lane.in_flight -= lane.arrivals.pop().size;
    }
    while (!lane.queue.empty()) {
        Pending& next = lane.queue.front();
        const Bytes piece =
            std::min({next.left, next.left_in_run, Bytes(block_ - (next.address & (block_ - 1)))});
        const Count runs = piece <= largest_gather_ && piece == next.run ? runs_to_gather(next) : 1;
        const Count stride = runs > 1 ? piece.count() + next.gap : 0;
        const Bytes size = piece * runs;
        if (lane.in_flight + size > limit_) {
            if (!lane.arrivals.empty()) wake_at(lane.arrivals.front().at);
            return;
        }
        CopyJob& job = jobs_[next.job];
        const double start = std::max(now.real(), lane.source_free);
        const Handle request =
            requests_.add({.address = next.address,
                           .size = size,
                           .write = write,
                           .runs = static_cast<std::uint16_t>(runs),
                           .core = core_,
                           .first_receiver = job.receivers > 0 ? job.first_receiver : core_,
                           .receivers = std::max(job.receivers, 1),
                           .receiver_stride = job.receiver_stride,
                           .tag = next.job,
                           .run_stride = static_cast<int>(stride),
                           .head = start});
        map_.locate(requests_[request]);
        to_network_.send(request, now);
        lane.source_free = start + size.real() * next.cycles_per_byte;
        lane.in_flight += size;
        next.address += (runs - 1) * stride + piece.count();
        next.left -= size;
        next.left_in_run -= piece;
        if (next.left_in_run == 0_B) {
            next.address += next.gap;
            next.left_in_run = next.run;
        }
        if (next.left == 0_B) lane.queue.pop();
        job.sent += size;
        if (write && job.sent == job.size) {
            job.listener->copy_sent(job.tag, cycle_after(lane.source_free));
        }
    }
}

void CopyEngine::response(Handle request, Cycles /*now*/) {
    const Request& back = requests_[request];
    requests_.release(request);
    const Cycles at = cycle_after(back.tail);
    Lane& lane = back.write ? writes_ : reads_;
    Ring<Arrival>& arrivals = lane.arrivals;
    arrivals.push({at, back.size});
    for (Count i = arrivals.size() - 1; i > 0 && arrivals[i - 1].at > at; --i) {
        std::swap(arrivals[i - 1], arrivals[i]);
    }
    if (!lane.queue.empty()) wake_at(at);

    CopyJob& job = jobs_[back.tag];
    job.delay.latency += back.delay.latency;
    job.delay.bandwidth += back.delay.bandwidth;
    job.delay.noc += back.delay.noc;
    job.answered += back.size;
    job.arrives = std::max(job.arrives, at);
    if (job.answered == job.size) post(job.arrives, back.tag);
}

Cycles CopyEngine::step(Cycles now) {
    if (!reads_.queue.empty()) issue(reads_, now);
    if (!writes_.queue.empty()) issue(writes_, now);
    return kNever;
}

void CopyEngine::receive(Handle job, Cycles now) {
    const CopyJob finished = jobs_.take(job);
    finished.listener->copy_done(finished.tag, finished.delay, now);
}

}  // namespace tpusim
