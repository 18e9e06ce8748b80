#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sim/cli/options.hpp"
#include "sim/harness/findings.hpp"
#include "sim/trace/recorder.hpp"

namespace tpusim::trace {

class PerfettoTrace;

/// --trace, --vcd, --flit-trace, --dram-trace, and the flags that narrow them.
std::vector<Option> trace_options();

/// The traces that a command line asks for. Make it before the work, which it may refuse.
class Recording {
public:
    Recording(const Arguments& arguments, const Findings& findings);

    [[nodiscard]] const Links& links() const { return links_; }
    /// Shows the whole run to one more timeline.
    void attach(Timeline& timeline) { recorder_.attach(timeline); }
    /// Null where nothing watches.
    Observer* observer() { return recorder_.is_needed() ? &recorder_ : nullptr; }
    /// Puts the files in place. `interruption` is empty for a run that finished.
    void finish(std::string interruption);

private:
    Links links_;
    Selection selection_;
    std::vector<std::unique_ptr<Timeline>> files_;
    const PerfettoTrace* perfetto_ = nullptr;
    std::optional<FlitTrace> flits_;
    std::optional<DramTrace> dram_;
    Recorder recorder_;
};

}  // namespace tpusim::trace
