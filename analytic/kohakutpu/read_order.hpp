#pragma once

#include <algorithm>
#include <bitset>
#include <deque>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "analytic/kohakutpu/rates.hpp"

namespace tpusim::kohakutpu {

/// By their places in Layout::ports(). The ports of a mesh that has more share bits.
using PortSet = std::bitset<128>;
inline std::size_t bit_of(int port) { return port % PortSet().size(); }

/// What has become of a fill that a port was asked for.
struct FillProgress {
    /// The requests that have yet to be answered.
    int pending = 0;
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
    ReadOrder(const Rates& rates, bool is_sample);

    /// `progress` must last until the fill has been read.
    void ask(int port, double arrival, const EntryRead& read, Count entries,
             FillProgress& progress);
    /// A port writes `bursts` to a banked DRAM, one every `pace` from `begin` if none is held up.
    void write(int port, double begin, double pace, Count bursts, const BusWrite& each);
    /// For how long a port's writes have been held up by reads, since it was last asked.
    double take_write_delay(int port) { return std::exchange(ports_[port].write_delay, 0); }
    /// Moves on until a fill has been read, which returns true, or else to `limit`.
    bool advance(double limit);

    /// When the next read is issued or answered; infinite if none is pending.
    [[nodiscard]] double next_time() const;

    /// Counts other work that following the order has cost, in reads.
    void spend(Count effort) { effort_ += effort; }
    /// Whether the stage has turned out too long to follow to its end.
    [[nodiscard]] bool given_up() const {
        return effort_ + writes_passed_ / kWritesPerRead > kMostEffort;
    }

    /// The order changes only where a port runs dry, as it may while its units drain. So a sample
    /// of a long stage takes two trips of a loop that drains, and one of any other.
    [[nodiscard]] bool is_sample() const { return is_sample_; }
    void note_second_trip() { second_trip_ = std::min(second_trip_, answered_.size()); }
    /// The cycles for which a busy path would stand behind slow ports, for each word that it
    /// carries, while just `ports` are at work. The first trips count for `first_trips` of it.
    [[nodiscard]] double blocking(PortSet ports, double first_trips) const;

    /// No stage of more reads is followed to its end.
    static constexpr Count kMostEffort = 1 << 15;

private:
    static constexpr double kNever = std::numeric_limits<double>::infinity();
    /// Following so many writes costs about as much as following one read.
    static constexpr Count kWritesPerRead = 4;

    struct Asked {
        double arrival;
        EntryRead read;
        Count entries;
        FillProgress* progress;
        Count issued = 0;
        /// Its last flit has left the port.
        double closed = 0;
    };
    struct Writes {
        double begin;
        double pace;
        Count left;
        BusWrite each;
    };
    struct Window {
        std::vector<Writes> writes;
        /// The writes that the next burst belongs to, and when that is issued.
        std::size_t writing = 0;
        double next_write = 0;
        double write_delay = 0;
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
        /// The port of the answer before it was ready for that one.
        double at_head = 0;
    };
    struct Answered {
        int port;
        std::size_t fill;
        PortSet at_work;
    };
    struct Memory {
        std::deque<Read> reads;
        Answer next;
    };

    void schedule_issue(int port);
    void issue(int port, double now);
    void pass_writes(double before, double latency);
    void time_answer(Memory& memory);
    bool take_answer(Memory& memory);
    /// Of the answers to `ports` that came while all of `together` were at work.
    [[nodiscard]] std::optional<double> blocking(std::span<const Answered> answers, PortSet ports,
                                                 PortSet together) const;

    Count window_;
    double read_queue_cycles_;
    std::vector<Window> ports_;
    /// The ports that have both a read to issue and room for it.
    std::vector<int> issuers_;
    /// Those that have writes which the DRAM has yet to take.
    std::vector<int> writers_;
    /// The arbiter grants a read a cycle, and favours the port after the last.
    double arbiter_free_ = 0;
    int favoured_ = 0;
    /// When the DRAM is done with the latest read that has been timed.
    double reads_done_ = 0;
    Memory dram_;
    Memory staging_;
    Count effort_ = 0;
    Count writes_passed_ = 0;
    bool is_sample_;
    /// A banked DRAM's times are means, so nothing may hang on a coincidence of a cycle or two.
    bool exact_;
    PortSet at_work_;
    /// In a sample: the DRAM's answers, and how many came before a core began a second trip.
    std::vector<Answered> answered_;
    std::size_t second_trip_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace tpusim::kohakutpu
