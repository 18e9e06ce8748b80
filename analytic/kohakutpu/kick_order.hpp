#pragma once

#include <limits>
#include <vector>

#include "analytic/kohakutpu/rates.hpp"

namespace tpusim::kohakutpu {

/// A grid's dispatcher visits the cores in turn, and kicks the next that has room. Cores that start
/// in step all want it at once, and then all leave it idle, so no average gives their waits. This
/// is the recurrence over its kicks.
class KickOrder {
public:
    /// No stage of more instructions is followed.
    static constexpr Count kMostInstructions = 1 << 14;

    KickOrder(const Rates& rates, Count cores, Count per_kick);

    /// A core has so many more `instructions` for one unit, which may be kicked `from` then on.
    /// They leave by `port`.
    void offer(Count core, Count instructions, double from, int port);
    /// Whether the core has taken all that it has offered.
    [[nodiscard]] bool is_spent(Count core) const {
        return kicked(core) == 0 && cores_[core].unsent == 0;
    }
    /// The instructions that are on their way to a core, or in its queue.
    [[nodiscard]] Count kicked(Count core) const {
        return std::ssize(cores_[core].read_out) - cores_[core].taken;
    }
    /// For the instruction that stands `ahead` behind the next; infinite until it is kicked.
    [[nodiscard]] double read_out(Count core, Count ahead) const;
    /// For a core that has nothing to take: 1 until it is kicked.
    const int& await(Count core) { return cores_[core].awaited = 1; }
    void take(Count core, Count instructions) { cores_[core].taken += instructions; }
    /// The oldest instruction that had not signalled does so at `time`.
    void signalled(Count core, double time);

    /// When the dispatcher next chooses a core; infinite while it waits for all.
    [[nodiscard]] double next_time() const { return std::max(free_, first_ready_); }
    /// Makes that kick. Returns whether its core was waiting for it.
    bool kick();

    /// Instructions go first on a port's link. By how much they put off `flits` of a response, the
    /// last of which would leave at `last`.
    [[nodiscard]] double link_delay(int port, double last, double flits) const;

    /// Counts the tasks that following the order has cost.
    void spend(Count effort) { effort_ += effort; }
    /// Whether the loops of vector runs have turned out too long to follow to their ends.
    [[nodiscard]] bool given_up() const { return effort_ > kMostEffort; }

private:
    static constexpr double kNever = std::numeric_limits<double>::infinity();
    static constexpr Count kMostEffort = 2 * kMostInstructions;

    struct Core {
        int port = 0;
        int awaited = 0;
        Count unsent = 0;
        double offered_from = 0;
        /// By instruction, since the core last changed its unit.
        std::vector<double> read_out;
        std::vector<double> signals;
        Count taken = 0;
        /// When it can next be kicked.
        double ready = kNever;
    };

    void find_ready(Core& core) const;

    const Rates* rates_;
    Count per_kick_;
    std::vector<Core> cores_;
    /// By port: when instructions leave by it.
    std::vector<std::vector<double>> on_link_;
    Count last_;
    /// The host sets up the first kick before the clock starts.
    double free_;
    double first_ready_ = kNever;
    Count effort_ = 0;
};

}  // namespace tpusim::kohakutpu
