#include "hw/network/flit/switch_allocator.hpp"

#include <bit>
#include <span>
#include <utility>

namespace tpusim {

SwitchAllocator::SwitchAllocator(Calendar& calendar, const Machine::Noc& design, Count routers)
    : Module("switch_allocator", calendar),
      rotates_(design.arbitration == Arbitration::rotating),
      turns_(std::bit_ceil(static_cast<std::size_t>(design.hop_cycles.count()) + 2)),
      cycle_mask_(std::ssize(turns_) - 1),
      asking_(routers * kDirections + 1),
      leaving_(asking_.size()),
      passing_(asking_.size()) {}

void SwitchAllocator::Turns::grow() {
    const std::size_t held = room.size();
    room.resize(2 * held + 1);
    end = room.data() + held;
    room_end = room.data() + room.size();
}

std::size_t SwitchAllocator::gather_requests(Cycles now) {
    std::size_t count = 0;
    Turns& turns = turns_at(now);
    for (Router::Input* next :
         std::span(turns.room.data(), std::exchange(turns.end, turns.room.data()))) {
        Router::Input& input = *next;
        Router::Output& output = input.route();
        if (const Cycles frees = output.link.free_at(); frees == kNever) {
            output.sleepers |= 1U << input.side;
        } else if (frees > now) {
            give_turn(input, frees, true);
        } else {
            input.wants = &output;
            output.requests |= 1U << input.side;
            asking_[count++] = &input;
        }
    }
    return count;
}

[[gnu::flatten]] Cycles SwitchAllocator::step(Cycles now) {
    stepping_ = true;
    const std::size_t asking = gather_requests(now);
    const auto rotated = static_cast<unsigned>(
        static_cast<std::uint64_t>(now.count() - origin_.count()) % kDirections);
    std::size_t leaving = 0;
    std::size_t passing = 0;
    for (std::size_t i = 0; i < asking; ++i) {
        Router::Input& input = *asking_[i];
        const Router::Output& output = *input.wants;
        const unsigned first = rotates_ ? rotated : output.favoured;
        // Two copies side by side, so that one shift puts the inputs in order of priority.
        const unsigned position =
            first + std::countr_zero((output.requests | output.requests << kDirections) >> first);
        const auto wins = static_cast<unsigned>(position % kDirections == input.side);
        const auto stays = static_cast<unsigned>(output.leads_to_router);
        leaving_[leaving] = passing_[passing] = &input;
        leaving += wins & ~stays;
        passing += wins & stays;
        give_turn(input, now + 1_cy, wins == 0);
    }
    const auto grant = [&](Router::Input& input) {
        input.wants->requests = 0;
        input.wants->favoured = input.side + 1;
        return input.take(now);
    };
    for (Router::Input* input : std::span(passing_).first(passing)) {
        input->wants->link.send<Router::Input>(grant(*input), now);
    }
    for (Router::Input* input : std::span(leaving_).first(leaving)) {
        input->wants->link.send(grant(*input), now);
    }
    stepping_ = false;
    for (Count ahead = 1; ahead <= cycle_mask_; ++ahead) {
        const Turns& turns = turns_at(now + Cycles(ahead));
        if (turns.end != turns.room.data()) return now + Cycles(ahead);
    }
    return kNever;
}

}  // namespace tpusim
