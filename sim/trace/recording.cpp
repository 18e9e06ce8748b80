#include "sim/trace/recording.hpp"

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "sim/trace/perfetto_trace.hpp"
#include "sim/trace/vcd_trace.hpp"

namespace tpusim::trace {
namespace {

Selection selection_from(const Arguments& arguments, const Machine& machine) {
    for (const char* flag : {"trace-cycles", "trace-units"}) {
        if (arguments.has(flag) && !arguments.has("trace") && !arguments.has("vcd"))
            refuse("--{} narrows --trace and --vcd; add one of them", flag);
    }
    Selection selection;
    if (const auto text = arguments.text("trace-cycles")) selection.limit_cycles(*text);
    if (const auto text = arguments.text("trace-units")) selection.limit_units(*text, machine);
    return selection;
}

}  // namespace

std::vector<Option> trace_options() {
    return {{"trace", "PATH", "write a timeline for Perfetto (ui.perfetto.dev)"},
            {"vcd", "PATH", "write unit states and link activity for a waveform viewer"},
            {"trace-cycles", "FROM..TO", "limit those two to a window of cycles"},
            {"trace-units", "LIST", "limit them to some clusters and vector cores: c0..3,v0"},
            {"flit-trace", "PATH", "write every flit and DRAM burst of in-order cores as CSV"},
            {"dram-trace", "PATH", "write the DRAM's requests as a trace for Ramulator 2"}};
}

Recording::Recording(const Arguments& arguments, const Findings& findings)
    : links_(findings.machine),
      selection_(selection_from(arguments, findings.machine)),
      recorder_(findings.program, findings.machine, links_) {
    const Machine& machine = findings.machine;
    if (const auto path = arguments.text("flit-trace")) {
        if (!machine.core().streamed_instructions)
            refuse(
                "--flit-trace is for the single flits of in-order cores, which {} lacks; use "
                "--trace",
                machine.name);
        recorder_.attach(flits_.emplace(*path, machine));
    }
    if (const auto path = arguments.text("dram-trace"))
        recorder_.attach(dram_.emplace(*path, machine));
    if (const auto path = arguments.text("trace"))
        files_.push_back(std::make_unique<PerfettoTrace>(*path, findings, links_, selection_));
    if (const auto path = arguments.text("vcd"))
        files_.push_back(std::make_unique<VcdTrace>(*path, machine, links_, selection_));
    for (const auto& file : files_) recorder_.attach(*file, selection_);
}

void Recording::finish(std::string interruption) {
    const Ending& ending = recorder_.finish(std::move(interruption));
    const bool shows_some =
        std::any_of(ending.stages.begin(), ending.stages.end(), [&](const StageRun& run) {
            Span span{run.start, run.end()};
            return selection_.clip(span);
        });
    if (shows_some || selection_.from() == 0_cy) return;
    fmt::print(stderr, "tpusim: the trace shows no unit: --trace-cycles lies {}\n",
               selection_.from() < ending.end()
                   ? "in a stage's repeats, and only its first run is simulated"
                   : "past the run's end, at cycle " + grouped(ending.end()));
}

}  // namespace tpusim::trace
