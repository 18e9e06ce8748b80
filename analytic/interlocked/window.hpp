#pragma once

#include <algorithm>

#include "analytic/interlocked/requests.hpp"

namespace tpusim {

/// A core's window of instructions: when each is done, and so when it makes room for another. Each
/// actor's count as done in order.
class InstructionWindow {
public:
    /// `unrolled` must outlive it.
    InstructionWindow(const Unrolled& unrolled, Count size)
        : executions_(unrolled.executions),
          done_(executions_.size(), kUnknown),
          finished_(executions_.size(), kUnknown),
          undone_(unrolled.first),
          oldest_(unrolled.first),
          admitted_(size) {}

    void finish(std::int32_t number, double time) {
        finished_[number] = time;
        const auto actor = static_cast<std::size_t>(executions_[number].actor);
        for (std::int32_t& next = undone_[actor];
             next != Execution::kNone && finished_[next] != kUnknown;
             next = executions_[next].next) {
            done_[next] = latest_[actor] = std::max(latest_[actor], finished_[next]);
        }
    }
    /// By execution.
    [[nodiscard]] const std::vector<double>& done() const { return done_; }

    [[nodiscard]] bool holds(const Execution& execution) const {
        return execution.instruction < admitted_;
    }
    /// When the next instruction that is known to leave does so.
    [[nodiscard]] double next_room() const {
        double time = kUnknown;
        for (const std::int32_t number : oldest_) {
            if (number != Execution::kNone) time = std::min(time, done_[number]);
        }
        return time;
    }
    /// Lets in as many as have left by `time`.
    void admit(double time) {
        for (std::int32_t& number : oldest_) {
            for (; number != Execution::kNone && done_[number] <= time;
                 number = executions_[number].next) {
                admitted_ += executions_[number].ends_instruction ? 1 : 0;
                if (done_[number] == time) last_to_leave_ = number;
            }
        }
    }
    /// The execution that the last wait for room ended with.
    [[nodiscard]] std::int32_t last_to_leave() const { return last_to_leave_; }

private:
    const std::vector<Execution>& executions_;
    std::vector<double> done_;
    /// The same, whatever the order.
    std::vector<double> finished_;
    /// By Actor: its first execution with no time in `done_`, its first that is still in the
    /// window, and the last time that it was given.
    std::array<std::int32_t, kActorCount> undone_;
    std::array<std::int32_t, kActorCount> oldest_;
    std::array<double, kActorCount> latest_{};
    Count admitted_;
    std::int32_t last_to_leave_ = 0;
};

}  // namespace tpusim
