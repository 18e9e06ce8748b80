#include "analytic/interlocked/timeline.hpp"

#include <algorithm>

namespace tpusim {

Timeline::Timeline(const std::vector<Execution>& executions, std::size_t sites, Count window)
    : executions_(executions), clocks_(kWaits + kWaitCount * sites), window_(window) {
    done_at_.reserve(executions.size());
    for (Held& held : held_) held.finished.reserve(executions.size() / 2);
}

Stamp Timeline::stamp_of(Count number, double time) const {
    return {time + offset_, executions_[number].site->instruction->id};
}

Stamp Timeline::admit() {
    Held* first = nullptr;
    for (Held& held : held_) {
        if (serial() < window_ || held.oldest == held.finished.size()) continue;
        if (first == nullptr ||
            held.finished[held.oldest].first < first->finished[first->oldest].first) {
            first = &held;
        }
    }
    if (first != nullptr) {
        const auto [time, number] = first->finished[first->oldest++];
        if (time + offset_ > admitted_.time) admitted_ = stamp_of(number, time);
    }
    Stamp latest = admitted_;
    for (const std::int32_t number : executions_[serial()].after) {
        if (number != Execution::kNone && done_at(number) >= latest.time)
            latest = stamp_of(number, done_at_[number]);
    }
    return latest;
}

void Timeline::finish(double time) {
    const Actor actor = executions_[serial()].actor;
    done(actor) = std::max(done(actor), time);
    held_[index(actor)].finished.emplace_back(done(actor) - offset_, serial());
    done_at_.push_back(done(actor) - offset_);
}

Count Timeline::room_at(double time) const {
    Count room = window_ - 1;
    for (const Held& held : held_) {
        for (std::size_t i = held.finished.size(); i-- > held.oldest; --room) {
            if (held.finished[i].first + offset_ <= time) break;
        }
    }
    return room;
}

void Timeline::extrapolate(const Moment& before, Count entered, double times) {
    const auto gain = [&](std::size_t clock) { return clocks_[clock] - before.clocks[clock]; };
    // A clock that gained on every result and resource was only catching up, and will not keep that
    // pace.
    double pace = gain(index(Actor::run));
    for (std::size_t i = kActorCount; i < 2 * kActorCount; ++i) pace = std::max(pace, gain(i));
    for (std::size_t i = kOthers; i < kWaits; ++i) pace = std::max(pace, gain(i));
    const auto shift_of = [&](std::size_t clock) {
        return (clock < kFixedClocks && times > 0 ? std::min(pace, gain(clock)) : gain(clock)) *
               times;
    };
    const Count from = times < 0 ? before.serial : entered;
    std::array<double, kActorCount> shifts{};
    for (std::size_t actor = 0; actor < kActorCount; ++actor) {
        shifts[actor] = shift_of(kActorCount + actor);
        Held& held = held_[actor];
        for (std::size_t i = held.oldest; i < held.finished.size(); ++i) {
            if (held.finished[i].second >= from) held.finished[i].first += shifts[actor];
        }
    }
    for (Count number = from; number < serial(); ++number) {
        // Storage that the loop used once, such as a resident operand, keeps its time.
        const Execution& execution = executions_[number];
        if (times < 0 || execution.replaces >= from)
            done_at_[number] += shifts[index(execution.actor)];
    }
    for (std::size_t i = 0; i < clocks_.size(); ++i) clocks_[i] += shift_of(i);
}

void Timeline::repeat_in_step(const Moment& before, double times) {
    const auto last_done = [](const std::vector<double>& clocks) {
        return *std::max_element(clocks.begin() + kActorCount, clocks.begin() + 2 * kActorCount);
    };
    const std::size_t array = index(Actor::sweep);
    const double shift = times * std::max(last_done(clocks_) - last_done(before.clocks),
                                          clocks_[array] - before.clocks[array]);
    offset_ += shift;
    admitted_.time += shift;
    for (std::size_t i = 0; i < clocks_.size(); ++i) {
        clocks_[i] += i < kFixedClocks ? shift : (clocks_[i] - before.clocks[i]) * times;
    }
}

}  // namespace tpusim
