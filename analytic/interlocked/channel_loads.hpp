#pragma once

#include <optional>
#include <vector>

#include "analytic/counts/survey.hpp"
#include "isa/machine/interleave.hpp"

namespace tpusim {

/// The bytes that reach each channel.
class ChannelBytes {
public:
    explicit ChannelBytes(const Machine& machine);

    /// The window at `address`, so many times, over its axes from `axis` on.
    void add(const Access& access, Count address, double times, std::size_t axis = 0);

    [[nodiscard]] const std::vector<double>& by_channel() const { return bytes_; }
    [[nodiscard]] double mean() const;

private:
    Count block_;
    Interleave interleave_;
    std::vector<double> bytes_;
};

/// The bytes of the busiest of `gmem.channels`, over the mean.
struct ChannelCrowding {
    double reads = 1;
    double writes = 1;
};

/// From the blocks that a stage names, on a machine with no cache. Empty where they are too many to
/// list, and so fall nearly as the odds say.
std::optional<ChannelCrowding> count_channel_crowding(const Survey& survey, const Machine& machine);

}  // namespace tpusim
