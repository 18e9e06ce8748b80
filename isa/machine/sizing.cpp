#include "isa/machine/sizing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/machine/area.hpp"
#include "isa/machine/units.hpp"
#include "isa/program/instruction.hpp"

// docs/datasheet.md gives the reasons for these rules.

namespace tpusim {
namespace {

/// A part is sized for this many times its mean load, since the load comes in bursts.
constexpr double kHeadroom = 2;
constexpr double kMore = 2;
constexpr double kLess = 0.5;
/// Multiply-adds of the array for each vector lane, as in the A100 and the H100.
constexpr double kMacsPerLane = 16;
constexpr double kChunkElements = 16;

double as_real(Count count) { return static_cast<double>(count); }
double power_of_two_over(double value) { return std::exp2(std::ceil(std::log2(value))); }

Sized sized_count(double value, std::string basis) {
    return {fmt::format("{:.0f}", value), std::move(basis)};
}
Sized sized_rate(double value, std::string basis) {
    return {fmt::format("{:.0f} B/cycle", std::ceil(value)), std::move(basis)};
}
Sized sized_bytes(double value, std::string basis) {
    return {measure_text(value, Measure::size, 0), std::move(basis)};
}

double array_rate(const Machine& m) { return as_real(m.cluster.macs_per_cycle); }
double memory_share(const Machine& m) { return m.gmem.bandwidth / as_real(m.cluster_count()); }

/// The bytes a cycle that feed a cluster's array on a tile of one sum, in its hungriest format.
/// A square tile of side n needs an nth of that.
double operand_rate(const Machine& m) {
    constexpr double kOperands = 2;
    double most = 0;
    for (const NumberFormat format : m.cluster.formats) {
        most =
            std::max(most, kOperands * m.peak_macs_per_cycle(format) * mean_element_bytes(format));
    }
    return most;
}

/// On the largest square tile of which the accumulator holds two.
double tile_feed(const Machine& m) {
    const double sums = as_real(m.cluster.accumulator_subtiles * m.subtile_elements());
    return operand_rate(m) / std::sqrt(sums / 2);
}

double core_demand(const Machine& m) {
    return std::max(kHeadroom * std::max(memory_share(m), tile_feed(m)),
                    m.store_bandwidth() / as_real(m.cluster_count()));
}

Sized size_accumulator(const Machine& m) {
    const double side = kHeadroom * operand_rate(m) / memory_share(m);
    const double two_tiles = 2 * side * side * element_bytes(NumberFormat::fp32).real();
    const double l1 = m.cluster.l1_size.real();
    const double subtiles =
        std::clamp(two_tiles, l1 / 4, l1) / m.subtile_bytes(NumberFormat::fp32).real();
    constexpr double kLeastSubtiles = 8;
    return sized_count(std::max(std::floor(subtiles), kLeastSubtiles),
                       "two tiles that gmem.bandwidth can feed, in 1/4 to 1 of cluster.l1_size");
}

Sized size_drain(const Machine& m) {
    constexpr double kMacsPerByte = 16;
    return sized_rate(std::max(array_rate(m) / kMacsPerByte, kWordBytes.real()),
                      "a byte for 16 of cluster.macs_per_cycle");
}

Sized size_store_rate(const Machine& m) {
    return sized_rate(
        kHeadroom * std::max(m.gmem.bandwidth, as_real(m.cluster_count()) * tile_feed(m)),
        "twice gmem.bandwidth, or twice what the arrays read");
}

Sized size_groups(const Machine& m) {
    constexpr Count kClustersPerGroup = 16;
    return sized_count(as_real(ceil_div(m.cluster_count(), kClustersPerGroup)),
                       "one for 16 of crossbar.clusters");
}

Sized size_cluster_link(const Machine& m) {
    return sized_rate(power_of_two_over(std::max(core_demand(m), kWordBytes.real())),
                      "twice a cluster's share of gmem.bandwidth, or twice what its array reads");
}

Sized size_group_link(const Machine& m) {
    // Clusters are dealt to the groups in pairs.
    const Count pairs = ceil_div(ceil_div(m.cluster_count(), 2), m.crossbar.groups);
    return sized_rate(
        m.crossbar.cluster_bandwidth * as_real(std::min(2 * pairs, m.cluster_count())),
        "crossbar.cluster_bandwidth for each cluster of a group");
}

Sized size_channels(const Machine& m) {
    switch (m.network_kind()) {
        case NetworkKind::flit_mesh:
        case NetworkKind::crossbar: return {};
        case NetworkKind::packet:
            return sized_count(std::ceil(std::sqrt(as_real(m.cluster_count()))),
                               "one for each row of a square of the cores");
    }
    unknown_kind();
}

Sized size_flit(const Machine& m) {
    const double at_memory =
        std::max(kHeadroom * m.gmem.bandwidth, m.store_bandwidth()) / as_real(m.gmem.channels);
    const double wanted = std::max({at_memory, core_demand(m), kWordBytes.real()});
    return sized_bytes(std::min(power_of_two_over(wanted), m.request_block().real()),
                       "twice a channel's share of gmem.bandwidth, up to one request");
}

Sized size_buffers(const Machine& m) {
    const Cycles credit_loop = m.noc.hop_cycles + m.tiles.credit_cycles;
    return sized_count(
        std::max(kHeadroom * credit_loop.real(), as_real(m.tiles.packet_flits(m.request_block()))),
        "twice a credit's round trip, or one packet");
}

Sized size_window(const Machine& m) {
    const double block = m.request_block().real();
    const double rate = std::min(m.core_link_bandwidth(), kHeadroom * core_demand(m));
    // A request also waits for its own bytes, at its channel and on its link.
    const double round_trip = m.round_trip().real() + block / m.core_link_bandwidth() +
                              block * as_real(m.gmem.channels) / m.gmem.bandwidth;
    const double wanted = std::min(rate * round_trip, m.cluster.l1_size.real());
    return sized_bytes(block * std::max(std::ceil(wanted / block), kHeadroom),
                       fmt::format("{:.0f} B/cycle for a round trip of {:.0f} cycles, up to "
                                   "cluster.l1_size",
                                   rate, round_trip));
}

Sized size_dram_kind(const Machine& m) {
    const double rate = m.gmem.bandwidth * m.clock_hz;
    constexpr std::pair<double, const char*> kUpTo[] = {
        {200e9, "lpddr5"}, {800e9, "gddr6"}, {2.5e12, "hbm2e"}};
    const auto* kind = std::ranges::find_if(kUpTo, [&](auto& each) { return rate < each.first; });
    return {kind == std::end(kUpTo) ? "hbm3" : kind->second, "usual at this gmem.bandwidth"};
}

Sized size_vector_formats(const Machine& m) {
    std::vector<std::string> names = {"fp16", "bf16", "fp32"};
    for (const NumberFormat format : m.cluster.formats) {
        const std::string each(name(format));
        if (is_elementwise(format) && std::ranges::count(names, each) == 0) names.push_back(each);
    }
    return {join(names, ", "), "cluster.formats, and the wider floats"};
}

Sized size_lanes(const Machine& m) {
    const double wanted = std::max(array_rate(m) / kMacsPerLane, kHeadroom * memory_share(m));
    return sized_count(power_of_two_over(std::max(wanted, kChunkElements)),
                       "one for 16 of cluster.macs_per_cycle, or two for a byte a cycle of gmem");
}

Sized size_registers(const Machine& m) {
    constexpr double kBeats = 16;
    // Four registers of fp32 fill the L1.
    const double most = vector_l1_capacity(m).real() / (4 * 4);
    const double wanted = std::min(kBeats * as_real(m.vector.lanes), most);
    return sized_count(kChunkElements * std::ceil(wanted / kChunkElements),
                       "16 beats of vector.lanes, within vector.l1_words");
}

Sized size_vector_l1(const Machine& m) {
    constexpr double kWordsPerLane = 64;
    constexpr double kLeastWords = 2048;
    return sized_count(std::max(kWordsPerLane * as_real(m.vector.lanes), kLeastWords),
                       "2 KiB for each of vector.lanes, and at least 64 KiB");
}

}  // namespace

// clang-format off
const std::vector<SizingRule>& sizing_rules() {
    using M = const Machine&;
    static constexpr const char* kPipelined = "a pipelined vector core";
    static constexpr const char* kSpread = "a request spreads over the whole store";
    static const std::vector<SizingRule> rules = {
        {"clock", nullptr},
        {"crossbar.clusters", nullptr},
        {"noc.size", nullptr},
        {"cluster.macs_per_cycle", nullptr, kMore},
        {"cluster.l1_size", nullptr, kMore},
        {"l2.size", nullptr, kMore},
        {"scratchpad.size", nullptr, kMore},
        {"gmem.size", nullptr},
        {"gmem.bandwidth", nullptr, kMore},
        {"gmem.latency", [](M) { return Sized{"250 ns", "usual for DRAM behind a controller"}; }, kLess},
        {"gmem.channels", size_channels},
        {"dram.preset", size_dram_kind},
        {"cluster.formats", [](M) { return Sized{"bf16", "the commonest format"}; }},
        {"cluster.subtile", [](M) { return Sized{"16", "the least block of whole words"}; }},
        {"cluster.entry_depth", [](M m) { return sized_count(as_real(m.cluster.subtile), "cluster.subtile"); }},
        {"cluster.accumulator_subtiles", size_accumulator, kMore},
        {"cluster.drain_bandwidth", size_drain, kMore},
        {"cluster.store_bandwidth", [](M m) { return sized_rate(m.cluster.drain_bandwidth, "cluster.drain_bandwidth"); }, kMore},
        {"l2.slices", [](M) { return Sized{"1", kSpread}; }},
        {"l2.bandwidth", size_store_rate, kMore},
        {"scratchpad.banks", [](M) { return Sized{"1", kSpread}; }},
        {"scratchpad.bandwidth", size_store_rate, kMore},
        {"crossbar.groups", size_groups},
        {"crossbar.cluster_bandwidth", size_cluster_link, kMore},
        {"crossbar.group_bandwidth", size_group_link, kMore},
        {"noc.flit", size_flit, kMore},
        {"noc.buffer_flits", size_buffers, kMore},
        {"cluster.bytes_in_flight", size_window, kMore},
        {"vector.issue", [](M) { return Sized{"overlapped", kPipelined}; }},
        {"vector.lane_format", [](M) { return Sized{"fp32", "the format of the array's sums"}; }},
        {"vector.formats", size_vector_formats},
        {"vector.lanes", size_lanes, kMore},
        {"vector.transcendental_lanes", [](M m) { return sized_count(as_real(m.vector.lanes) / 4, "a quarter of vector.lanes"); }, kMore},
        {"vector.beat_words", [](M m) { return sized_count(as_real(m.vector.lanes) / kChunkElements, "16 bits for each of vector.lanes"); }, kMore},
        {"vector.l1_words", size_vector_l1},
        {"vector.max_length", size_registers},
        {"vector.max_walk", [](M m) { return sized_count(as_real(m.vector.l1_words), "vector.l1_words"); }},
        {"vector.imem_words", [](M) { return Sized{"8192", "enough for every kernel"}; }},
        {"vector.stride_bits", [](M) { return Sized{"40", "a stride may span all of gmem"}; }},
        {"vector.latency", [](M) { return Sized{"4 cycles", kPipelined}; }, kLess},
        {"vector.fetch_cycles", [](M) { return Sized{"1 cycle", kPipelined}; }, kLess},
        {"vector.load_cycles", [](M) { return Sized{"1 cycle", kPipelined}; }, kLess},
        {"vector.store_cycles", [](M) { return Sized{"1 cycle", kPipelined}; }, kLess},
    };
    return rules;
}
// clang-format on

}  // namespace tpusim
