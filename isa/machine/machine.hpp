#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "isa/base/count.hpp"
#include "isa/machine/chips.hpp"
#include "isa/machine/layout.hpp"
#include "isa/machine/parts.hpp"
#include "isa/machine/tile_network.hpp"
#include "isa/number/format.hpp"

namespace tpusim {

/// Which of a router's inputs goes first. `rotating` moves on every cycle, whatever happens.
/// `round_robin` moves, for each output, to the input after the one that it last served.
enum class Arbitration : std::uint8_t { rotating, round_robin };
enum class GmemModel : std::uint8_t { ideal, banked };
enum class VectorIssue : std::uint8_t { serial, overlapped };
enum class LaneFormat : std::uint8_t { e8m15, fp32 };

/// Memory from here up is the staging store or the scratchpad.
constexpr Count kOnChipBase = Count{1} << 39;
constexpr Count kStagingBase = kOnChipBase;

/// The resolved description that both models read. parameters.cpp declares each field's key,
/// unit, default, range and meaning. Bandwidths here are in bytes a cycle.
struct Machine {
    std::string name;
    double clock_hz = 0;
    Layout layout;

    struct Noc {
        Topology topology = Topology::mesh;
        Cycles hop_cycles;
        Count buffer_flits = 0;
        Arbitration arbitration = Arbitration::rotating;
    } noc;

    struct Crossbar {
        Count clusters = 0;
        Count groups = 0;
        double cluster_bandwidth = 0;
        double group_bandwidth = 0;
    } crossbar;

    struct Dispatch {
        Cycles flit_cycles;
        Cycles kick_cycles;
        Count slots = 0;
        Count instruction_queue = 0;
        Count receive_queue = 0;
        Cycles launch;
        Count startup_reads = 0;
        Cycles instance_cycles;
        Cycles host_turnaround;
    } dispatch;

    struct Cluster {
        Count macs_per_cycle = 0;
        double sustained_share = 1;
        Count subtile = 0;
        Count entry_depth = 0;
        std::vector<NumberFormat> formats;
        /// Those that differ from the table's, as multiples of `macs_per_cycle`.
        std::vector<std::pair<NumberFormat, double>> format_rates;
        Count l1_banks = 0;
        Count l1_bank_entries = 0;
        Bytes l1_size;
        Count accumulator_subtiles = 0;
        Cycles array_latency;
        Cycles accumulator_latency;
        Cycles reuse_cycles;
        Count result_words = 0;
        Count burst_words = 0;
        Bytes bytes_in_flight;
        double drain_bandwidth = 0;
        double store_bandwidth = 0;
        Count tile_multiple = 1;
        Count passes = 1;
        /// Cycles, with their fractions.
        double step_overhead = 0;
        double pack_cycles = 0;
        /// 0 is no limit.
        double unpack_bandwidth = 0;
        Count register_subtiles = 1;
        bool relay = false;
        double relay_cycles = 0;
    } cluster;

    struct Vector {
        VectorIssue issue = VectorIssue::serial;
        LaneFormat lane_format = LaneFormat::e8m15;
        std::vector<NumberFormat> formats;
        Count max_length = 0;
        Count l1_words = 0;
        Count imem_words = 0;
        Count max_walk = 0;
        Count stride_bits = 0;
        Count lanes = 0;
        Count transcendental_lanes = 0;
        Count conversion_lanes = 0;
        Count comparison_lanes = 0;
        double sustained_share = 1;
        Cycles latency;
        Cycles exchange_latency;
        Cycles fetch_cycles;
        Count beat_words = 0;
        Cycles load_cycles;
        Cycles store_cycles;
        Cycles walk_cycles;

        /// How long an overlapped load or store keeps the lanes from arithmetic.
        [[nodiscard]] Cycles conversion_cycles(Count elements, NumberFormat format) const;
        /// How long an overlapped pipe takes over a backlog of `beats`.
        [[nodiscard]] Cycles sustained_cycles(Cycles beats) const;
    } vector;

    struct Port {
        Count queue_flits = 0;
        Count write_slots = 0;
        Cycles quantiser_cycles;
        Cycles crossing_cycles;
        Bytes path_width;
    } port;

    struct Staging {
        Bytes size;
        Cycles word_cycles;
    } staging;

