#pragma once

#include <array>
#include <limits>
#include <span>
#include <vector>

#include "analytic/kohakutpu/dispatch_clock.hpp"
#include "analytic/kohakutpu/fabric.hpp"
#include "isa/figures/figures.hpp"

namespace tpusim::kohakutpu {

/// The causes that an instruction can be charged with: all but `barrier` and `idle`.
constexpr std::size_t kChargedCauses = 6;

struct Charge {
    int id = 0;
    UnitKind unit = UnitKind::cluster;
    std::array<double, kChargedCauses> cycles{};
};

/// Running sums of an instruction stream. The difference of two describes a trip of a loop.
struct StreamTotals {
    double time = 0;
    /// Spent waiting for the dispatcher to get to the next instruction.
    double starved = 0;
    double flits = 0;
    double handovers = 0;
    /// How often the dispatcher had to wait for the instruction stream: for a handover or for room.
    double ties = 0;
    double shared_fills = 0;
    double far_streams = 0;
    /// By UnitKind.
    std::array<double, 2> entry_work{};
    std::array<double, 2> word_work{};

    void add(const StreamTotals& other, double times);
};

/// An instruction stream's sums and the number of its charges, at the end of a trip.
struct Snapshot {
    StreamTotals totals;
    std::size_t charges = 0;
};

/// The mean of the trips between two snapshots.
struct MeanTrip {
    MeanTrip(const Snapshot& from, const Snapshot& to, double trips_between);

    StreamTotals each;
    double began;
    std::size_t first_charge;
    std::size_t end_charge;
    double trips;
};

/// One stream of instructions: a unit of a round, or a core of a grid. It holds the recurrence,
/// which gives each task's times from the clocks that the tasks before it left.
class StreamTimeline {
public:
    /// Either unit may be null. `team` is the clusters of a grid's cores, from this one on.
    StreamTimeline(Fabric& fabric, Unit* cluster, Unit* vector_core, DispatchClock dispatch_clock,
                   Count core = 0, std::span<Unit* const> team = {});

    /// The earliest that `task` can start. Infinite while it waits for a shared fill that nobody
    /// has asked for yet.
    [[nodiscard]] double ready(const Task& task) const;
    /// A count that stays above 0 while `task` waits for reads or for its kick; or else null.
    [[nodiscard]] const int* awaited(const Task& task) const;
    /// Whether `task` ends a stream to another mesh whose time is not known yet.
    [[nodiscard]] bool awaits_packer(const Task& task) const;
    /// Whether the KickOrder must first be told what the stream has for the unit of `task`.
    [[nodiscard]] bool must_offer(const Task& task) const;
    void offer(const Task& task, double instructions);
    /// Returns false if some of the task's instructions have yet to be kicked.
    bool price(const Task& task);
    /// Accounts for `times` more such trips, as taking `cycles`.
    void repeat(const MeanTrip& trip, double times, double cycles);

    [[nodiscard]] StreamTotals totals() const;
    [[nodiscard]] ReadOrder* reads() const { return fabric_->reads(); }
    [[nodiscard]] KickOrder* kicks() const { return fabric_->kicks(); }
    Snapshot snapshot();
    [[nodiscard]] const std::vector<Charge>& charges() const { return charges_; }
    [[nodiscard]] Unit* unit(UnitKind kind) const { return units_[static_cast<std::size_t>(kind)]; }

private:
    [[nodiscard]] double arrival(const Unit& unit, double ahead) const;
    [[nodiscard]] double handed_over() const;
    [[nodiscard]] bool asks_for(const Fill& fill) const;
    [[nodiscard]] double offered_from(const Unit& unit) const;
    void await_dispatcher(const Unit& unit);
    bool take_instructions(const Task& task, Unit& unit);
    void take(double flits);
    void take_envelopes(double flits, Unit& unit);
    void note_signal(double time);
    void wait(Unit& unit, double until, Cause cause);
    void work(Unit& unit, double cycles);
    void signal(Unit& unit);
    void send(Unit& unit, const FlitStream& stream, double first_flit, bool reads);
    void deliver(Unit& unit, const FlitStream& stream, const Delivery& delivery);
    void repeat_charges(const MeanTrip& trip, double times);
    void ask_for_entries(const FillEntries& task, Unit& unit);
    void receive_entries(const FillEntries& task, Unit& unit, double start, double read);
    void retire_fill(Unit& unit);

    void step(const FillEntries& task, Unit& unit);
    void step(const EndFill& task, Unit& unit);
    void step(const Sweep& task, Unit& unit);
    void step(const ReadOut& task, Unit& unit);
    void step(const EndDrain& task, Unit& unit);
    void step(const StartRun& task, Unit& unit);
    void step(const Compute& task, Unit& unit);
    void step(const WalkWords& task, Unit& unit);
    void step(const EndWalk& task, Unit& unit);
    void step(const AwaitWords& task, Unit& unit);
    void step(const EndRun& task, Unit& unit);
    template <typename Other>
    void step(const Other& /*task*/, Unit& /*unit*/) {}

    Fabric* fabric_;
    const Rates* rates_;
    std::array<Unit*, 2> units_;
    /// The unit that had the latest instruction.
    Unit* current_ = nullptr;
    Count core_;
    std::span<Unit* const> team_;
    DispatchClock dispatch_clock_;
    /// The instructions that it has taken of a task that several kicks bring.
    double taken_of_task_ = 0;
    /// The fill that it has asked a ReadOrder for.
    std::optional<FillEntries> asked_;
    StreamTotals totals_;
    /// When the last of its transfers has been acknowledged.
    double acknowledged_ = 0;
    std::vector<Charge> charges_;
    /// The last charge belongs to a trip that has been measured.
    bool sealed_ = false;
};

}  // namespace tpusim::kohakutpu
