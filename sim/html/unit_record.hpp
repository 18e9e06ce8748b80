#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "isa/io/json.hpp"
#include "sim/trace/bins.hpp"
#include "sim/trace/timeline.hpp"

namespace tpusim::html {

/// A stage cut into equal columns.
struct Columns {
    Cycles length;
    Count count = 0;

    /// What a column holds for each of its cycles.
    [[nodiscard]] double mean(const trace::Bins& bins, Count column) const;
};

/// What one unit did in one stage, in bounded memory. Times count from the stage's start. Lists of
/// numbers are written as text, with spaces between, which takes far less memory than a Json each.
class UnitRecord {
public:
    /// It keeps its spans if there are no more than `most_spans`.
    explicit UnitRecord(std::size_t most_spans);

    void add(const trace::Span& span);
    void close(Cycles length);

    [[nodiscard]] bool had_work() const;
    /// Its cycles of waiting before it was done.
    [[nodiscard]] Cycles stalled() const;
    [[nodiscard]] const trace::Bins& bins(Cause cause) const {
        return bins_[static_cast<std::size_t>(cause)];
    }

    /// Two characters a column: the working share in ninths, and '0' plus the largest other cause.
    [[nodiscard]] std::string row(const Columns& columns) const;
    /// For each cause and instruction: both, its cycles, how often it came, and the start and the
    /// length of its longest span. Past the `most` longest, each cause has one with kOthers for an
    /// instruction. The instructions are added to `named`.
    [[nodiscard]] std::string totals(std::size_t most, std::set<int>& named) const;
    /// The length, the cause and the instruction of each; empty if there were too many.
    [[nodiscard]] std::string spans(std::set<int>& named) const;

    static constexpr int kOthers = -2;

private:
    struct Total {
        Cycles cycles;
        Count times = 0;
        trace::Span longest;

        void add(const Total& other);
    };

    void end_span();

    std::size_t most_spans_;
    /// By Cause.
    std::vector<trace::Bins> bins_;
    std::map<std::pair<Cause, int>, Total> totals_;
    std::vector<trace::Span> spans_;
    trace::Span latest_;
};

}  // namespace tpusim::html