    /// What joins KohakuTPU's meshes; see interlink.hpp.
    struct Interlink {
        /// The meshes' numbers, in the order in which they stand. Any other machine is mesh 0.
        std::vector<Count> chain = {0};
        Cycles delay;
        Count credits = 0;
        Count packet_beats = 0;
    } interlink;

    struct L2 {
        Bytes size;
        Bytes line;
        Count slices = 0;
        Count ways = 0;
        Cycles latency;
        double bandwidth = 0;
        bool warm = false;
        bool write_through = false;
        Count misses_in_flight = 0;
    } l2;

    struct Gmem {
        GmemModel model = GmemModel::ideal;
        Bytes size;
        Cycles latency;
        double bandwidth = 0;
        double efficiency = 1;
        Bytes beat;
        Count channels = 0;
        Count reads_in_flight = 0;
        Bytes interleave;
    } gmem;

    /// One channel of a banked gmem. The times that are doubles are cycles with their fractions,
    /// since they can be shorter than a cycle.
    struct Dram {
        std::string preset;
        Count banks = 0;
        Bytes row;
        Cycles activate;
        Cycles precharge;
        Cycles row_cycle;
        Cycles turnaround;
        Cycles refresh_interval;
        Cycles refresh;
        double channel_bandwidth = 0;
        Bytes burst;
        Count bank_groups = 0;
        Count stack_ids = 0;
        double stack_id_gap = 0;
        double read_latency = 0;
        double write_latency = 0;
        double write_lead = 0;
        double group_read_gap = 0;
        double group_write_gap = 0;
        double activate_gap = 0;
        double group_activate_gap = 0;
        double four_activate_window = 0;
        double read_to_precharge = 0;
        double write_recovery = 0;
        double write_to_read = 0;
        double group_write_to_read = 0;
        Bytes interleave;
        bool hash = true;
        Count read_queue = 0;
        Count write_queue = 0;
        double high_watermark = 0;
        double low_watermark = 0;
        Count row_hit_cap = 0;
        Count write_batch_cap = 1;
    } dram;

    /// What the compiler prices a relayout's routes with.
    struct Credits {
        double staging_width = 0;
        double gmem_width = 0;
        double link_width = 0;
        double locality_penalty = 0;
    } credits;

    /// In picojoules.
    struct Energy {
        /// For 32 bytes.
        struct Word {
            double read = 0;
            double write = 0;
        };
        Word gmem;
        Word staging;
        Word l2;
        Word l1;
        Word accumulator;
        Word vector_l1;
        double mac = 0;
        double vector_operation = 0;
        double flit_hop = 0;
        Word scratchpad;
        /// Whether `mac` is for a 16-bit float, and other formats scale it.
        bool mac_follows_format = false;
        double leakage_w = 0;
    } energy;

    /// Constants of the analytic model alone, where a config gives them. Read them through
    /// cost_constant(), which derives the others from the fields above.
    struct Cost {
        std::optional<double> launch;
        std::optional<double> instance_cycles;
        std::optional<double> hit_latency;
        std::optional<double> miss_latency;
        std::optional<double> cluster_bandwidth;
        std::optional<double> group_bandwidth;
        std::optional<double> l2_bandwidth;
        std::optional<double> gmem_bandwidth;
        std::optional<double> l2_size;
        std::optional<double> herding;
        std::optional<double> straggle;
        std::optional<double> read_latency;
        std::optional<double> write_latency;
        std::optional<double> staging_word;
        std::optional<double> hop_cycles;
        std::optional<double> flit_cycles;
        std::optional<double> kick_cycles;
        std::optional<double> step_cycles;
        std::optional<double> sweep_gap;
    } cost;

    CoreKind core_kind = CoreKind::in_order;
    StoreKind store_kind = StoreKind::staging;

    struct Scratchpad {
        Bytes size;
        Count banks = 0;
        Cycles latency;
        double bandwidth = 0;
        bool at_cores = false;
    } scratchpad;

    /// Of a packet network.
    TileNetwork tiles;

    struct Array {
        Dataflow dataflow = Dataflow::none;
        Count rows = 0;
        Count columns = 0;
        Count count = 0;
        bool overlap = false;
        double load_rate = 0;
    } array;

    struct Process {
        double node_nm = 7;
        double other_share = 0;
    } process;

    /// All else here describes one of them.
    Chips chips;

    /// The keys that its config left to an assumption.
    std::vector<std::string> assumed_keys;
    /// Whether those follow from the config, or else take their fixed defaults.
    bool derives_defaults = false;

