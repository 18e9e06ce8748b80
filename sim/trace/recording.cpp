#include "sim/trace/recording.hpp"

#include <filesystem>

#include "isa/base/context.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/machine/units.hpp"
#include "sim/trace/perfetto_trace.hpp"
#include "sim/trace/vcd_trace.hpp"

namespace tpusim::trace {
namespace {

constexpr const char* kUsualTraceBudget = "100MiB";

Selection selection_from(const Arguments& arguments, const Machine& machine) {
    for (const char* flag : {"trace-cycles", "trace-units"}) {
        if (arguments.has(flag) && !arguments.has("trace") && !arguments.has("vcd"))
            refuse("--{} narrows --trace and --vcd; add one of them", flag);
    }
    for (const char* flag : {"trace-format", "trace-budget"}) {
        if (arguments.has(flag) && !arguments.has("trace"))
            refuse("--{} needs --trace; add it", flag);
    }
    Selection selection;
    if (const auto text = arguments.text("trace-cycles")) selection.limit_cycles(*text);
    if (const auto text = arguments.text("trace-units")) selection.limit_units(*text, machine);
    return selection;
}

TraceFormat trace_format(const Arguments& arguments) {
    if (const auto named = arguments.choice("trace-format", {"json", "perfetto"}))
        return static_cast<TraceFormat>(*named);
    const std::string extension =
        lowercase(std::filesystem::path(arguments.required("trace")).extension().string());
    const bool binary = extension == ".pftrace" || extension == ".perfetto-trace";
    return binary ? TraceFormat::perfetto : TraceFormat::json;
}

std::optional<Bytes> trace_budget(const Arguments& arguments) {
    constexpr Bytes kLeast{128 << 10};
    const std::string text = arguments.text("trace-budget").value_or(kUsualTraceBudget);
    if (lowercase(trim(text)) == "none") return std::nullopt;
    const Bytes size =
        refusing_at([] { return std::string("--trace-budget"); },
                    [&] { return Bytes(checked_round(parse_measure(text, Measure::size, 1))); });
    if (size < kLeast) {
        refuse("--trace-budget {}: too small for a trace; give {} or more, or none", excerpt(text),
               binary_size(kLeast));
    }
    return size;
}

}  // namespace

std::vector<Option> trace_options() {
    return {
        {"trace", "PATH",
         "write a timeline for Perfetto (ui.perfetto.dev): binary to a .pftrace, otherwise JSON"},
        {"vcd", "PATH", "write unit states and link activity for a waveform viewer"},
        {"trace-cycles", "FROM..TO", "limit those two to a window of cycles"},
        {"trace-units", "LIST", "limit them to some clusters and vector cores: c0..3,v0"},
        {"trace-format", "json|perfetto", "choose the format of --trace whatever its name"},
        {"trace-budget", "SIZE|none",
         fmt::format("leave units out of --trace to stay under this (default {})",
                     kUsualTraceBudget)},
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
    if (const auto path = arguments.text("trace")) {
        const TraceOptions options{trace_format(arguments), trace_budget(arguments)};
        auto trace = std::make_unique<PerfettoTrace>(*path, findings, links_, selection_, options);
        perfetto_ = trace.get();
        files_.push_back(std::move(trace));
    }
    if (const auto path = arguments.text("vcd"))
        files_.push_back(std::make_unique<VcdTrace>(*path, machine, links_, selection_));
    for (const auto& file : files_) recorder_.attach(*file, selection_);
}

void Recording::finish(std::string interruption) {
    const Ending& ending = recorder_.finish(std::move(interruption));
    if (const std::string missing = perfetto_ != nullptr ? perfetto_->left_out() : "";
        !missing.empty())
        fmt::print(stderr, "tpusim: {}\n", missing);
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
