#pragma once

#include <deque>
#include <limits>
#include <vector>

#include "analytic/kohakutpu/rates.hpp"

namespace tpusim::kohakutpu {

/// What has become of a fill that a port was asked for.
struct FillProgress {
    bool pending = false;
    /// The port issued its first read.
    double started = 0;
    /// The last entry is ready to leave the port.
    double read = 0;
    /// The cycles for which it was the oldest fill in the port.
    double at_head = 0;
};

/// The DRAM answers the reads of all ports in the order of their issue, over one path. A port that
/// is slow to take an entry thus holds up the others, unless their reads lie between its own. An
/// answer frees a place for the port's next read, so the order in which the ports first filled
/// their windows lasts, and no average gives it. This is the recurrence over that order.
class ReadOrder {
public:
    explicit ReadOrder(const Rates& rates);

    /// `progress` must last until the fill has been read.
    void ask(int port, double arrival, const EntryRead& read, Count entries,
             FillProgress& progress);
    /// Moves on until a fill has been read, which returns true, or else to `limit`.
    bool advance(double limit);

    /// Counts other work that following the order has cost, in reads.
    void spend(Count effort) { effort_ += effort; }
    /// Whether the stage has turned out too long to follow to its end.
    [[nodiscard]] bool given_up() const { return effort_ > most_effort_; }
    /// For a stage that is known to be so: gives up once the windows have gone round a few times.
    void sample_only();
    /// The cycles for which the path stood behind a slow port, for each word that it carried.
    [[nodiscard]] double blocking() const { return words_ > 0 ? blocked_ / words_ : 0; }

    /// No stage of more reads is followed to its end.
    static constexpr Count kMostEffort = 1 << 15;

private:
    static constexpr double kNever = std::numeric_limits<double>::infinity();

    struct Asked {
        double arrival;
        EntryRead read;
        Count entries;
        FillProgress* progress;
        Count issued = 0;
        /// Its last flit has left the port.
        double closed = 0;
    };
    struct Window {
        std::vector<Asked> fills;
        /// The fills that the next read, and the next answer, belong to.
        std::size_t issuing = 0;
        std::size_t answering = 0;
        Count answered = 0;
        Count in_flight = 0;
        double next_issue = kNever;
        double issue_from = 0;
        double accepts_from = 0;
        double sender_free = 0;
        double last_fill_read = 0;
    };
    struct Read {
        int port;
        double issued;
    };
    /// The answer to the oldest read of the DRAM or of the staging store.
    struct Answer {
        double arrives = kNever;
        double memory_free = 0;
        double path_free = 0;
        double blocked = 0;
    };
    struct Memory {
        std::deque<Read> reads;
        Answer next;
    };

    void schedule_issue(int port);
    void issue(int port, double now);
    void time_answer(Memory& memory);
    bool take_answer(Memory& memory);

    Count window_;
    std::vector<Window> ports_;
    /// The ports that have both a read to issue and room for it.
    std::vector<int> issuers_;
    /// The arbiter grants a read a cycle, and favours the port after the last.
    double arbiter_free_ = 0;
    int favoured_ = 0;
    Memory dram_;
    Memory staging_;
    Count effort_ = 0;
    Count most_effort_ = kMostEffort;
    double blocked_ = 0;
    double words_ = 0;
};

}  // namespace tpusim::kohakutpu
