#include "analytic/interlocked/queueing.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/memory/order_statistics.hpp"
#include "isa/base/real.hpp"
#include "isa/machine/cost_parameters.hpp"

namespace tpusim {
namespace {

/// A queue that starts empty and is fully loaded is a reflected random walk, whose mean over time
/// is this many standard deviations of the walk's end: two thirds of the root of 2 over pi.
constexpr double kMeanOfWalk = 0.532;
/// Each one halves the interval that holds the pace.
constexpr int kBisections = 10;
/// A resource that is this busy is what limits a flow, rather than the bytes in flight.
constexpr double kSaturated = 0.8;

// These were fitted to the simulator, as docs/model.md says.
/// Routers favour the cores near the memories. The furthest gets its first data after this share
/// of all that the others' buffers can take.
constexpr double kUnfairOpening = 0.65;
/// It is then behind, and does this share of its work after the others have ended. A relay that
/// other fills overtake is further behind.
constexpr double kStarved = 0.03;
constexpr double kRelayStarved = 0.1;
/// Cores that wait for each read before they ask again come to take turns, if a read is at most
/// this share of their bytes in flight. Longer ones all compete to the end, and end together.
constexpr double kShortRead = 0.25;
/// The share of the busiest channel's excess that the cores cannot work around.
constexpr double kUnevenShare = 0.45;

/// The work that one trip of all cores brings to one bank, or to one channel.
class Load {
public:
    /// Of n cores that ask for a line, n to the power `herding` come together.
    Load(const Flow& flow, Shared resource, Count servers, double herding)
        : flow_(flow), resource_(resource), servers_(real(servers)), herding_(herding) {
        for (const Route* route : flow.routes) mean_ += route->holds[resource];
    }

    [[nodiscard]] double mean() const { return mean_; }

    /// For each trip, over a stretch of `trips`.
    [[nodiscard]] double variance(double trips) const {
        double sum = 0;
        for (const Route* route : flow_.routes) {
            if (route->holds[resource_] == 0) continue;
            // Consecutive lines go to different servers, so a long run spreads evenly.
            const DramCost inside = resource_ == Shared::channels ? route->dram : DramCost{};
            const double evenness = 1 + 2 * run_of(*route, trips) / (servers_ * inside.queues);
            sum += route->holds[resource_] * lump_of(*route, trips) * inside.queues *
                   inside.slowest_run / evenness;
        }
        return sum;
    }

    /// How far the busiest server is over the mean after `trips`.
    [[nodiscard]] double excess(double trips) const {
        double most = std::min(greatest_normal(servers_) * std::sqrt(variance(trips) * trips),
                               mean_ * trips * (servers_ - 1));
        for (const Route* route : flow_.routes) {
            most = std::max(most, lump_of(*route, trips) - route->holds[resource_] * trips);
        }
        return most;
    }

private:
    static double run_of(const Route& route, double trips) {
        return route.blocks_in_run * std::clamp(trips, 1.0, route.trips_in_run);
    }

    /// The work that arrives at one server at one time.
    [[nodiscard]] double lump_of(const Route& route, double trips) const {
        const double block =
            resource_ == Shared::banks ? route.block_in_bank : route.block_in_channel;
        const double herd =
            herding_ == 0 || route.askers == 1 ? 1 : std::pow(route.askers, herding_);
        return block * std::min(run_of(route, trips), 1.0) * herd;
    }

    const Flow& flow_;
    Shared resource_;
    double servers_;
    double herding_;
    double mean_ = 0;
};

/// A flow's routes, taken together.
struct Totals {
    explicit Totals(const Flow& flow, const Machine& machine) {
        double requests = 0;
        for (const Route* route : flow.routes) {
            for (std::size_t i = 0; i < kSharedCount; ++i) holds[i] += route->holds[i];
            asked += route->asked;
            requests += route->asked / route->request;
            mean_latency += route->least * route->asked;
            askers += route->askers * route->asked;
            longest_latency = std::max(longest_latency, route->least + route->overdue);
            most_requests = std::max(most_requests, route->requests);
        }
        mean_latency /= asked;
        askers /= asked;
        slowest_wait = greatest_exponential(std::min(most_requests, real(machine.gmem.channels)));
        busiest = static_cast<Shared>(std::ranges::max_element(holds) - holds.begin());
        const double room = machine.cluster.bytes_in_flight.real() * requests / asked;
        window = std::floor(room + 1e-9) / requests;
        in_flight = std::min({window, flow.depth, flow.trips, flow.trips_in_window});
    }

