#include "analytic/interlocked/stagger.hpp"

#include "analytic/interlocked/server_load.hpp"
#include "isa/machine/coalescing.hpp"
#include "isa/machine/cost_parameters.hpp"

namespace tpusim {
namespace {

// These were fitted to the simulator, as docs/model.md says.
/// Routers favour the cores near the memories. The furthest gets its first data after this share
/// of all that the others' buffers can take.
constexpr double kUnfairOpening = 0.75;
/// It is then behind, and does this share of its work after the others have ended. A relay that
/// other fills overtake is further behind.
constexpr double kStarved = 0.04;
constexpr double kRelayStarved = 0.08;
/// How much of their lead cores lose to a read that is as long as their bytes in flight.
constexpr double kCompeting = 0.6;
/// The most that the busiest channel's excess adds, as a share of the mean channel's work. The
/// cores work around the rest.
constexpr double kMostUneven = 0.13;
/// The share of a refresh that a loop with no slack loses, besides its requests' mean wait.
constexpr double kLostToRefresh = 0.25;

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
    if (!machine.has_cache()) {
        const ServerLoad hot(flow, Shared::channels, machine.gmem.channels, 1);
        const double idle =
            flow.trips * (std::max(alone, totals.holds[totals.busiest]) - hot.mean());
        stagger.uneven =
            std::clamp(hot.excess(flow.trips) - idle, 0.0, kMostUneven * hot.mean() * flow.trips);
    }
    if (flow.fair) return stagger;

    stagger.opening =
        kUnfairOpening * on_network * std::min({flow.depth, flow.trips, flow.trips_in_window});
    const double shared = std::max(on_network, channels.mean());
    if (flow.depth > 1 || flow.relay > 0) {
        stagger.starved = (flow.relay > 0 && flow.overtaken ? kRelayStarved : kStarved) *
                          flow.trips * std::min(shared, alone) * std::min(1.0, shared / alone);
    } else {
        // Cores that wait for each read before they ask again come to take turns. The longer a read
        // is beside their bytes in flight, the more they compete to its end.
        stagger.lead = shared * std::max(0.0, 1 - kCompeting * flow.depth / totals.window);
    }
    return stagger;
}

// They take turns a request at a time, or a train. Those that share any line of the loop wait for
// the same misses, and so close up.
double parting_of(const Route& route, const FlowTotals& totals, const Machine& machine) {
    constexpr double kNearlyWhole = 0.9;
    const bool in_trains = Coalescing(machine).train_cycles_per_byte > 0 &&
                           route.request > kNearlyWhole * machine.l2.line.real();
    const double turn =
        in_trains ? std::min(route.asked, machine.cluster.bytes_in_flight.real()) : route.request;
    const double longest = std::max({route.holds[Shared::network_in], route.holds[Shared::banks],
                                     route.holds[Shared::channels], route.holds[Shared::misses]});
    return longest * turn / route.asked / std::max(route.askers, totals.waiting_together);
}

}  // namespace tpusim
