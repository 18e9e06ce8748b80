#include "analytic/interlocked/opening.hpp"

#include <algorithm>

namespace tpusim {
namespace {

/// Teams take turns fill by fill, but lines arrive out of order, so the last team's first fill
/// ends behind this share of the others' windows. It was fitted to the simulator.
constexpr double kBehindTeams = 0.75;

/// How long the fills that wait for nothing hold the busiest shared resource.
double first_window(const Unrolled& unrolled, const Prices& prices, const Machine& machine) {
    ByShared<double> held{};
    double room = machine.cluster.bytes_in_flight.real();
    const Count window =
        std::min(machine.dispatch.instruction_queue, std::ssize(unrolled.executions));
    for (Count i = 0; i < window && room > 0; ++i) {
        const Execution& each = unrolled.executions[i];
        const Price& price = prices.sites[each.site->instruction->id];
        if (each.actor != Actor::fill || price.routes.empty()) continue;
        if (std::ranges::max(each.after) != Execution::kNone) break;
        const Route& route = price.routes.front().at(each.repeating, each.phase);
        const double part = std::min(1.0, room / route.asked);
        for (std::size_t k = 0; k < kSharedCount; ++k) held[k] += part * route.holds[k];
        room -= route.asked;
    }
    return std::max({held[Shared::network_in], held[Shared::banks], held[Shared::channels]});
}

}  // namespace

Stagger opening_stagger(const Survey& survey, const Unrolled& unrolled, const Prices& prices,
                        const Machine& machine) {
    Stagger stagger = prices.stagger;
    JoinedCores joined;
    for (const Site& site : survey.sites) joined.add(site);
    const double others = joined.share_apart(survey.placement.cores);
    if (!stagger.in_order || stagger.opening == 0 || others == 0) return stagger;

    const double opening = others * first_window(unrolled, prices, machine);
    if (joined.any()) {
        // A shared fill waits for its team, which lets the other teams in and keeps all in step.
        stagger.opening = kBehindTeams * opening;
        stagger.lead = 0;
    } else if (opening > stagger.opening) {
        stagger.lead *= opening / stagger.opening;
        stagger.opening = opening;
    }
    return stagger;
}

}  // namespace tpusim
