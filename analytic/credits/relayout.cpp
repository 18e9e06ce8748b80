#include "analytic/credits/relayout.hpp"

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::credits {
namespace {

std::string why_not_walkable(const Walk& walk, const Mover& mover) {
    if (walk.loops == 0) return "";
    if (walk.run.count() % mover.word.count() != 0) {
        return fmt::format("it moves runs of {}, and the mover only whole words of {}",
                           binary_size(walk.run), binary_size(mover.word));
    }
    // A run of several words is one more loop.
    const std::size_t loops = walk.loops + (walk.run > mover.word ? 1 : 0);
    if (loops <= mover.loops) return "";
    return fmt::format("it takes {} nested loops, and the mover has {}", loops, mover.loops);
}

std::string obstacle_to(Route route, Side side, const Walk& walk, const LinkTraffic& links,
                        const Mover& mover) {
    const bool crosses = links.crossing > 0_B;
    if (crosses && side == Side::gather) return "links only write, so no mesh can gather";
    if (route == Route::in_place && crosses && !mover.keeps_source) {
        return "other meshes would overwrite bytes that are not yet read";
    }
    if (route == Route::in_place && walk.closed_block > mover.buffer) {
        return fmt::format("bytes move within blocks of {}, and a unit holds {}",
                           binary_size(walk.closed_block), binary_size(mover.buffer));
    }
    if (route == Route::through_staging && links.largest_shard > mover.free_staging) {
        return fmt::format("it needs {} B of staging, and {} B are free",
                           grouped(links.largest_shard.count()),
                           grouped(mover.free_staging.count()));
    }
    return "";
}

RouteOffer choose(const std::vector<RouteOffer>& offers, const Forced& forced) {
    const RouteOffer* best = nullptr;
    const RouteOffer* blocked = nullptr;
    for (const RouteOffer& offer : offers) {
        if (offer.route != forced.route.value_or(offer.route)) continue;
        if (offer.side != forced.side.value_or(offer.side)) continue;
        if (!offer.obstacle.empty()) {
            if (blocked == nullptr) blocked = &offer;
        } else if (best == nullptr || offer.credits_per_byte < best->credits_per_byte) {
            best = &offer;
        }
    }
    if (best != nullptr) return *best;
    const RouteOffer& wanted = blocked != nullptr ? *blocked : offers.front();
    refuse("the {} route cannot be forced as a {}: {}; a scatter through gmem always works",
           name_of(wanted.route), name_of(wanted.side), wanted.obstacle);
}

}  // namespace

RelayoutPlan plan_relayout(const Relayout& relayout, const Mover& mover, const Rates& rates,
                           const Forced& forced) {
    using Outcome = RelayoutPlan::Outcome;
    if (mover.word < 1_B) refuse("the mover's word is {} B; use 1 or more", mover.word.count());
    const Walk walk = walk_of(relayout.permutation);
    const LinkTraffic links = link_traffic(relayout.permutation, relayout.sharding, rates);
    const Bytes bytes = relayout.permutation.bytes();
    if (!relayout.result_is_read) return {Outcome::dropped, "nothing reads the result", bytes};
    if (walk.loops == 0 && links.crossing == 0_B) {
        return {Outcome::unchanged, "the bytes are already in that order", bytes};
    }
    if (std::string reason = why_not_walkable(walk, mover); !reason.empty()) {
        return {Outcome::host_round_trip, std::move(reason), bytes};
    }
    RelayoutPlan plan{.bytes = bytes, .links = links};
    for (const Route route : {Route::in_place, Route::through_staging, Route::through_gmem}) {
        for (const Side side : {Side::scatter, Side::gather}) {
            const double price = credits_per_byte(route, side, relayout.home, rates);
            plan.offers.push_back({route, side, price, price * bytes.real(),
                                   obstacle_to(route, side, walk, links, mover)});
        }
    }
    plan.chosen = choose(plan.offers, forced);
    return plan;
}

}  // namespace tpusim::credits
