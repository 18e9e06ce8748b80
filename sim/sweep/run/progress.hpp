#pragma once

#include <chrono>
#include <string>

#include "isa/base/count.hpp"

namespace tpusim::sweep {

/// A line on standard error that counts finished points, if that is a terminal.
class PointProgress {
public:
    PointProgress(std::string verb, Count total);
    PointProgress(const PointProgress&) = delete;
    PointProgress& operator=(const PointProgress&) = delete;
    /// Erases the line.
    ~PointProgress();

    void show(Count done);

private:
    using Clock = std::chrono::steady_clock;

    std::string verb_;
    Count total_;
    bool on_terminal_;
    Clock::time_point started_ = Clock::now();
    Clock::time_point shown_;
};

}  // namespace tpusim::sweep
