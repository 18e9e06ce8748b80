#include <algorithm>
#include <numeric>

#include "analytic/credits/relayout.hpp"
#include "isa/base/error.hpp"
#include "isa/base/random.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {
namespace {

using namespace credits;
using Result = RelayoutPlan::Outcome;

constexpr Bytes kTiles = 8192_B;
constexpr Mover kRoomy{.free_staging = kTiles, .buffer = 1024_B, .word = 32_B};
constexpr Mover kNoStaging{.buffer = 1024_B, .word = 32_B};

/// Eight tiles of 4 x 8 words, each transposed within its own 1 KiB.
Relayout tile_transpose() { return {{{8, 4, 8}, {0, 2, 1}, 32_B}}; }

double forced_price(const Relayout& relayout, Route route, Side side) {
    return plan_relayout(relayout, kRoomy, {}, {route, side}).credits() / kTiles.real();
}

/// For each element of the result, in order, where it is in the source.
std::vector<Count> sources_of(const Permutation& permutation) {
    std::vector<Count> sources{0};
    for (const std::size_t axis : permutation.order) {
        const Count stride = std::accumulate(permutation.shape.begin() + axis + 1,
                                             permutation.shape.end(), Count{1}, std::multiplies());
        std::vector<Count> longer;
        for (const Count outer : sources) {
            for (Count i = 0; i < permutation.shape[axis]; ++i)
                longer.push_back(outer + i * stride);
        }
        sources = longer;
    }
    return sources;
}

}  // namespace

TEST_CASE("credits: the price of each path follows from the widths and the penalty") {
    const Rates rates;
    CHECK(Rates::staging() == 1);
    CHECK(rates.sequential() == 2);
    CHECK(rates.hop() == 4);
    CHECK(rates.out_of_order() == 30);
    CHECK(credits_per_byte(Route::in_place, Side::scatter, Store::gmem, {6, 2, 1, 10}) == 3 + 30);
    CHECK_THROWS_AS(plan_relayout(tile_transpose(), kRoomy, {4, 0, 1, 15}), InputError);
}

TEST_CASE("credits: every entry of the route table") {
    Relayout relayout = tile_transpose();
    CHECK(forced_price(relayout, Route::in_place, Side::scatter) == 32);
    CHECK(forced_price(relayout, Route::in_place, Side::gather) == 32);
    CHECK(forced_price(relayout, Route::through_staging, Side::scatter) == 6);
    CHECK(forced_price(relayout, Route::through_staging, Side::gather) == 34);
    CHECK(forced_price(relayout, Route::through_gmem, Side::scatter) == 36);
    CHECK(forced_price(relayout, Route::through_gmem, Side::gather) == 36);
    relayout.home = Store::staging;
    for (const Route route : {Route::in_place, Route::through_staging}) {
        CHECK(forced_price(relayout, route, Side::scatter) == 2);
        CHECK(forced_price(relayout, route, Side::gather) == 2);
    }
}

TEST_CASE("credits: the cheapest route that is possible wins") {
    const auto route = [](const Mover& mover, const Rates& rates = {}, const Forced& forced = {}) {
        const auto chosen = plan_relayout(tile_transpose(), mover, rates, forced).chosen;
        return chosen ? name_of(chosen->route) : "none";
    };
    CHECK(route(kRoomy) == "staging");
    CHECK(route({kTiles - 1_B, 1024_B}) == "in-place");
    CHECK(route({kTiles - 1_B, 1023_B}) == "gmem");
    CHECK(route(kRoomy, {}, {.side = Side::gather}) == "in-place");
    CHECK(route(kRoomy, {.locality_penalty = 1}) == "in-place");
    CHECK(route(kRoomy, {}, {parse_route("GMEM")}) == "gmem");
    CHECK_THROWS_WITH(route(kNoStaging, {}, {Route::through_staging}),
                      doctest::Contains("needs 8,192 B of staging, and 0 B are free"));
    CHECK_THROWS_WITH(parse_route("inplace"), doctest::Contains("did you mean in-place?"));
}

