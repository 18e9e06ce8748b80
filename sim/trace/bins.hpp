#pragma once

#include <vector>

#include "isa/base/count.hpp"

namespace tpusim::trace {

/// An amount over time, in bounded memory: the bins double in width whenever they run out.
class Bins {
public:
    /// `most` is even.
    explicit Bins(std::size_t most) : most_(most) {}

    /// Spreads `amount` evenly over some cycles, counted from 0.
    void add(Cycles from, Cycles to, double amount);
    /// Lays the bins out as they would be had what is in them reached `end`.
    void cover(Cycles end);
    /// What lies between two moments, taking each bin as even up to end().
    [[nodiscard]] double between(double from, double to) const;

    [[nodiscard]] Cycles width() const { return Cycles(Count{1} << shift_); }
    /// Nothing lies at or past this.
    [[nodiscard]] Cycles end() const { return end_; }
    void clear() { *this = Bins(most_); }

private:
    [[nodiscard]] std::size_t bin_of(Cycles at) const { return at.count() >> shift_; }
    void widen();

    std::size_t most_;
    int shift_ = 0;
    Cycles end_;
    std::vector<double> sums_;
};

}  // namespace tpusim::trace
