#pragma once

#include <vector>

#include "sim/trace/timeline.hpp"

namespace tpusim::trace {

/// Deals one engine's overlapping spans onto tracks on which none overlap.
class Lanes {
public:
    /// `add_track(n)` makes the track of lane n, counted from 0, where no lane is free.
    template <typename AddTrack>
    int track_for(const Span& span, const AddTrack& add_track) {
        // Spans come as they end, and in that order the tightest fit needs the fewest lanes.
        Lane* best = nullptr;
        for (Lane& lane : lanes_) {
            if (lane.free_at > span.from) continue;
            if (best == nullptr || lane.free_at > best->free_at) best = &lane;
        }
        if (best == nullptr) best = &lanes_.emplace_back(Lane{add_track(lanes_.size())});
        best->free_at = span.to;
        return best->track;
    }

    /// For a new stage, which cuts off whatever the last one left under way.
    void free_all() {
        for (Lane& lane : lanes_) lane.free_at = {};
    }

private:
    struct Lane {
        int track = 0;
        Cycles free_at;
    };
    std::vector<Lane> lanes_;
};

using EngineLanes = std::array<Lanes, kEngineNames.size()>;

}  // namespace tpusim::trace
