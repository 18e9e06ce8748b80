#include "hw/core/interlocked/copy_engine.hpp"

#include <limits>

namespace tpusim {

CopyEngine::CopyEngine(Context& context, Responder& network, Pool<CopyJob>& jobs, int core)
    : Module("copy_engine", context.calendar),
      requests_(context.requests),
      to_network_(context.requests, network),
      map_(context.machine),
      jobs_(jobs),
      core_(core),
      block_(context.machine.request_block().count()),
      limit_(context.machine.cluster.bytes_in_flight),
      coalescing_(context.machine) {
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
    const Count runs_before = from < run ? 0 : from.count() / run.count();
    const Count into_run = from.count() - runs_before * run.count();
    lane.queue.push({job, extent.address + runs_before * extent.stride + into_run, to - from,
                     run - Bytes(into_run), run, extent.stride - run.count(), cycles_per_byte});
}

CopyEngine::Cut CopyEngine::next_cut(const Pending& next, Bytes room, bool write) const {
    const Count to_block_end = block_ - (next.address & (block_ - 1));
    const Count piece = std::min({next.left.count(), next.left_in_run.count(), to_block_end});
    const bool whole_run = piece == next.run.count() && next.gap > 0;
    const Count stride = whole_run ? piece + next.gap : block_;
    if (piece % kWordBytes.count() != 0) return {Bytes(piece)};
    if (whole_run && stride < block_) {
        const Count most = std::min(next.left, coalescing_.largest_gather).count() / piece;
        return {Bytes(piece), std::clamp<Count>(most, 1, (to_block_end - piece) / stride + 1),
                stride};
    }
    const bool line_by_line = whole_run ? (stride & (block_ - 1)) == 0 : piece == block_;
    const Count most =
        std::min({room, next.left, whole_run ? next.left : next.left_in_run}).count();
    if (write || coalescing_.train_cycles_per_byte == 0 || !line_by_line || most < 2 * piece ||
        stride > std::numeric_limits<int>::max()) {
        return {Bytes(piece)};
    }
    constexpr Count kLongest = 256;
    return {Bytes(piece), std::min(most / piece, kLongest), stride, true};
}

void CopyEngine::take_arrivals(Lane& lane, Cycles now) {
    while (!lane.arrivals.empty() && lane.arrivals.front().at <= now) {
        lane.in_flight -= lane.arrivals.pop().size;
    }
    while (!lane.trains.empty() && lane.trains.front().tail <= now.real()) {
        const Train train = lane.trains.pop();
        lane.in_flight -= train.run * train.runs;
    }
}

void CopyEngine::add_arrival(Lane& lane, Cycles at, Bytes size) {
    Ring<Arrival>& arrivals = lane.arrivals;
    arrivals.push({at, size});
    for (Count i = arrivals.size() - 1; i > 0 && arrivals[i - 1].at > at; --i) {
        std::swap(arrivals[i - 1], arrivals[i]);
    }
}

void CopyEngine::part_trains(Lane& lane) const {
    while (!lane.trains.empty()) {
        const Train train = lane.trains.pop();
        const double spacing = train.run.real() * coalescing_.train_cycles_per_byte;
        for (Count behind = train.runs - 1; behind >= 0; --behind) {
            add_arrival(lane, cycle_after(train.tail - static_cast<double>(behind) * spacing),
                        train.run);
        }
    }
}

void CopyEngine::issue(Lane& lane, Cycles now) {
    const bool write = &lane == &writes_;
    take_arrivals(lane, now);
    while (!lane.queue.empty()) {
        Pending& next = lane.queue.front();
        const Cut cut = next_cut(next, limit_ - lane.in_flight, write);
        const Bytes size = cut.run * cut.runs;
        if (lane.in_flight + size > limit_) {
            if (lane.trains.empty()) {
                if (!lane.arrivals.empty()) wake_at(lane.arrivals.front().at);
                return;
            }
            part_trains(lane);
            take_arrivals(lane, now);
            continue;
        }
        CopyJob& job = jobs_[next.job];
        const double start = std::max(now.real(), lane.source_free);
        const Handle request =
            requests_.add({.address = next.address,
                           .size = size,
                           .write = write,
                           .is_train = cut.is_train,
                           .runs = static_cast<std::uint16_t>(cut.runs),
                           .core = core_,
                           .first_receiver = job.receivers > 0 ? job.first_receiver : core_,
                           .receivers = std::max(job.receivers, 1),
                           .receiver_stride = job.receiver_stride,
                           .tag = next.job,
                           .run_stride = static_cast<int>(cut.stride),
                           .head = start});
        map_.locate(requests_[request]);
        to_network_.send(request, now);
        lane.source_free = start + size.real() * next.cycles_per_byte;
        lane.in_flight += size;
        next.address += (cut.runs - 1) * cut.stride + cut.run.count();
        next.left -= size;
        next.left_in_run -= std::min(size, next.left_in_run);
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
    CopyJob& job = jobs_[back.tag];
    const auto runs = static_cast<double>(back.runs);
    if (back.is_train) {
        lane.trains.push({back.tail, Bytes(back.size.count() / back.runs), back.runs});
        if (!lane.queue.empty()) part_trains(lane);
        // Each run queued behind those before it.
        job.delay.noc += back.size.real() * coalescing_.train_cycles_per_byte * (runs - 1) / 2;
    } else {
        add_arrival(lane, at, back.size);
    }
    if (!lane.queue.empty()) wake_at(lane.arrivals.front().at);

    job.delay.latency += runs * back.delay.latency;
    job.delay.bandwidth += runs * back.delay.bandwidth;
    job.delay.noc += runs * back.delay.noc;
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
