#pragma once

#include <array>
#include <deque>
#include <vector>

#include "analytic/counts/region_set.hpp"
#include "analytic/interlocked/memory_use.hpp"

namespace tpusim {

/// A line hits if what is touched between its two uses fits in the L2. docs/model.md has the
/// derivation.
class CacheModel {
public:
    explicit CacheModel(const Machine& machine);

    /// Call it for every stage in order. Where cores differ, the waits are those of `core`.
    MemoryUse next(const Survey& survey, const ByPhase<Phase>& phases, Count core);

private:
    struct Stream;
    /// Part of a stage that may still have lines in the L2.
    struct Past {
        RegionSet touched;
        RegionSet written;
        /// How much of each of those regions it stands for.
        double share = 1;
        /// In bytes of whole lines.
        double space = 0;
        double dirty = 0;
        /// The share of its lines that have not been evicted.
        double resident = 1;
    };

    [[nodiscard]] std::vector<Stream> streams_of(const Survey& survey, const ByPhase<Phase>& phases,
                                                 Past& present) const;
    /// The chance that a line outlasts what all the cores touch in `window` waves.
    [[nodiscard]] double survival_within(const std::vector<Stream>& streams, const Survey& survey,
                                         double window) const;
    void price_reuse(std::vector<Stream>& streams, const Survey& survey) const;
    /// The chance that a line outlasts all the cores' reads for this many steps.
    [[nodiscard]] double survival_over_steps(const std::vector<Stream>& streams,
                                             const Survey& survey, double steps) const;
    void note_drift(const std::vector<Stream>& streams, const Survey& survey, MemoryUse& use) const;
    /// These two are for a triangular stage, and both return the chance that a line outlasts a
    /// wave.
    [[nodiscard]] double survival_between_waves(const std::vector<Stream>& streams,
                                                const Survey& survey) const;
    double price_followers(std::vector<Stream>& streams, const Survey& survey) const;
    void price_rereads(std::vector<Stream>& streams, const Survey& survey) const;
    static void let_edges_catch_up(std::vector<Stream>& streams);
    void inherit(Stream& stream, double space);
    double age(double space);
    double allocate(std::vector<Stream>& streams, double inherited, ByPhase<double>& clean);
    void remember(Past present, const std::vector<Stream>& streams, double written_back);
    void merge_oldest();

    const Machine& machine_;
    double capacity_;
    double unused_;
    /// The latest first.
    std::deque<Past> past_;
};

}  // namespace tpusim