    [[nodiscard]] bool has_systolic_arrays() const { return array.dataflow != Dataflow::none; }
    /// For users of the library. It says nothing of the cores; ask core() about those.
    [[nodiscard]] bool is_mesh() const { return noc.topology == Topology::mesh; }
    [[nodiscard]] const CoreProperties& core() const { return properties_of(core_kind); }
    [[nodiscard]] NetworkKind network_kind() const;

    /// Whether a cache stands between the units and the DRAM.
    [[nodiscard]] bool has_cache() const;
    /// Whether programs address the shared store themselves, from kOnChipBase.
    [[nodiscard]] bool has_addressed_store() const;
    /// 0 where there is none.
    [[nodiscard]] Bytes shared_store_size() const;
    [[nodiscard]] Bytes addressed_store_size() const {
        return has_addressed_store() ? shared_store_size() : 0_B;
    }
    /// The slices or banks that the network reaches, and their bytes a cycle together. Both are 0
    /// where it reaches none.
    [[nodiscard]] Count store_banks() const;
    [[nodiscard]] double store_bandwidth() const;
    /// The aligned block that no request of a copy engine crosses; 0 for units that have none.
    [[nodiscard]] Bytes request_block() const { return has_cache() ? l2.line : gmem.interleave; }
    /// Bytes a cycle each way on the link that joins one core to the network.
    [[nodiscard]] double core_link_bandwidth() const;
    /// Bytes a cycle each way between all the cores and all the memories, at best.
    [[nodiscard]] double network_bandwidth() const;
    /// Bytes a cycle that can come from the DRAM: its datasheet rate, or that of the path which
    /// memory ports share, if it is narrower.
    [[nodiscard]] double peak_gmem_bandwidth() const;

    [[nodiscard]] Count cluster_count() const;
    [[nodiscard]] Count vector_core_count() const;
    [[nodiscard]] double nanoseconds(double cycles) const { return cycles * 1e9 / clock_hz; }

    [[nodiscard]] Count entry_elements() const { return cluster.subtile * cluster.entry_depth; }
    [[nodiscard]] Count subtile_elements() const { return cluster.subtile * cluster.subtile; }
    /// The multiply-adds of one step: one entry against one entry.
    [[nodiscard]] Count step_macs() const { return subtile_elements() * cluster.entry_depth; }
    [[nodiscard]] Bytes entry_bytes(NumberFormat format) const {
        return packed_bytes(format, entry_elements());
    }
    [[nodiscard]] Bytes subtile_bytes(NumberFormat format) const {
        return packed_bytes(format, subtile_elements());
    }
    /// The format in which L1 holds what a fill reads as `read`.
    [[nodiscard]] NumberFormat held_format(NumberFormat read) const {
        return core().l1_format.value_or(read);
    }
    /// Whether the array takes a format.
    [[nodiscard]] bool multiplies(NumberFormat format) const;
    /// Whether the vector cores load and store it: one of theirs, or a scaled one of the array's.
    [[nodiscard]] bool vector_converts(NumberFormat format) const;
    /// A format's rate, as a multiple of `macs_per_cycle`.
    [[nodiscard]] double format_rate(NumberFormat format) const;
    /// A cluster's datasheet rate in a format.
    [[nodiscard]] double peak_macs_per_cycle(NumberFormat format) const;
    /// Its rate when `active` clusters share the chip's power limit.
    [[nodiscard]] double sustained_macs_per_cycle(NumberFormat format, Count active) const;
    /// Bytes a cycle of an interlocked cluster's drain, to memory or else to the vector core.
    [[nodiscard]] double drain_rate(bool to_memory) const;

    /// From a unit's request for one beat to its arrival, with nothing else running. Where units
    /// have memory ports, it is for the unit nearest its own.
    [[nodiscard]] Cycles round_trip() const;
    /// The network's part of that.
    [[nodiscard]] Cycles network_round_trip() const;
    /// No core's is shorter. On a packet network, round_trip() is a mean over cores and memories.
    [[nodiscard]] Cycles least_round_trip() const;
    /// The same for a read that hits the L2; with no L2, it is the network's part alone.
    [[nodiscard]] Cycles hit_round_trip() const;
    /// From a launch to the first instruction, while the kernel's arguments and code arrive.
    [[nodiscard]] Cycles startup() const;
};

}  // namespace tpusim
