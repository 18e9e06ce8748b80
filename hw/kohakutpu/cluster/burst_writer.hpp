#pragma once

#include <optional>
#include <vector>

#include "hw/kohakutpu/cluster/array_pipeline.hpp"
#include "hw/kohakutpu/unit_port.hpp"

namespace tpusim {

/// Packs an in-order cluster's results into bursts. One buffer gathers while the other is sent.
class BurstWriter {
public:
    BurstWriter(Fabric& fabric, UnitPort& port, ArrayPipeline& array);

    /// Where the results from now on go. `written` is their size, if that is memory.
    void aim(const Destination& destination, const Issued& issued, Bytes written);

    void step(Cycles now);
    /// The next cycle after `now` in which step() has something to do.
    [[nodiscard]] Cycles next_step(Cycles now) const;

    /// From when it holds nothing; kNever while it does.
    [[nodiscard]] Cycles idle_at() const {
        return gathered_.empty() && sending_.empty() && !output_ ? emptied_at_ : kNever;
    }

private:
    [[nodiscard]] bool buffer_full() const { return std::ssize(gathered_) == burst_words_; }
    [[nodiscard]] bool can_close(Cycles now) const {
        return sending_.empty() && !gathered_.empty() && (buffer_full() || !array_.draining(now));
    }
    void close_burst();

    Fabric& fabric_;
    UnitPort& port_;
    ArrayPipeline& array_;
    Count burst_words_;

    BurstRoute route_;
    bool to_memory_ = true;
    BurstHeader header_;

    std::vector<Handle> gathered_;
    Count first_gathered_ = 0;
    Ring<Flit> sending_;
    std::optional<Flit> output_;
    Cycles emptied_at_;
};

}  // namespace tpusim
