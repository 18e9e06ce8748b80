#include "analytic/kohakutpu/read_order.hpp"

#include <algorithm>
#include <utility>

namespace tpusim::kohakutpu {
namespace {

/// A port's address channel takes a read in so many cycles.
constexpr double kIssueCycles = 2;
/// A port takes this many beats off the path before it is ready for them.
constexpr double kSkidBeats = 2;

/// When the path is free again, if an entry that is ready on it at `ready` is `taken` by its port.
double leaves_path(const EntryRead& read, double ready, double taken) {
    if (read.on_path <= kSkidBeats) return ready + read.on_path;
    const double behind_skid = (read.on_path - kSkidBeats) * read.words / read.on_path;
    return std::max(ready + read.on_path, taken + behind_skid + 1);
}

}  // namespace

ReadOrder::ReadOrder(const Rates& rates, bool is_sample)
    : window_(rates.machine->gmem.reads_in_flight),
      read_queue_cycles_(rates.read_queue_cycles()),
      ports_(rates.machine->layout.ports().size()),
      is_sample_(is_sample),
      exact_(rates.machine->gmem.model == GmemModel::ideal) {}

void ReadOrder::ask(int port, double arrival, const EntryRead& read, Count entries,
                    FillProgress& progress) {
    Window& window = ports_[port];
    // A unit that asks later may be nearer.
    std::size_t place = window.fills.size();
    while (place > 0 && window.fills[place - 1].issued == 0 &&
           window.fills[place - 1].arrival > arrival) {
        --place;
    }
    window.fills.insert(window.fills.begin() + static_cast<std::ptrdiff_t>(place),
                        {arrival, read, std::max<Count>(entries, 1), &progress});
    ++progress.pending;
    schedule_issue(port);
}

void ReadOrder::write(int port, double begin, double pace, Count bursts, const BusWrite& each) {
    Window& window = ports_[port];
    if (window.writing == window.writes.size()) {
        writers_.push_back(port);
        window.next_write = std::max(window.next_write, begin);
    }
    window.writes.push_back({begin, pace, bursts, each});
}

// Writes take the bus in their turn among the reads. They reach the DRAM in the same line, too, so
// one waits until all the reads before it have found room in the queue.
void ReadOrder::pass_writes(double before, double latency) {
    double& bus_free = dram_.next.memory_free;
    while (!writers_.empty()) {
        const auto port =
            std::ranges::min_element(writers_, {}, [&](int p) { return ports_[p].next_write; });
        Window& window = ports_[*port];
        if (window.next_write > before) return;
        Writes& writes = window.writes[window.writing];
        const double ready = window.next_write + latency;
        const double delay = std::max(0.0, reads_done_ - read_queue_cycles_ - ready);
        bus_free = std::max(bus_free, ready) +
                   (bus_free > ready ? writes.each.in_batch : writes.each.alone);
        window.write_delay += delay;
        window.next_write += delay + writes.pace;
        ++writes_passed_;
        if (--writes.left > 0) continue;
        if (++window.writing == window.writes.size()) {
            writers_.erase(port);
        } else {
            window.next_write = std::max(window.next_write, window.writes[window.writing].begin);
        }
    }
}

void ReadOrder::schedule_issue(int port) {
    Window& window = ports_[port];
    double time = kNever;
    if (window.issuing < window.fills.size() && window.in_flight < window_) {
        const Asked& fill = window.fills[window.issuing];
        // The staging store serves a read at a time, and would overtake the DRAM.
        const bool overlaps = !fill.read.staged && !window.fills[window.answering].read.staged;
        if (window.in_flight == 0 || overlaps) time = std::max(fill.arrival, window.issue_from);
        // A port has no more fills open than reads.
        const Count must_close = static_cast<Count>(window.issuing) - window_;
        if (must_close >= 0) time = std::max(time, window.fills[must_close].closed);
    }
    if (window.next_issue == kNever && time != kNever) issuers_.push_back(port);
    if (window.next_issue != kNever && time == kNever) {
        *std::ranges::find(issuers_, port) = issuers_.back();
        issuers_.pop_back();
    }
    window.next_issue = time;
}

void ReadOrder::issue(int port, double now) {
    Window& window = ports_[port];
    Asked& fill = window.fills[window.issuing];
    arbiter_free_ = now + 1;
    favoured_ = port + 1;
    if (fill.issued == 0) fill.progress->started = now;
    if (++fill.issued == fill.entries) ++window.issuing;
    ++window.in_flight;
    at_work_.set(bit_of(port));
    window.issue_from = now + kIssueCycles;
    Memory& memory = fill.read.staged ? staging_ : dram_;
    memory.reads.push_back({port, now});
    if (memory.reads.size() == 1) time_answer(memory);
    schedule_issue(port);
    // Another port's read seldom falls between the first two of a window.
    if (!exact_ && window.in_flight == 1 && window.next_issue == window.issue_from) {
        arbiter_free_ = window.issue_from;
        favoured_ = port;
    }
}

void ReadOrder::time_answer(Memory& memory) {
    Answer& answer = memory.next;
    answer.arrives = kNever;
    if (memory.reads.empty()) return;
    const Window& window = ports_[memory.reads.front().port];
    const EntryRead& read = window.fills[window.answering].read;
    if (!read.staged && !writers_.empty()) pass_writes(memory.reads.front().issued, read.latency);

    const double ready = std::max(memory.reads.front().issued + read.latency, answer.memory_free);
    answer.memory_free = ready + read.in_memory;
    if (!read.staged) reads_done_ = answer.memory_free;
    const double at_port = std::max(ready, answer.path_free);
    const double taken = std::max(at_port + 1, window.accepts_from);
    answer.path_free = std::max(leaves_path(read, at_port, taken), answer.memory_free);
    answer.arrives = std::max({answer.path_free, taken + read.words - 1, answer.at_head});
    answer.at_head = std::max(answer.at_head, window.accepts_from);
}

bool ReadOrder::take_answer(Memory& memory) {
    const int port = memory.reads.front().port;
    memory.reads.pop_front();
    Window& window = ports_[port];
    Asked& fill = window.fills[window.answering];
    const EntryRead& read = fill.read;
    const double now = memory.next.arrives;
    if (is_sample_ && !read.staged) answered_.push_back({port, window.answering, at_work_});

    const double handed_over = std::max(now + 1 + read.quantising, window.sender_free);
    window.sender_free = handed_over + read.words_out + 1;
    window.accepts_from = handed_over + read.restart;
    window.issue_from = std::max(window.issue_from, now);
    if (--window.in_flight == 0 && window.issuing == window.fills.size())
        at_work_.reset(bit_of(port));
    const bool last = ++window.answered == fill.entries;
    if (last) {
        FillProgress& progress = *fill.progress;
        --progress.pending;
        progress.read = handed_over - 1 - read.quantising;
        fill.closed = window.sender_free;
        progress.at_head = fill.closed - std::max(progress.started, window.last_fill_read);
        window.last_fill_read = fill.closed;
        window.answered = 0;
        ++window.answering;
    }
    ++effort_;
    time_answer(memory);
    schedule_issue(port);
    return last;
}

double ReadOrder::blocking(PortSet ports, double first_trips) const {
    const std::size_t split = std::min(second_trip_, answered_.size());
    const std::optional<double> first = blocking(std::span(answered_).first(split), ports, ports);
    std::optional<double> later = blocking(std::span(answered_).subspan(split), ports, ports);
    // Loops of one trip may leave the ports no time to be all at work again, as long ones would.
    if (!later) later = blocking(std::span(answered_).subspan(split), ports, {});
    if (first && later) return first_trips * *first + (1 - first_trips) * *later;
    return first.value_or(later.value_or(0));
}

std::optional<double> ReadOrder::blocking(std::span<const Answered> answers, PortSet ports,
                                          PortSet together) const {
    std::vector<double> accepts_from(ports_.size());
    double now = 0;
    double blocked = 0;
    double words = 0;
    for (const Answered& answer : answers) {
        if (!ports[bit_of(answer.port)] || (answer.at_work & together) != together) continue;
        const EntryRead& read = ports_[answer.port].fills[answer.fill].read;
        const double taken = std::max(now + 1, accepts_from[answer.port]);
        const double left = std::max(leaves_path(read, now, taken), taken);
        blocked += left - now - read.on_path;
        words += read.words;
        now = left;
        accepts_from[answer.port] =
            std::max(std::max(left, taken + read.words - 1) + 1 + read.quantising + read.restart,
                     taken + read.words_out + 1);
    }
    if (words == 0) return std::nullopt;
    return blocked / words;
}

double ReadOrder::next_time() const {
    double time = std::min(staging_.next.arrives, dram_.next.arrives);
    for (const int port : issuers_)
        time = std::min(time, std::max(ports_[port].next_issue, arbiter_free_));
    return time;
}

bool ReadOrder::advance(double limit) {
    while (!given_up()) {
        int issuer = -1;
        double issue_at = kNever;
        for (const int port : issuers_) {
            const double time = std::max(ports_[port].next_issue, arbiter_free_);
            if (time > issue_at) continue;
            if (time == issue_at &&
                std::pair(port < favoured_, port) > std::pair(issuer < favoured_, issuer))
                continue;
            issuer = port;
            issue_at = time;
        }
        Memory& memory = staging_.next.arrives < dram_.next.arrives ? staging_ : dram_;
        const double next = std::min(issue_at, memory.next.arrives);
        if (next == kNever || next > limit) break;
        if (issue_at < memory.next.arrives) {
            issue(issuer, issue_at);
        } else if (take_answer(memory)) {
            return true;
        }
    }
    return false;
}

}  // namespace tpusim::kohakutpu
