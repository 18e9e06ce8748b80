#pragma once

#include <map>
#include <string>
#include <vector>

#include "isa/io/file.hpp"
#include "sim/trace/lanes.hpp"
#include "sim/trace/links.hpp"
#include "sim/trace/selection.hpp"
#include "sim/trace/spool.hpp"

namespace tpusim::trace {

/// What --vcd writes: a value change dump (IEEE 1364) with a nanosecond for each cycle.
class VcdTrace : public Timeline {
public:
    VcdTrace(const std::string& path, const Machine& machine, const Links& links,
             Selection selection);

    void run_begins(const std::vector<std::string>& units) override;
    void stage_begins(Count stage, Cycles start) override;
    void state(int unit, const Span& span) override;
    void activity(int unit, Engine engine, const Span& span) override;
    void transfer(int link, const Span& span, double bytes) override;
    void stage_ends(const StageRun& run) override;
    void run_ends(const Ending& ending) override;

private:
    /// A level is the sum of what the spans under way have added. A `number` has a level of its
    /// value plus one, and is undefined at zero.
    enum class Shape : std::uint8_t { flag, count, number };
    struct Signal {
        std::string code;
        Shape shape = Shape::flag;
        Count level = 0;
        Count written = -1;
    };
    /// A track of the spool, and the first signal that it drives.
    struct Track {
        int signal = 0;
        bool is_state = false;
    };
    struct Unit {
        int state_track = 0;
        int first_engine_signal = 0;
        EngineLanes lanes;
    };

    int declare(std::string_view name, Shape shape);
    int add_track(int signal, bool is_state = false);
    void declare_unit(Unit& unit, const std::string& name);
    /// Adds `amount` to a signal's level for the length of a span.
    void raise(int signal, Count amount, const Span& span);
    void advance(Cycles to);
    void write_changes();

    OutputFile file_;
    const Links& links_;
    Selection selection_;
    Spool spool_;
    std::vector<Signal> signals_;
    std::vector<Track> tracks_;
    std::vector<Unit> units_;
    std::vector<int> track_of_link_;
    int stage_signal_ = 0;
    Count stage_ = 0;

    Cycles now_;
    std::vector<int> touched_;
    /// What is to be taken off which signal, and when.
    std::multimap<Cycles, std::pair<int, Count>> falls_;
};

}  // namespace tpusim::trace
