#include "sim/trace/bins.hpp"

#include <algorithm>

namespace tpusim::trace {

void Bins::add(Cycles from, Cycles to, double amount) {
    if (to <= from) return;
    cover(to);
    end_ = std::max(end_, to);
    const std::size_t last = bin_of(to - 1_cy);
    if (sums_.size() <= last) sums_.resize(last + 1);
    const double rate = amount / (to - from).real();
    for (std::size_t bin = bin_of(from); bin <= last; ++bin) {
        const Cycles start = width() * static_cast<Count>(bin);
        sums_[bin] += rate * (std::min(to, start + width()) - std::max(from, start)).real();
    }
}

void Bins::cover(Cycles end) {
    while (end > 0_cy && bin_of(end - 1_cy) >= most_) widen();
    if (!sums_.empty()) end_ = std::max(end_, end);
}

double Bins::between(double from, double to) const {
    double sum = 0;
    for (auto bin = static_cast<std::size_t>(from / width().real()); bin < sums_.size(); ++bin) {
        const double start = static_cast<double>(bin) * width().real();
        const double stop = std::min(start + width().real(), end_.real());
        const double overlap = std::min(to, stop) - std::max(from, start);
        if (overlap <= 0) break;
        sum += sums_[bin] * overlap / (stop - start);
    }
    return sum;
}

void Bins::widen() {
    sums_.resize(sums_.size() + sums_.size() % 2);
    for (std::size_t i = 0; i < sums_.size(); i += 2) sums_[i / 2] = sums_[i] + sums_[i + 1];
    sums_.resize(sums_.size() / 2);
    ++shift_;
}

}  // namespace tpusim::trace