TEST_CASE("credits: what is dead, in order already or not walkable is not priced") {
    const auto check_free = [](const Relayout& relayout, Result outcome) {
        const RelayoutPlan plan = plan_relayout(relayout, kRoomy);
        CHECK(plan.outcome == outcome);
        CHECK(plan.credits() == 0);
        CHECK(!plan.reason.empty());
    };
    check_free({.permutation = tile_transpose().permutation, .result_is_read = false},
               Result::dropped);
    check_free({{{1, 4, 8}, {1, 0, 2}, 2_B}}, Result::unchanged);
    check_free({{{16, 16}, {1, 0}, 2_B}}, Result::host_round_trip);
    check_free({{{2, 2, 2, 2, 2, 2, 2}, {6, 5, 4, 3, 2, 1, 0}, 32_B}}, Result::host_round_trip);
    CHECK(plan_relayout({{{2, 2, 2, 2, 2, 2, 2}, {5, 6, 4, 3, 2, 1, 0}, 32_B}}, kRoomy).outcome ==
          Result::routed);
    CHECK_THROWS_AS(plan_relayout({{{4, 4}, {0, 0}}}, kRoomy), InputError);
}

TEST_CASE("credits: moving the first axis of (320, 64, 64) to the end, on four meshes") {
    const Permutation rotation{{320, 64, 64}, {1, 2, 0}, 2_B};
    const Count bytes = rotation.bytes().count();
    const Mover mover{.free_staging = Bytes(bytes / 4)};

    const RelayoutPlan local = plan_relayout({.permutation = rotation, .sharding = {4, 1}}, mover);
    CHECK(local.links.axis_survives);
    CHECK(local.links.crossing.count() == 0);
    CHECK(local.credits() == 6 * bytes);

    // Each of the 16 pairs of meshes trades a sixteenth, over 20 hops in all.
    const Relayout across{.permutation = rotation, .sharding = {4, 0}};
    const RelayoutPlan all_to_all = plan_relayout(across, mover);
    CHECK(!all_to_all.links.axis_survives);
    CHECK(all_to_all.links.crossing.count() == bytes / 16 * 12);
    CHECK(all_to_all.links.byte_hops == bytes / 16 * 20);
    CHECK(all_to_all.credits() == (6 + 5) * bytes);
    CHECK_THROWS_WITH(plan_relayout(across, mover, {}, {.side = Side::gather}),
                      doctest::Contains("links only write"));
    CHECK(link_traffic(rotation, {4, 0, 0}).credits == 0);
}

TEST_CASE("credits: shards of unequal size") {
    // Rows 2, 1, 1 and columns 2, 2, 1: the pairs next to each other trade 9, and the ends 4.
    const LinkTraffic traffic = link_traffic({{4, 5}, {1, 0}}, {3, 0});
    CHECK(traffic.crossing.count() == 13);
    CHECK(traffic.byte_hops == 9 + 2 * 4);
    CHECK(traffic.largest_shard.count() == 8);
}

TEST_CASE("credits: runs and closed blocks agree with moving every element") {
    Random random(1);
    for (int trial = 0; trial < 300; ++trial) {
        Permutation permutation;
        for (Count axis = 0; axis < 5; ++axis) {
            permutation.shape.push_back(random.between(1, 3));
            const Count at = random.chance(0.6) ? axis : random.between(0, axis);
            permutation.order.insert(permutation.order.begin() + at, axis);
        }
        const std::vector<Count> sources = sources_of(permutation);
        const auto size = static_cast<Count>(sources.size());
        const auto is_closed = [&](Count block) {
            for (Count i = 0; i < size; ++i) {
                if (sources[i] / block != i / block) return false;
            }
            return true;
        };
        Count run = 1;
        while (run < size && sources[run] == run) ++run;
        Count block = 1;
        while (size % block != 0 || !is_closed(block)) ++block;
        CAPTURE(trial);
        const Walk walk = walk_of(permutation);
        CHECK(walk.run.count() == run);
        CHECK((walk.loops == 0) == (run == size));
        CHECK(walk.closed_block.count() == block);
    }
}

}  // namespace tpusim::test
