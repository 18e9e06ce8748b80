#include "analytic/interlocked/measures.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "isa/base/real.hpp"

namespace tpusim {
namespace {

/// Sums over the busiest core's passes through memory, in cycles.
struct PassTotals {
    PassTotals(const TimedStage& timed, const Machine& machine) : machine_(machine) {
        for (const Site& site : timed.survey.sites) {
            const double executions = timed.plan.executions[site.instruction->id];
            for (const Price::Routes& routes : timed.prices.sites[site.instruction->id].routes) {
                for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
                    const double share =
                        real(timed.prices.phases[phase].waves) / real(timed.survey.placement.waves);
                    if (executions * share > 0) add(routes.fresh[phase], executions * share, share);
                }
            }
        }
    }

    double longest_turn = 0;
    double refresh = 0;
    double longest_read = 0;
    double longest_write = 0;
    double channel_scatter = 0;
    double herd_scatter = 0;
    double miss_scatter = 0;
    double slice_scatter = 0;
    double queued = 0;
    double tight_loops = 0;
    double backed_up = 0;
    /// The most of any read.
    double refresh_in_slack = 0;
    double reads = 0;
    double requests = 0;
    /// Those read; and then sums that are weighted by them.
    double bytes = 0;
    double relayed = 0;
    double herded = 0;
    double reread = 0;
    double hitting = 0;
    double ragged = 0;
    double miss_trip = 0;
    double trip_in_slack = 0;
    double parting = 0;
    double queue_in_slack = 0;

private:
    void add(const Route& route, double passes, double share_of_waves) {
        constexpr double kLeastShareOfWaves = 0.2;
        const double scatter = std::sqrt(route.holds[Shared::channels] * route.dram.turn);
        const double pause = scatter > 0 ? route.dram.pause : 0;
        if (scatter > 0) longest_turn = std::max(longest_turn, route.dram.turn);
        if (machine_.gmem.channels > 1 || pause > 0) channel_scatter += passes * scatter;
        refresh = std::max(refresh, pause);
        if (route.slack <= 0) {
            tight_loops +=
                passes *
                std::max({route.holds[Shared::network_in], route.holds[Shared::network_out],
                          route.holds[Shared::banks], route.holds[Shared::channels]});
        }
        if (machine_.has_cache() && machine_.l2.slices > 1) {
            slice_scatter +=
                passes * std::sqrt(route.holds[Shared::banks] * route.block_in_bank * route.askers);
        }
        backed_up += passes * route.holds[Shared::channels] * route.backed_up;
        if (route.writes) {
            longest_write =
                std::max({longest_write, route.holds[Shared::channels],
                          route.holds[Shared::network_out], route.holds[Shared::banks]});
            return;
        }
        add_read(route, passes);
        if (!machine_.has_cache()) herd_scatter += passes * scatter * std::sqrt(route.askers - 1);
        if (share_of_waves >= kLeastShareOfWaves && pause > 0)
            refresh_in_slack =
                std::max(refresh_in_slack, pause / (pause + std::max(0.0, route.slack)));
    }

    void add_read(const Route& route, double passes) {
        // A read that is a small part of the bytes in flight still holds up its step.
        constexpr double kFewestWindows = 0.2;
        const double variance =
            std::max(route.delayed * (1 - route.delayed), route.stray * (1 - route.stray));
        const double windows = route.asked / machine_.cluster.bytes_in_flight.real();
        miss_scatter +=
            passes * std::sqrt(variance) * route.miss * std::max(windows, kFewestWindows);
        queued += passes * route.wait;
        reads += passes;
        requests += passes * route.requests;
        const double asked = passes * route.asked;
        bytes += asked;
        if (route.relayed) relayed += asked;
        herded += asked * (1 - 1 / route.askers);
        if (route.leader >= 0) reread += asked;
        hitting += asked * (1 - route.delayed);
        const double whole = std::min(1.0, route.blocks_in_run) * machine_.request_block().real();
        ragged += asked * std::max(0.0, 1 - route.request / whole);
        longest_read = std::max(longest_read, route.least);
        miss_trip += asked * (route.least + route.miss * (1 - route.delayed));
        trip_in_slack += asked * route.least / (route.least + std::max(0.0, route.slack) + 1);
        parting += asked * route.parting.first;
        queue_in_slack += asked * route.wait /
                          std::max(1.0, route.least + route.wait + std::max(0.0, route.slack));
    }

