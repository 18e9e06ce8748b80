#include "analytic/interlocked/route.hpp"

#include <algorithm>
#include <cmath>

#include "isa/base/real.hpp"
#include "isa/machine/cost_parameters.hpp"

namespace tpusim {
namespace {

// This was fitted to the simulator, as docs/model.md says.
constexpr double kLostToBackpressure = 0.1;

}  // namespace

RoutePricer::RoutePricer(const Machine& machine)
    : machine_(machine),
      network_(make_network_model(machine)),
      store_(machine),
      dram_(machine),
      hit_latency_(cost_constant(machine, &Machine::Cost::hit_latency)),
      straggle_(cost_constant(machine, &Machine::Cost::straggle)),
      usual_hops_(machine.network_round_trip().real()) {}

void RoutePricer::add_memory_holds(Route& route, const Demand& demand) const {
    const Misses& misses = demand.misses;
    const double bytes = demand.asked * real(demand.share);
    const double blocks = demand.cores * bytes * (misses.fetched + misses.written_back) /
                          machine_.request_block().real();
    if (demand.own_bank) {
        route.holds[Shared::banks] = store_.banks * demand.asked / store_.bandwidth;
    } else if (demand.through_store) {
        route.holds[Shared::banks] =
            demand.cores * demand.asked / store_.bandwidth * misses.crowding;
    }
    route.holds[Shared::channels] = blocks * route.block_in_channel / real(machine_.gmem.channels);
    // A full controller stops its tile's requests, and so those for others that are behind them.
    if (machine_.gmem.model == GmemModel::banked && !network_->is_fair()) {
        const double backlog = demand.cores / real(machine_.gmem.channels) *
                               std::min(route.asked, machine_.cluster.bytes_in_flight.real()) /
                               route.request;
        route.backed_up = backlog / (backlog + real(machine_.noc.buffer_flits));
        route.holds[Shared::channels] *= 1 + kLostToBackpressure * route.backed_up;
    }
    if (!demand.through_store) route.holds[Shared::channels] *= misses.crowding;
    if (store_.misses_in_flight == 0) return;
    // Little's law: each miss holds one of the L2's registers until its data has arrived.
    const double fetches = demand.cores * bytes * misses.fetched / route.request;
    const double each = route.dram.latency +
                        route.block_in_channel * route.request / machine_.request_block().real();
    route.holds[Shared::misses] = fetches * each / store_.misses_in_flight;
}

Route RoutePricer::route(const Site& site, const Access& access, const AccessUse& use,
                         const Misses& misses, double cores) const {
    const double bytes = access.bytes().real() / real(access.passes);
    const double block = machine_.request_block().real();
    const double asked = bytes / real(site.share);
    // The cores of a team ask for whole entries, and all wait for the one with most.
    const auto* fill = site.as<Fill>();
    const double entry = fill != nullptr ? bytes / real(fill->entries) : 0;
    Route route{
        .writes = access.writes,
        .asked = fill != nullptr ? real(ceil_div(fill->entries, site.share)) * entry : asked};
    route.request = std::min(std::max(route.asked, entry), use.request);
    route.requests = bytes / use.request;
    route.leader = use.leader;
    route.relayed = site.share > 1 && machine_.cluster.relay;
    if (site.share > 1 && network_->is_fair())
        route.lead_used = std::max(0.0, cores - real(site.share)) / std::max(1.0, cores - 1);
    route.askers = std::max(1.0, std::min(misses.sharers, cores) / real(site.share));
    route.blocks_in_run = std::min(bytes, access.run.real()) / block;
    if (std::abs(access.address.coefficient(site.nest.trips.size() - 1)) == access.run.count()) {
        route.trips_in_run = real(site.nest.greatest(site.nest.trips.back()));
    }
    const bool through_store = store_.caches_gmem || access.on_chip();
    route.through_store = through_store;
    const NetworkCost links = network_->cost(
        {access.writes, asked, route.request, team_of(site), cores, access.on_chip()});
    const double on_links = links.serialisation;
    const double in_bank = through_store ? route.request / store_.bandwidth * store_.banks : 0;
    const double in_flight = cores * real(site.share) * machine_.cluster.bytes_in_flight.real();
    const double unqueued = hit_latency_ + dram_.latency() * misses.delayed;
    route.dram = dram_.cost({route.request, misses.fetched, misses.written_back, misses.after_reads,
                             in_flight / std::max(1.0, unqueued)});
    const double in_channel = route.dram.turn;
    route.block_in_bank = in_bank * block / route.request;
    route.block_in_channel = in_channel * block / route.request;
    if (!access.writes && route.askers > 1) {
        // At a bank, the allowance for stragglers already has its share of that wait.
        const double turn = through_store ? in_bank * std::max(0.0, 1 - straggle_)
                                          : std::max(in_channel * route.dram.queues,
                                                     network_->is_fair() ? 0 : on_links);
        route.herd = (route.askers - 1) * turn;
    }

    // `cost.hit_latency` is for the usual path, and this one may be longer or shorter.
    const double hit_latency = std::max(0.0, hit_latency_ + (links.round_trip - usual_hops_));
    route.in_hops = std::min(hit_latency, links.round_trip);
    route.in_memory = hit_latency - route.in_hops + route.dram.latency * misses.delayed;
    if (access.on_chip()) route.in_memory += store_.latency;
    // With no store or queue to take it, a write is acknowledged once it has crossed the bus.
    const bool waits_for_bus = access.writes && !through_store && route.dram.posted == 0;
    route.in_channel = in_channel * (waits_for_bus ? 1 : misses.delayed);
    // A read cuts through from its bank. A write, and a miss, is whole before it goes on.
    route.to_first_byte = route.in_hops + route.in_memory + route.in_channel +
                          (access.writes ? std::min(on_links, in_bank) : 0);
    route.least = route.to_first_byte + std::max(on_links, in_bank);
    route.exposed = std::max(misses.delayed, misses.exposed);
    route.overdue =
        access.writes ? 0 : (route.exposed - misses.delayed) * (route.dram.latency + in_channel);
    route.delayed = access.writes ? 0 : misses.delayed;
    route.miss = route.dram.latency + in_channel;
    route.stray = misses.stray;
    route.swing = misses.swing;
    route.clean = misses.clean;
    route.after.fill(route.least - on_links);
    route.after[Shared::banks] = route.least - in_bank;
    route.after[Shared::channels] = route.least - route.in_channel;
    route.after[Shared::misses] =
        route.after[Shared::channels] - route.dram.latency * misses.delayed;
    route.outward = route.writes || links.among_writes;
    route.holds[route.outward ? Shared::link_out : Shared::link_in] = links.own_link;
    route.holds[route.outward ? Shared::network_out : Shared::network_in] = links.shared_link;
    route.holds[route.outward ? Shared::network_in : Shared::network_out] = links.opposite_link;
    const bool own_bank = access.writes && access.on_chip() && machine_.scratchpad.at_cores;
    add_memory_holds(route, {misses, asked, site.share, cores, through_store, own_bank});
    if (misses.written_back > 0 && !misses.closes) {
        route.pushes = route.holds[Shared::channels] * misses.written_back /
                       (misses.fetched + misses.written_back);
    }
    return route;
}

}  // namespace tpusim
