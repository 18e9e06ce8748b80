#pragma once

#include <map>

#include "workloads/language/schedule.hpp"

namespace tpusim::language {

/// The first and the last step, in the order of the text, at which each thing must be intact.
struct Lifetimes {
    Lifetimes(const Schedule& schedule, const TileProgram& program);

    std::map<HomeId, Interval> homes;
    std::map<std::size_t, Interval> rings;
    std::map<ValueId, Interval> sums;
    /// The step of each run.
    std::vector<Count> runs;
};

/// Hands out the lowest room that is free for the whole of a lifetime.
class Packing {
public:
    [[nodiscard]] Count find(Count size, Interval lifetime) const;
    Count take(Count size, Interval lifetime);
    [[nodiscard]] Count end() const { return end_; }

private:
    struct Taken {
        Count first;
        Count size;
        Interval lifetime;
    };
    /// By `first`.
    std::vector<Taken> taken_;
    Count end_ = 0;
};

}  // namespace tpusim::language
