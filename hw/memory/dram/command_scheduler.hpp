#pragma once

#include <array>
#include <limits>
#include <optional>
#include <vector>

#include "hw/engine/ring.hpp"
#include "hw/memory/dram/banks.hpp"

namespace tpusim {

/// The part of a request that lies in one row of one channel. Its bursts are served together.
struct BurstRun {
    Count bank = 0;
    Count row = 0;
    Count bursts = 0;
    bool write = false;
    /// The caller's name for the request.
    Handle request = kNoHandle;
    /// How many runs came to its channel before it. The scheduler sets it.
    Count number = 0;
};

/// The queues of one channel, and the choice of its commands: first ready, first come, first
/// served (FR-FCFS), with rows left open and writes in batches. Times are cycles with fractions.
class CommandScheduler {
public:
    static constexpr double kIdle = std::numeric_limits<double>::infinity();

    /// What one command did.
    struct Issued {
        /// Places that it freed in the queue of that direction.
        Count freed = 0;
        bool write = false;
        /// If it was a read or a write: the run, and the times of its first and last commands.
        std::optional<BurstRun> served;
        double first = 0;
        double last = 0;
    };

    CommandScheduler(const Machine::Dram& dram, const DramLayout& layout);

    /// No command may be due before `at`. A run that finds its queue full waits behind it.
    void enqueue(BurstRun run, double at);
    /// When the next command is due, unless a run comes first; kIdle if there is no work.
    [[nodiscard]] double next_command_at() const { return next_.at; }
    Issued issue();

private:
    enum class Command : std::uint8_t { access, activate, precharge, refresh };
    struct Choice {
        double at = kIdle;
        Command command = Command::refresh;
        /// As BurstRun::number.
        Count number = 0;
        /// In `opened_`, or else in the queue being served.
        std::size_t position = 0;
        bool opened = false;
        bool overtakes = false;
    };
    struct Queue {
        /// Oldest first.
        std::vector<BurstRun> runs;
        Ring<BurstRun> behind;
        /// Of `runs`, and of the runs in `opened_` but for their first bursts.
        Count bursts = 0;
        Count capacity = 0;
    };
    struct BankUse {
        /// Its row was opened for a run that is still to be served.
        bool reserved = false;
        /// The hits that have overtaken an older run since the row was opened.
        Count overtakes = 0;
        /// The last scan of the queue in which a run wanted the open row, and another row.
        Count hit_in_scan = 0;
        Count missed_in_scan = 0;
    };

    static void admit(Queue& queue);
    void choose_direction();
    void choose();
    void choose_from_queue();
    void consider(Choice choice);
    Issued serve(const BurstRun& run, Count freed);
    void refresh();

    const Machine::Dram& dram_;
    DramBanks banks_;
    std::vector<BankUse> uses_;
    /// Reads, and writes.
    std::array<Queue, 2> queues_;
    /// A run whose row has been opened for it waits at its bank, whichever queue is served.
    std::vector<BurstRun> opened_;
    bool writing_ = false;
    /// The bursts written while reads have waited, and those still to be read in return.
    Count written_ = 0;
    Count owed_ = 0;
    double now_ = 0;
    double refresh_due_;
    Choice next_;
    Count scans_ = 0;
    Count arrivals_ = 0;
};

}  // namespace tpusim
