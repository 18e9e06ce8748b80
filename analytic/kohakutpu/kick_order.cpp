#include "analytic/kohakutpu/kick_order.hpp"

#include <algorithm>

#include "analytic/kohakutpu/handshakes.hpp"

namespace tpusim::kohakutpu {

KickOrder::KickOrder(const Rates& rates, Count cores, Count per_kick)
    : rates_(&rates),
      per_kick_(per_kick),
      cores_(cores),
      on_link_(rates.machine->layout.ports().size()),
      last_(cores - 1),
      free_(-rates.kick) {}

void KickOrder::offer(Count core, Count instructions, double from, int port) {
    Core& state = cores_[core];
    state.port = port;
    state.unsent = instructions;
    state.offered_from = from;
    state.read_out.clear();
    state.signals.clear();
    state.taken = 0;
    find_ready(state);
    first_ready_ = std::ranges::min_element(cores_, {}, &Core::ready)->ready;
}

double KickOrder::read_out(Count core, Count ahead) const {
    return ahead < kicked(core) ? cores_[core].read_out[cores_[core].taken + ahead] : kNever;
}

void KickOrder::signalled(Count core, double time) {
    Core& state = cores_[core];
    state.signals.push_back(state.signals.empty() ? time : std::max(time, state.signals.back()));
    if (state.ready != kNever) return;
    find_ready(state);
    first_ready_ = std::min(first_ready_, state.ready);
}

void KickOrder::find_ready(Core& core) const {
    const Count must_finish =
        std::ssize(core.read_out) + per_kick_ - rates_->machine->dispatch.instruction_queue;
    if (core.unsent == 0 || must_finish > std::ssize(core.signals)) {
        core.ready = kNever;
    } else {
        core.ready = must_finish > 0 ? core.signals[must_finish - 1] : core.offered_from;
    }
}

double KickOrder::link_delay(int port, double last, double flits) const {
    const std::vector<double>& times = on_link_[port];
    double delay = 0;
    for (auto time = std::ranges::upper_bound(times, last - flits);
         time != times.end() && *time <= last + delay; ++time) {
        delay += 1;
    }
    return delay;
}

bool KickOrder::kick() {
    const double now = next_time();
    do {
        last_ = (last_ + 1) % std::ssize(cores_);
    } while (cores_[last_].ready > now);
    Core& core = cores_[last_];
    const bool awaited = kicked(last_) == 0;
    core.awaited = 0;
    free_ = now + rates_->kick;
    for (Count left = std::min(per_kick_, core.unsent); left > 0; --left, --core.unsent) {
        free_ += rates_->flit;
        core.read_out.push_back(free_);
        on_link_[core.port].push_back(free_ + kDispatcherPath);
    }
    find_ready(core);
    first_ready_ = std::ranges::min_element(cores_, {}, &Core::ready)->ready;
    return awaited;
}

}  // namespace tpusim::kohakutpu
