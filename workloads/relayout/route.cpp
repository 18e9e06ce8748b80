#include "workloads/relayout/route.hpp"

#include <algorithm>
#include <limits>

#include "isa/base/text.hpp"
#include "workloads/build/cheapest.hpp"

namespace tpusim {
namespace {

using credits::Route;
using credits::RouteOffer;

/// `spare` is the address of a buffer in gmem, for the route that needs one.
std::vector<Grid> stages_of_route(const std::vector<Move>& moves, const RouteOffer& offer,
                                  Count spare, const Machine& machine) {
    std::vector<Grid> stages;
    for (const Move& move : moves) {
        if (offer.route == Route::in_place) {
            const Bytes together =
                move.from == move.to ? credits::walk_of(move.permutation()).closed_block : 0_B;
            stages.push_back(moving_stage(move, offer.side, together, machine));
            continue;
        }
        const Count buffer = offer.route == Route::through_staging ? kStagingBase : spare;
        for (const Move& pass : move.by_way_of(buffer)) {
            stages.push_back(moving_stage(pass, offer.side, 0_B, machine));
        }
    }
    return stages;
}

std::string credits_note(const RelayoutChoice& choice) {
    std::vector<std::string> prices;
    std::string taken;
    for (const RouteCandidate& route : choice.routes) {
        prices.push_back(fmt::format("{} {:g}", route.name(), route.offer.credits_per_byte));
        if (!route.taken) continue;
        taken = fmt::format("{} for {} credits", route.name(),
                            grouped(checked_round(route.offer.credits)));
    }
    return fmt::format("{} ({}) changes its layout by {}; credits a byte: {}",
                       excerpt(choice.tensor), binary_size(choice.bytes), taken,
                       join(prices, ", "));
}

}  // namespace

std::string RouteCandidate::name() const {
    return fmt::format("{}:{}", name_of(offer.route), name_of(offer.side));
}

credits::Rates credit_rates(const Machine& machine) {
    const Machine::Credits& keys = machine.credits;
    return {keys.staging_width, keys.gmem_width, keys.link_width, keys.locality_penalty};
}

credits::RelayoutPlan plan_route(const Compilation& compilation, const credits::Relayout& relayout,
                                 bool overwrites) {
    const Machine& machine = compilation.machine();
    // The loops that a descriptor has no room for are the grid's.
    const credits::Mover mover{
        .free_staging = compilation.free_staging(),
        .buffer = overwrites ? largest_piece(machine) : Bytes(std::numeric_limits<Count>::max()),
        .word = kWordBytes,
        .loops = std::numeric_limits<std::size_t>::max()};
    return credits::plan_relayout(relayout, mover, credit_rates(machine),
                                  compilation.options().route);
}

void take_route(Compilation& compilation, const std::string& tensor,
                const credits::RelayoutPlan& plan, const std::vector<Move>& moves) {
    const RouteOffer chosen = plan.chosen.value_or(RouteOffer{});
    RelayoutChoice choice{tensor};
    for (const Move& move : moves) choice.bytes += move.bytes();
    const Count spare = buffer_of_route(compilation, tensor, chosen, choice.bytes);
    for (RouteOffer offer : plan.offers) {
        if (!offer.obstacle.empty()) continue;
        offer.credits = offer.credits_per_byte * choice.bytes.real();
        const bool taken = offer.route == chosen.route && offer.side == chosen.side;
        const std::vector<Grid> stages =
            stages_of_route(moves, offer, spare, compilation.machine());
        choice.routes.push_back({offer, program_of(stages), taken});
        if (taken) add_relayout_stages(compilation, tensor, stages);
    }
    record_routes(compilation, std::move(choice));
}

Count buffer_of_route(Compilation& compilation, const std::string& tensor, const RouteOffer& chosen,
                      Bytes size) {
    if (chosen.route != Route::through_gmem) return compilation.first_free_address();
    const TensorLayout bytes = TensorLayout::row_major({1, size.count()}, size.count());
    return compilation.scratch(tensor + ".moving", bytes, NumberFormat::fp8).address;
}

void record_routes(Compilation& compilation, RelayoutChoice choice) {
    compilation.note(credits_note(choice));
    compilation.record(std::move(choice));
}

void add_relayout_stages(Compilation& compilation, const std::string& tensor,
                         const std::vector<Grid>& stages) {
    for (std::size_t i = 0; i < stages.size(); ++i) {
        const std::string number = stages.size() > 1 ? fmt::format(".{}", i + 1) : "";
        compilation.add_stage(stages[i], fmt::format("move.{}{}", tensor, number));
    }
}

}  // namespace tpusim
