#include "sim/sweep/run/progress.hpp"

#include <fmt/format.h>

#include "isa/base/text.hpp"

namespace tpusim::sweep {

void PointProgress::show(Count done) {
    line_.update([&] {
        std::string text = fmt::format("{} {} of {} points", verb_, grouped(done), grouped(total_));
        if (done == 0) return text;
        const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - started_;
        const auto left = static_cast<Count>(spent.count() * static_cast<double>(total_ - done) /
                                             static_cast<double>(done));
        return fmt::format("{}, {}:{:02}:{:02} left", text, left / 3600, left / 60 % 60, left % 60);
    });
}

}  // namespace tpusim::sweep
