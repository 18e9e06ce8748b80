#pragma once

#include <vector>

#include "isa/program/program.hpp"
#include "sim/trace/dram_trace.hpp"
#include "sim/trace/flit_trace.hpp"
#include "sim/trace/links.hpp"
#include "sim/trace/selection.hpp"
#include "sim/trace/timeline.hpp"

namespace tpusim::trace {

/// Watches a simulation for any number of timelines, and puts its stages on one clock.
class Recorder : public Observer {
public:
    Recorder(const Program& program, const Machine& machine, const Links& links)
        : program_(program), beat_(machine.gmem.beat), links_(links) {}

    void attach(Timeline& timeline, Selection selection = {}) {
        views_.push_back({&timeline, std::move(selection)});
    }
    void attach(FlitTrace& flits) { flits_ = &flits; }
    void attach(DramTrace& dram) { dram_ = &dram; }
    [[nodiscard]] bool is_needed() const {
        return flits_ != nullptr || dram_ != nullptr || !views_.empty();
    }

    /// Closes every view, after a fault too. `interruption` is empty for a run that finished.
    const Ending& finish(std::string interruption);

    void run_begins(const std::vector<std::string>& units) override;
    void stage_begins(Count stage) override;
    void stage_ends(Cycles length) override;
    void state(int unit, Cause cause, int instruction, Cycles from, Cycles to) override;
    void activity(int unit, Engine engine, int instruction, Cycles from, Cycles to) override;
    void host(const HostEvent& event) override;
    void interlink(const InterlinkCrossing& crossing) override;
    void flit(const FlitCrossing& crossing) override;
    void packet(const PacketCrossing& crossing) override;
    void tile_link(const TileCrossing& crossing) override;
    void chip_link(const ChipCrossing& crossing) override;
    void dram_request(Count address, Bytes size, bool write, Cycles at) override;
    void dram(const DramBurst& burst) override;

private:
    struct View {
        Timeline* timeline;
        Selection selection;
    };

    /// Gives each view that shows `unit` its part of a span of the current stage.
    template <typename Deliver>
    void show(int unit, Span span, const Deliver& deliver);
    void transfer(int link, Span span, double bytes);

    const Program& program_;
    Bytes beat_;
    const Links& links_;
    std::vector<View> views_;
    FlitTrace* flits_ = nullptr;
    DramTrace* dram_ = nullptr;
    Ending ending_;
    /// Until it ends, its length is as far as anything has been seen.
    StageRun current_;
    bool in_stage_ = false;
};

}  // namespace tpusim::trace
