#pragma once

#include <algorithm>
#include <utility>

#include "hw/port/request.hpp"

namespace tpusim {

/// When the first and the last byte of a transfer reach the next part.
struct Passage {
    double head = 0;
    double tail = 0;
};

/// A link, or a bank's data path: it carries one request at a time, first come first served.
class FifoServer {
public:
    explicit FifoServer(double bytes_per_cycle) : cycles_per_byte_(1 / bytes_per_cycle) {}

    /// Cut-through: the head goes on as soon as the server is free, and the tail no sooner than it
    /// has arrived. Moves the request's times to the far end, and returns how long it queued.
    double carry(Request& request) { return carry(request, request.size); }
    /// `times` is a Request or a Passage.
    template <typename Times>
    double carry(Times& times, Bytes size) {
        const double start = std::max(free_, times.head);
        const double queued = start - times.head;
        const double length = size.real() * cycles_per_byte_;
        times.head = start;
        free_ = start + length;
        busy_ += length;
        times.tail = std::max(times.tail, free_);
        return queued;
    }

    [[nodiscard]] double free_at() const { return free_; }
    double take_busy_cycles() { return std::exchange(busy_, 0); }

private:
    double cycles_per_byte_;
    double free_ = 0;
    double busy_ = 0;
};

}  // namespace tpusim
