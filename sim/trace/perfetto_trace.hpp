#pragma once

#include <string>
#include <vector>

#include "isa/formats/text/named_instructions.hpp"
#include "sim/harness/findings.hpp"
#include "sim/trace/bins.hpp"
#include "sim/trace/budget.hpp"
#include "sim/trace/event_file.hpp"
#include "sim/trace/lanes.hpp"
#include "sim/trace/links.hpp"
#include "sim/trace/selection.hpp"
#include "sim/trace/spool.hpp"

namespace tpusim::trace {

struct TraceOptions {
    TraceFormat format = TraceFormat::json;
    /// The most that the file may take; absent is no limit.
    std::optional<Bytes> budget;
};

/// What --trace writes: a group of tracks for each unit, counters for links, and the prediction.
class PerfettoTrace : public Timeline {
public:
    PerfettoTrace(const std::string& path, const Findings& findings, const Links& links,
                  Selection selection, const TraceOptions& options);

    void run_begins(const std::vector<std::string>& units) override;
    void stage_begins(Count stage, Cycles start) override;
    void state(int unit, const Span& span) override;
    void activity(int unit, Engine engine, const Span& span) override;
    void transfer(int link, const Span& span, double bytes) override;
    void stage_ends(const StageRun& run) override;
    void run_ends(const Ending& ending) override;

    /// What the budget has cost, in a sentence; empty if nothing.
    [[nodiscard]] std::string left_out() const { return budget_.left_out(); }

private:
    struct Track {
        TrackId id;
        /// The name of all its slices; empty where they are named by cause.
        std::string_view engine;
    };
    struct Unit {
        TrackId group;
        /// Its number in the budget.
        int budgeted = 0;
        bool has_work = false;
        int state_track = 0;
        EngineLanes lanes;
    };
    struct Counter {
        TrackId group;
        std::string name;
        Bins bytes;
        /// Made at its first sample.
        std::optional<TrackId> id;
        /// A link between chips also has a slice for each message, on this track of the spool.
        std::optional<int> messages;
    };

    int add_track(TrackId group, const std::string& name, std::string_view engine,
                  std::size_t rank);
    TrackId add_shared_group(const std::string& name, std::string what);
    void add_counters(TrackId memory_group, TrackId network_group, TrackId outer_group);
    void protect_first_with_work();
    void write_counter(Counter& counter, Cycles end);
    const std::string& details_of(int instruction);

    const Findings& findings_;
    NamedInstructions instructions_;
    const Links& links_;
    Selection selection_;
    EventFile file_;
    Budget budget_;
    TrackId run_group_;
    Spool spool_;
    std::vector<Track> tracks_;
    std::vector<Unit> units_;
    std::vector<UnitHandle> handles_;
    std::vector<Counter> counters_;
    std::vector<int> counter_of_link_;

    Count stage_ = 0;
    /// The stage's first cycle inside the window.
    Cycles shown_from_;
    /// By Instruction::id plus one; made on first use.
    std::vector<std::string> details_;
};

}  // namespace tpusim::trace
