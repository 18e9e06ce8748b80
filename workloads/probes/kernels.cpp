#include "workloads/probes/kernels.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/predict.hpp"
#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "workloads/compile.hpp"
#include "workloads/probes/pick.hpp"

namespace tpusim {
namespace {

using probes::pick;

/// The simulator serves about two million events a second. Each probe draws its limit from this
/// range, so that a few are large and the series is still quick.
constexpr double kFewestEvents = 1e5;
constexpr double kMostEvents = 3e6;
/// No dim is halved below this.
constexpr Count kShortestSide = 32;

struct KernelDraw {
    std::string kernel;
    Dims dims;
    /// The dims that may be halved.
    std::vector<std::string> sides;
    Settings settings;
};

KernelDraw draw_kernel(Random& random, Count index) {
    const Count hidden = pick<Count>(random, {768, 1024, 2048, 4096, 5120, 8192});
    const Count wide = hidden * pick<Count>(random, {2, 6, 7, 8}) / 2;
    const Count tokens = pick<Count>(random, {256, 512, 1024, 2048, 4096});
    const auto product = [&](const char* kernel, Count rows) {
        const bool up = random.chance(0.6);
        return KernelDraw{kernel,
                          {{"m", rows}, {"n", up ? wide : hidden}, {"k", up ? hidden : wide}},
                          {"m", "n", "k"}};
    };
    const auto attention = [&](const char* kernel, const char* length) {
        return KernelDraw{kernel,
                          {{length, tokens},
                           {"heads", pick<Count>(random, {8, 16, 32})},
                           {"kv_heads", 8},
                           {"head_size", pick<Count>(random, {64, 128})}},
                          {length}};
    };
    // Half are GEMMs, as most of a model's time is.
    switch (index % 10) {
        case 1: return product("gemm", pick<Count>(random, {1, 8, 32, 64}));
        case 3: {
            KernelDraw draw = product("linear", tokens);
            draw.settings = {{"bias", "yes"}, {"activation", "relu"}};
            return draw;
        }
        case 4: {
            const Count stage = pick<Count>(random, {1, 2, 4});
            return {"conv",
                    {{"batch", pick<Count>(random, {1, 8, 32})},
                     {"h", 56 / stage},
                     {"w", 56 / stage},
                     {"c", 64 * stage},
                     {"filters", 64 * stage},
                     {"r", 3},
                     {"s", 3},
                     {"pad", 1}},
                    {"c", "filters", "h", "w"}};
        }
        case 6:
            return {pick<const char*>(random, {"softmax", "rmsnorm", "add", "silu"}),
                    {{"m", tokens}, {"n", hidden}},
                    {"m", "n"}};
        case 7: return attention("attention_prefill", "tokens");
        case 9: {
            KernelDraw draw = attention("attention_decode", "context");
            draw.dims["batch"] = pick<Count>(random, {1, 8, 32});
            return draw;
        }
        default: return product("gemm", tokens);
    }
}

/// A batch goes first, and then the longest side. False where nothing is left to halve.
bool halve(KernelDraw& draw) {
    if (const auto batch = draw.dims.find("batch"); batch != draw.dims.end() && batch->second > 1) {
        batch->second /= 2;
        return true;
    }
    const auto size = [&](const std::string& side) { return draw.dims.at(side); };
    Count& longest = draw.dims.at(std::ranges::max(draw.sides, {}, size));
    if (longest < 2 * kShortestSide) return false;
    longest /= 2;
    return true;
}

/// About how many events the simulator takes over a run with these counts.
double simulation_events(const Counters& counts, const Machine& machine) {
    double events = 2 * real(counts.instructions);
    if (machine.gmem.model == GmemModel::banked) {
        events += (real(counts.gmem_read_bytes) + real(counts.gmem_write_bytes)) /
                  machine.dram.burst.real() / 4;
    }
    switch (machine.network_kind()) {
        case NetworkKind::crossbar:
            return events + (real(counts.l1_fill_bytes) + real(counts.vector_fill_bytes) +
                             real(counts.drain_bytes)) /
                                machine.request_block().real();
        case NetworkKind::packet: return events + real(counts.link_transfers) / 16;
        case NetworkKind::flit_mesh: return events + real(counts.link_transfers) / 2;
    }
    unknown_kind();
}

}  // namespace

std::optional<KernelProbe> kernel_probe(const Machine& machine, std::uint64_t seed, Count index) {
    Random random(mix_bits(seed) + static_cast<std::uint64_t>(index));
    KernelDraw draw = draw_kernel(random, index);
    const double limit = kFewestEvents * std::pow(kMostEvents / kFewestEvents, random.real());
    while (true) {
        double excess = 0;
        try {
            KernelProbe probe{lone_kernel(draw.kernel, draw.dims, draw.settings)};
            probe.program = compile(probe.workload, machine).program;
            excess = simulation_events(predict(probe.program, machine).figures.counters, machine) /
                     limit;
            if (excess <= 1) return probe;
        } catch (const InputError&) {
            // It may fit the machine's memories once it is smaller.
            excess = 4;
        }
        // Halving a side at best halves the events.
        for (; excess > 1; excess /= 2) {
            if (!halve(draw)) return std::nullopt;
        }
    }
}

}  // namespace tpusim