    const Machine& machine_;
};

/// The same for its own units.
struct UnitTotals {
    explicit UnitTotals(const TimedStage& timed) {
        const Wait wait =
            timed.survey.placement.uses_clusters ? Wait::array_for_memory : Wait::core_for_memory;
        for (const Site& site : timed.survey.sites) {
            const int id = site.instruction->id;
            const double executions = timed.plan.executions[id];
            const Price& price = timed.prices.sites[id];
            waiting += timed.path.sites[id].waited[static_cast<std::size_t>(wait)];
            if (site.as<Gemm>() != nullptr) array += executions * price.work;
            if (site.as<VectorRun>() != nullptr) vector += executions * price.work;
            if (const auto* fill = site.as<Fill>()) {
                relays[static_cast<std::size_t>(fill->side)] += executions * price.relay;
                buffers = std::max(buffers, fill->to.depth);
            }
        }
    }

    double waiting = 0;
    double array = 0;
    double vector = 0;
    std::array<double, 2> relays{};
    Count buffers = 1;
};

}  // namespace

Measures::Measures(const TimedStage& timed, const MemoryUse& use, const Machine& machine) {
    const PassTotals passes(timed, machine);
    const UnitTotals units(timed);
    const ByShared<double>& held = timed.path.held;
    const double cycles = timed.launch + timed.path.cycles;
    const auto set = [&](Measure which, double part, double whole) {
        values_[static_cast<std::size_t>(which)] =
            std::clamp(part / std::max(1.0, whole), 0.0, 1.0);
    };
    const auto set_time = [&](Measure which, double time) { set(which, time, cycles); };
    const auto set_if = [&](Measure which, bool holds) { set(which, holds ? 1 : 0, 1); };

    const double network = std::max(held[Shared::network_in], held[Shared::network_out]);
    const double memory = std::max({network, held[Shared::channels], held[Shared::banks]});
    set_time(Measure::array, units.array);
    set_time(Measure::vector, units.vector);
    set_time(Measure::banks, held[Shared::banks]);
    set_time(Measure::in_flight, held[Shared::reads_in_flight]);
    set_time(Measure::relay, std::ranges::max(units.relays));
    set_time(Measure::dram_writes, use.written_back / timed.router.dram().bandwidth());
    set_time(Measure::launch, timed.launch);
    set_time(Measure::tight_loops, passes.tight_loops);
    set_time(Measure::backed_up, passes.backed_up);
    set_time(Measure::slice_scatter, passes.slice_scatter);
    set_time(Measure::long_drift, use.drifting_far / timed.router.dram().bandwidth());
    set(Measure::herded, passes.herded, passes.bytes);
    set(Measure::reread, passes.reread, passes.bytes);
    set(Measure::long_reads, passes.bytes,
        passes.bytes + passes.reads * machine.cluster.bytes_in_flight.real());
    const double cores = real(timed.survey.placement.cores);
    set(Measure::few_cores, 1, cores);
    set(Measure::many_cores, cores, cores + 32);
    set(Measure::few_reads, 10, passes.reads + 10);
    set(Measure::many_reads, passes.reads, passes.reads + 100);
    const bool fair = timed.router.network().is_fair();
    const double flits = fair ? 0 : real(machine.tiles.packet_flits(machine.request_block()));
    const double buffer = fair ? 0 : real(machine.noc.buffer_flits);
    set(Measure::deep_routers, buffer, flits + buffer);
    set_if(Measure::rectangular, timed.survey.is_rectangular());
    set_if(Measure::cache, machine.has_cache());
    set_if(Measure::routers, !fair);
    set_time(Measure::waiting, units.waiting);
    set_time(Measure::network, network);
    set_time(Measure::write_link, held[Shared::network_out]);
    set_time(Measure::dram, held[Shared::channels]);
    set_time(Measure::memory, memory);
    set_time(Measure::unoverlapped,
             timed.path.cycles - std::max({memory, units.array, units.vector, held[Shared::link_in],
                                           units.relays[0], units.relays[1]}));
    set_time(Measure::opening, timed.prices.stagger.opening);
    set_time(Measure::starved, timed.prices.stagger.starved);
    set_time(Measure::straggle, timed.prices.stagger.straggle);
    set_time(Measure::parting, passes.parting / std::max(1.0, passes.bytes));
    set_time(Measure::longest_turn, passes.longest_turn);
    set_time(Measure::refresh, passes.refresh);
    set_time(Measure::channel_scatter, passes.channel_scatter);
    set_time(Measure::uncached_scatter, machine.has_cache() ? 0 : passes.channel_scatter);
    set_time(Measure::herd_scatter, passes.herd_scatter);
    set_time(Measure::miss_scatter, passes.miss_scatter);
    set_time(Measure::queued, passes.queued);
    set_time(Measure::drift, use.drifting / timed.router.dram().bandwidth());
    const double writes = use.written_back / std::max(1.0, use.written_back + use.fetched);
    set_time(Measure::mixed, held[Shared::channels] * 4 * writes * (1 - writes));
    set(Measure::marginal, use.marginal, use.fetched);
    set(Measure::queue_in_slack, passes.queue_in_slack, passes.bytes);
    set(Measure::refresh_in_slack, passes.refresh_in_slack, 1);
    set(Measure::relayed, passes.relayed, passes.bytes);
    set(Measure::unrelayed, passes.bytes - passes.relayed, passes.bytes);
    set(Measure::few_buffers, 1, real(units.buffers));
    set(Measure::few_requests, passes.reads, passes.reads + passes.requests);
    set_time(Measure::own_link, held[Shared::link_in]);
    std::array busy = {units.array,
                       units.vector,
                       std::ranges::max(units.relays),
                       network,
                       held[Shared::channels],
                       held[Shared::banks],
                       held[Shared::link_in],
                       held[Shared::reads_in_flight]};
    std::ranges::sort(busy, std::greater{});
    set_time(Measure::second_busiest, busy[1]);
    set_time(Measure::longest_read, passes.longest_read);
    set_time(Measure::longest_write, passes.longest_write);
    set(Measure::trip_in_slack, passes.trip_in_slack, passes.bytes);
    set(Measure::turn_in_trip, passes.longest_turn,
        passes.longest_turn + passes.miss_trip / std::max(1.0, passes.bytes));
    set(Measure::hitting, passes.hitting, passes.bytes);
    set(Measure::ragged, passes.ragged, passes.bytes);
    const double window = machine.cluster.bytes_in_flight.real();
    set(Measure::short_reads, passes.reads * window, passes.bytes + passes.reads * window);
    set(Measure::long_requests, passes.bytes, passes.requests * window);
    const double moved = machine.has_cache() ? use.fetched + use.written_back : 0;
    set(Measure::turnover, moved, moved + 10 * machine.l2.size.real());
    const double tied = real(cores_tied(timed.survey));
    set(Measure::tied, tied, cores);
    set(Measure::untied, cores - tied, cores);
    const double waves = real(timed.survey.placement.waves);
    set(Measure::few_waves, 1, waves);
    set(Measure::many_waves, waves, waves + 10);
    set(Measure::few_channels, 1, real(machine.gmem.channels));
    set_if(Measure::out_of_step, !timed.plan.in_step);
    set_if(Measure::channels_followed, timed.plan.follows_channels());
    set_if(Measure::channels_by_odds,
           !machine.has_cache() && machine.gmem.channels > 1 && !timed.plan.follows_channels());
    set_if(Measure::triangular, !timed.survey.is_rectangular());
    set_if(Measure::no_array, !timed.survey.placement.uses_clusters);
    set_if(Measure::no_cache, !machine.has_cache());
    set_if(Measure::fair_network, timed.router.network().is_fair());
}

}  // namespace tpusim
