#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analytic/interlocked/cache.hpp"
#include "analytic/interlocked/reuse.hpp"

namespace tpusim {

/// The share of a sweep over which a figure that moves evenly from `from` to `to` is under `limit`.
inline double share_under(double from, double to, double limit) {
    if (std::max(from, to) <= limit) return 1;
    if (std::min(from, to) >= limit) return 0;
    return (limit - std::min(from, to)) / std::abs(to - from);
}

/// One access. Its bytes are in whole beats, except for `delivered`.
struct CacheModel::Stream {
    int site = 0;
    bool writes = false;
    Region beats;
    const Access* source = nullptr;
    Reuse reuse;
    double delivered = 0;
    double distinct = 0;
    /// Where it overlaps an earlier stream but for an edge: the share of the edge core's bytes that
    /// are new.
    double new_at_edge = 0;
    /// The share of that core's wait which it makes up elsewhere.
    ByPhase<double> made_up{};
    /// How many separate runs of bytes one execution names.
    double runs = 1;
    double request = 0;
    double crowding = 1;
    /// Bytes of lines for each byte of `distinct`.
    double spread = 1;
    /// What no earlier instruction of the stage touches.
    double fresh = 0;
    /// The share of its bytes that hit because an earlier instruction of the same instance has just
    /// touched them.
    double just_read = 0;
    /// The share of its misses that stay to the end of the stage, since all its parts hit them.
    double lasting = 0;
    /// Each phase's share of `delivered`, and of `distinct`.
    ByPhase<double> running{};
    ByPhase<double> naming{};
    /// The standard deviation of what each of a phase's waves names anew, over their mean.
    ByPhase<double> swing{};
    /// The bytes that miss when an instance first touches them, and on its later trips.
    ByPhase<double> missed{};
    double missed_again = 0;
    /// Of what instances use again, the bytes that hit but wait beside a line lost by chance.
    double beside_lost = 0;
    /// The dirty bytes that its misses push out.
    ByPhase<double> pushed{};
    /// The share of its misses that come before any does.
    ByPhase<double> clean{};
    /// What an L2 that writes through passes on: every write, in whole beats.
    double passed_on = 0;
    /// The bytes that it makes dirty, counted again each time that they were evicted in between.
    double dirtied = 0;
    /// The last stream before it that touches any of the same bytes; -1 for none.
    std::ptrdiff_t after = -1;
    /// The stream that first touches most of its bytes, which may be itself.
    std::ptrdiff_t leader = 0;
    /// By how many bytes its misses may be off, where it uses them again after about as much as the
    /// L2 holds.
    double marginal = 0;
    /// A write that closes its instance, after all the reads.
    bool closes = false;
    /// Its loop's trips differ between instances, which then reach a window at different times.
    bool triangular = false;

    [[nodiscard]] double missed_in(std::size_t phase) const {
        return missed[phase] + missed_again * running[phase];
    }
    [[nodiscard]] double all_missed() const {
        return std::accumulate(missed.begin(), missed.end(), missed_again);
    }
    /// What is delivered, less what another core gets at the same time.
    [[nodiscard]] double unshared() const { return delivered * (1 - reuse.concurrent); }
    /// Each of `repeats` bytes hits with the chance `kept`, and they do so together.
    void doubt(double repeats, double kept) { marginal += repeats * std::sqrt(kept * (1 - kept)); }
    /// The share of its new bytes that it has to fetch.
    [[nodiscard]] double share_absent() const {
        return writes ? 0 : std::min(1.0, all_missed() / std::max(1.0, fresh));
    }
    void share_out(const Survey& survey, const ByPhase<Phase>& phases, const Access& access);
    void lose_between_instances(double bytes, std::size_t first_phase);
    [[nodiscard]] AccessUse use() const;
};

}  // namespace tpusim
