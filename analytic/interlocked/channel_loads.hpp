#pragma once

#include <optional>

#include "analytic/counts/survey.hpp"

namespace tpusim {

/// The bytes of the busiest of `gmem.channels`, over the mean.
struct ChannelCrowding {
    double reads = 1;
    double writes = 1;
};

/// From the blocks that a stage names, on a machine with no cache. Empty where they are too many to
/// list, and so fall nearly as the odds say.
std::optional<ChannelCrowding> count_channel_crowding(const Survey& survey, const Machine& machine);

}  // namespace tpusim
