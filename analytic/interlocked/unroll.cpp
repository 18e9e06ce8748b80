#include "analytic/interlocked/unroll.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "analytic/interlocked/channel_queues.hpp"
#include "analytic/interlocked/range_uses.hpp"
#include "isa/base/real.hpp"

namespace tpusim {
namespace {

enum class Store : std::uint8_t { l1_a, l1_b, accumulator, vector_l1 };
constexpr std::size_t kStoreCount = 4;

Store l1_of(Side side) { return side == Side::a ? Store::l1_a : Store::l1_b; }

/// Past this many executions, each further loop is cut to two trips, whatever its rings.
constexpr Count kMostWorkedOut = 20'000;
/// Up to this many instances of a triangular stage are each followed with their own trips.
constexpr Count kMostInstances = 32;
/// A loop that is stretched keeps about this many trips.
constexpr Count kStretchedTrips = 64;
/// Requests go in bursts, so an inner loop's pace is measured over at least this many trips.
constexpr Count kFewestMeasured = 4;

bool has_sweep(const std::vector<Step>& steps) {
    return std::ranges::any_of(steps, [](const Step& step) {
        return step.site != nullptr ? step.site->as<Gemm>() != nullptr : has_sweep(step.body);
    });
}

/// About how long one trip of a loop takes.
struct TripLength {
    /// In the array, and at the busiest resource.
    double sweeps = 0;
    double transfers = 0;
    /// Its drains and runs, which go on while the array is in a later loop.
    double background = 0;
    bool writes = false;
};

TripLength length_of(const std::vector<Step>& steps, const Prices& prices) {
    TripLength length;
    for (const Step& step : steps) {
        if (step.site == nullptr) {
            const TripLength inner = length_of(step.body, prices);
            length.sweeps += step.trips * inner.sweeps;
            length.transfers += step.trips * inner.transfers;
            length.background += (inner.sweeps > 0 ? 1 : step.trips) * inner.background;
            length.writes = length.writes || inner.writes;
            continue;
        }
        const Price& price = prices.sites[step.site->instruction->id];
        double busy = price.work;
        for (const Price::Routes& routes : price.routes) {
            double longest = 0;
            for (const Route& route : routes.fresh) {
                longest = std::max(longest, std::ranges::max(route.holds));
                length.writes = length.writes || route.writes;
            }
            length.transfers += longest;
            busy = std::max(busy, longest) + routes.fresh.front().least;
        }
        if (step.site->as<Gemm>() != nullptr) {
            length.sweeps += price.work;
        } else if (step.site->as<Fill>() == nullptr) {
            length.background += busy;
        }
    }
    return length;
}

class Unroller {
public:
    Unroller(const Survey& survey, const Plan& plan, const Prices& prices, const Machine& machine)
        : survey_(survey),
          plan_(plan),
          prices_(prices),
          machine_(machine),
          sweeps_(has_sweep(plan.body) || has_sweep(plan.setup)),
          one_by_one_(!survey.is_rectangular() && plan.instances <= kMostInstances),
          indices_(plan.indices.front()) {
        constexpr std::size_t kUsualLength = 512;
        unrolled_.executions.reserve(kUsualLength);
    }

    Unrolled unroll() {
        const std::size_t depth = kFirstGridIndex + survey_.grid->dimensions.size();
        follow(plan_.setup, depth, 0);
        const double background = length_of(plan_.body, prices_).background;
        const auto instance = [&](Count /*trip*/) {
            starting_ = true;
            last_instance_ = size();
            if (one_by_one_)
                place_instance(*survey_.grid,
                               indices_[kWaveIndex] * survey_.placement.cores + plan_.core,
                               indices_);
            follow(plan_.body, depth, background);
            ++indices_[kWaveIndex];
        };
        for (Count left = plan_.instances; phase_ < kPhaseCount; ++phase_) {
            const Count waves = std::min(left, prices_.phases[phase_].waves);
            left -= waves;
            std::copy(plan_.indices[phase_].begin() + kFirstGridIndex, plan_.indices[phase_].end(),
                      indices_.begin() + kFirstGridIndex);
            // The waves of other phases settle and close a skip as well as its own would.
            const Count span = plan_.rhythm.span;
            const std::int32_t first = size();
            clean_ = prices_.clean[phase_];
            skip_through(waves, plan_.rhythm, one_by_one_ ? waves : span - 1, left > 0 ? 0 : span,
                         instance);
            place_pushes(first);
        }
        return std::move(unrolled_);
    }

private:
    [[nodiscard]] std::int32_t size() const {
        return static_cast<std::int32_t>(unrolled_.executions.size());
    }

