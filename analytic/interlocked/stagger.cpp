#include "analytic/interlocked/stagger.hpp"

#include "analytic/interlocked/server_load.hpp"
#include "isa/machine/coalescing.hpp"
#include "isa/machine/cost_parameters.hpp"

namespace tpusim {
namespace {

// These were fitted to the simulator, as docs/model.md says.
/// Routers favour the cores near the memories. The furthest gets its first data after this many
/// times the link's time for all that the others' buffers can take, up to so many times their
/// bytes in flight.
constexpr double kUnfairOpening = 1.2;
constexpr double kOpeningWindows = 2;
/// The channels serve in order, so a slow DRAM takes up to this share off that.
constexpr double kEvenedByDram = 0.85;
/// Its own fills wait this much longer than their turn on the busiest link: with several buffers,
/// and with one, where the others have fewer requests with which to overtake it.
constexpr double kOvertaken = 0.7;
constexpr double kOvertakenInTurns = 0.35;
/// Beside a relay, which is still sending its fills when the last of these is asked for.
constexpr Unfairness kBesideRelay{0.37, 0.53};
/// It is then behind, and does this share of its work after the others have ended: with fills of
/// its own, behind relays, and behind a relay that other fills overtake.
constexpr double kStarved = 0.115;
constexpr double kStarvedBehindRelays = 0.015;
constexpr double kStarvedAndOvertaken = 0.095;
/// The relays on a full link fall apart as a random walk does, by this share of a trip at each
/// step.
constexpr double kRelayScatter = 0.1;
/// The first relays' cores write this share of a trip's time at the DRAM before the last do.
constexpr double kEarlyWrites = 0.1;
/// On a crossbar, cores drift apart until one burst of each fits between the first and the last.
/// Each trip takes them this share of the way.
constexpr double kPartingATrip = 0.15;
/// How much of their lead cores lose to a read that is as long as their bytes in flight.
constexpr double kCompeting = 0.5;
/// The share of a refresh that a loop with no slack loses, besides its requests' mean wait.
constexpr double kLostToRefresh = 0.25;

/// A lone core has no rival, and a few seldom meet.
double rivalry(const Flow& flow) { return (1 - 1 / flow.cores) * (1 - 1 / flow.cores); }

double share_starved(const Flow& flow) {
    if (flow.relay > 0) return flow.overtaken ? kStarvedAndOvertaken : kStarvedBehindRelays;
    return kStarved;
}

double lost_to_refreshes(const Flow& flow, double cycles, const Machine& machine) {
    const Route& route = *flow.routes.front();
    const double pause = route.dram.pause;
    if (pause == 0) return 0;
    const double exposed = pause / (pause + std::max(0.0, route.slack));
    return kLostToRefresh * exposed * pause * cycles / machine.dram.refresh_interval.real();
}

}  // namespace

Stagger stagger_of(const Flow& flow, const FlowTotals& totals, double pace,
                   const Machine& machine) {
    const double on_network =
        std::max(totals.holds[Shared::network_in], totals.holds[Shared::network_out]);
    const double alone = std::max({flow.work, flow.relay, totals.holds[Shared::link_in],
                                   totals.holds[Shared::link_out], pace_allowed(flow, totals, 0)});
    const ServerLoad herds(flow, Shared::banks, std::max<Count>(1, machine.store_banks()), 1);
    const ServerLoad channels(flow, Shared::channels, machine.gmem.channels, 0);
    double excess = herds.excess(flow.trips);
    if (flow.fair) excess += channels.excess(flow.trips) * channels.mean() / pace;
    Stagger stagger{.straggle = cost_constant(machine, &Machine::Cost::straggle) * excess};
    if (channels.mean() > 0)
        stagger.straggle += lost_to_refreshes(flow, pace * flow.trips, machine);
    if (flow.fair) return stagger;

    const double asked_at_once =
        std::min({flow.depth, flow.trips, flow.trips_in_window, kOpeningWindows * totals.window});
    stagger.opening = kUnfairOpening * on_network * asked_at_once *
                      (1 - kEvenedByDram * channels.mean() / (channels.mean() + on_network));
    const double shared = std::max(on_network, channels.mean());
    if (flow.depth > 1 || flow.relay > 0) {
        stagger.starved = share_starved(flow) * rivalry(flow) * flow.trips *
                          std::min(shared, alone) * std::min(1.0, shared / alone);
        if (flow.relay > 0 && !flow.overtaken) {
            const double load = std::min(1.0, on_network / std::max(alone, channels.mean()));
            stagger.starved +=
                kRelayScatter * std::sqrt(flow.trips) * std::min(on_network, alone) * load * load;
            stagger.early_writes = kEarlyWrites * channels.mean();
        }
    } else {
        // Cores that wait for each read before they ask again come to take turns. The longer a read
        // is beside their bytes in flight, the more they compete to its end.
        stagger.lead = shared * std::max(0.0, 1 - kCompeting * flow.depth / totals.window);
    }
    return stagger;
}

Unfairness unfairness_of(const Route& route, const Flow& flow) {
    if (flow.fair || route.writes || route.relayed) return {};
    const double rivals = rivalry(flow);
    if (flow.relay > 0) return {rivals * kBesideRelay.least, rivals * kBesideRelay.most};
    return {.most = rivals * (flow.depth > 1 ? kOvertaken : kOvertakenInTurns)};
}

// They take turns a request at a time, or a train. A core that is ahead then gets as much of its
// next pass in first as its link can ask for in that time.
Parting parting_of(const Route& route, const Flow& flow, const Machine& machine) {
    // A part of a line at a run's end is a request of its own, behind all the cores' trains.
    constexpr double kWhole = 0.99;
    const bool in_trains = Coalescing(machine).train_cycles_per_byte > 0 &&
                           route.request > kWhole * machine.l2.line.real();
    const double burst = std::min(route.asked, machine.cluster.bytes_in_flight.real());
    const double longest = std::max({route.holds[Shared::network_in], route.holds[Shared::banks],
                                     route.holds[Shared::channels], route.holds[Shared::misses]});
    const double per_byte = flow.apart * longest / route.asked / route.askers;
    return {.first = per_byte * (in_trains ? burst : route.request),
            .gain = longest / (route.holds[Shared::link_in] + route.holds[Shared::link_out]),
            .widest = std::min(1.0, kPartingATrip * flow.trips) * per_byte * burst};
}

}  // namespace tpusim
