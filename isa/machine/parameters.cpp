#include "isa/machine/parameters.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/machine/cost_parameters.hpp"
#include "isa/machine/declare.hpp"

namespace tpusim {
namespace {

using namespace declare;
using Table = std::vector<Parameter>;

void store_name(Machine& machine, std::string_view text) { machine.name = excerpt(text); }

void store_topology(Machine& machine, std::string_view text) {
    machine.noc.topology = static_cast<Topology>(choose(text, {"mesh", "crossbar", "torus"}));
}

void store_core_kind(Machine& machine, std::string_view text) {
    const CoreKind usual =
        machine.noc.topology == Topology::mesh ? CoreKind::in_order : CoreKind::interlocked;
    machine.core_kind = std::array{usual, CoreKind::in_order, CoreKind::interlocked}.at(
        choose(text, {"auto", "in-order", "interlocked"}));
}

void store_store_kind(Machine& machine, std::string_view text) {
    using enum StoreKind;
    const StoreKind usual = machine.core_kind == CoreKind::in_order ? staging : l2;
    machine.store_kind = std::array{usual, staging, l2, scratchpad, none}.at(
        choose(text, {"auto", "staging", "l2", "scratchpad", "none"}));
}

void store_defaults(Machine& machine, std::string_view text) {
    machine.derives_defaults = choose(text, {"derived", "fixed", "auto"}) == 0;
}

void store_arbitration(Machine& machine, std::string_view text) {
    machine.noc.arbitration = static_cast<Arbitration>(choose(text, {"rotating", "round-robin"}));
}

void store_layout(Machine& machine, std::string_view text) {
    std::string picture(text);
    std::replace(picture.begin(), picture.end(), '/', '\n');
    std::vector<std::string> rows;
    for (const std::string_view row : split(picture, '\n')) {
        if (!trim(row).empty()) rows.emplace_back(row);
    }
    machine.layout = Layout::parse(rows);
}

void store_formats(Machine& machine, std::string_view text) {
    std::string list(text);
    std::replace(list.begin(), list.end(), ',', ' ');
    machine.cluster.formats.clear();
    for (const std::string_view word : words(list)) {
        const std::optional<NumberFormat> format = parse_number_format(word);
        if (!format || !is_operand(*format)) {
            refuse("'{}' is no operand format; use {}", excerpt(word), format_choices(is_operand));
        }
        machine.cluster.formats.push_back(*format);
    }
    if (machine.cluster.formats.empty()) refuse("the list is empty; name at least one format");
}

void store_format_rates(Machine& machine, std::string_view text) {
    constexpr double kSlowest = 1.0 / 64;
    constexpr double kFastest = 64;
    std::string list(text);
    std::ranges::replace_if(
        list, [](char c) { return c == ',' || c == '='; }, ' ');
    const auto parts = words(list);
    auto& rates = machine.cluster.format_rates;
    rates.clear();
    if (parts.size() == 1 && lowercase(parts[0]) == "auto") return;
    for (std::size_t i = 0; i < parts.size(); i += 2) {
        const std::optional<NumberFormat> format = parse_number_format(parts[i]);
        if (!format || !is_operand(*format)) {
            refuse("'{}' is no operand format; write FORMAT=RATE, with {}", excerpt(parts[i]),
                   format_choices(is_operand));
        }
        const double rate = i + 1 < parts.size() ? parse_real(parts[i + 1]).value_or(0) : 0;
        if (!(rate >= kSlowest && rate <= kFastest)) {
            refuse("{0} needs a rate from 1/64 to 64; write it as {0}=2", name(*format));
        }
        if (std::ranges::any_of(rates, [&](const auto& given) { return given.first == format; })) {
            refuse("{} has two rates; keep one", name(*format));
        }
        rates.emplace_back(*format, rate);
    }
}

// clang-format off
Table network_parameters() {
    return {
        custom("name", store_name, {kAny, "machine", "What reports call the machine."}),
        number("clock", TPUSIM_FIELD(clock_hz), {Measure::frequency, 1e6, 1e11},
               {kAny, "300 MHz", "The one clock that every cycle count is in."}),
        custom("noc.topology", store_topology,
               {kAny, "mesh", "mesh, torus or crossbar."}),
        custom("core.kind", store_core_kind,
               {kAny, "auto", "in-order (KohakuTPU's) or interlocked. Auto is in-order on a mesh, and otherwise interlocked."}),
        custom("store.kind", store_store_kind,
               {kAny, "auto", "The store that the cores share: l2, scratchpad or none, or staging for in-order cores. Auto is staging or l2."}),
        custom("defaults", store_defaults,
               {kInterlocked, "auto", "What keys that are left out take: fixed (the defaults of this page) or derived ([from the rest](datasheet.md)). Auto derives them in a short config that extends no bundled machine."}),
        custom("mesh.layout", store_layout,
               {kInOrder, "xxx vec xxx / mag mat nul / xxx nul xxx",
                "Rows of mat (cluster), vec (vector core), mag (memory port), nul or xxx (empty)."}),
        number("noc.hop_cycles", TPUSIM_FIELD(noc.hop_cycles), cycles(2, 1000),
               {kAny, "5 cycles", "Time through one router or one level of the crossbar, unloaded."}),
        number("noc.buffer_flits", TPUSIM_FIELD(noc.buffer_flits), count(1, 65536),
               {kRouters, "512", "Depth of each router input queue, or of each of its virtual channels."}),
        custom("noc.arbitration", store_arbitration,
               {kInOrder, "rotating", "rotating (priority moves on every cycle) or round-robin (after each grant)."}),
        number("crossbar.clusters", TPUSIM_FIELD(crossbar.clusters), count(1, 4096),
               {kCrossbar, "132", "Clusters, each with a vector core beside it."}),
        number("crossbar.groups", TPUSIM_FIELD(crossbar.groups), count(1, 256),
               {kCrossbar, "8", "First-level switches. Pairs of clusters are dealt to them in turn."}),
        number("crossbar.cluster_bandwidth", TPUSIM_FIELD(crossbar.cluster_bandwidth), kBandwidth,
               {kCrossbar, "64 B/cycle", "The link between a cluster and its group, each way."}),
        number("crossbar.group_bandwidth", TPUSIM_FIELD(crossbar.group_bandwidth), kBandwidth,
               {kCrossbar, "512 B/cycle", "The link between a group and the L2 slices, each way."}),
    };
}

Table dispatch_parameters() {
    return {
        number("dispatch.flit_cycles", TPUSIM_FIELD(dispatch.flit_cycles), cycles(1, 1000),
               {kInOrder, "5 cycles", "Time for the dispatcher to read out one instruction."}),
        number("dispatch.kick_cycles", TPUSIM_FIELD(dispatch.kick_cycles), cycles(0, 1e6),
               {kInOrder, "12 cycles", "Gap between the end of one kick and the start of the next."}),
        number("dispatch.slots", TPUSIM_FIELD(dispatch.slots), count(1, 65536),
               {kInOrder, "128", "Instructions staged at once. A grid shares them among its units, a kick each."}),
        number("dispatch.instruction_queue", TPUSIM_FIELD(dispatch.instruction_queue), count(2, 65536),
               {kAny, "512", "Instructions that a unit holds ahead of those it has finished."}),
        number("dispatch.receive_queue", TPUSIM_FIELD(dispatch.receive_queue), count(2, 65536),
               {kInOrder, "512", "Flits of data that a unit holds before it takes them."}),
        number("dispatch.launch", TPUSIM_FIELD(dispatch.launch), cycles(0, 1e9),
               {kInterlocked, "0 cycles", "Time from one stage's end to the next one's launch."}),
        number("dispatch.startup_reads", TPUSIM_FIELD(dispatch.startup_reads), count(0, 64),
               {kInterlocked, "0", "Round trips between a launch and the first instruction, for the kernel's arguments and code. They hit the L2 only with l2.warm."}),
        number("dispatch.instance_cycles", TPUSIM_FIELD(dispatch.instance_cycles), cycles(0, 1e6),
               {kInterlocked, "0 cycles", "Time that the array or the vector core takes to start on each instance."}),
        number("dispatch.host_turnaround", TPUSIM_FIELD(dispatch.host_turnaround), cycles(0, 1e10),
               {kInterlocked, "0 cycles", "Time that a decode step waits for the host, which reads the last tokens and prepares the step. It is 0 under an engine that works a step ahead."}),
    };
}

Table cluster_parameters() {
    return {
        number("cluster.sustained_share", TPUSIM_FIELD(cluster.sustained_share), ratio(0.01, 1),
               {kInterlocked, "1", "Share of all the arrays' peak that the power limit allows at once."}),
        number("cluster.subtile", TPUSIM_FIELD(cluster.subtile), count(4, 256),
               {kAny, "4", "Rows of an operand entry, and the side of a result sub-tile."}),
        number("cluster.entry_depth", TPUSIM_FIELD(cluster.entry_depth), count(4, 256),
               {kAny, "32", "Elements of k in an operand entry."}),
        custom("cluster.formats", store_formats, {kAny, "mxfp7", "The operand formats that the array multiplies."}),
        custom("cluster.format_rates", store_format_rates,
               {kInterlocked, "auto", "Multiples of cluster.macs_per_cycle, as [fp8=1, bf16=0.5]. A format that is left out has its rate in numbers.md."}),
        number("cluster.l1_banks", TPUSIM_FIELD(cluster.l1_banks), count(1, 64),
               {kInOrder, "2", "Banks on each side of L1. A fill or a sweep stays within one."}),
        number("cluster.l1_bank_entries", TPUSIM_FIELD(cluster.l1_bank_entries), count(1, 65536),
               {kInOrder, "256", "Entries in one bank of one side."}),
        number("cluster.l1_size", TPUSIM_FIELD(cluster.l1_size), bytes(1024, 0x1p28),
               {kInterlocked, "228 KiB", "L1 that a program divides between the two sides as it likes."}),
        number("cluster.accumulator_subtiles", TPUSIM_FIELD(cluster.accumulator_subtiles), count(1, 1 << 20),
               {kAny, "4096", "Sub-tiles that the accumulator holds."}),
        number("cluster.array_latency", TPUSIM_FIELD(cluster.array_latency), cycles(1, 10000),
               {kAny, "20 cycles", "From a step's issue until its product reaches the accumulator."}),
        number("cluster.accumulator_latency", TPUSIM_FIELD(cluster.accumulator_latency), cycles(1, 1000),
               {kInOrder, "6 cycles", "From a command to the accumulator until its result comes out."}),
        number("cluster.reuse_cycles", TPUSIM_FIELD(cluster.reuse_cycles), cycles(1, 1000),
               {kAny, "5 cycles", "Least time between two steps on one sub-tile; smaller tiles are paced."}),
        number("cluster.result_words", TPUSIM_FIELD(cluster.result_words), count(1, 65536),
               {kInOrder, "112", "Results that may wait to be sent before the array or a drain stalls."}),
        number("cluster.burst_words", TPUSIM_FIELD(cluster.burst_words), count(1, 64),
               {kInOrder, "8", "Words in one burst of a drain."}),
        number("cluster.bytes_in_flight", TPUSIM_FIELD(cluster.bytes_in_flight), bytes(64, 0x1p28),
               {kInterlocked, "32 KiB", "Bytes that a cluster and its vector core may have asked for, and as many unacknowledged writes."}),
        number("cluster.drain_bandwidth", TPUSIM_FIELD(cluster.drain_bandwidth), kBandwidth,
               {kInterlocked, "128 B/cycle", "Rate at which rounded results leave the accumulator."}),
        number("cluster.store_bandwidth", TPUSIM_FIELD(cluster.store_bandwidth), kBandwidth,
               {kInterlocked, "1024 B/cycle", "The most at which a drain to memory puts those results in order and sends them."}),
        number("cluster.tile_multiple", TPUSIM_FIELD(cluster.tile_multiple), count(1, 64),
               {kInterlocked, "1", "The compiler makes a GEMM's tile a multiple of this many sub-tiles a side, where the matrix is that large."}),
    };
}

Table credit_parameters() {
    return {
        number("credits.staging_width", TPUSIM_FIELD(credits.staging_width), ratio(0.001, 1e6),
               {kAny, "4", "Relative width of the staging store, a byte of which costs one credit."}),
        number("credits.gmem_width", TPUSIM_FIELD(credits.gmem_width), ratio(0.001, 1e6),
               {kAny, "2", "Relative width of gmem, in order."}),
        number("credits.link_width", TPUSIM_FIELD(credits.link_width), ratio(0.001, 1e6),
               {kAny, "1", "Relative width of a link between meshes."}),
        number("credits.locality_penalty", TPUSIM_FIELD(credits.locality_penalty), ratio(1, 1e6),
               {kAny, "15", "How many times dearer gmem is out of order."}),
    };
}
// clang-format on

Table all_parameters() {
    Table all;
    for (const auto section :
         {network_parameters, dispatch_parameters, array_parameters, cluster_parameters,
          vector_parameters, memory_parameters, interlink_parameters, tile_parameters,
          dram_parameters, chip_parameters, credit_parameters, energy_parameters,
          cost_parameters}) {
        for (Parameter& declared : section()) all.push_back(std::move(declared));
    }
    return all;
}

}  // namespace

const std::vector<Parameter>& parameters() {
    static const Table table = all_parameters();
    return table;
}

const Parameter& parameter(std::string_view key) {
    static const auto by_key = [] {
        std::unordered_map<std::string_view, const Parameter*> all;
        for (const Parameter& declared : parameters()) all.emplace(declared.key, &declared);
        return all;
    }();
    const std::string lower = lowercase(trim(key));
    if (const auto found = by_key.find(lower); found != by_key.end()) return *found->second;
    std::vector<std::string> keys;
    std::vector<std::string> siblings;
    const std::string section = lower.substr(0, lower.find('.')) + ".";
    for (const Parameter& declared : parameters()) {
        keys.emplace_back(declared.key);
        if (declared.key.starts_with(section)) siblings.emplace_back(declared.key);
    }
    refuse("{}: unknown key; {}", excerpt(key), suggest(key, siblings.empty() ? keys : siblings));
}

}  // namespace tpusim
