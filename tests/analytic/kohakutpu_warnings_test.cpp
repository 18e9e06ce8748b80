#include <fmt/format.h>

#include <cmath>

#include "isa/base/text.hpp"
#include "tests/support/cli.hpp"

// The warnings of in-order cores; see docs/model-mesh.md.

namespace tpusim::test {
namespace {

struct FarRun {
    std::string regime;
    std::string kernel;
    std::string settings;
    std::string layout;
};

Json report_on_mesh(const std::string& kernel, const std::string& settings,
                    const std::string& layout) {
    std::vector<std::string> arguments = {"run", "--config=kohakutpu", "--advice=none"};
    for (const std::string_view word : words(kernel)) arguments.emplace_back(word);
    for (const std::string_view each : words(settings))
        arguments.push_back(fmt::format("--set={}", each));
    if (!layout.empty()) arguments.push_back("--set=mesh.layout=" + layout);
    return cli_json(arguments);
}

TEST_CASE("mesh model: each regime warns of a run that is far off") {
    const std::vector<FarRun> runs = {
        {"blocked_requests", "rmsnorm --dim=m=352,n=224",
         "gmem.model=banked gmem.reads_in_flight=64",
         "xxx vec vec vec vec xxx / mag mat mat mat mat xxx / xxx mat mat mat mat xxx / "
         "xxx mat mat mat mat xxx / xxx mat mat mat mat xxx / xxx xxx xxx xxx xxx xxx"},
        {"blocked_handover", "linear --dim=m=113,n=270,k=83 --option=bias=yes,activation=gelu",
         "gmem.reads_in_flight=16 gmem.bandwidth=512B/cycle noc.hop_cycles=2cycles "
         "dispatch.flit_cycles=40cycles noc.buffer_flits=64 port.write_slots=4 port.queue_flits=16 "
         "dispatch.instruction_queue=16",
         "xxx vec vec xxx vec xxx / mag mat mat mat mat xxx / xxx mag xxx xxx mag xxx"},
        {"read_order",
         "attention_decode --dim=batch=8,context=323,heads=8,kv_heads=8,head_size=128",
         "gmem.latency=4cycles gmem.reads_in_flight=64 dispatch.kick_cycles=384cycles "
         "dispatch.flit_cycles=2cycles noc.buffer_flits=16 port.queue_flits=240",
         "xxx vec xxx / mag mat mag / mag mat xxx / xxx nul xxx / xxx mat xxx / xxx mat mag / "
         "xxx mat mag / xxx xxx xxx"},
        {"mixed_words", "attention_prefill --dim=tokens=128,heads=8,kv_heads=2,head_size=128",
         "gmem.latency=8cycles gmem.reads_in_flight=2",
         "xxx vec vec vec vec vec vec xxx / mag mat mat mat mat mat mat xxx / "
         "mag mat mat mat mat mat mat xxx / mag mat mat mat mat mat mat xxx / "
         "xxx mat mat mat mat mat mat xxx / xxx mat mat mat mat mat mat xxx / "
         "xxx mat mat mat mat mat mat xxx / xxx xxx xxx xxx xxx xxx xxx xxx"},
        {"port_phase", "softmax --dim=m=226,n=366",
         "gmem.model=banked gmem.reads_in_flight=64 gmem.bandwidth=32B/cycle "
         "noc.hop_cycles=2cycles "
         "dispatch.kick_cycles=3cycles dispatch.flit_cycles=2cycles port.write_slots=4 "
         "port.queue_flits=16 dispatch.instruction_queue=16",
         "xxx vec mag xxx / mag mat vec xxx / xxx vec mat vec / vec mat mat mag / xxx xxx vec xxx"},
        {"shared_words", "add --dim=m=299,n=302",
         "gmem.latency=4cycles gmem.reads_in_flight=16 gmem.bandwidth=8B/cycle "
         "dispatch.flit_cycles=40cycles port.write_slots=64",
         "xxx vec xxx / mag mat vec / mag mat vec / xxx nul xxx / mag mat xxx / mag mat xxx / "
         "xxx mat vec / xxx xxx xxx"},
        {"busy_bus", "gemm --dim=m=281,n=296,k=103",
         "gmem.model=banked gmem.latency=4cycles gmem.bandwidth=8B/cycle port.path_width=256B "
         "noc.hop_cycles=20cycles noc.buffer_flits=64 port.write_slots=4 "
         "dispatch.instruction_queue=16",
         "xxx vec vec xxx / mag mat nul xxx / xxx vec vec xxx"},
        {"row_misses", "gemm --dim=m=8,n=448,k=576",
         "gmem.model=banked gmem.latency=8cycles gmem.reads_in_flight=4",
         "xxx vec vec xxx / mag mat mat xxx / mag mat mat xxx / xxx xxx xxx xxx"}};
    for (const FarRun& run : runs) {
        INFO(run.regime);
        const Json report = report_on_mesh(run.kernel, run.settings, run.layout);
        CHECK(contains(report["analytic"]["warnings"].compact(), '"' + run.regime + '"'));
        CHECK(std::abs(report["divergence"]["percent"].real()) > 10);
    }
}

TEST_CASE("mesh model: ordinary kernels on the bundled machine are close, and do not warn") {
    for (const std::string kernel :
         {"gemm --dim=m=256,n=256,k=256", "softmax --dim=m=128,n=256", "add --dim=m=256,n=256",
          "linear --dim=m=128,n=128,k=128 --option=bias=yes,activation=gelu",
          "attention_prefill --dim=tokens=64,heads=2,kv_heads=2,head_size=64"}) {
        INFO(kernel);
        const Json report = report_on_mesh(kernel, "", "");
        CHECK(report["analytic"]["warnings"].items().empty());
        CHECK(std::abs(report["divergence"]["percent"].real()) < 5);
    }
}

}  // namespace
}  // namespace tpusim::test
