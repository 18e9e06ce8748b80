#include "analytic/interlocked/unroll.hpp"

#include <algorithm>
#include <utility>

namespace tpusim {
namespace {

enum class Store : std::uint8_t { l1_a, l1_b, accumulator, vector_l1 };
constexpr std::size_t kStoreCount = 4;

Store l1_of(Side side) { return side == Side::a ? Store::l1_a : Store::l1_b; }

/// The ranges of one store that one actor has used, each with its last execution.
class RangeUses {
public:
    /// The last execution to use any of a range.
    [[nodiscard]] std::int32_t last_in(Count begin, Count end) const {
        std::int32_t last = Execution::kNone;
        // No range that begins earlier than this can reach it.
        auto use = std::ranges::lower_bound(uses_, begin - longest_ + 1, {}, &Use::begin);
        for (; use != uses_.end() && use->begin < end; ++use) {
            if (use->end > begin) last = std::max(last, use->execution);
        }
        return last;
    }

    /// Returns the execution that it replaces.
    std::int32_t add(Count begin, Count end, std::int32_t execution) {
        auto use = std::ranges::lower_bound(uses_, begin, {}, &Use::begin);
        while (use != uses_.end() && use->begin == begin && use->end != end) ++use;
        if (use == uses_.end() || use->begin != begin) use = uses_.insert(use, {begin, end});
        longest_ = std::max(longest_, end - begin);
        return std::exchange(use->execution, execution);
    }

    [[nodiscard]] bool empty() const { return uses_.empty(); }

private:
    struct Use {
        Count begin = 0;
        Count end = 0;
        std::int32_t execution = Execution::kNone;
    };
    /// By `begin`.
    std::vector<Use> uses_;
    Count longest_ = 0;
};

class Unroller {
public:
    Unroller(const Survey& survey, const Plan& plan)
        : survey_(survey), plan_(plan), indices_(plan.indices) {
        constexpr std::size_t kUsualLength = 512;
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
            if (waves > 0) repeat(real(waves), plan_.rhythm, instance);
            left -= waves;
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
            repeat(step.trips, step.rhythm, [&](Count trip) {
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
        Execution& execution = unrolled_.executions.back();
        const auto number = static_cast<std::int32_t>(unrolled_.executions.size() - 1);
        for (std::size_t actor = 0; actor < kActorCount; ++actor) {
            RangeUses& uses = uses_[static_cast<std::size_t>(store)][actor];
            if (actor == static_cast<std::size_t>(execution.actor)) {
                execution.replaces =
                    std::max(execution.replaces, uses.add(begin, begin + size, number));
            } else if (!uses.empty()) {
                execution.after[actor] =
                    std::max(execution.after[actor], uses.last_in(begin, begin + size));
            }
        }
    }

    const Survey& survey_;
    const Plan& plan_;
    std::vector<Count> indices_;
    std::array<std::array<RangeUses, kActorCount>, kStoreCount> uses_;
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
