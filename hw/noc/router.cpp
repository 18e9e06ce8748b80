#include "hw/noc/router.hpp"

#include <bit>
#include <utility>

namespace tpusim {

// A hop's last cycle is the output register's. Each stage between the queue and that register
// holds a flit too, beyond the queue's own depth.
Router::Router(Calendar& calendar, std::vector<Direction> routes, Cycles hop_cycles,
               Count buffer_flits)
    : Module("router", calendar),
      routes_(std::move(routes)),
      queue_cycles_(hop_cycles - 1_cy),
      capacity_(buffer_flits + hop_cycles.count() - 2) {
    for (Input& input : inputs_) input.router = this;
}

Count Router::queued_flits() const {
    Count flits = 0;
    for (const Input& input : inputs_) flits += input.queue.size();
    return flits;
}

bool Router::Input::has_room(const Flit& /*flit*/) const {
    return queue.size() < router->capacity_;
}

void Router::Input::deliver(const Flit& flit, Cycles at) {
    const Cycles ready = at + router->queue_cycles_;
    if (queue.empty()) {
        ready_at = ready;
        router->wake_at(ready);
    }
    queue.push(flit, ready);
}

Cycles Router::Input::forward(Cycles now) {
    Link& link = router->output(router->routes_[static_cast<std::size_t>(queue.front().to)]);
    if (link.free_at() > now) return link.free_at();
    link.send(queue.pop(), now);
    ready_at = queue.ready_at();
    made_room(now);
    return ready_at;
}

Cycles Router::step(Cycles now) {
    unsigned ready = 0;
    Cycles next = kNever;
    for (int i = 0; i < kDirections; ++i) {
        const Cycles at = inputs_[i].ready_at;
        ready |= (at <= now ? 1U : 0U) << i;
        next = std::min(next, at <= now ? kNever : at);
    }
    const auto first =
        static_cast<int>(static_cast<std::uint64_t>((now - origin_).count()) % kDirections);
    // Two copies side by side, so that one shift puts the inputs in priority order.
    unsigned turn = ((ready | ready << kDirections) >> first) & ((1U << kDirections) - 1);
    for (; turn != 0; turn &= turn - 1) {
        const int input = first + std::countr_zero(turn);
        next =
            std::min(next, inputs_[input < kDirections ? input : input - kDirections].forward(now));
    }
    return next;
}

}  // namespace tpusim
