#include "analytic/crossbar/timeline.hpp"

#include <algorithm>

namespace tpusim {

Timeline::Timeline(std::size_t sites, Count window)
    : clocks_(kFixedClocks + 2 * sites), window_(window) {}

void Timeline::await(Stamp& latest, const Span& span, bool writing) const {
    for (const Use& use : uses_[static_cast<std::size_t>(span.store)]) {
        if (use.begin >= span.end || span.begin >= use.end) continue;
        if (use.written.time > latest.time) latest = use.written;
        if (writing && use.read.time > latest.time) latest = use.read;
    }
}

void Timeline::await_readers(Stamp& latest, const Span& span) const {
    for (const Use& use : uses_[static_cast<std::size_t>(span.store)]) {
        if (use.begin < span.end && span.begin < use.end && use.read.time > latest.time) latest = use.read;
    }
}

void Timeline::mark(const Span& span, bool writing, Stamp stamp) {
    if (span.begin == span.end) return;
    std::vector<Use>& uses = uses_[static_cast<std::size_t>(span.store)];
    auto use = std::ranges::find_if(uses, [&](const Use& known) {
        return known.begin == span.begin && known.end == span.end;
    });
    if (use == uses.end()) use = uses.insert(use, {span.begin, span.end});
    Stamp& last = writing ? use->written : use->read;
    stamp.serial = serial_++;
    stamp.replaced = last.serial;
    last = stamp;
}

Stamp Timeline::admission() const { return retired_.size() < window_ ? Stamp{} : retired_[oldest_]; }

void Timeline::retire(Stamp stamp) {
    stamp.serial = stamp.replaced = serial_++;
    if (retired_.size() < window_) {
        retired_.push_back(stamp);
        return;
    }
    retired_[oldest_] = stamp;
    if (++oldest_ == window_) oldest_ = 0;
}

void Timeline::extrapolate(const Moment& before, Count entered, double times) {
    std::array<double, kEngineCount> shifts{};
    for (std::size_t i = 0; i < kEngineCount; ++i) {
        shifts[i] = (clocks_[kEngineCount + i] - before.clocks[kEngineCount + i]) * times;
    }
    for (std::size_t i = 0; i < clocks_.size(); ++i) {
        clocks_[i] += (clocks_[i] - before.clocks[i]) * times;
    }
    // Storage that the loop used once, such as a resident operand, keeps its time.
    const auto move = [&](Stamp& stamp) {
        if (times < 0 ? stamp.serial >= before.serial : stamp.replaced >= entered) {
            stamp.time += shifts[index(stamp.engine)];
        }
    };
    for (std::vector<Use>& uses : uses_) {
        for (Use& use : uses) {
            move(use.written);
            move(use.read);
        }
    }
    std::ranges::for_each(retired_, move);
}

}  // namespace tpusim
