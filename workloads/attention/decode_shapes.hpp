#pragma once

#include <vector>

#include "workloads/attention/flash.hpp"

namespace tpusim {

/// The tiles that fit a decode step, and are worth pricing.
std::vector<FlashTile::Shape> decode_shapes(const Compilation& compilation,
                                            const Attention& attention, Count value_parts);

}  // namespace tpusim