    ByShared<double> holds{};
    Shared busiest = Shared::link_in;
    double asked = 0;
    double askers = 0;
    double mean_latency = 0;
    double longest_latency = 0;
    double most_requests = 1;
    /// A fill waits for the slowest of its requests, which is this many times the mean wait.
    double slowest_wait = 1;
    /// How many trips' requests there is room for, and how many are out at once.
    double window = 0;
    double in_flight = 0;
};

/// The cycles from one trip to the next, where each request waits this long.
double pace_allowed(const Flow& flow, const Totals& totals, double wait) {
    const double window = std::min({totals.window, flow.trips, flow.trips_in_window});
    return std::max((totals.mean_latency + wait) / window,
                    (totals.longest_latency + wait * totals.slowest_wait + flow.use) / flow.depth);
}

/// The wait grows with the load (Pollaczek and Khinchine), and the load falls as the wait grows
/// (Little). This finds where the two agree.
double mean_wait(const Flow& flow, const Totals& totals, const Load& banks, const Load& channels) {
    const double at_banks = banks.variance(totals.in_flight);
    const double at_channels = channels.variance(totals.in_flight);
    const auto wait_at = [&](double pace) {
        return at_banks / (2 * (pace - banks.mean())) +
               at_channels / (2 * (pace - channels.mean()));
    };
    // A trip of more than a window is a burst, at the memory's pace however long the work is.
    double low = std::max(totals.holds[totals.busiest], totals.window < 1 ? 0 : flow.work);
    double high = std::max(2 * low, pace_allowed(flow, totals, wait_at(2 * low)));
    for (int i = 0; i < kBisections; ++i) {
        const double pace = (low + high) / 2;
        (pace_allowed(flow, totals, wait_at(pace)) > pace ? low : high) = pace;
    }
    const double walk = (banks.variance(flow.trips) + channels.variance(flow.trips)) * flow.trips;
    // No more can be queued than is in flight, less what is on its way (the balanced job bound).
    const double queued = totals.in_flight * channels.mean();
    const double wait = std::min(wait_at(high), kMeanOfWalk * std::sqrt(walk));
    return banks.mean() > 0 ? wait
                            : std::min(wait, queued * queued / (queued + totals.mean_latency));
}

/// An operand that misses in some waves and hits in others slows those waves by more than it would
/// slow all of them with its mean latency. Returns the mean pace over the cases.
double pace_over_waves(const Flow& flow, const Totals& totals, double wait) {
    constexpr std::size_t kMostOperands = 3;
    const auto varies = [](const Route* route) { return route->delayed > 0 && route->delayed < 1; };
    if (flow.routes.size() > kMostOperands || !flow.waves_alike || !std::isfinite(flow.depth) ||
        std::ranges::none_of(flow.routes, varies)) {
        return 0;
    }
    const double window = std::min(totals.window, flow.trips_in_window);
    double mean = 0;
    for (unsigned missing = 0; missing < 1U << flow.routes.size(); ++missing) {
        double chance = 1;
        double weighted = 0;
        double longest = 0;
        for (std::size_t i = 0; i < flow.routes.size(); ++i) {
            const Route& route = *flow.routes[i];
            const bool misses = (missing >> i & 1U) != 0;
            chance *= misses ? route.delayed : 1 - route.delayed;
            const double latency = route.least + route.miss * ((misses ? 1 : 0) - route.delayed);
            weighted += latency * route.asked / totals.asked;
            longest = std::max(longest, latency);
        }
        mean +=
            chance * std::max({flow.work, totals.holds[totals.busiest], (weighted + wait) / window,
                               (longest + wait * totals.slowest_wait + flow.use) / flow.depth});
    }
    return mean;
}

/// A fill waits for its slowest line, so one that was lost by chance stalls a short ring for a
/// whole miss. The other fills in the ring wait meanwhile, and theirs cost nothing more.
double pace_with_strays(const Flow& flow, const Totals& totals, double wait, double pace) {
    double clear = 1;
    double longest = 0;
    for (const Route* route : flow.routes) {
        clear *= 1 - route->stray;
        if (route->stray > 0)
            longest = std::max(longest, route->least + route->miss * (1 - route->delayed));
    }
    if (clear == 1 || !flow.waves_alike || !std::isfinite(flow.depth)) return pace;
    const double stall = longest + wait * totals.slowest_wait + flow.use - flow.depth * pace;
    return pace + std::max(0.0, stall) / (flow.depth - 1 + 1 / (1 - clear));
}

void set_window(Route& route, const Totals& totals, double wait) {
    const double burst = totals.holds[totals.busiest] * totals.window;
    const Shared in_flight = route.writes ? Shared::writes_in_flight : Shared::reads_in_flight;
    route.wait = wait * totals.slowest_wait + route.overdue;
    route.residence = std::max(totals.mean_latency + wait, burst);
    route.round = route.writes ? route.residence : route.least + wait;
    route.burst = std::min(burst, route.round);
    route.holds[in_flight] = route.round * route.asked / (totals.window * totals.asked);
    route.in_flight = totals.in_flight * totals.asked;
    route.busiest = totals.busiest;
    route.saturated = burst >= kSaturated * route.residence;
}

}  // namespace

Stagger add_queueing(const Flow& flow, const Machine& machine) {
    const Totals totals(flow, machine);
    const double herding = cost_constant(machine, &Machine::Cost::herding);
    const Load banks(flow, Shared::banks, std::max<Count>(1, machine.store_banks()), herding);
    const Load channels(flow, Shared::channels, machine.gmem.channels, 0);
    const double wait = mean_wait(flow, totals, banks, channels);
    const double pace =
        std::max({totals.holds[totals.busiest], flow.work, pace_allowed(flow, totals, wait)});
    const double slack =
        flow.depth * pace - (totals.longest_latency + wait * totals.slowest_wait + flow.use);
    for (Route* route : flow.routes) {
        if (route->writes) route->excess = channels.excess(1) * route->asked / totals.asked;
        route->slack = slack;
        route->rate = totals.asked / pace;
        for (std::size_t i = 0; i < kSharedCount; ++i) route->load[i] = totals.holds[i] / pace;
        // What a relay waits for then is those reads, which are timed one by one.
        set_window(*route, totals, flow.overtaken && route->relayed ? 0 : wait);
    }

    const double over_waves = std::max(pace, pace_over_waves(flow, totals, wait));
    if (const double slowed = pace_with_strays(flow, totals, wait, over_waves); slowed > pace) {
        for (Route* route : flow.routes)
            route->holds[Shared::reads_in_flight] = slowed * route->asked / totals.asked;
    }

    const double on_network =
        std::max(totals.holds[Shared::network_in], totals.holds[Shared::network_out]);
    const double alone = std::max({flow.work, flow.relay, totals.holds[Shared::link_in],
                                   totals.holds[Shared::link_out], pace_allowed(flow, totals, 0)});
    const Load herds(flow, Shared::banks, std::max<Count>(1, machine.store_banks()), 1);
    Stagger stagger{.straggle = cost_constant(machine, &Machine::Cost::straggle) *
                                herds.excess(flow.trips)};
    if (!machine.has_cache()) {
        const Load hot(flow, Shared::channels, machine.gmem.channels, 1);
        const double idle =
            flow.trips * (std::max(alone, totals.holds[totals.busiest]) - hot.mean());
        stagger.uneven = kUnevenShare * std::max(0.0, hot.excess(flow.trips) - idle);
    }
    if (flow.in_order) {
        stagger.opening = totals.in_flight * std::max({on_network, banks.mean(), channels.mean()});
        stagger.in_order = true;
        stagger.lead = stagger.opening / std::sqrt(totals.askers);
        return stagger;
    }
    stagger.opening =
        kUnfairOpening * on_network * std::min({flow.depth, flow.trips, flow.trips_in_window});
    const double shared = std::max(on_network, channels.mean());
    if (flow.depth <= 1 && flow.relay == 0 && flow.depth <= kShortRead * totals.window)
        stagger.lead = shared;
    if (flow.depth > 1 || flow.relay > 0) {
        stagger.starved = (flow.relay > 0 && flow.overtaken ? kRelayStarved : kStarved) *
                          flow.trips * std::min(shared, alone) * std::min(1.0, shared / alone);
    }
    return stagger;
}

}  // namespace tpusim