    template <typename Trip>
    void stretched(double factor, const Trip& trip, Count number) {
        const double outer = std::exchange(stretch_, stretch_ * factor);
        trip(number);
        stretch_ = outer;
    }

    /// The phase's executions, from `first` on, push dirty lines out only once the L2 is full.
    void place_pushes(std::int32_t first) {
        const double clean = prices_.clean[phase_];
        if (clean == 0) return;
        const auto pushes = [](const Execution& each) {
            return each.uses_memory() ? each.route().pushes * each.weight * each.stretch : 0;
        };
        const std::span executions = std::span(unrolled_.executions).subspan(first);
        double all = 0;
        for (const Execution& each : executions) all += pushes(each);
        double position = -clean * all;
        for (Execution& each : executions) {
            const double own = pushes(each);
            position += own;
            if (own > 0) each.pushing = std::clamp(position / own, 0.0, 1.0) / (1 - clean);
        }
    }

    /// The outermost loop in which the L2 fills up has one pace before that, and another after.
    template <typename Trip>
    void skip_through(Count trips, Rhythm rhythm, Count settling, Count closing, const Trip& trip) {
        const Count before = trips > 1 ? checked_round(real(trips) * std::exchange(clean_, 0)) : 0;
        if (before > 0) skip_between(0, before, rhythm, settling, 0, trip);
        skip_between(before, trips, rhythm, settling, closing, trip);
    }

    /// Works out trips until the loop has settled, then those that give its pace, and then the
    /// last.
    template <typename Trip>
    void skip_between(Count next, Count trips, Rhythm rhythm, Count settling, Count closing,
                      const Trip& trip) {
        rhythm.span = std::max(rhythm.span, round_up(plan_.followed_trips, rhythm.span));
        if (size() > kMostWorkedOut) {
            rhythm = {};
            settling = 1;
            closing = 0;
        }
        const Count skipped =
            (trips - next - settling - rhythm.span - closing) / rhythm.period * rhythm.period;
        if (skipped > 0) {
            Skip skip{.before = last_instance_,
                      .times = real(skipped) / real(rhythm.span),
                      .weight = weight_,
                      .trips = rhythm.span};
            while (next < trips - skipped - rhythm.span - closing) {
                skip.before = size();
                trip(next++);
            }
            skip.begin = size();
            weight_ *= 1 + skip.times;
            for (Count i = 0; i < rhythm.span; ++i) trip(next++);
            weight_ = skip.weight;
            skip.end = size();
            unrolled_.skips.push_back(skip);
            next += skipped;
        }
        while (next < trips) trip(next++);
    }

    /// A loop that runs beside the array's work may be hidden by it, so its time cannot be added
    /// afterwards. Each trip that it keeps is stretched to stand for several.
    template <typename Trip>
    void stretch_through(Count trips, Count period, const Trip& trip) {
        const Count fewest =
            size() > kMostWorkedOut ? 2 : std::max(kStretchedTrips, plan_.followed_trips);
        if (size() > kMostWorkedOut) period = 1;
        const Count turns = std::max<Count>(0, trips - fewest) / period;
        const Count kept = trips - turns * period;
        for (Count i = 0; i < kept; ++i) {
            const Count passed = i == 0 ? 0 : checked_round(real(turns) * real(i) / real(kept - 1));
            stretched(real(trips) / real(kept), trip, i + period * std::min(passed, turns));
        }
    }

    /// `background` is the work that the code around `steps` leaves running.
    void follow(const std::vector<Step>& steps, std::size_t depth, double background) {
        for (const Step& step : steps) {
            if (step.site != nullptr) {
                add(*step.site);
            } else {
                follow_loop(step, depth, background);
            }
        }
    }

