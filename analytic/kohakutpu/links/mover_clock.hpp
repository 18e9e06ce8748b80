#pragma once

#include <deque>
#include <vector>

#include "analytic/kohakutpu/rates.hpp"
#include "isa/program/program.hpp"

namespace tpusim::kohakutpu {

/// When a mesh's mover read its DRAM. The DRAM answers in order, so a port's read waits for the
/// whole of a run that is ahead of it.
class MoverReads {
public:
    /// `runs` reads, spread evenly over the time, which hold the DRAM's path for `held` in all.
    struct Span {
        double begin = 0;
        double end = 0;
        double runs = 0;
        double held = 0;
    };

    /// In order of time.
    void add(const Span& span);
    /// What they add to `count` reads, one after another, that would take `cycles` from `start`.
    [[nodiscard]] double delay(double start, double cycles, double count) const;

private:
    std::vector<Span> spans_;
};

/// The bursts that a move within a mesh writes to its DRAM, taken as alike and evenly spaced.
struct MoverWrites {
    double first = 0;
    double period = 0;
    double bursts = 0;
    /// For so long each holds the DRAM's path.
    double held = 0;

    [[nodiscard]] double end() const { return first + (bursts - 1) * period + held; }
};

/// One move, run by run. The mover walks a word a cycle, reads a run once it has walked it and the
/// run before is in, and writes a run once all of it is in.
class MoverClock {
public:
    /// `move` has constant addresses, and must outlive it.
    MoverClock(const MoveWords& move, double start, const Rates& rates);

    /// For a move within the mesh: prices all of it, and returns when the mover is idle.
    double finish_locally();
    /// After that. Of no bursts where it writes the staging store.
    [[nodiscard]] const MoverWrites& writes() const { return writes_; }

    // For a move to another mesh, whose link sets the pace:

    /// When the next word could be on the link.
    [[nodiscard]] double ready() const { return std::max(run_in_ + kToLink, writer_free_); }
    void send(double time);
    /// Whether the next word is of the same run as the last.
    [[nodiscard]] bool is_within_run() const { return written_ > run_start_; }
    /// Accounts for so many more words, as taking `cycles`.
    void skip(Count words, double cycles);

    [[nodiscard]] Count words_written() const { return written_; }
    [[nodiscard]] Count words_left() const { return words_ - written_; }
    /// Of no runs where it reads the staging store.
    [[nodiscard]] MoverReads::Span reads() const;
    /// A skip must leave so many words, as the reads are up to that far ahead.
    [[nodiscard]] Count words_in_flight() const {
        return std::max(read_, next_read_end_) - written_ + 1;
    }

private:
    using Stride = Count MoveWords::Dimension::*;
    /// From a run's last word in the mover's buffer until its first is on the link.
    static constexpr double kToLink = 6;

    /// The words up to `end` had left the buffer at `time`.
    struct Written {
        Count end;
        double time;
    };

    /// A run up to `end` waits for the run before it from `asked`, and its last word is in at `in`.
    struct Read {
        Count end;
        double asked;
        double issued;
        double in;
    };

    [[nodiscard]] Count end_of_run(Count base, Stride stride, Count first) const;
    void read_run(Count end);
    [[nodiscard]] double behind_waiting_read(double time) const;
    void open_run();
    void note_written(Count end, double time);

    const MoveWords* move_;
    const Rates* rates_;
    Count words_;
    bool from_staging_;
    /// How far the walk can be ahead of the writes.
    Count lead_ = 0;

    Count read_ = 0;
    Count next_read_end_ = 0;
    double walked_;
    double read_in_ = 0;
    /// Those whose words are not all written.
    std::deque<Read> reading_;
    MoverReads::Span reads_;
    Count words_in_reads_ = 0;

    Count written_ = 0;
    /// Of the run that is being written: its words, and when all of them are in the buffer.
    Count run_start_ = 0;
    Count run_end_ = 0;
    double run_in_ = 0;
    double writer_free_ = 0;
    std::deque<Written> history_;
    MoverWrites writes_;
};

}  // namespace tpusim::kohakutpu
