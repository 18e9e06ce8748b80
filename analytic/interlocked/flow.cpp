#include "analytic/interlocked/flow.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/memory/order_statistics.hpp"
#include "isa/base/real.hpp"

namespace tpusim {

FlowTotals::FlowTotals(const Flow& flow, const Machine& machine) {
    double requests = 0;
    for (const Route* route : flow.routes) {
        for (std::size_t i = 0; i < kSharedCount; ++i) holds[i] += route->holds[i];
        asked += route->asked;
        requests += route->asked / route->request;
        mean_latency += route->least * route->asked;
        longest_latency = std::max(longest_latency, route->least + route->overdue);
        most_requests = std::max(most_requests, route->requests);
    }
    mean_latency /= asked;
    slowest_wait = greatest_exponential(std::min(most_requests, real(machine.gmem.channels)));
    busiest = static_cast<Shared>(std::ranges::max_element(holds) - holds.begin());
    const double room = machine.cluster.bytes_in_flight.real() * requests / asked;
    window = std::floor(room + 1e-9) / requests;
    in_flight = std::min({window, flow.depth, flow.trips, flow.trips_in_window});
}

double pace_allowed(const Flow& flow, const FlowTotals& totals, double wait) {
    const double window = std::min({totals.window, flow.trips, flow.trips_in_window});
    return std::max((totals.mean_latency + wait) / window,
                    (totals.longest_latency + wait * totals.slowest_wait + flow.use) / flow.depth);
}

}  // namespace tpusim
