#pragma once

#include <array>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "analytic/kohakutpu/stream_timeline.hpp"
#include "analytic/kohakutpu/trips.hpp"

namespace tpusim::kohakutpu {

/// The trips of a loop that are priced before those that are measured.
constexpr int kWarmTrips = 1;

/// A loop's steady trip is the mean of so many.
constexpr int kMeasuredTrips = 2;

struct OpenLoop {
    /// Where its Repeat stands in the plan.
    std::size_t start = 0;
    /// The trips after the present one.
    Count left = 0;
    /// A short loop's index counts its trips. A long one's stands at its mean.
    bool counts = false;
    /// Trips that have ended since the start, less the warm ones, or since the last skip.
    int trips_measured = -kWarmTrips;
    std::array<Snapshot, kMeasuredTrips + 1> snapshots;
    std::optional<MeanTrip> steady;
    /// In a deep nest: all its trips, and where they began.
    Count trips = 0;
    std::optional<Snapshot> opened;
};

/// An instruction stream's place in its plan.
class Sequencer {
public:
    /// The plan may grow later. In a grid, its Repeat at the wave's position runs the instances.
    Sequencer(const Plan& plan, StreamTimeline timeline, const CoreAssignment& assignment = {});

    [[nodiscard]] bool done() const { return next_ == plan_->size(); }
    [[nodiscard]] const Task& next() const { return (*plan_)[next_]; }
    [[nodiscard]] double ready() const { return timeline_.ready(next()); }
    /// The same, or infinite if it is done, is held up, or cannot start before `time`.
    [[nodiscard]] double ready_before(double time) {
        if (not_before_ >= time || (awaited_ != nullptr && *awaited_ > 0)) return kNever;
        return look_again();
    }
    /// Whether it had a task and nothing that held it up, when ready_before() last looked.
    [[nodiscard]] bool can_go_on() const {
        return awaited_ == nullptr && !done() && !timeline_.awaits_packer(next());
    }

    /// Takes the next task. Returns true if that ended a trip of a loop which has settled.
    bool advance();
    /// Accounts for `trips` of an open loop that has settled, as taking `cycles`.
    void skip(std::size_t depth, Count trips, double cycles);

    [[nodiscard]] const std::vector<OpenLoop>& loops() const { return loops_; }
    [[nodiscard]] const Task* head_of(const OpenLoop& loop) const { return &(*plan_)[loop.start]; }
    [[nodiscard]] const Plan& plan() const { return *plan_; }
    [[nodiscard]] Count team() const { return assignment_.team; }
    [[nodiscard]] StreamTimeline& timeline() { return timeline_; }
    [[nodiscard]] const StreamTimeline& timeline() const { return timeline_; }

private:
    static constexpr double kNever = std::numeric_limits<double>::infinity();

    double look_again();
    void open(const Repeat& repeat);
    [[nodiscard]] bool drains(std::size_t loop) const;
    [[nodiscard]] double flits_before_handover() const;
    bool add_flits(std::size_t from, std::size_t to, IndexSpreads& indices, double& flits) const;
    void recall_earlier_run();
    bool close_trip();
    void set_index(int position, IndexSpread index, IndexSpreads& indices) const;
    [[nodiscard]] Count fixed_trips(const Repeat& repeat) const;

    const Plan* plan_;
    StreamTimeline timeline_;
    CoreAssignment assignment_;
    std::size_t next_ = 0;
    /// What was last seen of the next task. Other streams can only put it off.
    double not_before_ = -kNever;
    const int* awaited_ = nullptr;
    std::vector<OpenLoop> loops_;
    IndexSpreads indices_;
    /// What rounding has left over of trip counts that were not whole.
    double carried_trips_ = 0;
    std::size_t tasks_taken_ = 0;
    /// By where a loop starts: its mean trip the last time that it ran.
    std::map<std::size_t, MeanTrip> earlier_runs_;
};

}  // namespace tpusim::kohakutpu
