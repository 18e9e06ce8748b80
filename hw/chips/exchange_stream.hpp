#pragma once

#include <utility>
#include <vector>

#include "isa/program/exchange.hpp"

namespace tpusim {

/// One chip's way through the loops of an exchange.
class ExchangeStream {
public:
    /// `indices` holds the chip's own on each axis, and has room for the loops'.
    ExchangeStream(const Exchange& exchange, std::vector<Count> indices)
        : frames_{{&exchange.body}},
          indices_(std::move(indices)),
          first_loop_(kFirstGridIndex + exchange.axes.size()) {}

    /// Of the instruction that next() last gave.
    [[nodiscard]] Indices indices() const { return indices_; }

    /// Null after the last.
    const ExchangeInstruction* next() {
        while (!frames_.empty()) {
            Frame& frame = frames_.back();
            if (frame.next < frame.body->size()) {
                const auto& content = (*frame.body)[frame.next++].content;
                if (const auto* instruction = std::get_if<ExchangeInstruction>(&content)) {
                    ++given_;
                    return instruction;
                }
                const auto& loop = std::get<ExchangeLoop>(content);
                if (loop.trips <= 0) continue;
                frames_.push_back({&loop.body, loop.trips, given_});
                loop_index() = 0;
            } else if (frames_.size() > 1 && given_ > frame.given_before &&
                       ++loop_index() < frame.trips) {
                frame.next = 0;
            } else {
                frames_.pop_back();
            }
        }
        return nullptr;
    }

private:
    struct Frame {
        const ExchangeBody* body = nullptr;
        Count trips = 1;
        /// A loop whose first trip gives nothing is left at once.
        Count given_before = 0;
        std::size_t next = 0;
    };
    Count& loop_index() { return indices_[first_loop_ + frames_.size() - 2]; }

    std::vector<Frame> frames_;
    std::vector<Count> indices_;
    std::size_t first_loop_;
    Count given_ = 0;
};

}  // namespace tpusim
