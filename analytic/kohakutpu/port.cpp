#include "analytic/kohakutpu/port.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace tpusim::kohakutpu {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
/// Work that counts as none, which keeps rounding from leaving a flow unfinished.
constexpr double kNoWork = 1e-6;
/// Streams beyond the oldest so many wait their turn, which bounds the cost on a large mesh.
constexpr std::size_t kMostContenders = 8;
/// From a freed write slot until the flits that waited for it are in.
constexpr double kSlotRefill = 4;
/// The reads that a freed slot lets in arrive after the next write has begun, so two writes of two
/// flits each pass between batches of reads.
constexpr double kFlitsBetweenBatches = 4;

/// A router's priority rotates every cycle whoever asks, so an input wins in the cycles since the
/// last asking input before it.
double share_of_output(int input, unsigned asking) {
    int gap = 1;
    while (gap < kRouterInputs &&
           (asking >> ((input + kRouterInputs - gap) % kRouterInputs) & 1U) == 0) {
        ++gap;
    }
    return real(gap) / kRouterInputs;
}

/// Routes to one port merge and never part, so they are compared from their ends.
const Hop* hop_from_end(const UnitRoute& route, std::size_t back) {
    return back < route.hops.size() ? &route.hops[route.hops.size() - 1 - back] : nullptr;
}

double common_queues(const UnitRoute& a, const UnitRoute& b) {
    const auto parting =
        std::mismatch(a.hops.rbegin(), a.hops.rend(), b.hops.rbegin(), b.hops.rend());
    return real(parting.first - a.hops.rbegin());
}

}  // namespace

void FlitProgress::shift(double cycles) {
    for (double* time : {&released, &signals_clear, &entered, &answered}) *time += cycles;
}

double Port::admit_request(const UnitRoute& route, double now, double arrival) {
    const auto in_the_way = [&](const Flow& flow) {
        return flow.progress->entered > arrival && common_queues(route, *flow.route) > 0;
    };
    if (std::ranges::none_of(queue_.flows, in_the_way)) return arrival;
    advance(queue_, now);
    find_contenders(queue_);
    share_out();
    double ahead = 0;
    double rate = 0;
    double room = 0;
    double clear = arrival;
    for (const Flow* flow : contenders_) {
        const double queues = common_queues(route, *flow->route);
        if (queues == 0) continue;
        ahead += flow->left - (flow->reads ? flow->held : 0);
        rate += flow->rate;
        room = std::max(room, queues * rates_->router_flits * flow->per_flit);
        clear = std::max(clear, flow->progress->entered);
    }
    return rate > 0 ? std::clamp(now + std::min(ahead, room) / rate, arrival, clear) : arrival;
}

double Port::let_signal_pass(const UnitRoute& sender, double now) {
    const std::vector<Hop>& way = sender.signal_hops;
    const auto on_way = [&](const Hop& hop) { return std::ranges::find(way, hop) != way.end(); };
    const auto in_the_way = [&](const Flow& flow) {
        return flow.route != &sender && flow.progress->entered > now &&
               std::ranges::any_of(flow.route->hops, on_way);
    };
    if (std::ranges::none_of(queue_.flows, in_the_way)) return now;
    Queue then = queue_;
    advance(then, now);
    find_contenders(then);
    share_out();
    double ahead = 0;
    double rate = 0;
    double room = 0;
    double clear = now;
    for (const Flow* flow : contenders_) {
        if (!in_the_way(*flow)) continue;
        const std::vector<Hop>& hops = flow->route->hops;
        const double router = rates_->router_flits * flow->per_flit;
        const double beyond =
            real(std::find_if(hops.rbegin(), hops.rend(), on_way) - hops.rbegin());
        const double waiting = flow->left - (flow->reads ? flow->held : 0) - beyond * router;
        if (waiting <= 0) continue;
        ahead += waiting;
        rate += flow->rate;
        room = std::max(room, real(std::ranges::count_if(hops, on_way)) * router);
        clear = std::max(clear, flow->progress->entered);
    }
    return rate > 0 ? std::min(now + std::min(ahead, room) / rate, clear) : now;
}

double Port::read_entries(const FillEntries& fill, double arrival, double cycles) {
    double start = std::max({arrival, entries_done_, words_read_});
    // The DRAM and the staging store would overtake each other, so their reads do not overlap.
    if (std::exchange(read_staging_, fill.read.staged) != fill.read.staged)
        start = std::max(start, entries_read_);
    entries_done_ = start + cycles;
    entries_read_ = start + fill.service;
    return start;
}

double Port::expect_entries(double arrival, double cycles) {
    entries_expected_ += cycles;
    entries_done_ = std::max({arrival, entries_done_, words_read_}) + cycles;
    return std::max(arrival, words_read_);
}

void Port::note_entries_read(double time, double cycles) {
    entries_expected_ -= cycles;
    entries_done_ = time + entries_expected_;
}

void Port::shift_entries(double cycles) {
    entries_done_ += cycles;
    entries_read_ += cycles;
}

