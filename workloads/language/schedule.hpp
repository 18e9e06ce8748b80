#pragma once

#include <set>

#include "workloads/language/tile_program.hpp"

// The order in which a cluster and its vector core do a kernel's work. Nothing has an address yet.

namespace tpusim::language {

/// Where a value waits between two runs: registers, or words of the vector L1.
using HomeId = std::size_t;

/// The buffers of one operand in the cluster's L1. Each trip of `scope` takes the next.
struct OperandRing {
    Side side = Side::a;
    ProductOperand operand;
    ScopeId scope = kInstance;
    std::string_view place;
    Count least_depth = 1;
};

struct TileSweep {
    ValueId sum = 0;
    Product product;
    /// Rings.
    std::size_t a = 0;
    std::size_t b = 0;
    /// It is the first of its sum.
    bool opens = false;
};

/// Where a run leaves a value. `target` is a home, a store or a ring.
struct Sink {
    enum class Kind : std::uint8_t { home, store, feed };
    Kind kind = Kind::home;
    ValueId value = 0;
    std::size_t target = 0;
};

/// A run of the vector core over tiles of one height. It reads all its inputs before it replaces
/// any.
struct TileRun {
    ScopeId scope = kInstance;
    Count rows = 1;
    std::string_view place;
    std::vector<std::pair<ValueId, HomeId>> inputs;
    /// What it works out, in order, or takes from the accumulator, memory or a table.
    std::vector<ValueId> values;
    /// One of them at most is a feed.
    std::vector<Sink> sinks;
    /// Where its tiles are single rows whose elements are all treated alike, each is taken as
    /// `rows` rows of so many columns. An instruction then has work for more than a chunk's lanes.
    std::optional<Count> flat_columns;
};

/// Makes the runs flat that can be.
void flatten_runs(std::vector<TileRun>& runs, const TileProgram& program, const Machine& machine);

struct Step {
    /// A `drain` goes to memory. A `hand_over` gives a whole `sum` to a run that has yet to start.
    enum class Kind : std::uint8_t { fill, sweep, drain, hand_over, run, loop };
    Kind kind = Kind::run;
    /// In that order: a ring, a sweep, a store, a run, a run, or a scope.
    std::size_t id = 0;
    ValueId sum = 0;
    /// A trip is these three in turn. Where there are `late` steps, the next trip's `body` may come
    /// between `shift` and them.
    std::vector<Step> body;
    std::vector<Step> shift;
    std::vector<Step> late;
};

struct Schedule {
    std::vector<Extent> homes;
    std::vector<OperandRing> rings;
    std::vector<TileSweep> sweeps;
    std::vector<TileRun> runs;
    std::vector<Step> steps;
    /// Two trips have each of these in the accumulator at once.
    std::set<ValueId> overlapping_sums;
};

/// What some steps write and read.
struct Touches {
    std::set<HomeId> homes_read;
    std::set<HomeId> homes_written;
    std::set<std::size_t> rings;
    std::set<ValueId> sums;

    /// With the steps within it.
    void add(const Step& step, const Schedule& schedule, const TileProgram& program);
};

Schedule schedule_of(const TileProgram& program, const Machine& machine);

/// Lets the array start on a loop's next trip while the vector core prepares an operand for this
/// one. Gives whether there is such a loop.
bool overlap_trips(Schedule& schedule, const TileProgram& program);

}  // namespace tpusim::language
