#pragma once

#include <vector>

#include "analytic/kohakutpu/plan.hpp"
#include "analytic/kohakutpu/unit_route.hpp"

namespace tpusim::kohakutpu {

/// When the flits that a unit has sent to its port get how far. A later stream from another unit
/// may put these off.
struct FlitProgress {
    /// The last has left the unit.
    double released = 0;
    /// The last has left the queues that the unit's signals go through.
    double signals_clear = 0;
    /// The last has entered the port.
    double entered = 0;
    /// The port has read the last word that a vector core asked for.
    double answered = 0;

    void shift(double cycles);
};

/// A memory port has two engines. One reads the entries of clusters' fills, a whole fill at a time
/// in order of arrival. The other writes bursts and reads single words. What that one cannot hold
/// backs up into the routers, which let each stream through at its share.
class Port {
public:
    explicit Port(const Rates& rates) : rates_(&rates) {}

    /// When a request that would reach the port at `arrival` gets in past other units' streams.
    double admit_request(const UnitRoute& route, double now, double arrival);
    /// When a signal that is sent `now` has no more of other units' streams to this port before it.
    double let_signal_pass(const UnitRoute& sender, double now);
    /// Books the entry engine for `cycles`, and returns when it starts.
    double read_entries(const FillEntries& fill, double arrival, double cycles);
    /// Where a ReadOrder times a fill, single words still wait for about the `cycles` that it is
    /// expected to take. Returns when it can start, as far as earlier words go.
    double expect_entries(double arrival, double cycles);
    void note_entries_read(double time, double cycles);
    /// Queues a stream whose first burst is ready for the engine at `begin`, and brings the
    /// progress of all that are queued up to date.
    /// Returns the cycles that it adds to the engine's work.
    double send(const UnitRoute& route, FlitProgress& progress, const FlitStream& stream,
                bool reads, double now, double begin);

    /// The writes that it has been working on took so much longer than they were priced at.
    void delay_writes(double cycles);

    /// Puts off all that each engine has booked.
    void shift_entries(double cycles);
    void shift_words(double cycles);

    [[nodiscard]] double writes_landed() const { return writes_done_ - acknowledging_; }

    /// Whether its latest writes find it full.
    [[nodiscard]] bool is_full() const { return full_; }
    /// Over the work that it has been sent: the time in which reads alternate with writes, and in
    /// which writes wait outside.
    [[nodiscard]] double mixed_share() const { return work_ > 0 ? forecast_.mixed / work_ : 0; }
    [[nodiscard]] double backed_up_share() const {
        return work_ > 0 ? forecast_.backed_up / work_ : 0;
    }
    /// The share of that work that is reads.
    [[nodiscard]] double read_share() const { return work_ > 0 ? read_work_ / work_ : 0; }
    /// The cycles that those reads would take longer, if all alternated with writes.
    [[nodiscard]] double batching() const { return batching_; }
    /// Whether several units each read more words at once than its queue holds.
    [[nodiscard]] bool has_several_readers() const { return has_several_readers_; }

private:
    /// Amounts are in cycles of the engine.
    struct Flow {
        const UnitRoute* route;
        FlitProgress* progress;
        bool reads;
        double begin;
        /// Outside the port for writes, and not yet read for reads.
        double left;
        double held;
        double per_flit;
        /// When its last flit would reach the port, if nothing pushed back.
        double sent;
        double round_trip;
        /// The share of the engine that it needs; under 1 for reads that mostly wait for memory.
        double need;
        /// Until it has begun: bursts of a cluster, which may have to share the port's room.
        bool shares_room;
        double rate = 0;
        bool started = false;
    };
    struct Queue {
        double now = 0;
        /// The writes inside the port. Reads go ahead of them.
        double inside = 0;
        std::vector<Flow> flows;
        /// The latest writes of each unit, as they were at their start.
        std::vector<Flow> sending;
        /// The work that reads have done in the shadow of others.
        double overlapped = 0;
        double mixed = 0;
        double backed_up = 0;
    };

    /// Moves on to `limit`, or until nothing waits, in straight pieces.
    void advance(Queue& queue, double limit);
    /// Returns when the next flow begins.
    double find_contenders(Queue& queue);
    bool await_write_in_progress(const Queue& queue);
    void note_reads(const UnitRoute& route, const FlitStream& stream);
    bool reopen_intake(Queue& queue);
    bool take_in(Queue& queue);
    void share_out();
    void overlap_reads();
    [[nodiscard]] double mixed_word(const Flow& flow, double reads_a_write_flit) const;
    void note_piece(Queue& queue, double cycles) const;
    void pass(Flow& flow, double from, double cycles);

    const Rates* rates_;
    double entries_done_ = 0;
    double entries_expected_ = 0;
    /// When the last fill's reads are all back, and where they came from.
    double entries_read_ = 0;
    bool read_staging_ = false;
    double words_read_ = 0;
    double writes_done_ = 0;
    /// Of the latest writes: the time of one burst, and the part of it after its landing.
    double burst_cycles_ = 1;
    double acknowledging_ = 0;
    double work_ = 0;
    double read_work_ = 0;
    double batching_ = 0;
    /// The first unit whose reads overflowed its queue.
    const UnitRoute* reader_ = nullptr;
    bool has_several_readers_ = false;
    bool full_ = false;
    Queue queue_;
    Queue forecast_;
    std::vector<Flow*> contenders_;
};

}  // namespace tpusim::kohakutpu
