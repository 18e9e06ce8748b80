#include "analytic/interlocked/unroll.hpp"

#include <algorithm>
#include <utility>

namespace tpusim {
namespace {

enum class Store : std::uint8_t { l1_a, l1_b, accumulator, vector_l1 };
constexpr std::size_t kStoreCount = 4;

Store l1_of(Side side) { return side == Side::a ? Store::l1_a : Store::l1_b; }

/// The ranges of one store that have been used, each with the last execution of each actor.
class RangeUses {
public:
    /// Notes a use by the execution of this number, and adds to that what it must wait for.
    void add(Count begin, Count end, Execution& execution, std::int32_t number) {
        const std::size_t found = find(begin, end);
        const auto own = static_cast<std::size_t>(execution.actor);
        wait_for(uses_[found], execution);
        if (uses_[found].overlaps) {
            for_each_overlapping(found, [&](const Use& other) { wait_for(other, execution); });
        }
        execution.after[own] = Execution::kNone;
        execution.replaces =
            std::max(execution.replaces, std::exchange(uses_[found].last[own], number));
    }

private:
    struct Use {
        Count begin = 0;
        Count end = 0;
        std::array<std::int32_t, kActorCount> last = Execution{}.after;
        /// Whether another range holds any of it.
        bool overlaps = false;
    };

    static void wait_for(const Use& use, Execution& execution) {
        for (std::size_t actor = 0; actor < kActorCount; ++actor)
            execution.after[actor] = std::max(execution.after[actor], use.last[actor]);
    }

    template <typename Visit>
    void for_each_overlapping(std::size_t position, const Visit& visit) {
        const Use& use = uses_[position];
        for (std::size_t i = position + 1; i < uses_.size() && uses_[i].begin < use.end; ++i)
            visit(uses_[i]);
        for (std::size_t i = position; i-- > 0 && uses_[i].begin + longest_ > use.begin;) {
            if (uses_[i].end > use.begin) visit(uses_[i]);
        }
    }

    std::size_t find(Count begin, Count end) {
        const auto is_at = [&](std::size_t position) {
            return position < uses_.size() && uses_[position].begin == begin &&
                   uses_[position].end == end;
        };
        // A ring is used in turn, so it is mostly the last one found or the next.
        if (is_at(latest_) || is_at(++latest_)) return latest_;
        latest_ = std::ranges::lower_bound(uses_, begin, {}, &Use::begin) - uses_.begin();
        for (; latest_ < uses_.size() && uses_[latest_].begin == begin; ++latest_) {
            if (is_at(latest_)) return latest_;
        }
        uses_.insert(uses_.begin() + static_cast<std::ptrdiff_t>(latest_), {begin, end});
        longest_ = std::max(longest_, end - begin);
        for_each_overlapping(latest_,
                             [&](Use& other) { uses_[latest_].overlaps = other.overlaps = true; });
        return latest_;
    }

    /// By `begin`.
    std::vector<Use> uses_;
    std::size_t latest_ = 0;
    Count longest_ = 0;
};

class Unroller {
public:
    Unroller(const Survey& survey, const Plan& plan)
        : survey_(survey), plan_(plan), indices_(plan.indices) {
        constexpr std::size_t kUsualLength = 1024;
        unrolled_.executions.reserve(kUsualLength);
        unrolled_.marks.reserve(kUsualLength / 2);
    }

    Unrolled unroll(const ByPhase<Phase>& phases) {
        const std::size_t depth = kFirstGridIndex + survey_.grid->dimensions.size();
        follow(plan_.setup, depth);
        const auto instance = [&](Count /*trip*/) {
            starting_ = true;
            follow(plan_.body, depth);
            ++indices_[kWaveIndex];
        };
        for (Count left = plan_.instances; phase_ < kPhaseCount; ++phase_) {
            const Count waves = std::min(left, phases[phase_].waves);
            left -= waves;
            // The waves of later phases close a skip as well as its own would.
            Rhythm rhythm = plan_.rhythm;
            rhythm.closing = std::max<Count>(0, rhythm.closing - left);
            if (waves > 0) repeat(real(waves), rhythm, instance);
        }
        return std::move(unrolled_);
    }

private:
    template <typename Trip>
    void repeat(double trips, Rhythm rhythm, const Trip& trip) {
        const auto mark = [&](const Mark& each) {
            unrolled_.marks.emplace_back(unrolled_.executions.size(), each);
        };
        skip_through(trips, rhythm, std::ssize(unrolled_.executions), mark, trip);
    }

    void follow(const std::vector<Step>& steps, std::size_t depth) {
        for (const Step& step : steps) {
            if (step.site != nullptr) {
                add(*step.site);
                continue;
            }
            const std::uint64_t outer = repeating_;
            Rhythm rhythm = step.rhythm;
            rhythm.only_fills = std::ranges::all_of(step.body, [](const Step& inner) {
                return inner.site != nullptr && inner.site->as<Fill>() != nullptr;
            });
            repeat(step.trips, rhythm, [&](Count trip) {
                indices_[depth] = trip;
                repeating_ = outer | std::uint64_t{trip > 0} << depth;
                follow(step.body, depth + 1);
            });
            repeating_ = outer;
        }
    }

    void add(const Site& site) {
        Execution& execution = unrolled_.executions.emplace_back(Execution{
            .site = &site, .repeating = repeating_, .actor = Actor::run, .phase = phase_});
        bool leads = false;
        if (const auto* fill = site.as<Fill>()) {
            execution.actor = Actor::fill;
            use(l1_of(fill->side), fill->to, fill->entries);
        } else if (const auto* gemm = site.as<Gemm>()) {
            execution.actor = Actor::sweep;
            use(Store::l1_a, gemm->a, gemm->gm * gemm->nk);
            use(Store::l1_b, gemm->b, gemm->gn * gemm->nk);
            use(Store::accumulator, gemm->into, gemm->gm * gemm->gn);
            leads = true;
        } else if (const auto* drain = site.as<Drain>()) {
            execution.actor = Actor::drain;
            use(Store::accumulator, drain->from, drain->subtiles);
            for (const Send& send : site.sends) use(Store::vector_l1, send.to.offset, send.words);
        } else if (const auto* run = site.as<VectorRun>()) {
            use(Store::vector_l1, run->takes, run->taken_words);
            use(l1_of(run->fed_side), run->feeds, run->fed_entries);
            leads = !survey_.placement.uses_clusters;
        }
        execution.opens_instance = leads && std::exchange(starting_, false);
    }

    /// The newest execution uses this storage.
    void use(Store store, const Place& place, Count size) {
        if (size == 0) return;
        const Count begin = place.at(indices_);
        const auto number = static_cast<std::int32_t>(unrolled_.executions.size() - 1);
        uses_[static_cast<std::size_t>(store)].add(begin, begin + size, unrolled_.executions.back(),
                                                   number);
    }

    const Survey& survey_;
    const Plan& plan_;
    std::vector<Count> indices_;
    std::array<RangeUses, kStoreCount> uses_;
    Unrolled unrolled_;
    std::uint64_t repeating_ = 0;
    std::uint8_t phase_ = 0;
    bool starting_ = false;
};

}  // namespace

Unrolled unroll(const Survey& survey, const Plan& plan, const ByPhase<Phase>& phases) {
    return Unroller(survey, plan).unroll(phases);
}

}  // namespace tpusim
