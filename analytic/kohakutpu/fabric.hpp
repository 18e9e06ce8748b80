#pragma once

#include <map>
#include <set>
#include <vector>

#include "analytic/kohakutpu/kick_order.hpp"
#include "analytic/kohakutpu/port.hpp"
#include "analytic/kohakutpu/read_order.hpp"

namespace tpusim::kohakutpu {

class MoverReads;
class Packer;

/// Signals that reach the dispatcher evenly from `first` to `last`.
struct Signals {
    double count = 0;
    double first = 0;
    double last = 0;
};

/// The clocks of one cluster or vector core. Each says when something is next free or done.
struct Unit {
    const UnitRoute* route = nullptr;
    Port* port = nullptr;
    double to_port = 0;
    double to_dispatcher = 0;

    /// Every cycle up to here has been given a cause.
    double clock = 0;
    double signal_sent = -1;
    double sweep_from = 0;
    double sweep_until = 0;
    double array_free = 0;
    double accumulator_free = 0;
    /// The first flit of its latest stream, and the last if nothing pushes back.
    double stream_from = 0;
    double stream_until = 0;
    /// What other units have sent it is in place.
    double intake_done = 0;
    /// Its port is done with its latest fill; and would be with its words, if it served no other.
    double entries_read = 0;
    double answered_alone = 0;
    FlitProgress progress;
    FillProgress fill;
    /// Its streams to other meshes that the packer has yet to take all of.
    Count far_streams = 0;
    /// When the last word of each shared fill that it has yet to take arrives.
    std::vector<double> shared_fills;

    /// Kept only in a round, whose script counts them.
    std::vector<Signals> signals;
    double signal_count = 0;
    /// Cycles of its port's two engines that it has used.
    double entry_work = 0;
    double word_work = 0;

    /// When its latest signal reaches the dispatcher, behind its own writes.
    [[nodiscard]] double signalled() const;
    void shift(double cycles);
};

/// When the last sweep of a cluster frees its array and its accumulator.
struct SweepEnd {
    double array_free = 0;
    double accumulator_free = 0;
};
/// By reading order.
using SweepEnds = std::map<int, SweepEnd>;

/// Routes are worked out once for a machine, and only for units that are used.
class RouteCache {
public:
    explicit RouteCache(const Layout& layout) : layout_(&layout) {}
    const UnitRoute& route(Coord unit);

private:
    const Layout* layout_;
    std::map<int, UnitRoute> routes_;
};

/// The ports and the units of one stage.
class Fabric {
public:
    Fabric(const Rates& rates, RouteCache& routes, ReadOrder* reads, bool counts_signals);

    /// For sweeps that are still running when the stage starts.
    void carry_over(SweepEnds sweeps) { earlier_sweeps_ = std::move(sweeps); }
    Unit& unit(Coord cell);
    void signal(Unit& from, const Signals& signals) const;

    /// Books the links between two units for a transfer that is ready at `time`, and returns when
    /// the busiest of them is done with the transfers before it. Only a round does so, as the cores
    /// of a grid are not priced in order of time.
    double book_links(Coord from, Coord to, double time, double flits);

    /// When the credits that the dispatcher has yet to use reach it, in a round that is short of
    /// them.
    std::multiset<double>& returned_credits() { return returned_credits_; }

    /// Both are null unless the round uses the interlink or a mover.
    void attach(Packer* packer, const MoverReads* mover_reads) {
        packer_ = packer;
        mover_reads_ = mover_reads;
    }
    [[nodiscard]] Packer* packer() const { return packer_; }
    /// For how long the mover holds up `count` reads of the DRAM that would take `cycles`.
    [[nodiscard]] double behind_mover(double start, double cycles, double count) const;

    /// For how long other units' streams that stand in the routers hold up a signal sent at `time`.
    /// All units must have been priced up to then.
    double signal_delay(const Unit& from, double time);
    /// Tells the ports for how long the ReadOrder has held up their writes.
    void delay_writes();

    /// The most cycles of work that one engine of one port was given.
    [[nodiscard]] double busiest_engine() const;
    /// The same for both engines together.
    [[nodiscard]] double busiest_port() const;
    /// Null unless the rates say that reads are followed.
    [[nodiscard]] ReadOrder* reads() const { return reads_; }
    /// Null unless a grid's kicks are followed.
    [[nodiscard]] KickOrder* kicks() const { return kicks_; }
    void follow(KickOrder& kicks) { kicks_ = &kicks; }
    [[nodiscard]] const Rates& rates() const { return *rates_; }
    [[nodiscard]] const std::vector<Port>& ports() const { return ports_; }
    [[nodiscard]] const std::map<int, Unit>& units() const { return units_; }

private:
    const Rates* rates_;
    RouteCache* routes_;
    ReadOrder* reads_;
    KickOrder* kicks_ = nullptr;
    bool counts_signals_;
    Packer* packer_ = nullptr;
    const MoverReads* mover_reads_ = nullptr;
    std::vector<Port> ports_;
    std::map<int, Unit> units_;
    SweepEnds earlier_sweeps_;
    std::multiset<double> returned_credits_;
    /// By the router input that a link feeds.
    std::map<int, double> links_free_;
};

/// A cell's place in reading order.
inline int reading_order(Coord cell, const Layout& layout) {
    return cell.y * layout.width() + cell.x;
}

}  // namespace tpusim::kohakutpu
