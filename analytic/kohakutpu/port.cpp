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

void Port::send(const UnitRoute& route, FlitProgress& progress, const FlitStream& stream,
                bool reads, double now, double begin) {
    advance(queue_, now);
    if (reads) {
        begin = std::max(begin, entries_done_);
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
                                stream.round_trip});
    }
    forecast_ = queue_;
    advance(forecast_, kNever);
    work_ += stream.work;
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
    double reading = 0;
    double writing = 0;
    for (Flow* flow : contenders_) {
        flow->rate = 1;
        for (std::size_t back = 0; contenders_.size() > 1 && back < flow->route->hops.size();
             ++back) {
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

void Port::advance(Queue& queue, double limit) {
    const auto finished = [](const Flow& flow) { return flow.left <= kNoWork; };
    while (queue.now < limit && !(queue.flows.empty() && limit == kNever)) {
        const double until = std::min(limit, find_contenders(queue));
        if (contenders_.empty()) {
            queue.inside = std::max(0.0, queue.inside - (until - queue.now));
            queue.now = until;
            continue;
        }
        for (Flow* flow : contenders_) {
            if (flow->reads) continue;
            const double taken = std::clamp(flow->held - queue.inside, 0.0, flow->left);
            flow->left -= taken;
            queue.inside += taken;
        }
        if (std::erase_if(queue.flows, finished) > 0 || await_write_in_progress(queue)) continue;
        share_out();
        Flow* first = *std::ranges::min_element(
            contenders_, {}, [](const Flow* flow) { return flow->left / flow->rate; });
        const double to_finish = first->left / first->rate;
        const bool finishes = to_finish <= until - queue.now;
        for (Flow* flow : contenders_)
            pass(*flow, queue.now, finishes ? to_finish : until - queue.now);
        const auto reading = std::ranges::count_if(contenders_, &Flow::reads);
        const double passed = finishes ? to_finish : until - queue.now;
        if (reading < std::ssize(contenders_)) {
            queue.backed_up += passed;
            if (reading > 0) queue.mixed += passed;
        }
        if (finishes) first->left = 0;
        queue.now = finishes ? queue.now + to_finish : until;
        std::erase_if(queue.flows, finished);
    }
}

}  // namespace tpusim::kohakutpu
