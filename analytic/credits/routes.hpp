#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "analytic/credits/rates.hpp"

namespace tpusim::credits {

enum class Store : std::uint8_t { gmem, staging };

enum class Route : std::uint8_t {
    /// One pass that writes each block back over itself.
    in_place,
    /// Permuted into a copy in S, which is then copied home unless its home is S.
    through_staging,
    /// Permuted into a copy in M, which is then copied home.
    through_gmem,
};

/// The side of the permuting pass that is out of order: the drain, or the fill.
enum class Side : std::uint8_t { scatter, gather };

/// One read or write of every byte.
struct Leg {
    Store store = Store::gmem;
    bool is_write = false;
    bool is_sequential = true;
};

/// In order: a read and a write for each pass. `home` is where the buffer lives.
std::vector<Leg> legs_of(Route route, Side side, Store home);

double credits_per_byte(const Leg& leg, const Rates& rates);
double credits_per_byte(Route route, Side side, Store home, const Rates& rates = {});

/// "in-place", "staging", "gmem"; "scatter", "gather".
std::string_view name_of(Route route);
std::string_view name_of(Side side);
/// These refuse any other word.
Route parse_route(std::string_view word);
Side parse_side(std::string_view word);

}  // namespace tpusim::credits
