#include "analytic/network/packet_model.hpp"

#include <algorithm>
#include <cmath>

#include "isa/base/real.hpp"
#include "isa/machine/cost_parameters.hpp"

namespace tpusim {
namespace {

// These were fitted to the simulator, as docs/model.md says.
/// How often a rival is there, over what the load suggests. Writes start from every core at once.
constexpr double kReadBlocking = 0.85;
constexpr double kWriteBlocking = 1.55;
/// A multicast's packets fit a buffer, and block little until each core has asked for this many.
constexpr double kMulticastsToBlock = 7;
/// How far its rivals anywhere count, and those along the busiest line.
constexpr double kBranchBlocking = 0.5;
constexpr double kLineBlocking = 0.7;
/// A burst's backlog, in packets, over the root of its length.
constexpr double kBacklog = 0.4;
/// Lanes fill unevenly, so n of them do the work of n to this power.
constexpr double kUsefulLanes = 0.75;

double useful_lanes(double lanes) { return std::pow(lanes, kUsefulLanes); }

/// A buffer passes its depth in each round trip of a credit.
double cycles_per_flit(const Machine& machine) {
    const Cycles onward = std::max(machine.noc.hop_cycles, machine.tiles.endpoint_cycles);
    const Cycles round_trip = onward + machine.tiles.credit_cycles;
    return std::max(1.0, round_trip.real() / real(machine.noc.buffer_flits));
}

}  // namespace

PacketModel::PacketModel(const Machine& machine)
    : machine_(machine),
      tiles_(machine.tiles),
      lanes_(real(ceil_div(tiles_.virtual_channels, tiles_.grid.least_virtual_channels()))),
      response_lanes_(
          real(ceil_div(tiles_.response_channels, tiles_.grid.least_virtual_channels()))),
      flit_cycles_(cycles_per_flit(machine)),
      derating_(machine.core_link_bandwidth() /
                cost_constant(machine, &Machine::Cost::cluster_bandwidth)) {}

NetworkCost PacketModel::cost(const NetworkLoad& load) const {
    const Count cores = std::clamp(round_up(checked_round(load.cores), load.team.span()), Count{1},
                                   std::ssize(tiles_.cores));
    const TrafficMap& map =
        map_of({load.writes, cores, load.team, load.on_chip && machine_.scratchpad.at_cores});
    const double requests = load.asked / load.request;
    // The map is of whole cores, and the load may be of a mean number.
    const double rounds = requests * load.cores / real(cores);
    const double flits = data_flits(load.request, load.team.size);
    const double held = flits * std::max(1.0, flit_cycles_ / useful_lanes(lanes_of(load)));

    const double busiest = map.flits_on(map.busiest_link(held), held);
    const bool among_writes = load.writes || map.only_on_write_planes();
    const std::size_t contested = map_of({!among_writes, cores}).busiest_link(held);
    // A tile sends one packet at a time. What its first two buffers cannot take waits for credits.
    const double beyond = std::max(0.0, flits - 2 * real(machine_.noc.buffer_flits));
    const double at_source =
        load.team.size == 1 ? map.most_sent() * (flits + beyond * (flit_cycles_ - 1)) : 0;
    return {.own_link = requests * real(load.team.size) * flits / real(map.planes()) * derating_,
            .shared_link = rounds * std::max(at_source, with_blocking(busiest, held, load, map)),
            .opposite_link = rounds * map.flits_on(contested, held),
            .serialisation = flits * flit_cycles_,
            .round_trip = tiles_.round_trip_cycles(map.round_trip_hops(), machine_.noc.hop_cycles),
            .among_writes = among_writes};
}

// A packet that waits further on, with its tail not yet in a buffer, keeps the busiest link idle.
// In a round of T cycles, a packet of F flits meets each rival F/T of the time, and then waits F/2.
// So T = cycles + exposed * (packets on the link) * rivals * F^2 / 2T, which is a quadratic in T.
double PacketModel::with_blocking(double cycles, double flits, const NetworkLoad& load,
                                  const TrafficMap& map) const {
    // A burst's backlog grows as a random walk does, so a long one fills any buffer.
    const double burst = std::min(load.asked, machine_.cluster.bytes_in_flight.real());
    const double backlog = kBacklog * flits * std::sqrt(std::max(1.0, burst / load.request));
    double exposed =
        backlog / (backlog + real(machine_.noc.buffer_flits)) / useful_lanes(lanes_of(load));
    // Writes that wait for credits leave gaps, through which their rivals pass.
    exposed *= load.writes ? kWriteBlocking / flit_cycles_ : kReadBlocking;
    const double packets = cycles / flits;
    double rivals = map.rivals();
    if (load.team.size > 1) {
        exposed *= std::min(1.0, load.asked / load.request / kMulticastsToBlock);
        // A tree's branches meet their rivals side by side. Along a line of busy links, each wait
        // lengthens the one before.
        const double in_line = map.rivals_in_line();
        rivals = kBranchBlocking * std::sqrt(rivals * packets) +
                 kLineBlocking * packets * in_line * in_line;
    }
    const double stalls = exposed * packets * rivals * flits * flits / 2;
    return (cycles + std::sqrt(cycles * cycles + 4 * stalls)) / 2;
}

Count PacketModel::link_transfers(const Survey& survey, const Site& site, const Access& access,
                                  Count requests) const {
    const Count cores = survey.placement.cores;
    const bool at_cores = access.on_chip() && machine_.scratchpad.at_cores;
    const TrafficMap::Packets links =
        map_of({access.writes, cores, team_of(site), at_cores}).total();
    const double words = real(ceil_div(access.bytes().count(), kWordBytes.count())) *
                         real(site.executions) / real(site.share);
    return checked_round((words * links.with_data + real(requests) * links.without) / real(cores));
}

const TrafficMap& PacketModel::map_of(const TrafficMap::Pattern& pattern) const {
    const auto found = std::ranges::find(known_, pattern, &TrafficMap::pattern);
    return found != known_.end() ? *found : known_.emplace_back(machine_, pattern);
}

double PacketModel::data_flits(double request, Count share) const {
    const double longest = tiles_.longest_multicast(machine_.noc.buffer_flits).real();
    const double packets = share > 1 ? std::ceil(request / longest) : 1;
    return packets * real(tiles_.header_flits) + std::ceil(request / tiles_.flit.real());
}

}  // namespace tpusim
