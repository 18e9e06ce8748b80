#include "sim/sweep/run/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "isa/base/text.hpp"

namespace tpusim::sweep {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";

std::string clock_text(double seconds) {
    const auto whole = static_cast<Count>(seconds);
    return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

PointProgress::PointProgress(std::string verb, Count total)
    : verb_(std::move(verb)), total_(total), on_terminal_(::isatty(STDERR_FILENO) != 0) {
    show(0);
}

PointProgress::~PointProgress() {
    if (on_terminal_) std::fputs(kEraseLine, stderr);
}

void PointProgress::show(Count done) {
    constexpr std::chrono::milliseconds kPause(100);
    const Clock::time_point now = Clock::now();
    if (!on_terminal_ || now - shown_ < kPause) return;
    shown_ = now;
    std::string line = fmt::format("{} {} of {} points", verb_, grouped(done), grouped(total_));
    if (done > 0) {
        const double each =
            std::chrono::duration<double>(now - started_).count() / static_cast<double>(done);
        line += fmt::format(", {} left", clock_text(each * static_cast<double>(total_ - done)));
    }
    fmt::print(stderr, "{}{}", kEraseLine, line);
}

}  // namespace tpusim::sweep
