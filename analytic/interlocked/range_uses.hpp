#pragma once

#include <algorithm>

#include "analytic/interlocked/unroll.hpp"

namespace tpusim {

/// The ranges of one store that have been used, each with the last execution of each actor.
class RangeUses {
public:
    /// Adds to `execution` what it must wait for, and notes a use that ends with execution
    /// `number`.
    void add(Count begin, Count end, Execution& execution, std::int32_t number) {
        const std::size_t found = find(begin, end);
        const auto own = static_cast<std::size_t>(execution.actor);
        wait_for(uses_[found], execution);
        if (uses_[found].overlaps) {
            for_each_overlapping(found, [&](const Use& other) { wait_for(other, execution); });
        }
        execution.after[own] = Execution::kNone;
        uses_[found].last[own] = number;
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

}  // namespace tpusim
