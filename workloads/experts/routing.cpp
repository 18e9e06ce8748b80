#include "workloads/experts/routing.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "isa/base/random.hpp"
#include "isa/base/real.hpp"

namespace tpusim {
namespace {

/// The most rows of an expert in each group but the last. Up to the first, reading an expert's
/// weights takes all of its time. Past the last, its time follows its rows.
constexpr std::array<Count, 3> kGroupRows = {32, 128, 256};

/// Each chip takes as many slots as its experts' share of all, and deals them to those in turn.
std::vector<Count> balanced_loads(Count pairs, Count experts, Count held) {
    const Count most = ceil_div(checked_mul(pairs, held), experts);
    std::vector<Count> loads;
    for (Count left = pairs; std::ssize(loads) < experts; left -= std::min(left, most)) {
        const Count slots = std::min(left, most);
        const Count count = std::min(held, experts - std::ssize(loads));
        for (Count i = 0; i < count; ++i)
            loads.push_back(slots / count + (i < slots % count ? 1 : 0));
    }
    return loads;
}

/// Each expert's share is drawn from a density of x^-1.2, as in serving engines' benchmarks.
std::vector<Count> skewed_loads(Count tokens, Count pairs, Count experts, std::uint64_t seed) {
    constexpr double kPower = 1 - 1.2;
    // With no more pairs than experts, most shares must round to nothing.
    const bool sparse = pairs <= experts;
    const double low = std::pow(sparse ? 0.01 : 1, kPower);
    const double high = std::pow(sparse ? 2 : std::max(1.0, 0.8 * real(tokens)), kPower);
    Random random(seed);
    std::vector<double> shares(experts);
    for (double& share : shares) share = std::pow(low + (high - low) * random.real(), 1 / kPower);
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    std::vector<Count> loads(experts);
    Count missing = pairs;
    for (Count i = 0; i < experts; ++i) {
        shares[i] *= real(pairs) / total;
        loads[i] = std::min({checked_round(std::floor(shares[i])), tokens, missing});
        missing -= loads[i];
    }
    // The pairs that are left go to the largest remainders, among the experts that have room.
    std::vector<Count> order(experts);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Count i) { return real(loads[i]) - shares[i]; });
    while (missing > 0) {
        const Count each = std::max<Count>(missing / experts, 1);
        for (const Count i : order) {
            const Count added = std::min({each, missing, tokens - loads[i]});
            loads[i] += added;
            missing -= added;
        }
    }
    return loads;
}

/// The rows of each expert, by share.
std::vector<std::vector<Count>> loads_by_share(const RoutingProblem& problem) {
    const std::vector<Count> loads =
        problem.balanced
            ? balanced_loads(problem.pairs(), problem.experts, problem.held)
            : skewed_loads(problem.tokens, problem.pairs(), problem.experts, problem.seed);
    std::vector<std::vector<Count>> shares(ceil_div(problem.experts, problem.held));
    for (Count expert = 0; expert < problem.experts; ++expert) {
        shares[expert / problem.held].push_back(loads[expert]);
    }
    return shares;
}

Count slots_of(const std::vector<Count>& loads) {
    return std::accumulate(loads.begin(), loads.end(), Count{0});
}

Count busiest_of(const std::vector<std::vector<Count>>& shares) {
    return std::ranges::max_element(shares, {}, slots_of) - shares.begin();
}

}  // namespace

RoutingProblem RoutingProblem::of(const Call& call) {
    return {call.dim("tokens"),
            call.dim("top_k"),
            call.dim("experts"),
            call.dim("local_experts"),
            call.settings.at("routing") == "balanced",
            call.dim("seed")};
}

Count RoutingProblem::busiest() const { return busiest_of(loads_by_share(*this)); }

Routing::Routing(const Call& call)
    : Routing(RoutingProblem::of(call), RoutingProblem::of(call).busiest()) {}

Routing::Routing(const RoutingProblem& problem, Count share) {
    const std::vector<std::vector<Count>> shares = loads_by_share(problem);
    if (share >= std::ssize(shares)) return;
    const Count busiest = busiest_of(shares);
    for (Count other = 0; share != busiest && other < std::ssize(shares); ++other) {
        if (other < share || other == busiest) first_slot += slots_of(shares[other]);
    }
    assign(shares[share], problem.balanced);
}

Routing Routing::padded(const RoutingProblem& problem, Count rows) {
    std::vector<Count> loads = loads_by_share(problem)[problem.busiest()];
    Count extra = rows - slots_of(loads);
    Count hit = std::ranges::count_if(loads, [](Count load) { return load > 0; });
    for (Count& load : loads) {
        if (load == 0) continue;
        const Count added = extra / hit--;
        load += added;
        extra -= added;
    }
    Routing routing;
    routing.assign(loads, problem.balanced);
    return routing;
}

void Routing::assign(const std::vector<Count>& loads, bool in_one_group) {
    groups.resize(kGroupRows.size() + 1);
    for (Count expert = 0; expert < std::ssize(loads); ++expert) {
        if (loads[expert] == 0) continue;
        Group& group = groups[in_one_group ? 0
                                           : kGroupRows.end() - std::ranges::lower_bound(
                                                                    kGroupRows, loads[expert])];
        group.experts.push_back(expert);
        group.slots += loads[expert];
    }
    std::erase_if(groups, [](const Group& group) { return group.experts.empty(); });
    for (Group& group : groups) {
        group.first_slot = first_slot + slots;
        slots += group.slots;
    }
}

std::vector<Count> Routing::expert_by_slot() const {
    std::vector<Count> experts;
    for (const Group& group : groups) {
        for (Count member = 0; member < group.size(); ++member) {
            experts.insert(experts.end(),
                           group.slots_before(member + 1) - group.slots_before(member),
                           group.experts[member]);
        }
    }
    return experts;
}

Count Routing::Group::slots_before(Count member) const {
    return slots / size() * member + std::min(member, slots % size());
}

Count Routing::experts_hit() const {
    Count hit = 0;
    for (const Group& group : groups) hit += group.size();
    return hit;
}

}  // namespace tpusim
