#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analytic/credits/routes.hpp"
#include "analytic/credits/shards.hpp"

namespace tpusim::credits {

struct Relayout {
    Permutation permutation;
    Store home = Store::gmem;
    Sharding sharding;
    bool result_is_read = true;
};

/// What the machine can do, on each mesh.
struct Mover {
    Bytes free_staging;
    /// What a unit holds between its fill and its drain. A block can be rewritten in place only
    /// if all of it has been read first.
    Bytes buffer;
    /// The least that it can address.
    Bytes word{1};
    /// The depth of an affine walk.
    std::size_t loops = 6;
    /// The result has a buffer of its own, so no mesh overwrites what another has yet to read.
    bool keeps_source = false;
};

/// For study; what is left open is chosen by price.
struct Forced {
    std::optional<Route> route;
    std::optional<Side> side;
};

struct RouteOffer {
    Route route = Route::in_place;
    Side side = Side::scatter;
    double credits_per_byte = 0;
    /// For the whole tensor, without the links.
    double credits = 0;
    /// Why it cannot be taken; empty if it can.
    std::string obstacle;
};

struct RelayoutPlan {
    enum class Outcome : std::uint8_t {
        routed,
        /// Nothing reads the result.
        dropped,
        /// Every byte is already in its place.
        unchanged,
        /// The mover cannot walk it. It is not priced.
        host_round_trip,
    };

    Outcome outcome = Outcome::routed;
    /// Why, for any outcome but routed.
    std::string reason;
    Bytes bytes;
    /// When routed: every route on either side, and the one that is taken.
    std::vector<RouteOffer> offers;
    std::optional<RouteOffer> chosen;
    LinkTraffic links;

    /// The chosen route and the links together.
    [[nodiscard]] double credits() const { return (chosen ? chosen->credits : 0) + links.credits; }
};

/// Takes the cheapest route; of equals, the one with fewer passes, and a scatter. Refuses a forced
/// route that cannot be taken, and says why.
RelayoutPlan plan_relayout(const Relayout& relayout, const Mover& mover, const Rates& rates = {},
                           const Forced& forced = {});

}  // namespace tpusim::credits
