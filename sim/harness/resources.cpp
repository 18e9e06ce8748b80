#include "sim/harness/resources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analytic/constants.hpp"
#include "isa/machine/config.hpp"
#include "isa/machine/consistency.hpp"
#include "isa/machine/interlink.hpp"
#include "isa/machine/parameters.hpp"
#include "isa/program/program.hpp"

namespace tpusim {
namespace {

constexpr auto kDoubled = MachineResource::Change::doubled;
constexpr auto kHalved = MachineResource::Change::halved;

bool uses_arrays(const Program&, const Counters& counts) { return counts.macs > 0; }
bool uses_accumulators(const Program&, const Counters& counts) {
    return counts.macs > 0 || counts.drain_bytes > 0;
}
bool uses_vector_cores(const Program&, const Counters& counts) {
    return counts.vector_operations > 0 || counts.vector_fill_bytes > 0;
}
bool uses_staging(const Program&, const Counters& counts) { return counts.staging_read_bytes > 0; }
bool uses_scratchpad(const Program&, const Counters& counts) {
    return counts.scratchpad_read_bytes > 0 || counts.scratchpad_write_bytes > 0;
}
bool uses_chip_links(const Program&, const Counters& counts) { return counts.chip_link_bytes > 0; }
bool uses_node_links(const Program&, const Counters& counts) { return counts.node_link_bytes > 0; }
bool uses_exchanges(const Program&, const Counters& counts) {
    return counts.exchange_read_bytes > 0;
}
bool uses_interlink(const Program&, const Counters& counts) { return counts.interlink_packets > 0; }
bool uses_host(const Program& program, const Counters&) {
    return std::ranges::any_of(program.stages, &Stage::awaits_host);
}

/// With no space, so that a shell takes it as one word. A rate is in the unit that it is round in.
std::string setting_text(const Parameter& declared, double value, const Machine& machine) {
    std::string text = measure_text(value, *declared.measure, machine.clock_hz);
    if (declared.measure == Measure::bandwidth) {
        const std::string per_cycle = fmt::format("{:.10g}B/cycle", value);
        text = fmt::format("{:.10g}GB/s", value * machine.clock_hz / 1e9);
        if (per_cycle.find('B') < text.find('G')) text = per_cycle;
    }
    std::erase(text, ' ');
    return text;
}

/// A calibrated constant replaces the key that it follows from, so the model would see no change.
void scale_given_constants(const Machine& before, ChangedMachine& changed) {
    Machine uncalibrated = before;
    uncalibrated.cost = {};
    const std::vector<CostConstant> given = cost_constants(before);
    const std::vector<CostConstant> was = cost_constants(uncalibrated);
    uncalibrated = changed.machine;
    uncalibrated.cost = {};
    const std::vector<CostConstant> now = cost_constants(uncalibrated);
    const std::vector<CostConstant> held = cost_constants(changed.machine);
    for (std::size_t i = 0; i < given.size(); ++i) {
        if (now[i].value == was[i].value || held[i].value != given[i].value || was[i].value == 0)
            continue;
        if (auto word = scale_key(*given[i].declared, now[i].value / was[i].value, changed.machine))
            changed.settings.push_back(std::move(*word));
    }
}

bool decides_time(const Parameter& declared) {
    return !declared.key.starts_with("energy.") && !declared.key.starts_with("cost.");
}

}  // namespace

// clang-format off
const std::vector<MachineResource>& machine_resources() {
    static const std::vector<MachineResource> resources = {
        {"array", kDoubled, "array rate", {"cluster.macs_per_cycle"}, uses_arrays, false, "cost.step_cycles"},
        {"array latency", kHalved, "", {"cluster.reuse_cycles", "cluster.array_latency", "cluster.accumulator_latency", "cluster.step_overhead"}, uses_arrays},
        {"array loading", kDoubled, "array load rate", {"array.load_rate"}, uses_arrays},
        {"unpacking", kDoubled, "unpacking rate", {"cluster.unpack_bandwidth"}, uses_arrays},
        {"packing time", kHalved, "", {"cluster.pack_cycles"}, uses_arrays},
        {"drain", kDoubled, "drain rate", {"cluster.drain_bandwidth", "cluster.store_bandwidth"}, uses_accumulators},
        {"vector core", kDoubled, "vector width", {"vector.lanes", "vector.transcendental_lanes", "vector.conversion_lanes", "vector.comparison_lanes", "vector.beat_words"}, uses_vector_cores},
        {"vector latency", kHalved, "", {"vector.latency", "vector.exchange_latency", "vector.fetch_cycles", "vector.load_cycles", "vector.store_cycles", "vector.walk_cycles"}, uses_vector_cores},
        {"gmem", kDoubled, "gmem bandwidth", {"gmem.bandwidth"}},
        {"memory latency", kHalved, "", {"gmem.latency"}},
        {"DRAM row time", kHalved, "", {"dram.activate", "dram.precharge", "dram.row_cycle"}},
        {"L2", kDoubled, "L2 bandwidth", {"l2.bandwidth"}},
        {"L2 size", kDoubled, "", {"l2.size"}},
        {"L2 latency", kHalved, "", {"l2.latency"}},
        {"misses in flight", kDoubled, "", {"l2.misses_in_flight"}},
        {"scratchpad", kDoubled, "scratchpad bandwidth", {"scratchpad.bandwidth"}, uses_scratchpad},
        {"scratchpad latency", kHalved, "", {"scratchpad.latency"}, uses_scratchpad},
        {"bytes in flight", kDoubled, "", {"cluster.bytes_in_flight"}},
        {"cluster link", kDoubled, "cluster link width", {"crossbar.cluster_bandwidth"}},
        {"group link", kDoubled, "group link width", {"crossbar.group_bandwidth"}},
        {"busiest link", kDoubled, "link width", {"noc.flit"}},
        {"network latency", kHalved, "", {"noc.hop_cycles", "noc.endpoint_cycles"}},
        {"relay time", kHalved, "", {"cluster.relay_cycles"}, uses_arrays},
        {"launch", kHalved, "launch time", {"dispatch.launch", "dispatch.instance_cycles"}},
        {"dispatcher", kHalved, "dispatch time", {"dispatch.flit_cycles", "dispatch.kick_cycles"}},
        {"memory port", kDoubled, "reads in flight", {"gmem.reads_in_flight"}},
        {"memory path", kDoubled, "memory path width", {"port.path_width"}},
        {"port latency", kHalved, "", {"port.crossing_cycles"}},
        {"quantiser time", kHalved, "", {"port.quantiser_cycles"}},
        {"staging store", kHalved, "staging read time", {"staging.word_cycles"}, uses_staging},
        {"host", kHalved, "host turnaround", {"dispatch.host_turnaround"}, uses_host},
        {"chip link", kDoubled, "chip link bandwidth", {"links.bandwidth"}, uses_chip_links},
        {"link latency", kHalved, "chip link latency", {"links.latency", "switch.latency"}, uses_chip_links},
        {"node link", kDoubled, "node link bandwidth", {"nodes.bandwidth"}, uses_node_links},
        {"node latency", kHalved, "node link latency", {"nodes.latency"}, uses_node_links},
        {"sender", kDoubled, "sending rate", {"exchange.fenced_bandwidth", "exchange.flagged_bandwidth", "exchange.direct_bandwidth"}, uses_exchanges},
        {"copy engine", kDoubled, "exchange copy rate", {"exchange.copy_bandwidth"}, uses_exchanges},
        {"exchange setup", kHalved, "", {"exchange.call", "exchange.fenced_setup", "exchange.flagged_setup", "exchange.direct_setup"}, uses_exchanges},
        {"message time", kHalved, "", {"exchange.issue", "exchange.fenced_signal", "exchange.flagged_signal", "exchange.direct_signal"}, uses_exchanges},
        {"interlink delay", kHalved, "", {"interlink.delay"}, uses_interlink},
        {"interlink credits", kDoubled, "", {"interlink.credits"}, uses_interlink},
        {"interlink packets", kDoubled, "interlink packet size", {"interlink.packet_beats"}, uses_interlink},
        {"clusters", kDoubled, "", {"crossbar.clusters"}, nullptr, true},
        {"L1 size", kDoubled, "", {"cluster.l1_size", "cluster.l1_bank_entries"}, uses_arrays, true},
        {"accumulator size", kDoubled, "", {"cluster.accumulator_subtiles"}, uses_arrays, true},
        {"vector L1 size", kDoubled, "", {"vector.l1_words"}, uses_vector_cores, true},
        {"scratchpad size", kDoubled, "", {"scratchpad.size"}, nullptr, true},
        {"staging size", kDoubled, "", {"staging.size"}, nullptr, true},
    };
    return resources;
}
// clang-format on

bool has_no_key(std::string_view bottleneck) {
    return bottleneck.ends_with(interlink::kMoverResource) ||
           (bottleneck.starts_with("interlink") && bottleneck.find('>') != std::string_view::npos);
}

std::string MachineResource::phrase() const {
    return fmt::format("{} {}", verb(), title.empty() ? name : title);
}

std::optional<std::string> scale_key(const Parameter& declared, double factor, Machine& machine) {
    const double before = declared.number(machine);
    double value = std::clamp(before * factor, declared.lowest, declared.highest);
    if (declared.whole) value = std::round(value);
    if (value == before) return std::nullopt;
    const std::string text = setting_text(declared, value, machine);
    declared.store(machine, text);
    return fmt::format("{}={}", declared.key, text);
}

std::optional<ChangedMachine> with_better(const MachineResource& resource, const Machine& machine) {
    ChangedMachine changed{machine};
    for (const std::string_view key : resource.keys) {
        const Parameter& declared = parameter(key);
        const bool unread = key.starts_with("dram.") && machine.gmem.model == GmemModel::ideal;
        if (!declared.applies_to(machine) || unread || declared.number(machine) == 0) continue;
        if (auto word = scale_key(declared, resource.change == kDoubled ? 2 : 0.5, changed.machine))
            changed.settings.push_back(std::move(*word));
    }
    if (changed.settings.empty()) return std::nullopt;
    if (!find_contradiction(changed.machine)) {
        scale_given_constants(machine, changed);
        return changed;
    }
    if (resource.stand_in.empty() || !parameter(resource.stand_in).applies_to(machine))
        return std::nullopt;
    changed = {machine};
    scale_key(parameter(resource.stand_in), 0.5, changed.machine);
    return changed;
}

std::vector<std::string> held_settings(const Config& config, const ChangedMachine& changed) {
    std::vector<std::string> held;
    if (changed.settings.empty()) return held;
    Config given = config;
    for (const std::string& word : changed.settings) given.assign(word);
    const auto hold = [&](const Parameter& declared, const std::string& text) {
        held.push_back(fmt::format("{}={}", declared.key, text));
        given.set(declared.key, text);
    };
    // Holding an assumed value may move a later one, which had stayed by chance.
    for (bool moved = !changed.machine.assumed_keys.empty(); moved;) {
        moved = false;
        const Config before = config.completed();
        const Config after = given.completed();
        for (const std::string& key : changed.machine.assumed_keys) {
            const Parameter& declared = parameter(key);
            const Config::Setting now = after.setting(declared);
            const std::string was = before.setting(declared).text;
            if (now.basis.empty() || now.text == was || !decides_time(declared)) continue;
            hold(declared, was);
            moved = true;
        }
    }
    const Machine resolved = given.resolve();
    for (const Parameter& declared : parameters()) {
        if (!declared.measure || !decides_time(declared) || !declared.applies_to(resolved))
            continue;
        const double wanted = declared.number(changed.machine);
        if (declared.number(resolved) != wanted)
            hold(declared, setting_text(declared, wanted, resolved));
    }
    return held;
}

}  // namespace tpusim
