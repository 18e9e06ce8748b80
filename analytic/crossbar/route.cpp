#include "analytic/crossbar/route.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/counts/traffic.hpp"
#include "analytic/crossbar/real.hpp"
#include "isa/machine/cost_parameters.hpp"

namespace tpusim {

Router::Router(const Machine& machine)
    : machine_(machine),
      hit_latency_(cost_constant(machine, &Machine::Cost::hit_latency)),
      miss_latency_(cost_constant(machine, &Machine::Cost::miss_latency)),
      cluster_bandwidth_(cost_constant(machine, &Machine::Cost::cluster_bandwidth)),
      group_bandwidth_(cost_constant(machine, &Machine::Cost::group_bandwidth)),
      l2_bandwidth_(cost_constant(machine, &Machine::Cost::l2_bandwidth)),
      gmem_bandwidth_(cost_constant(machine, &Machine::Cost::gmem_bandwidth)) {
    if (machine.gmem.model == GmemModel::banked) miss_latency_ += machine.dram.activate.real();
}

double Router::seats_in_busiest_group(double seats) const {
    const double round = 2 * real(machine_.crossbar.groups);
    const double whole = std::floor(seats / round);
    return 2 * whole + std::min(2.0, seats - whole * round);
}

Route Router::route(const Site& site, const Access& access, const AccessUse& use,
                    const Misses& misses, double seats) const {
    const double bytes = access.bytes().real() / real(access.passes);
    const double asked = bytes / real(site.share);
    const double request = std::min({asked, access.run.real(), machine_.l2.line.real()});
    const double slices = real(machine_.l2.slices);
    const double channels = real(machine_.gmem.channels);
    const double crossings = real(groups_of_team(0, site.share, machine_));
    const double delay = miss_latency_ * std::min(1.0, misses.delayed * asked / request);
    const double service = request / std::min({cluster_bandwidth_, group_bandwidth_, l2_bandwidth_ / slices,
                                               misses.delayed > 0 ? gmem_bandwidth_ / channels : cluster_bandwidth_});
    Route route;
    route.latency = hit_latency_ + delay;
    route.least = route.latency + service;
    route.after.fill(route.latency);
    route.holds[access.writes ? Shared::link_out : Shared::link_in] = bytes / cluster_bandwidth_;
    route.holds[access.writes ? Shared::group_out : Shared::group_in] =
        std::max(bytes, seats_in_busiest_group(seats) * asked * crossings) / group_bandwidth_;
    route.holds[Shared::slices] = seats * asked / l2_bandwidth_ * std::max(1.0, slices / use.lines);
    route.holds[Shared::channels] = seats * bytes * (misses.fetched + misses.written_back) / gmem_bandwidth_;

    const Shared window = access.writes ? Shared::writes_in_flight : Shared::reads_in_flight;
    route.window_share = asked / machine_.cluster.bytes_in_flight.real();
    route.holds[window] = route.window_share * (hit_latency_ + miss_latency_ * misses.delayed + service);
    route.after[window] = 0;
    route.window = std::ranges::max(route.holds) / route.window_share;
    return route;
}

}  // namespace tpusim
