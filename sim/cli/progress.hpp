#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace tpusim {

/// One line on a terminal's standard error, redrawn as work goes on and wiped at its end. Short
/// work shows nothing, and neither does work whose standard error is a file or a pipe.
class ProgressLine {
public:
    ProgressLine();
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine();

    /// `text` is asked for only when the line is due to be redrawn.
    void update(const std::function<std::string()>& text);

private:
    bool on_terminal_;
    bool drawn_ = false;
    std::chrono::steady_clock::time_point due_;
};

/// While this lives, a first Ctrl-C only sets a flag, so that work can stop and still report.
class InterruptGuard {
public:
    InterruptGuard();
    InterruptGuard(const InterruptGuard&) = delete;
    InterruptGuard& operator=(const InterruptGuard&) = delete;
    ~InterruptGuard();

    [[nodiscard]] static bool interrupted();
};

}  // namespace tpusim
