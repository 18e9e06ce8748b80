#include "sim/cli/progress.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdio>

namespace tpusim {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

volatile std::sig_atomic_t interrupt_seen = 0;

extern "C" void note_interrupt(int /*signal*/) {
    interrupt_seen = 1;
    std::signal(SIGINT, SIG_DFL);
}

}  // namespace

ProgressLine::ProgressLine()
    : on_terminal_(isatty(STDERR_FILENO) != 0), due_(steady_clock::now() + milliseconds(400)) {}

ProgressLine::~ProgressLine() {
    if (drawn_) std::fputs("\r\x1b[K", stderr);
}

void ProgressLine::update(const std::function<std::string()>& text) {
    if (!on_terminal_ || steady_clock::now() < due_) return;
    std::fprintf(stderr, "\r%s\x1b[K", text().c_str());
    drawn_ = true;
    due_ = steady_clock::now() + milliseconds(100);
}

InterruptGuard::InterruptGuard() {
    interrupt_seen = 0;
    std::signal(SIGINT, note_interrupt);
}

InterruptGuard::~InterruptGuard() { std::signal(SIGINT, SIG_DFL); }

bool InterruptGuard::interrupted() { return interrupt_seen != 0; }

}  // namespace tpusim
