#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/machine/declare.hpp"
#include "isa/machine/interlink.hpp"

namespace tpusim::declare {
namespace {

constexpr Count kMostChips = 16384;
constexpr Count kMostChipAxes = 6;
constexpr Range kBandwidthOrNone{Measure::bandwidth, 0, 1e7};
constexpr Range kLinkEnergy{Measure::energy, 0, 1e6};
constexpr Range kLinkTime{Measure::time, 0, 1e8};
constexpr Range kLinkLatency{Measure::time, 1, 1e8};

void store_chip_topology(Machine& machine, std::string_view text) {
    machine.chips.topology = static_cast<ChipTopology>(
        choose(text, {"none", "switch", "full", "ring", "torus", "mesh"}));
}

void store_chip_shape(Machine& machine, std::string_view text) {
    std::string list = lowercase(trim(text));
    machine.chips.shape.clear();
    if (list == "auto") return;
    std::ranges::replace_if(
        list, [](char c) { return c == 'x' || c == ',' || c == '[' || c == ']'; }, ' ');
    for (const std::string_view word : words(list)) {
        const std::optional<Count> size = parse_integer(word);
        if (!size || *size < 1 || *size > kMostChips) {
            refuse("'{}' is no size of an axis; write as in 4x4x8, or auto", excerpt(word));
        }
        machine.chips.shape.push_back(*size);
    }
    if (machine.chips.shape.empty() || std::ssize(machine.chips.shape) > kMostChipAxes) {
        refuse("give 1 to {} axes, as in 4x4x8", kMostChipAxes);
    }
}

Parameter chip_count_parameter() {
    Parameter declared =
        number("chips.count", TPUSIM_FIELD(chips.count), count(1, kMostChips),
               {kAny, "1",
                "How many of the chip are linked; see [chips.md](chips.md). With in-order cores it "
                "is the length of interlink.chain, and either gives the other."});
    declared.number = [](const Machine& machine) {
        return static_cast<double>(machine.chips.count * interlink::mesh_count(machine));
    };
    return declared;
}

}  // namespace

// clang-format off
std::vector<Parameter> chip_parameters() {
    constexpr auto kFenced = static_cast<std::size_t>(Protocol::fenced);
    constexpr auto kFlagged = static_cast<std::size_t>(Protocol::flagged);
    constexpr auto kDirect = static_cast<std::size_t>(Protocol::direct);
    return {
        chip_count_parameter(),
        custom("chips.topology", store_chip_topology,
               {kInterlocked, "none", "How the chips of a node are joined: none, switch, full (a link for each pair), ring, torus or mesh."}),
        number("chips.per_node", TPUSIM_FIELD(chips.per_node), count(0, kMostChips),
               {kInterlocked, "0", "The most chips that those links join; more make more nodes. 0 is no limit."}),
        custom("chips.shape", store_chip_shape,
               {kInterlocked, "auto", "A node's torus or mesh, as in 4x4x8. Auto shares the chips evenly among chips.axes."}),
        number("chips.axes", TPUSIM_FIELD(chips.axes), count(1, kMostChipAxes),
               {kInterlocked, "2", "Axes of a torus or mesh whose shape is auto."}),
        number("chips.wrap_from", TPUSIM_FIELD(chips.wrap_from), count(3, kMostChips),
               {kInterlocked, "3", "A shorter axis of a torus has no link from its last chip to its first."}),
        number("links.bandwidth", TPUSIM_FIELD(chips.link.bandwidth), kBandwidthOrNone,
               {kInterlocked, "0 GB/s", "Each way, of one link within a node. To a switch, it is all of a chip's links together."}),
        number("links.efficiency", TPUSIM_FIELD(chips.link.efficiency), ratio(0.01, 1),
               {kInterlocked, "1", "Share of that which packet headers and acknowledgements leave."}),
        number("links.latency", TPUSIM_FIELD(chips.link.latency), kLinkLatency,
               {kInterlocked, "1000 cycles", "For each link that a message crosses, or once through a switch."}),
        number("links.energy", TPUSIM_FIELD(chips.link.energy), kLinkEnergy,
               {kInterlocked, "1280 pJ", "32 bytes across a link. The default is 5 pJ a bit."}),
        number("nodes.bandwidth", TPUSIM_FIELD(chips.network.bandwidth), kBandwidthOrNone,
               {kInterlocked, "0 GB/s", "Each way, between one chip and the network that joins nodes."}),
        number("nodes.efficiency", TPUSIM_FIELD(chips.network.efficiency), ratio(0.01, 1),
               {kInterlocked, "1", "Share of that which is data."}),
        number("nodes.latency", TPUSIM_FIELD(chips.network.latency), kLinkLatency,
               {kInterlocked, "10000 cycles", "From a chip to one of another node."}),
        number("nodes.energy", TPUSIM_FIELD(chips.network.energy), kLinkEnergy,
               {kInterlocked, "7680 pJ", "32 bytes to another node. The default is 30 pJ a bit."}),
        flag("switch.reduces", TPUSIM_FIELD(chips.fabric_switch.reduces),
             {kInterlocked, "false", "The switch between chips can sum, and multicast."}),
        number("switch.efficiency", TPUSIM_FIELD(chips.fabric_switch.efficiency), ratio(0.01, 1),
               {kInterlocked, "1", "Takes the place of links.efficiency for those two."}),
        number("switch.latency", TPUSIM_FIELD(chips.fabric_switch.latency), kLinkTime,
               {kInterlocked, "0 cycles", "What they add to links.latency."}),
        number("exchange.chunk", TPUSIM_FIELD(chips.chunk), bytes(256, 0x1p30),
               {kInterlocked, "256 KiB", "Simulated messages take turns on a link in pieces of this size."}),
        number("exchange.issue", TPUSIM_FIELD(chips.issue), kLinkLatency,
               {kInterlocked, "1 cycles", "Time that a chip takes to start one message."}),
        number("exchange.call", TPUSIM_FIELD(chips.call), kLinkTime,
               {kInterlocked, "0 cycles", "What a host's call of a library adds to dispatch.launch."}),
        number("exchange.copy_bandwidth", TPUSIM_FIELD(chips.copy_bandwidth), kBandwidthOrNone,
               {kInterlocked, "0 GB/s", "Rate at which the fenced and flagged protocols write a local copy or sum. With 0, only memory limits it."}),
        number("exchange.fenced_setup", TPUSIM_FIELD(chips.protocols[kFenced].setup), kLinkTime,
               {kInterlocked, "0 cycles", "The fenced protocol signals after a memory fence. This is its time once in an exchange, after the launch."}),
        number("exchange.fenced_signal", TPUSIM_FIELD(chips.protocols[kFenced].signal), kLinkTime,
               {kInterlocked, "0 cycles", "From a message's last byte until a wait sees it."}),
        number("exchange.fenced_bandwidth", TPUSIM_FIELD(chips.protocols[kFenced].bandwidth), kBandwidthOrNone,
               {kInterlocked, "0 GB/s", "The most that a chip sends with it, over all its links. 0 is no limit."}),
        number("exchange.flagged_payload", TPUSIM_FIELD(chips.protocols[kFlagged].payload), ratio(0, 1),
               {kInterlocked, "0", "The flagged protocol puts a flag beside each word. This is the share of its bytes that is data; with 0 the machine lacks it."}),
        number("exchange.flagged_setup", TPUSIM_FIELD(chips.protocols[kFlagged].setup), kLinkTime, {kInterlocked, "0 cycles", "As for the fenced protocol."}),
        number("exchange.flagged_signal", TPUSIM_FIELD(chips.protocols[kFlagged].signal), kLinkTime, {kInterlocked, "0 cycles", "As for the fenced protocol."}),
        number("exchange.flagged_bandwidth", TPUSIM_FIELD(chips.protocols[kFlagged].bandwidth), kBandwidthOrNone, {kInterlocked, "0 GB/s", "As for the fenced protocol."}),
        number("exchange.direct_buffer", TPUSIM_FIELD(chips.direct_buffer), bytes(0, 0x1p39),
               {kInterlocked, "0 B", "In the direct protocol, cores reach into the memory of their node's other chips. This is the largest tensor that it takes; with 0 the machine lacks it."}),
        number("exchange.direct_setup", TPUSIM_FIELD(chips.protocols[kDirect].setup), kLinkTime, {kInterlocked, "0 cycles", "As for the fenced protocol."}),
        number("exchange.direct_signal", TPUSIM_FIELD(chips.protocols[kDirect].signal), kLinkTime, {kInterlocked, "0 cycles", "As for the fenced protocol."}),
        number("exchange.direct_bandwidth", TPUSIM_FIELD(chips.protocols[kDirect].bandwidth), kBandwidthOrNone, {kInterlocked, "0 GB/s", "As for the fenced protocol."}),
    };
}
// clang-format on

}  // namespace tpusim::declare