    void follow_loop(const Step& loop, std::size_t depth, double background) {
        const std::uint64_t outer = repeating_;
        const TripLength length = length_of(loop.body, prices_);
        const auto trip = [&](Count number) {
            indices_[depth] = number;
            repeating_ = outer | std::uint64_t{number > 0} << depth;
            follow(loop.body, depth + 1, std::max(background, length.background));
        };
        const double mean = one_by_one_ && loop.trips_by_instance != nullptr
                                ? real(std::max<Count>(0, loop.trips_by_instance->at(indices_)))
                                : loop.trips_in[phase_];
        const auto trips = static_cast<Count>(mean);
        if (sweeps_ && (length.sweeps == 0 || length.transfers + length.background == 0)) {
            stretch_through(trips, loop.rhythm.period, trip);
        } else {
            const std::size_t skips = unrolled_.skips.size();
            Rhythm rhythm = loop.rhythm;
            const double clean = length.writes ? 0 : std::exchange(clean_, 0);
            // With no fills left to ask for, the writes and relays of the last turn go faster.
            const Count closing = length.writes || rhythm.mixes_fills ? rhythm.span : 0;
            if (length.background == 0) rhythm.span = round_up(kFewestMeasured, rhythm.span);
            skip_through(trips, rhythm, trips_to_settle(length, background, trips), closing, trip);
            if (!length.writes) clean_ = clean;
            if (unrolled_.skips.size() > skips) set_steady_pace(loop.body, unrolled_.skips.back());
        }
        if (real(trips) < mean) stretched(mean - real(trips), trip, trips);
        repeating_ = outer;
    }

    /// Requests go in bursts, which a few trips may catch too many of. Where a loop has nothing but
    /// fills and one sweep, its pace is known without them.
    void set_steady_pace(const std::vector<Step>& body, Skip& skip) const {
        const auto is_fill = [](const Step& step) {
            return step.site != nullptr && step.site->as<Fill>() != nullptr;
        };
        const Site* last = body.back().site;
        if (last == nullptr || last->as<Gemm>() == nullptr ||
            !std::all_of(body.begin(), body.end() - 1, is_fill))
            return;
        for (std::int32_t i = skip.begin; i < skip.end; ++i) {
            const Execution& each = unrolled_.executions[i];
            if (each.uses_memory())
                skip.steady = std::max(skip.steady,
                                       each.route().steady_pace * real(skip.trips) * each.stretch);
        }
    }

    /// The work that was left running must be over, and the array must have felt what that cost the
    /// fills.
    [[nodiscard]] Count trips_to_settle(const TripLength& length, double background,
                                        Count trips) const {
        constexpr double kMargin = 1.5;
        constexpr Count kFewest = 2;
        const double each = std::max({length.sweeps, length.transfers, length.background, 1.0});
        const double covering = sweeps_ ? std::ceil(kMargin * background / each) : 1;
        return kFewest + static_cast<Count>(std::min(covering, real(trips)));
    }

    Execution& append(const Site& site, Actor actor) {
        std::int32_t& last = last_[static_cast<std::size_t>(actor)];
        (last == Execution::kNone ? unrolled_.first[static_cast<std::size_t>(actor)]
                                  : unrolled_.executions[last].next) = size();
        last = size();
        return unrolled_.executions.emplace_back(
            Execution{.site = &site,
                      .price = &prices_.sites[site.instruction->id],
                      .repeating = repeating_,
                      .stretch = stretch_,
                      .weight = weight_,
                      .instruction = instructions_,
                      .actor = actor,
                      .phase = phase_});
    }

