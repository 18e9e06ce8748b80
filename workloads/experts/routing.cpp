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

/// Tokens are dealt to the chips in turn, and on each to its experts in turn.
std::vector<Count> balanced_loads(Count pairs, Count experts, Count held) {
    const Count slots = ceil_div(checked_mul(pairs, held), experts);
    std::vector<Count> loads(held, slots / held);
    for (Count i = 0; i < slots % held; ++i) ++loads[i];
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

/// A layer waits for the chip that has the most rows.
std::vector<Count> busiest_share(const std::vector<Count>& loads, Count held) {
    std::vector<Count> busiest;
    Count most = 0;
    for (Count first = 0; first < std::ssize(loads); first += held) {
        const auto begin = loads.begin() + first;
        const auto end = begin + std::min(held, std::ssize(loads) - first);
        if (const Count slots = std::accumulate(begin, end, Count{0}); slots > most) {
            most = slots;
            busiest.assign(begin, end);
        }
    }
    return busiest;
}

}  // namespace

Routing::Routing(const Call& call) {
    const Count pairs = call.product({"tokens", "top_k"});
    const Count experts = call.dim("experts");
    const Count held = call.dim("local_experts");
    const bool even = call.settings.at("routing") == "balanced";
    const std::vector<Count> loads =
        even ? balanced_loads(pairs, experts, held)
             : busiest_share(skewed_loads(call.dim("tokens"), pairs, experts, call.dim("seed")),
                             held);
    groups.resize(kGroupRows.size() + 1);
    for (Count expert = 0; expert < std::ssize(loads); ++expert) {
        if (loads[expert] == 0) continue;
        Group& group =
            groups[even ? 0
                        : kGroupRows.end() - std::ranges::lower_bound(kGroupRows, loads[expert])];
        group.experts.push_back(expert);
        group.slots += loads[expert];
    }
    std::erase_if(groups, [](const Group& group) { return group.experts.empty(); });
    for (Group& group : groups) {
        group.first_slot = slots;
        slots += group.slots;
    }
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
