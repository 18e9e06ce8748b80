#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/base/count.hpp"
#include "isa/figures/accesses.hpp"

// What both models say about a run. figures.cpp declares each figure's name, unit and meaning.

namespace tpusim {

/// Each cycle of each unit falls in exactly one class.
enum class Cause : std::uint8_t {
    working,
    dispatch,
    latency,
    bandwidth,
    noc,
    hazard,
    barrier,
    idle,
    communication
};
constexpr std::size_t kCauseCount = 9;

struct CauseDeclaration {
    Cause cause;
    std::string_view name;
    std::string_view meaning;
};
const std::array<CauseDeclaration, kCauseCount>& causes();

/// Cycles summed over units.
class ByCause {
public:
    Cycles& operator[](Cause cause) { return cycles_[static_cast<std::size_t>(cause)]; }
    Cycles operator[](Cause cause) const { return cycles_[static_cast<std::size_t>(cause)]; }
    [[nodiscard]] Cycles total() const;
    void add(const ByCause& other, Count times = 1);

private:
    std::array<Cycles, kCauseCount> cycles_{};
};

struct Counters {
    Count link_transfers = 0;
    Count gmem_read_bytes = 0;
    Count gmem_write_bytes = 0;
    Count l2_read_bytes = 0;
    Count l2_write_bytes = 0;
    Count staging_read_bytes = 0;
    Count staging_write_bytes = 0;
    Count l1_fill_bytes = 0;
    Count vector_fill_bytes = 0;
    Count drain_bytes = 0;
    Count transfer_bytes = 0;
    Count instructions = 0;
    Count macs = 0;
    Count vector_operations = 0;
    Count l1_a_fills = 0;
    Count l1_b_fills = 0;
    Count l1_a_reads = 0;
    Count l1_b_reads = 0;
    Count accumulator_updates = 0;
    Count accumulator_reads = 0;
    Count accumulator_fills = 0;
    Count scratchpad_read_bytes = 0;
    Count scratchpad_write_bytes = 0;
    Count interlink_packets = 0;
    Count interlink_beats = 0;
    Count mover_bytes = 0;
    Count chip_messages = 0;
    Count chip_link_bytes = 0;
    Count node_link_bytes = 0;
    Count exchange_read_bytes = 0;
    Count exchange_write_bytes = 0;

    void add(const Counters& other, Count times = 1);
};

struct CounterDeclaration {
    Count Counters::*field;
    std::string_view name;
    std::string_view unit;
    std::string_view meaning;
    /// Whether a cache decides it, on a machine that has one. The others must be equal in both
    /// models.
    bool cache_decides = false;
};
const std::vector<CounterDeclaration>& counter_declarations();

/// One instruction of a stage's text, over all its executions on all units. A unit's cycle is
/// charged to the instruction that it works on or waits for.
struct InstructionFigures {
    Count executions = 0;
    ByCause cycles;
    /// Bytes that it asked memory for, or sent there.
    Bytes moved;
};

/// Something that units share, and how long it was occupied.
struct ResourceFigures {
    /// "memory port (0,1)", "staging store", "L2", "gmem"; see the functions below.
    std::string name;
    Cycles busy;
};
std::string port_resource_name(Coord port);
constexpr std::string_view kGmemResource = "gmem";
constexpr std::string_view kL2Resource = "L2";
constexpr std::string_view kScratchpadResource = "scratchpad";
constexpr std::string_view kStagingResource = "staging store";
constexpr std::string_view kDispatcherResource = "dispatcher";

/// One level of storage: a name(Storage).
struct LevelFigures {
    std::string name;
    /// Distinct bytes touched, over all its instances.
    Bytes footprint;
    /// The most that one instance holds at a time.
    Bytes peak;
};

/// What only the simulator says of in-order cores and their interlink.
struct SettledFigures {
    /// To the last flit, beat or DRAM event, so with the landing of what nothing waits for.
    Cycles quiet_cycles;
    Count interlink_credit_packets = 0;
    /// Summed over links: cycles in which an idle one holds a packet and lacks the credit for it.
    Cycles interlink_stall_cycles;

    void add(const SettledFigures& other, Count times = 1);
};

/// One run of a stage; Figures multiplies by its repeats.
struct StageFigures {
    Cycles cycles;
    Count active_clusters = 0;
    Count active_vector_cores = 0;
    Count waves = 1;
    Counters counters;
    /// Over all the machine's units, so it sums to `cycles` times their number.
    ByCause by_cause;
    /// By Instruction::id.
    std::vector<InstructionFigures> instructions;
    std::vector<ResourceFigures> resources;
    std::vector<LevelFigures> levels;
    AccessCounts accesses;
    /// The vector cores' part of `by_cause`. The rest is the clusters'.
    ByCause vector_by_cause;
    /// Of `counters.gmem_write_bytes`, what the L2 still holds when the run ends. It takes no time.
    Bytes left_dirty;
    std::optional<SettledFigures> settled;
};

/// Counts are those of one chip: in each stage, one that runs it.
struct Figures {
    std::vector<StageFigures> stages;
    Cycles cycles;
    Counters counters;
    ByCause by_cause;
    AccessCounts accesses;
    std::optional<SettledFigures> settled;

    /// Appends a stage, and adds it `repeats` times to the totals.
    void add(StageFigures stage, Count repeats);
};

}  // namespace tpusim
