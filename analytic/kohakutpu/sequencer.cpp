#include "analytic/kohakutpu/sequencer.hpp"

#include <algorithm>
#include <span>

namespace tpusim::kohakutpu {
namespace {

/// An instruction stream settles each loop anew until it has taken this many tasks, and so many for
/// each of its plan's. Nests of up to three or four long loops stay within that.
constexpr std::size_t kUnabridgedTasks = 4096;
constexpr std::size_t kUnabridgedPasses = 64;

}  // namespace

Sequencer::Sequencer(const Plan& plan, StreamTimeline timeline, const CoreAssignment& assignment)
    : plan_(&plan), timeline_(std::move(timeline)), assignment_(assignment) {}

double Sequencer::look_again() {
    if (done()) return kNever;
    awaited_ = timeline_.awaited(next());
    if (awaited_ != nullptr || timeline_.awaits_packer(next())) return kNever;
    const double time = ready();
    if (time < kNever) not_before_ = time;
    return time;
}

bool Sequencer::advance() {
    not_before_ = -kNever;
    awaited_ = nullptr;
    const Task& task = next();
    ++tasks_taken_;
    if (std::holds_alternative<EndRepeat>(task.action)) return close_trip();
    if (const auto* repeat = std::get_if<Repeat>(&task.action)) {
        open(*repeat);
    } else if (timeline_.must_offer(task)) {
        timeline_.offer(task, flits_before_handover());
        return false;
    } else if (!timeline_.price(task)) {
        return false;
    }
    ++next_;
    return false;
}

void Sequencer::open(const Repeat& repeat) {
    Count trips = fixed_trips(repeat);
    if (repeat.trips != nullptr && repeat.trips->is_constant()) {
        trips = repeat.trips->constant();
    } else if (repeat.trips != nullptr) {
        const double mean = mean_trips(*repeat.trips, indices_) + carried_trips_;
        trips = checked_round(mean - 1e-6);
        carried_trips_ = mean - real(trips);
    }
    if (const ReadOrder* reads = timeline_.reads(); reads != nullptr && reads->is_sample()) {
        trips = std::min<Count>(trips, drains(next_) ? 2 : 1);
    }
    if (trips <= 0) {
        next_ += repeat.length;
        return;
    }
    const bool counts = trips <= kWarmTrips + kMeasuredTrips + 1;
    loops_.push_back({next_, trips - 1, counts});
    set_index(repeat.position, counts ? IndexSpread() : IndexSpread::over(real(trips)), indices_);
    if (tasks_taken_ > kUnabridgedTasks + kUnabridgedPasses * plan_->size()) recall_earlier_run();
}

/// The instructions from the next task on, until one is for the core's other unit.
double Sequencer::flits_before_handover() const {
    IndexSpreads indices = indices_;
    double flits = 0;
    std::size_t from = next_;
    for (std::size_t depth = loops_.size(); depth-- > 0;) {
        const OpenLoop& loop = loops_[depth];
        const std::size_t end = loop.start + std::get<Repeat>(head_of(loop)->action).length;
        if (!add_flits(from, end, indices, flits)) return flits;
        double each = 0;
        if (loop.left > 0 && !add_flits(loop.start + 1, end, indices, each)) return flits + each;
        flits += each * real(loop.left);
        from = end + 1;
    }
    add_flits(from, plan_->size(), indices, flits);
    return flits;
}

/// Adds those of a part of the plan, and returns false once it has met the other unit.
bool Sequencer::add_flits(std::size_t from, std::size_t to, IndexSpreads& indices,
                          double& flits) const {
    for (std::size_t at = from; at < to; ++at) {
        const Task& task = (*plan_)[at];
        if (task.flits > 0 && task.unit != next().unit) return false;
        flits += task.flits;
        const auto* repeat = std::get_if<Repeat>(&task.action);
        if (repeat == nullptr) continue;
        const double trips = repeat->trips != nullptr ? mean_trips(*repeat->trips, indices)
                                                      : real(fixed_trips(*repeat));
        if (trips > 0 && repeat->position >= 0) {
            set_index(repeat->position, IndexSpread::over(trips), indices);
            double each = 0;
            const bool whole = add_flits(at + 1, at + repeat->length, indices, each);
            flits += whole ? each * trips : each;
            if (!whole) return false;
        }
        at += repeat->length;
    }
    return true;
}

Count Sequencer::fixed_trips(const Repeat& repeat) const {
    return repeat.position == kWaveIndex ? assignment_.instances : repeat.count;
}

bool Sequencer::drains(std::size_t loop) const {
    const std::span tasks =
        std::span(*plan_).subspan(loop, std::get<Repeat>((*plan_)[loop].action).length);
    return std::ranges::any_of(
        tasks, [](const Task& task) { return std::holds_alternative<EndDrain>(task.action); });
}

// Settling every loop anew at each entry would cost a power of the nest's depth.
void Sequencer::recall_earlier_run() {
    OpenLoop& loop = loops_.back();
    loop.trips = loop.left + 1;
    loop.opened = timeline_.snapshot();
    const auto earlier = earlier_runs_.find(loop.start);
    if (earlier == earlier_runs_.end() || loop.left == 0) return;
    if (timeline_.kicks() != nullptr && earlier->second.each.flits > 0) return;
    loop.steady = earlier->second;
    skip(loops_.size() - 1, loop.left, real(loop.left) * earlier->second.each.time);
}

void Sequencer::set_index(int position, IndexSpread index, IndexSpreads& indices) const {
    if (position < 0) return;
    if (position == kWaveIndex) {
        set_grid_indices(
            assignment_,
            index.reach > 0 ? std::nullopt : std::optional(static_cast<Count>(index.mean)),
            indices);
    }
    indices.resize(std::max<std::size_t>(indices.size(), position + 1));
    indices[position] = index;
}

bool Sequencer::close_trip() {
    OpenLoop& loop = loops_.back();
    if (loop.left == 0) {
        if (loop.opened) {
            earlier_runs_.insert_or_assign(
                loop.start, MeanTrip(*loop.opened, timeline_.snapshot(), real(loop.trips)));
        }
        loops_.pop_back();
        ++next_;
        return false;
    }
    --loop.left;
    next_ = loop.start + 1;
    if (loop.counts) {
        const int position = std::get<Repeat>(head_of(loop)->action).position;
        if (timeline_.reads() != nullptr) timeline_.reads()->note_second_trip();
        if (position >= 0) set_index(position, {indices_[position].mean + 1}, indices_);
        return false;
    }
    if (++loop.trips_measured < 0) return false;
    Snapshot& snapshot = loop.snapshots[loop.trips_measured % loop.snapshots.size()];
    snapshot = timeline_.snapshot();
    if (loop.trips_measured >= kMeasuredTrips) {
        loop.steady.emplace(loop.snapshots[(loop.trips_measured + 1) % loop.snapshots.size()],
                            snapshot, kMeasuredTrips);
    }
    return loop.steady.has_value();
}

void Sequencer::skip(std::size_t depth, Count trips, double cycles) {
    OpenLoop& loop = loops_[depth];
    if (!loop.steady) return;
    timeline_.repeat(*loop.steady, real(trips), cycles);
    loop.left -= trips;
    for (std::size_t inner = depth; inner < loops_.size(); ++inner) {
        loops_[inner].trips_measured = std::min(loops_[inner].trips_measured, -1);
        if (inner > depth) loops_[inner].opened.reset();
    }
}

}  // namespace tpusim::kohakutpu
