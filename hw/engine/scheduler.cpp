#include "hw/engine/scheduler.hpp"

#include <sysc/kernel/sc_simcontext.h>
// It also holds the guard that stops a link against another version or standard of the library.
#include <sysc/kernel/sc_ver.h>

#include <utility>

#include "hw/engine/module.hpp"
#include "isa/base/error.hpp"

namespace tpusim {
namespace {

constexpr int kEventsBetweenAsking = 1 << 16;

}  // namespace

Scheduler::Scheduler(const sc_core::sc_module_name& name, double clock_hz, Cycles quantum)
    : sc_module(name),
      period_(1 / clock_hz, sc_core::SC_SEC),
      quantum_(quantum),
      events_until_asking_(kEventsBetweenAsking) {
    if (period_ == sc_core::SC_ZERO_TIME) {
        refuse("a cycle is shorter than SystemC's time resolution; make the resolution finer");
    }
#if SC_VERSION_MAJOR < 3
    SC_HAS_PROCESS(Scheduler);
#endif
    SC_METHOD(synchronise);
    sensitive << resume_;
    dont_initialize();
}

void Scheduler::run(Client& client, Cycles limit) {
    client_ = &client;
    limit_ = limit;
    paused_ = false;
    resume_.notify(sc_core::SC_ZERO_TIME);
}

void Scheduler::align(Cycles cycle) {
    aligned_time_ = sc_core::sc_time_stamp();
    aligned_cycle_ = cycle;
}

sc_core::sc_time Scheduler::duration_of(Cycles cycles) const {
    const auto most = static_cast<Count>(sc_core::sc_max_time().value() / 2 / period_.value());
    return sc_core::sc_time::from_value(std::min(cycles.count(), most) * period_.value());
}

Cycles Scheduler::cycle_at(const sc_core::sc_time& time) const {
    return aligned_cycle_ +
           Cycles(static_cast<Count>((time - aligned_time_).value() / period_.value()));
}

void Scheduler::open_transaction() {
    if (open_transactions_++ == 0) set_horizon();
}

void Scheduler::set_horizon() {
    const Cycles ahead = open_transactions_ > 0 ? 0_cy : quantum_;
    horizon_ = std::min(limit_, cycle_at(sc_core::sc_time_stamp()) + ahead + 1_cy);
}

void Scheduler::synchronise() {
    Client* client = client_;
    if (client == nullptr) return;
    try {
        if (const std::optional<Outcome> outcome = serve()) {
            client_ = nullptr;
            client->halted(*outcome);
        }
    } catch (...) {
        // SystemC would turn it into a report of its own, and end the whole platform.
        client_ = nullptr;
        client->failed(std::current_exception());
    }
}

std::optional<Scheduler::Outcome> Scheduler::serve() {
    set_horizon();
    Cycles cycle;
    while ((cycle = calendar_.next_busy_cycle()) < horizon_) {
        calendar_.move_to(cycle);
        for (Calendar::Event event; calendar_.take(event); --events_until_asking_) {
            event.module->serve(event.message, cycle);
        }
        if (paused_) return Outcome::paused;
        if (events_until_asking_ > 0) continue;
        events_until_asking_ = kEventsBetweenAsking;
        if (!client_->carry_on()) return Outcome::stopped;
    }
    if (cycle >= kNever && open_transactions_ == 0) return Outcome::drained;
    if (horizon_ >= limit_ || (cycle >= limit_ && open_transactions_ == 0)) {
        calendar_.move_to(std::max(limit_, now()));
        return Outcome::stopped;
    }
    if (const Cycles next = std::min(cycle, limit_); next < kNever) {
        if (cycle_at(time_of(next)) != next)
            refuse("the run outlasts SystemC's range of time; make its resolution coarser");
        expect(next);
    }
    return std::nullopt;
}

}  // namespace tpusim
