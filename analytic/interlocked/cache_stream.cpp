#include "analytic/interlocked/cache_stream.hpp"

#include <algorithm>
#include <cmath>

#include "isa/base/real.hpp"

namespace tpusim {
namespace {

/// For `waves` waves after the first `earlier` instances, which name this share anew in all.
double swing_of(const Survey& survey, const Access& access, Count earlier, Count waves,
                double naming) {
    // Their pattern soon repeats.
    constexpr Count kMostWaves = 12;
    const Count sampled = std::min(waves, kMostWaves);
    double before = share_named_by(earlier, *survey.grid, access);
    double squares = 0;
    for (Count wave = 1; wave <= sampled; ++wave) {
        const double after =
            share_named_by(earlier + wave * survey.placement.cores, *survey.grid, access);
        const double over = (after - before) * real(waves) / naming - 1;
        squares += over * over;
        before = after;
    }
    return std::sqrt(squares / real(sampled));
}

}  // namespace

void CacheModel::Stream::share_out(const Survey& survey, const ByPhase<Phase>& phases,
                                   const Access& access) {
    if (survey.sites[site].in_setup) {
        running[0] = naming[0] = 1;
        return;
    }
    Count instances = 0;
    double named = 0;
    for (std::size_t i = 0; i < kPhaseCount; ++i) {
        if (phases[i].waves == 0) continue;
        instances += phases[i].instances;
        running[i] = real(phases[i].instances) / real(survey.grid->instances());
        naming[i] = share_named_by(instances, *survey.grid, access) - named;
        named += naming[i];
        if (!access.writes && phases[i].waves > 1 && naming[i] > 0)
            swing[i] = swing_of(survey, access, instances - phases[i].instances, phases[i].waves,
                                naming[i]);
    }
}

// They fall where instances name windows that are not new.
void CacheModel::Stream::lose_between_instances(double bytes, std::size_t first_phase) {
    constexpr double kLeastShare = 1e-9;
    ByPhase<double> weights{};
    for (std::size_t i = first_phase; i < kPhaseCount; ++i) {
        const double named_anew = naming[i] * reuse.first / (1 - reuse.concurrent);
        weights[i] = std::max(kLeastShare * running[i], running[i] - named_anew);
    }
    const double all = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (std::size_t i = 0; i < kPhaseCount && all > 0; ++i) missed[i] += bytes * weights[i] / all;
}

AccessUse CacheModel::Stream::use() const {
    double repeated = 0;
    for (std::size_t i = 0; i < reuse.loop_gaps; ++i) repeated += reuse.gaps[i].share;
    // Shares of all that is delivered: what no other core of the same wave is ahead in touching.
    const double leading_first = naming[0] * reuse.first;
    const double leading_later =
        std::max(1 - repeated - reuse.concurrent - leading_first, reuse.first - leading_first);
    AccessUse use{.request = request};
    for (std::size_t i = 0; i < kPhaseCount; ++i) {
        if (running[i] == 0) continue;
        const double leading =
            i == 0 ? leading_first / running[0] : leading_later / (1 - running[0]);
        const double together = triangular ? 1 - reuse.concurrent : 0;
        const double sharers =
            std::max(1.0, (1 - repeated) / std::max({leading, reuse.first, together}));
        const auto misses = [&](double bytes, double share) -> Misses {
            if (passed_on > 0) return {.written_back = passed_on / delivered, .sharers = sharers};
            if (bytes <= 0) return {.sharers = sharers};
            const double lost = bytes / (delivered * running[i] * share);
            const double fetched = writes ? 0 : lost;
            const bool at_edge = after >= 0 && fresh > 0 && fresh < distinct;
            // However few bytes are new there, they hold up a whole request.
            const double on_edge =
                (1 - made_up[i]) *
                std::max(new_at_edge, at_edge ? request / source->bytes().real() : 0);
            const double delayed = std::min(1.0, std::max(fetched * sharers, writes ? 0 : on_edge));
            // What a filter's next tap finds new lies at one edge, and so falls to the same cores.
            // Otherwise a fill is taken to span two runs of lines that hit or miss apart.
            const double exposed = std::max(at_edge ? 1 - made_up[i] : 0, delayed * (2 - delayed));
            return {.fetched = fetched,
                    .written_back = lost * pushed[i] / missed_in(i),
                    .delayed = delayed,
                    .sharers = sharers,
                    .exposed = writes ? 0 : exposed,
                    .clean = clean[i]};
        };
        use.fresh[i] = misses(missed[i], 1 - repeated);
        if (missed[i] > 0)
            use.fresh[i].swing = swing[i] * std::min(1.0, naming[i] * distinct / missed[i]);
        if (i > 0 && !writes) {
            use.fresh[i].stray = std::min(
                1.0, beside_lost * sharers / (delivered * (1 - running[0]) * (1 - repeated)));
        }
        use.again[i] = misses(missed_again * running[i], repeated);
        use.again[i].crowding = crowding;
        if (naming[i] == 0) use.fresh[i].crowding = crowding;
    }
    return use;
}

// The core at an image's edge falls behind by its own misses. It then finds the filter's lines
// there, while the others wait for them.
void CacheModel::let_edges_catch_up(std::vector<Stream>& streams) {
    // This was fitted to the simulator.
    constexpr double kMadeUp = 0.6;
    const auto edge =
        std::ranges::find_if(streams, [](const Stream& each) { return each.new_at_edge > 0; });
    if (edge == streams.end()) return;
    ByPhase<double> made_up{};
    for (const Stream& stream : streams) {
        if (stream.writes || stream.leader == edge->leader || stream.after >= 0) continue;
        const AccessUse use = stream.use();
        for (std::size_t i = 0; i < kPhaseCount; ++i) {
            if (use.fresh[i].sharers > 1)
                made_up[i] = std::max(made_up[i], kMadeUp * use.fresh[i].delayed);
        }
    }
    for (Stream& stream : streams) stream.made_up = made_up;
}

}  // namespace tpusim
