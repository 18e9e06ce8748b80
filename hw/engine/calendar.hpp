#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "hw/engine/ring.hpp"

namespace tpusim {

class Module;

/// Pending events by cycle, and in the order posted within one. Posting and taking are O(1) up to
/// a horizon that nearly every event falls within.
class Calendar {
public:
    struct Event {
        Module* module = nullptr;
        /// kNoHandle asks the module to step.
        Handle message = kNoHandle;
        Handle next = kNoHandle;
    };

    [[nodiscard]] Cycles now() const { return now_; }

    /// `at` is now or later.
    [[gnu::always_inline]] void post(Cycles at, Module* module, Handle message) {
        if (at.count() - now_.count() >= kHorizon) return post_distant(at, module, message);
        const std::size_t slot = slot_of(at);
        const Handle event = events_.add({module, message});
        List& list = lists_[slot];
        (list.head == kNoHandle ? list.head : events_[list.tail].next) = event;
        list.tail = event;
        occupied_[slot / 64] |= std::uint64_t{1} << (slot % 64);
    }

    /// The next of this cycle's events; false when there is none left.
    bool take(Event& event) {
        const std::size_t slot = slot_of(now_);
        if (lists_[slot].head == kNoHandle) {
            occupied_[slot / 64] &= ~(std::uint64_t{1} << (slot % 64));
            return false;
        }
        event = events_.take(lists_[slot].head);
        lists_[slot].head = event.next;
        return true;
    }

    /// The first cycle with an event, or kNever.
    [[nodiscard]] Cycles next_busy_cycle() const;
    /// No event may lie before `cycle`.
    void move_to(Cycles cycle) {
        now_ = cycle;
        if (!distant_.empty()) draw_in_distant();
    }

private:
    struct List {
        Handle head = kNoHandle;
        Handle tail = kNoHandle;
    };
    static constexpr Count kHorizon = 4096;
    static std::size_t slot_of(Cycles cycle) { return cycle.count() & (kHorizon - 1); }
    [[gnu::noinline]] void post_distant(Cycles at, Module* module, Handle message);
    void draw_in_distant();

    Cycles now_;
    Pool<Event> events_;
    std::array<List, kHorizon> lists_{};
    std::array<std::uint64_t, kHorizon / 64> occupied_{};
    std::multimap<Cycles, Event> distant_;
};

}  // namespace tpusim
