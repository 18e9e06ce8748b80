#include "hw/network/flit/router.hpp"

#include <bit>
#include <utility>

#include "hw/network/flit/switch_allocator.hpp"

namespace tpusim {

// A hop's last cycle is the output register's. Each stage between the queue and that register
// holds a flit too, beyond the queue's own depth.
Router::Router(SwitchAllocator& allocator, std::vector<Direction> routes,
               const Machine::Noc& design)
    : allocator_(allocator),
      routes_(std::move(routes)),
      queue_cycles_(design.hop_cycles - 1_cy),
      capacity_(design.buffer_flits + design.hop_cycles.count() - 2) {
    for (unsigned i = 0; i < kDirections; ++i) {
        inputs_[i].router = outputs_[i].router = this;
        inputs_[i].side = i;
    }
}

Count Router::queued_flits() const {
    Count flits = 0;
    for (const Input& input : inputs_) flits += input.queue.size();
    return flits;
}

void Router::Input::deliver(const Flit& flit, Cycles at) {
    const Cycles ready = at + router->queue_cycles_;
    router->allocator_.give_turn(*this, ready, queue.empty());
    queue.push(flit, ready);
}

Flit Router::Input::take(Cycles now) {
    const Flit flit = queue.pop();
    router->allocator_.give_turn(*this, std::max(queue.stale_ready_at(), now + 1_cy),
                                 !queue.empty());
    made_room(now);
    return flit;
}

void Router::Output::link_frees(Cycles at) {
    for (; sleepers != 0; sleepers &= sleepers - 1) {
        router->allocator_.give_turn(router->inputs_[std::countr_zero(sleepers)], at, true);
    }
}

}  // namespace tpusim
