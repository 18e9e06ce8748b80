#include "analytic/credits/routes.hpp"

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::credits {
namespace {

template <typename Choice>
Choice parse_choice(std::string_view word, std::string_view what,
                    std::initializer_list<Choice> choices) {
    std::vector<std::string> names;
    for (const Choice choice : choices) {
        if (lowercase(trim(word)) == name_of(choice)) return choice;
        names.emplace_back(name_of(choice));
    }
    refuse("{}: unknown {}; {}", excerpt(word), what, suggest(word, names));
}

}  // namespace

std::vector<Leg> legs_of(Route route, Side side, Store home) {
    const Store target = route == Route::in_place          ? home
                         : route == Route::through_staging ? Store::staging
                                                           : Store::gmem;
    std::vector<Leg> legs = {{home, false, side != Side::gather},
                             {target, true, side != Side::scatter}};
    if (route == Route::in_place || (home == Store::staging && target == home)) return legs;
    legs.push_back({target, false, true});
    legs.push_back({home, true, true});
    return legs;
}

double credits_per_byte(const Leg& leg, const Rates& rates) {
    if (leg.store == Store::staging) return Rates::staging();
    return leg.is_sequential ? rates.sequential() : rates.out_of_order();
}

double credits_per_byte(Route route, Side side, Store home, const Rates& rates) {
    double sum = 0;
    for (const Leg& leg : legs_of(route, side, home)) sum += credits_per_byte(leg, rates);
    return sum;
}

std::string_view name_of(Route route) {
    switch (route) {
        case Route::in_place: return "in-place";
        case Route::through_staging: return "staging";
        case Route::through_gmem: break;
    }
    return "gmem";
}

std::string_view name_of(Side side) { return side == Side::scatter ? "scatter" : "gather"; }

Route parse_route(std::string_view word) {
    return parse_choice(word, "route",
                        {Route::in_place, Route::through_staging, Route::through_gmem});
}

Side parse_side(std::string_view word) {
    return parse_choice(word, "side", {Side::scatter, Side::gather});
}

}  // namespace tpusim::credits
