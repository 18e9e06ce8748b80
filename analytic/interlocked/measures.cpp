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

using Values = std::array<double, static_cast<std::size_t>(Measure::count)>;

class Measurer {
public:
    Measurer(const TimedStage& timed, const MemoryUse& use, const Machine& machine)
        : timed_(timed),
          use_(use),
          machine_(machine),
          passes_(timed, machine),
          units_(timed),
          held_(timed.path.held) {}

    Values measure() {
        set_busy_times();
        set_delays();
        set_reads();
        set_sizes();
        set_kinds();
        return values_;
    }

private:
    void set(Measure which, double part, double whole) {
        values_[static_cast<std::size_t>(which)] =
            std::clamp(part / std::max(1.0, whole), 0.0, 1.0);
    }
    void set_time(Measure which, double time) {
        set(which, time, timed_.launch + timed_.path.cycles);
    }
    void set_at_dram(Measure which, double bytes) {
        set_time(which, bytes / timed_.router.dram().bandwidth());
    }
    void set_if(Measure which, bool holds) { set(which, holds ? 1 : 0, 1); }

    void set_busy_times() {
        const double network = std::max(held_[Shared::network_in], held_[Shared::network_out]);
        const double memory = std::max({network, held_[Shared::channels], held_[Shared::banks]});
        const double relay = std::ranges::max(units_.relays);
        const double link = held_[Shared::link_in];
        set_time(Measure::array, units_.array);
        set_time(Measure::vector, units_.vector);
        set_time(Measure::waiting, units_.waiting);
        set_time(Measure::network, network);
        set_time(Measure::write_link, held_[Shared::network_out]);
        set_time(Measure::dram, held_[Shared::channels]);
        set_time(Measure::memory, memory);
        set_time(Measure::banks, held_[Shared::banks]);
        set_time(Measure::in_flight, held_[Shared::reads_in_flight]);
        set_time(Measure::relay, relay);
        set_at_dram(Measure::dram_writes, use_.written_back);
        set_time(Measure::launch, timed_.launch);
        set_time(Measure::own_link, link);
        std::array busy = {units_.array,
                           units_.vector,
                           relay,
                           link,
                           network,
                           held_[Shared::channels],
                           held_[Shared::banks],
                           held_[Shared::reads_in_flight]};
        std::ranges::sort(busy, std::greater{});
        set_time(Measure::second_busiest, busy[1]);
        set_time(Measure::tight_loops, passes_.tight_loops);
        set_time(Measure::backed_up, passes_.backed_up);
        set_time(Measure::unoverlapped,
                 timed_.path.cycles - std::max({memory, units_.array, units_.vector, link, relay}));
        const double writes = use_.written_back / std::max(1.0, use_.written_back + use_.fetched);
        set_time(Measure::mixed, held_[Shared::channels] * 4 * writes * (1 - writes));
    }

    void set_delays() {
        set_time(Measure::opening, timed_.prices.stagger.opening);
        set_time(Measure::starved, timed_.prices.stagger.starved);
        set_time(Measure::straggle, timed_.prices.stagger.straggle);
        set_time(Measure::parting, passes_.parting / std::max(1.0, passes_.bytes));
        set_time(Measure::longest_turn, passes_.longest_turn);
        set_time(Measure::refresh, passes_.refresh);
        set_time(Measure::longest_read, passes_.longest_read);
        set_time(Measure::longest_write, passes_.longest_write);
        set_time(Measure::channel_scatter, passes_.channel_scatter);
        set_time(Measure::herd_scatter, passes_.herd_scatter);
        set_time(Measure::miss_scatter, passes_.miss_scatter);
        set_time(Measure::slice_scatter, passes_.slice_scatter);
        set_time(Measure::uncached_scatter, machine_.has_cache() ? 0 : passes_.channel_scatter);
        set_time(Measure::queued, passes_.queued);
        set_at_dram(Measure::drift, use_.drifting);
        set_at_dram(Measure::long_drift, use_.drifting_far);
    }

    void set_reads() {
        const double bytes = passes_.bytes;
        set(Measure::marginal, use_.marginal, use_.fetched);
        set(Measure::queue_in_slack, passes_.queue_in_slack, bytes);
        set(Measure::refresh_in_slack, passes_.refresh_in_slack, 1);
        set(Measure::trip_in_slack, passes_.trip_in_slack, bytes);
        set(Measure::turn_in_trip, passes_.longest_turn,
            passes_.longest_turn + passes_.miss_trip / std::max(1.0, bytes));
        set(Measure::relayed, passes_.relayed, bytes);
        set(Measure::unrelayed, bytes - passes_.relayed, bytes);
        set(Measure::herded, passes_.herded, bytes);
        set(Measure::reread, passes_.reread, bytes);
        set(Measure::hitting, passes_.hitting, bytes);
        set(Measure::ragged, passes_.ragged, bytes);
        const double window = machine_.cluster.bytes_in_flight.real();
        set(Measure::long_reads, bytes, bytes + passes_.reads * window);
        set(Measure::short_reads, passes_.reads * window, bytes + passes_.reads * window);
        set(Measure::long_requests, bytes, passes_.requests * window);
    }

    void set_sizes() {
        const double moved = machine_.has_cache() ? use_.fetched + use_.written_back : 0;
        set(Measure::turnover, moved, moved + 10 * machine_.l2.size.real());
        const double cores = real(timed_.survey.placement.cores);
        const double tied = real(cores_tied(timed_.survey));
        const double waves = real(timed_.survey.placement.waves);
        set(Measure::few_cores, 1, cores);
        set(Measure::many_cores, cores, cores + 32);
        set(Measure::tied, tied, cores);
        set(Measure::untied, cores - tied, cores);
        set(Measure::few_waves, 1, waves);
        set(Measure::many_waves, waves, waves + 10);
        set(Measure::few_channels, 1, real(machine_.gmem.channels));
        set(Measure::few_reads, 10, passes_.reads + 10);
        set(Measure::many_reads, passes_.reads, passes_.reads + 100);
        set(Measure::few_buffers, 1, real(units_.buffers));
        set(Measure::few_requests, passes_.reads, passes_.reads + passes_.requests);
        if (timed_.router.network().is_fair()) return;
        const double flits = real(machine_.tiles.packet_flits(machine_.request_block()));
        const double buffer = real(machine_.noc.buffer_flits);
        set(Measure::deep_routers, buffer, flits + buffer);
    }

    void set_kinds() {
        const bool rectangular = timed_.survey.is_rectangular();
        const bool fair = timed_.router.network().is_fair();
        const bool followed = timed_.plan.follows_channels();
        set_if(Measure::triangular, !rectangular);
        set_if(Measure::rectangular, rectangular);
        set_if(Measure::no_array, !timed_.survey.placement.uses_clusters);
        set_if(Measure::no_cache, !machine_.has_cache());
        set_if(Measure::cache, machine_.has_cache());
        set_if(Measure::fair_network, fair);
        set_if(Measure::routers, !fair);
        set_if(Measure::out_of_step, !timed_.plan.in_step);
        set_if(Measure::channels_followed, followed);
        set_if(Measure::channels_by_odds,
               !machine_.has_cache() && machine_.gmem.channels > 1 && !followed);
    }

    const TimedStage& timed_;
    const MemoryUse& use_;
    const Machine& machine_;
    PassTotals passes_;
    UnitTotals units_;
    const ByShared<double>& held_;
    Values values_{};
};

}  // namespace

Measures::Measures(const TimedStage& timed, const MemoryUse& use, const Machine& machine)
    : values_(Measurer(timed, use, machine).measure()) {}

}  // namespace tpusim