    void add(const Site& site) {
        first_ = size();
        bool leads = false;
        if (const auto* fill = site.as<Fill>()) {
            add_accesses(site, Actor::fill);
            use(l1_of(fill->side), fill->to, fill->entries);
        } else if (const auto* gemm = site.as<Gemm>()) {
            append(site, Actor::sweep);
            use(Store::l1_a, gemm->a, gemm->gm * gemm->nk);
            use(Store::l1_b, gemm->b, gemm->gn * gemm->nk);
            use(Store::accumulator, gemm->into, gemm->gm * gemm->gn);
            leads = true;
        } else if (const auto* drain = site.as<Drain>()) {
            add_accesses(site, Actor::drain);
            use(Store::accumulator, drain->from, drain->subtiles);
            for (const Send& send : site.sends) use(Store::vector_l1, send.to.offset, send.words);
        } else if (const auto* run = site.as<VectorRun>()) {
            add_segments(site);
            use(Store::vector_l1, run->takes, run->taken_words);
            use(l1_of(run->fed_side), run->feeds, run->fed_entries);
            leads = !survey_.placement.uses_clusters;
        } else {
            append(site, Actor::run);
        }
        unrolled_.executions[first_].opens_instance = leads && std::exchange(starting_, false);
        if (plan_.follows_channels()) place_on_channels(site);
        ++instructions_;
    }

    /// One that stands for several executions is left evenly spread.
    void place_on_channels(const Site& site) {
        for (Execution& each : std::span(unrolled_.executions).subspan(first_)) {
            if (!each.uses_memory() || site.accesses[each.access].on_chip()) continue;
            std::vector<float>& shares = unrolled_.channel_shares;
            each.shares = static_cast<std::int32_t>(shares.size());
            if (each.stretch > 1) {
                shares.resize(shares.size() + machine_.gmem.channels, 1);
            } else {
                append_channel_shares(shares, survey_, site, site.accesses[each.access], indices_,
                                      machine_);
            }
        }
    }

    /// A window whose last run is short makes two.
    void add_accesses(const Site& site, Actor actor) {
        append(site, actor);
        for (std::uint32_t access = 1; access < site.accesses.size(); ++access) {
            unrolled_.executions.back().ends_instruction = false;
            append(site, actor).access = access;
        }
    }

    void add_segments(const Site& site) {
        std::uint32_t access = 0;
        for (const RunPart& part : site.run.parts) {
            const std::uint32_t first_access = access;
            const auto trip = [&](Count /*trip*/) {
                access = first_access;
                for (const RunSegment& segment : part.segments) {
                    Execution& execution = append(site, Actor::run);
                    execution.segment = &segment;
                    execution.access = access;
                    execution.ends_instruction = false;
                    if (segment.end == SegmentEnd::fill || segment.end == SegmentEnd::drain)
                        ++access;
                }
            };
            if (sweeps_) {
                stretch_through(part.times, 1, trip);
            } else {
                skip_through(part.times, {}, 2, 1, trip);
            }
        }
        if (size() == first_) append(site, Actor::run);
        unrolled_.executions.back().ends_instruction = true;
    }

    /// The newest instruction uses this storage.
    void use(Store store, const Place& place, Count length) {
        if (length == 0) return;
        const Count begin = place.at(indices_);
        uses_[static_cast<std::size_t>(store)].add(begin, begin + length,
                                                   unrolled_.executions[first_], size() - 1);
    }

    const Survey& survey_;
    const Plan& plan_;
    const Prices& prices_;
    const Machine& machine_;
    bool sweeps_;
    bool one_by_one_;
    std::vector<Count> indices_;
    std::array<RangeUses, kStoreCount> uses_;
    Unrolled unrolled_;
    /// The first execution of the newest instruction, and the last of each actor.
    std::int32_t first_ = 0;
    std::array<std::int32_t, kActorCount> last_ = Execution{}.after;
    std::int32_t instructions_ = 0;
    /// The first execution of the newest instance.
    std::int32_t last_instance_ = 0;
    std::uint64_t repeating_ = 0;
    double stretch_ = 1;
    double weight_ = 1;
    /// As MemoryUse::clean, until a loop has been cut in two there.
    double clean_ = 0;
    std::uint8_t phase_ = 0;
    bool starting_ = false;
};

}  // namespace

Unrolled unroll(const Survey& survey, const Plan& plan, const Prices& prices,
                const Machine& machine) {
    return Unroller(survey, plan, prices, machine).unroll();
}

}  // namespace tpusim
