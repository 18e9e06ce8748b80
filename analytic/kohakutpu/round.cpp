#include "analytic/kohakutpu/round.hpp"

#include <algorithm>

#include "analytic/kohakutpu/group.hpp"
#include "analytic/kohakutpu/handshakes.hpp"
#include "isa/machine/interlink.hpp"

namespace tpusim::kohakutpu {
namespace {

/// When the `wanted`th signal of a unit reaches the dispatcher, or its last if it sends fewer.
double signal_time(Unit& unit, double wanted) {
    std::ranges::stable_sort(unit.signals, {}, &Signals::last);
    // Later streams of other units may have put off the last since it was noted.
    if (wanted >= unit.signal_count) {
        const double noted = unit.signals.empty() ? 0 : unit.signals.back().last;
        return unit.signal_sent < 0 ? noted : std::max(noted, unit.signalled());
    }
    for (const Signals& signals : unit.signals) {
        if (wanted <= signals.count) {
            const double part = signals.count > 1 ? (wanted - 1) / (signals.count - 1) : 0;
            return signals.first + part * (signals.last - signals.first);
        }
        wanted -= signals.count;
    }
    return 0;
}

/// Whether to follow each credit: a seed is less than what is sent, and no kick has a loop, whose
/// trips would then have to be visited.
bool counts_each_credit(const Round& round) {
    double fewest = std::numeric_limits<double>::infinity();
    double flits = 0;
    for (const DispatchStep& step : round.steps) {
        if (const auto* seed = std::get_if<SeedCredits>(&step)) {
            fewest = std::min(fewest, real(seed->credits));
        } else if (const auto* kick = std::get_if<Kick>(&step)) {
            for (const Node& node : kick->body) {
                if (std::holds_alternative<Loop>(node.content)) return false;
            }
            flits += flits_of(kick->body, IndexSpreads(kFirstGridIndex));
        }
    }
    return fewest < flits;
}

}  // namespace

RoundTimeline::Kicked::Kicked(Fabric& fabric, Unit& on, bool cluster)
    : unit(&on),
      sequencer(plan, StreamTimeline(fabric, cluster ? &on : nullptr, cluster ? nullptr : &on,
                                     DispatchClock(fabric.rates()))) {}

RoundTimeline::RoundTimeline(const Round& round, MachineState& state, ReadOrder* reads,
                             Pricing pricing)
    : state_(state),
      fabric_(state.rates, state.routes, reads, true),
      pricing_(std::move(pricing)),
      counts_credits_(counts_each_credit(round)) {
    fabric_.carry_over(state.earlier_sweeps);
}

void RoundTimeline::follow(const DispatchStep& step) {
    if (const auto* seed = std::get_if<SeedCredits>(&step)) return follow(*seed);
    if (const auto* kick = std::get_if<Kick>(&step)) return follow(*kick);
    if (const auto* await = std::get_if<Await>(&step)) return follow(*await);
    follow(std::get<Barrier>(step));
}

void RoundTimeline::follow(const SeedCredits& seed) {
    credits_ = real(seed.credits);
    std::multiset<double>& returned = fabric_.returned_credits();
    returned.erase(returned.begin(), returned.upper_bound(now_));
}

void RoundTimeline::follow(const Kick& kick) {
    const Rates& rates = state_.rates;
    Kicked& kicked = stream_of(kick.unit);
    kicked.plan.push_back({KickAt{now_}});
    const double flits = flits_of(kick.body, IndexSpreads(kFirstGridIndex));
    Plan tasks;
    extend_plan(counts_credits_ ? tasks : kicked.plan, kick.body, kFirstGridIndex, rates,
                state_.vector_core(kick.unit));
    if (counts_credits_) now_ += send_on_credit(tasks, kicked.plan);
    if (flits == 0) return;
    const double cycles = flits * rates.flit + rates.kick;
    kicked.flits += flits;
    now_ += cycles;
    // The host sets up the first kick before the clock starts.
    times_.dispatcher_busy += times_.dispatcher_busy > 0 ? cycles : cycles - rates.kick;
    await_backlog(kicked);
    times_.cycles = std::max(times_.cycles, now_ - rates.kick + 1);
}

void RoundTimeline::follow(const Await& await) {
    double& awaited = awaited_[reading_order(await.unit, state_.rates.machine->layout)];
    awaited += real(await.signals);
    wait_for(fabric_.unit(await.unit), awaited);
}

void RoundTimeline::follow(const Barrier& barrier) {
    price_until([&] { return is_known(barrier); });
    for (const auto& [order, kicked] : kicked_) {
        if (kicked.flits > 0) note_done(kicked.unit->signalled());
    }
}

bool RoundTimeline::is_known(const Await& await) {
    const int order = reading_order(await.unit, state_.rates.machine->layout);
    return fabric_.unit(await.unit).signal_count >= awaited_[order] + real(await.signals);
}

bool RoundTimeline::is_known(const Barrier& /*barrier*/) const {
    return std::ranges::all_of(sequencers_, &Sequencer::done);
}

void RoundTimeline::price_until(const std::function<bool()>& enough) {
    if (pricing_) return pricing_(enough);
    price_together(sequencers_, fabric_.reads(), enough);
}

std::optional<StageOutcome> RoundTimeline::finish(StageFigures& figures) {
    price_until({});
    const ReadOrder* reads = fabric_.reads();
    if (reads != nullptr && (reads->given_up() || reads->is_sample())) return std::nullopt;
    if (interlink::mesh_count(*state_.rates.machine) > 1) {
        for (const auto& [order, unit] : fabric_.units())
            state_.last_sweeps[order] = {unit.array_free, unit.accumulator_free};
    }
    return write_figures(times_, fabric_, sequencers_, figures);
}

RoundTimeline::Kicked& RoundTimeline::stream_of(Coord cell) {
    const Layout& layout = state_.rates.machine->layout;
    const auto [found, fresh] = kicked_.try_emplace(
        reading_order(cell, layout), fabric_, fabric_.unit(cell), layout.at(cell) == Cell::cluster);
    if (fresh) sequencers_.push_back(&found->second.sequencer);
    return found->second;
}

/// Appends a kick's tasks, each instruction once it has a credit. Returns the cycles of
/// waiting.
double RoundTimeline::send_on_credit(const Plan& tasks, Plan& plan) {
    const double flit = state_.rates.flit;
    double sent = 0;
    double waited = 0;
    for (const Task& task : tasks) {
        if (task.flits == 0) plan.push_back(task);
        for (Count i = 0; real(i) < task.flits; ++i) {
            // A kick's last instruction returns none.
            if (sent > 0) plan.push_back({ReturnCredit{}});
            const double due = now_ + waited + sent * flit;
            const double start = take_credit() + (sent == 0 ? kFirstWordOfKick : 0);
            if (start > due) {
                waited += start - due;
                plan.push_back({KickAt{start}});
            }
            plan.push_back({task.action, task.id, task.unit, 1});
            sent += 1;
        }
    }
    return waited;
}

/// When the next credit arrives. One that is at hand, or that never comes, holds nothing up.
double RoundTimeline::take_credit() {
    constexpr double kAtHand = -std::numeric_limits<double>::infinity();
    if (credits_ > 0) {
        credits_ -= 1;
        return kAtHand;
    }
    std::multiset<double>& returned = fabric_.returned_credits();
    price_until([&] {
        return !returned.empty() &&
               std::ranges::all_of(sequencers_, [&](const Sequencer* sequencer) {
                   return sequencer->done() || sequencer->ready() >= *returned.begin();
               });
    });
    return returned.empty() ? kAtHand : returned.extract(returned.begin()).value();
}

/// A kick of more than the credits, or than the queues on the way hold, ends only as the unit
/// gets through it.
void RoundTimeline::await_backlog(Kicked& kicked) {
    const Rates& rates = state_.rates;
    const double queues = real(rates.machine->dispatch.instruction_queue) +
                          rates.router_flits * kicked.unit->route->routers_from_dispatcher;
    const double finished = kicked.flits - (counts_credits_ ? queues : std::min(credits_, queues));
    if (finished <= 0) return;
    price_until([&] { return kicked.unit->signal_count >= finished; });
    now_ = std::max(now_, signal_time(*kicked.unit, finished) + rates.flit + rates.kick);
}

void RoundTimeline::wait_for(Unit& unit, double signals) {
    price_until([&] { return unit.signal_count >= signals; });
    if (signals > 0) note_done(signal_time(unit, signals));
}

void RoundTimeline::note_done(double arrival) {
    times_.cycles = std::max(times_.cycles, arrival + 1);
    now_ = std::max(now_, arrival + state_.rates.kick);
}

std::optional<StageOutcome> time_round(const Round& round, MachineState& state, ReadOrder* reads,
                                       StageFigures& figures) {
    auto kicks = std::ranges::count_if(
        round.steps, [](const DispatchStep& step) { return std::holds_alternative<Kick>(step); });
    RoundTimeline dispatcher(round, state, reads);
    for (const DispatchStep& step : round.steps) {
        dispatcher.follow(step);
        // With no kick to come, everything can be priced before any signal is looked at.
        if (std::holds_alternative<Kick>(step) && --kicks == 0) dispatcher.price_until({});
    }
    return dispatcher.finish(figures);
}

}  // namespace tpusim::kohakutpu