double Port::send(const UnitRoute& route, FlitProgress& progress, const FlitStream& stream,
                  bool reads, double now, double begin) {
    advance(queue_, now);
    if (reads) {
        begin = std::max(begin, entries_done_);
        note_reads(route, stream);
    } else {
        burst_cycles_ = stream.work / stream.bursts;
        acknowledging_ = stream.acknowledging;
    }
    const auto own = std::find_if(queue_.flows.rbegin(), queue_.flows.rend(),
                                  [&](const Flow& flow) { return flow.route == &route; });
    if (own != queue_.flows.rend() && own->reads == reads && begin <= progress.entered) {
        own->left += stream.work;
        own->sent = begin + stream.sending;
    } else {
        queue_.flows.push_back({&route, &progress, reads, begin, stream.work, stream.held,
                                stream.work / stream.flits, begin + stream.sending,
                                stream.round_trip, reads ? stream.streaming / stream.work : 1,
                                stream.first_burst > 1});
    }
    const double overlapped = forecast_.overlapped;
    forecast_ = queue_;
    advance(forecast_, kNever);
    const double added = stream.work - (forecast_.overlapped - overlapped);
    work_ += added;
    if (reads) read_work_ += added;
    if (!reads) full_ = forecast_.inside >= stream.held - kNoWork;
    // A source that is slower than the engine sets the pace itself.
    const double last_burst =
        begin + stream.sending - stream.first_burst + stream.work / stream.bursts;
    if (reads) {
        progress.answered = std::max(progress.answered, last_burst);
    } else {
        writes_done_ = std::max(writes_done_, last_burst);
    }
    if (forecast_.inside > 0)
        writes_done_ = std::max(writes_done_, forecast_.now + forecast_.inside);
    return added;
}

void Port::note_reads(const UnitRoute& route, const FlitStream& stream) {
    batching_ +=
        std::max(0.0, stream.round_trip * stream.flits - stream.work) / kFlitsBetweenBatches;
    if (stream.flits <= real(rates_->machine->port.queue_flits)) return;
    if (reader_ == nullptr) reader_ = &route;
    has_several_readers_ = has_several_readers_ || reader_ != &route;
}

void Port::delay_writes(double cycles) {
    queue_.now += cycles;
    forecast_ = queue_;
    advance(forecast_, kNever);
    writes_done_ = std::max(writes_done_, forecast_.now + forecast_.inside);
}

void Port::shift_words(double cycles) {
    queue_.now += cycles;
    words_read_ += cycles;
    writes_done_ += cycles;
    for (Flow& flow : queue_.flows) flow.begin += cycles;
}

double Port::find_contenders(Queue& queue) {
    contenders_.clear();
    double next_begin = kNever;
    for (Flow& flow : queue.flows) {
        if (contenders_.size() == kMostContenders) break;
        if (flow.begin > queue.now) {
            next_begin = std::min(next_begin, flow.begin);
        } else if (std::ranges::none_of(contenders_, [&](const Flow* earlier) {
                       if (earlier->route == flow.route) return true;
                       // Reads that leave the engine room for more stand in nobody's way.
                       if (flow.reads && earlier->need + flow.need <= 1) return false;
                       // A stream that already stands in a queue stays ahead of one that joins it.
                       return earlier->sent <= flow.begin &&
                              earlier->left <= earlier->per_flit * rates_->router_flits *
                                                   common_queues(*earlier->route, *flow.route);
                   })) {
            contenders_.push_back(&flow);
        }
    }
    return next_begin;
}

// Reads go first, but cannot cut short the burst that is being written.
bool Port::await_write_in_progress(const Queue& queue) {
    const bool reading =
        std::ranges::any_of(contenders_, [](const Flow* flow) { return flow->started; });
    for (Flow* flow : contenders_) {
        if (!flow->reads || std::exchange(flow->started, true)) continue;
        if (reading || queue.inside <= kNoWork) continue;
        const double bursts_after = std::ceil(queue.inside / burst_cycles_ - kNoWork) - 1;
        flow->begin = queue.now + queue.inside - bursts_after * burst_cycles_;
        return true;
    }
    return false;
}

// Reads and writes exclude each other, so the reads that get in with a few writes make a batch,
// which pays a whole round trip.
double Port::mixed_word(const Flow& flow, double reads_a_write_flit) const {
    const double batch = std::max(1.0, kFlitsBetweenBatches * reads_a_write_flit);
    return flow.per_flit + std::max(0.0, flow.round_trip - flow.per_flit) / batch;
}

void Port::share_out() {
    if (contenders_.size() == 1) {
        contenders_.front()->rate = 1;
        return;
    }
    double reading = 0;
    double writing = 0;
    for (Flow* flow : contenders_) {
        flow->rate = 1;
        for (std::size_t back = 0; back < flow->route->hops.size(); ++back) {
            const Hop& hop = *hop_from_end(*flow->route, back);
            unsigned asking = 0;
            for (const Flow* other : contenders_) {
                const Hop* theirs = hop_from_end(*other->route, back);
                if (theirs != nullptr && theirs->router == hop.router)
                    asking |= 1U << theirs->input;
            }
            flow->rate *= share_of_output(hop.input, asking);
        }
        (flow->reads ? reading : writing) += flow->rate;
    }
    double total = 0;
    for (const Flow* flow : contenders_) {
        const bool mixed = flow->reads && writing > 0;
        total += flow->rate * (mixed ? mixed_word(*flow, reading / writing) : flow->per_flit);
    }
    for (Flow* flow : contenders_) flow->rate *= flow->per_flit / total;
    if (writing == 0) overlap_reads();
}

