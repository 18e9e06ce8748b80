#pragma once

#include <string>
#include <vector>

#include "isa/io/json.hpp"
#include "sim/trace/bins.hpp"
#include "sim/trace/links.hpp"
#include "sim/trace/timeline.hpp"

namespace tpusim::html {

/// A run reduced to what its page draws, at a size that does not grow with its length. Stages
/// stand end to end, each once whatever its repeats.
class Overview : public trace::Timeline {
public:
    explicit Overview(const trace::Links& links);

    void run_begins(const std::vector<std::string>& units) override;
    void stage_begins(Count stage, Cycles start) override;
    void state(int unit, const trace::Span& span) override;
    void transfer(int link, const trace::Span& span, double bytes) override;
    void stage_ends(const trace::StageRun& run) override;
    void run_ends(const trace::Ending& ending) override;

    [[nodiscard]] Json timeline_json() const;
    [[nodiscard]] Json links_json() const;

private:
    struct Unit {
        std::string name;
        /// By Cause.
        std::vector<trace::Bins> cycles;
    };
    struct Traffic {
        trace::Bins in_stage;
        trace::Bins in_run;
    };

    void add_stage_bytes();
    [[nodiscard]] Count columns() const;
    [[nodiscard]] double in_column(const trace::Bins& bins, Count column) const;
    [[nodiscard]] std::string unit_row(const Unit& unit) const;
    [[nodiscard]] Json shares_json() const;

    const trace::Links& links_;
    std::vector<Unit> units_;
    /// On the network, and across the DRAM interface.
    Traffic network_;
    Traffic gmem_;
    /// By link: in the latest stage, and in those before it with their repeats.
    std::vector<double> stage_bytes_;
    std::vector<double> run_bytes_;
    Count repeats_ = 0;
    Cycles stage_start_;
    /// The sum of the lengths of the stages that have ended.
    Cycles length_;
    trace::Ending ending_;
};

}  // namespace tpusim::html
