#pragma once

#include <chrono>
#include <string>

#include "isa/base/count.hpp"
#include "sim/cli/progress.hpp"

namespace tpusim::sweep {

/// Counts finished points on a terminal, with the time that the rest may take.
class PointProgress {
public:
    PointProgress(std::string verb, Count total) : verb_(std::move(verb)), total_(total) {}

    void show(Count done);

private:
    std::string verb_;
    Count total_;
    std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
    ProgressLine line_;
};

}  // namespace tpusim::sweep