// With no write between them, several units' reads are in flight together.
void Port::overlap_reads() {
    double needed = 0;
    double shared = 0;
    for (const Flow* flow : contenders_) {
        needed += flow->need;
        shared += flow->rate * flow->need;
    }
    for (Flow* flow : contenders_)
        flow->rate = needed <= 1 ? 1 : std::min(1.0, flow->rate / shared);
}

void Port::pass(Flow& flow, double from, double cycles) {
    const double after = flow.left - cycles * flow.rate;
    const auto note = [&](double& time, double left_then) {
        if (flow.left > left_then && after <= left_then + kNoWork) {
            time = std::max(time, from + (flow.left - left_then) / flow.rate);
        }
    };
    const double router = rates_->router_flits * flow.per_flit;
    const double routers = real(std::ssize(flow.route->hops));
    const double in_port = flow.reads ? flow.held : 0;
    FlitProgress& progress = *flow.progress;
    if (flow.reads) {
        note(progress.answered, 0);
        note(words_read_, 0);
    }
    from += kSlotRefill;
    note(progress.released, in_port + routers * router);
    note(progress.signals_clear, in_port + (routers - flow.route->shared_with_signals) * router);
    note(progress.entered, in_port);
    flow.left = after;
}

// A stream is taken in whole at its start. If another starts while it is still sending, and the two
// overflow the port, they really share the room that is left.
bool Port::reopen_intake(Queue& queue) {
    bool overflows = false;
    for (Flow* flow : contenders_) {
        if (!std::exchange(flow->shares_room, false)) continue;
        overflows = overflows || queue.inside + flow->left > flow->held;
        std::erase_if(queue.sending, [&](const Flow& other) {
            return other.sent <= queue.now || other.route == flow->route;
        });
        queue.sending.push_back(*flow);
    }
    if (!overflows || queue.sending.size() < 2) return false;
    for (const Flow& sending : queue.sending) {
        if (sending.sent <= queue.now) continue;
        const double unsent =
            sending.left * (sending.sent - queue.now) / (sending.sent - sending.begin);
        auto flow = std::ranges::find(queue.flows, sending.route, &Flow::route);
        if (flow == queue.flows.end() || flow->shares_room || flow->reads) {
            flow = queue.flows.insert(queue.flows.begin(), sending);
            flow->left = 0;
        }
        const double back = std::clamp(unsent - flow->left, 0.0, queue.inside);
        flow->left += back;
        queue.inside -= back;
    }
    return true;
}

/// Returns whether a stream is now wholly inside.
bool Port::take_in(Queue& queue) {
    bool finished = false;
    auto writers = std::ssize(contenders_) - std::ranges::count_if(contenders_, &Flow::reads);
    for (Flow* flow : contenders_) {
        if (flow->reads) continue;
        const double taken =
            std::clamp((flow->held - queue.inside) / real(writers--), 0.0, flow->left);
        flow->left -= taken;
        queue.inside += taken;
        finished = finished || flow->left <= kNoWork;
    }
    return finished;
}

void Port::note_piece(Queue& queue, double cycles) const {
    const auto reading = std::ranges::count_if(contenders_, &Flow::reads);
    if (reading < std::ssize(contenders_)) {
        queue.backed_up += cycles;
        if (reading > 0) queue.mixed += cycles;
    } else if (reading > 1) {
        for (const Flow* flow : contenders_) queue.overlapped += cycles * flow->rate;
        queue.overlapped -= cycles;
    }
}

void Port::advance(Queue& queue, double limit) {
    const auto finished = [](const Flow& flow) { return flow.left <= kNoWork; };
    while (queue.now < limit && !(queue.flows.empty() && limit == kNever)) {
        const double until = std::min(limit, find_contenders(queue));
        if (contenders_.empty()) {
            queue.inside = std::max(0.0, queue.inside - (until - queue.now));
            queue.now = until;
            continue;
        }
        if (reopen_intake(queue)) continue;
        if (take_in(queue)) {
            std::erase_if(queue.flows, finished);
            continue;
        }
        if (await_write_in_progress(queue)) continue;
        share_out();
        Flow* first = *std::ranges::min_element(
            contenders_, {}, [](const Flow* flow) { return flow->left / flow->rate; });
        const double to_finish = first->left / first->rate;
        const bool finishes = to_finish <= until - queue.now;
        for (Flow* flow : contenders_)
            pass(*flow, queue.now, finishes ? to_finish : until - queue.now);
        note_piece(queue, finishes ? to_finish : until - queue.now);
        if (finishes) first->left = 0;
        queue.now = finishes ? queue.now + to_finish : until;
        std::erase_if(queue.flows, finished);
    }
}

}  // namespace tpusim::kohakutpu
