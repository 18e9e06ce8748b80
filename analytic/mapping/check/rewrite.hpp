#pragma once

#include <cstddef>

#include "analytic/mapping/nest.hpp"

// Changes to a mapping, each made in the mapping's own notation.
namespace tpusim::mapping {

/// With tile shapes: adds a temporal loop before loop `index`, and before the Keeps of
/// `first_level_inside` and inner levels that stand there.
void insert_tile_loop(Mapping& mapping, std::size_t index, std::size_t dimension, Count tile,
                      std::size_t first_level_inside);

/// With factors: a level's temporal loop on a dimension, added if there is none.
Loop& temporal_loop(Mapping& mapping, std::size_t level, std::size_t dimension);

/// With factors that cover at least the bound: declares last trips that end exactly on it.
void trim_to_bound(Study& study, std::size_t dimension);

/// Cuts a spatial loop to `trips`. The rest of its work runs in rounds, or inside each unit.
void narrow_into_rounds(Study& study, const NestLoop& loop, Count trips);
void narrow_into_tiles(Study& study, const NestLoop& loop, Count trips);

/// Makes the tiles of a level shorter along a dimension, by as little as divides them; false if
/// they cannot get shorter.
bool shorten_tiles(Study& study, std::size_t level, std::size_t dimension);

}  // namespace tpusim::mapping
