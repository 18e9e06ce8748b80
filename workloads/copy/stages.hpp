#pragma once

#include "workloads/copy/tiles.hpp"

namespace tpusim {

/// The stages in which the vector cores do these tiles. Boxes share a stage where that is quicker
/// than another launch. Nothing where a core cannot hold one tile and its code.
std::optional<std::vector<Grid>> stages_of_tiles(std::vector<TileBox> boxes,
                                                 const Machine& machine);

}  // namespace tpusim
