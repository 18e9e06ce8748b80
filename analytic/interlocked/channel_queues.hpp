#pragma once

#include <vector>

#include "analytic/interlocked/plan.hpp"

namespace tpusim {

/// With no L2 and few cores, nothing fills the channels that a step leaves idle, so each channel's
/// queue is followed. Returns over how many trips each loop's pace is then measured, or 0 where
/// the channels are taken as one.
Count trips_to_follow_channels(const Survey& survey, const Plan& plan, const Machine& machine);

/// Appends each channel's bytes over the mean, when all the cores of a wave make this access.
/// `indices` are those of any one of them.
void append_channel_shares(std::vector<float>& shares, const Survey& survey, const Site& site,
                           const Access& access, std::vector<Count> indices,
                           const Machine& machine);

class ChannelQueues {
public:
    ChannelQueues() = default;
    ChannelQueues(const Survey& survey, const Machine& machine);

    /// `shares` is the first of those that append_channel_shares() gave, and `hold` the mean
    /// channel's time. Returns when the core has been served.
    double serve(const float* shares, double asked, double hold);

private:
    std::vector<double> free_;
    /// How far a core's wait lies from the mean channel's towards the busiest one's.
    double in_step_ = 1;
};

}  // namespace tpusim
