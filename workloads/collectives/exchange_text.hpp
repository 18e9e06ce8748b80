#pragma once

#include <functional>
#include <utility>

#include "isa/program/exchange.hpp"

namespace tpusim {

/// Appends instructions and loops to an exchange.
class ExchangeText {
public:
    explicit ExchangeText(Exchange& exchange)
        : body_(&exchange.body), depth_(kFirstGridIndex + exchange.axes.size()) {}

    /// A chip's own index on an axis.
    static Affine own(std::size_t axis) { return Affine::index(kFirstGridIndex + axis); }

    void add(ExchangeOperation operation) {
        body_->push_back({ExchangeInstruction{std::move(operation)}});
    }

    /// `write` is given the trip. A single trip is written with no loop.
    void loop(const char* index, Count trips, const std::function<void(const Affine&)>& write) {
        if (trips <= 0) return;
        if (trips == 1) return write(0);
        ExchangeLoop made{index, trips};
        ExchangeBody* outer = std::exchange(body_, &made.body);
        write(Affine::index(depth_++));
        --depth_;
        body_ = outer;
        body_->push_back({std::move(made)});
    }

private:
    ExchangeBody* body_;
    std::size_t depth_;
};

}  // namespace tpusim
