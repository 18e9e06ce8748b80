#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "analytic/kohakutpu/rates.hpp"
#include "analytic/vector/tracker.hpp"
#include "isa/program/program.hpp"

// A plan is a program's text with each instruction priced as if it had the machine to itself.
// Loops stay loops.

namespace tpusim::kohakutpu {

/// Bursts on their way to another unit.
struct Delivery {
    /// Absent for the vector core that is paired with the sender.
    std::optional<Coord> unit;
    /// The receiver's time for one burst.
    double burst_cycles = 0;
    bool adds = false;
    bool signals = false;
};

/// Where bursts that cross the interlink go.
struct FarEnd {
    Count mesh = 0;
    /// A unit or a memory port of that mesh.
    Coord cell;
    /// The port by which they leave; absent is the sender's own.
    std::optional<Coord> via;
    /// Of a whole burst, with its header.
    double burst_flits = 0;
};

/// The flits that one instruction sends: writes, a vector core's reads, or a transfer.
struct FlitStream {
    double bursts = 0;
    double flits = 0;
    /// From the first flit's leaving to the last one's, when nothing pushes back.
    double sending = 0;
    /// The same, to the last flit of the first burst.
    double first_burst = 0;
    /// The port's time for all the bursts, and for as many as it can hold.
    double work = 0;
    double held = 0;
    /// The part of a burst's time that is left once its data is in memory.
    double acknowledging = 0;
    /// See Service.
    bool path_bound = false;
    std::optional<Delivery> delivery;
    /// For reads: the port's time for one word with none other in flight.
    double round_trip = 0;
    /// The part of their work that other reads cannot overlap.
    double streaming = 0;
    std::optional<FarEnd> far;
    /// For writes that a ReadOrder must know of.
    std::optional<BusWrite> on_bus;
};

struct FillEntries {
    const Fill* fill = nullptr;
    /// Until the port has read the last entry, and from then until it has sent it to one cluster.
    double service = 0;
    double tail = 0;
    /// The least that it keeps the port from the next fill, however many reads are in flight.
    double streaming = 0;
    /// The words of one entry in L1.
    double entry_words = 0;
    /// See Service.
    bool path_bound = false;
    EntryRead read;
};
/// The end of a fill: its last entry reaches the unit.
struct EndFill {};
struct Sweep {
    double cycles = 0;
    /// Without the pauses of a paced one.
    double stepping = 0;
    /// A paced sweep waits for the accumulator as well as for the array.
    bool narrow = false;
    std::optional<FlitStream> emit;
    /// From its start until the first emitted flit leaves.
    double emit_after = 0;
};
struct ReadOut {
    FlitStream stream;
    double words = 0;
};
/// The end of a drain, fused or not: its last flit leaves the unit.
struct EndDrain {};
struct Envelopes {};
struct StartRun {};
struct Compute {
    double cycles = 0;
    double stalled = 0;
};
struct WalkWords {
    FlitStream stream;
    bool reads = false;
    /// The vector core's own time, and the part of it before the first flit leaves.
    double cycles = 0;
    double lead = 0;
    /// Of one word, where a ReadOrder times the walk too.
    std::optional<EntryRead> read;
};
/// The end of a walk: its last flit leaves the unit.
struct EndWalk {};
struct AwaitWords {};
struct EndRun {};
/// In a round: the dispatcher starts a kick for this unit.
struct KickAt {
    double time = 0;
};
/// In a round: the instruction before it gives the dispatcher a credit back with its signal.
struct ReturnCredit {};
struct Repeat {
    /// Null where `count` holds the trips.
    const Affine* trips = nullptr;
    Count count = 0;
    /// The position of its index, or -1 for a `vloop`, which has none.
    int position = -1;
    /// How many tasks further on its EndRepeat stands.
    std::size_t length = 0;
};
struct EndRepeat {};

struct Task {
    std::variant<FillEntries, EndFill, Sweep, ReadOut, EndDrain, Envelopes, StartRun, Compute,
                 WalkWords, EndWalk, AwaitWords, EndRun, KickAt, ReturnCredit, Repeat, EndRepeat>
        action;
    /// The Instruction::id that its cycles are charged to; -1 for a kick, a credit or a loop.
    int id = -1;
    UnitKind unit = UnitKind::cluster;
    /// How many instructions it takes from the unit's queue.
    double flits = 0;
};
using Plan = std::vector<Task>;

/// Whether the path that the memory ports share sets the pace of the task's accesses.
bool is_path_bound(const Task& task);

/// Appends `body`, whose first loop has its index at `position`, and tells `vector_core` what it
/// loads.
void extend_plan(Plan& plan, const Body& body, int position, const Rates& rates,
                 VectorTracker& vector_core);

}  // namespace tpusim::kohakutpu
