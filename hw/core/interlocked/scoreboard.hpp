#pragma once

#include <array>

#include "hw/engine/ring.hpp"
#include "hw/program/instruction_stream.hpp"
#include "hw/stats/observer.hpp"

namespace tpusim {

/// A window of instructions, sorted into one in-order queue for each engine. An instruction waits
/// only for earlier ones of other engines that touch the same storage.
class Scoreboard {
public:
    static constexpr std::size_t kEngines = 4;
    /// By engine: how many of its instructions must be done first.
    using Needs = std::array<Count, kEngines>;

    struct alignas(64) Entry {
        Issued issued;
        /// Its position among its engine's instructions.
        Count number = 0;
        Cycles started;
        /// Before an earlier one of its engine.
        bool done_early = false;
        Needs needs{};
    };

    explicit Scoreboard(const Machine& machine) : machine_(machine) {}

    [[nodiscard]] bool has_room() const { return held_ < machine_.dispatch.instruction_queue; }
    [[nodiscard]] bool empty() const { return held_ == 0; }
    void add(const Issued& issued, bool opens_instance);

    /// An engine's next instruction is its first that has not started.
    [[nodiscard]] bool has_next(Engine engine) const {
        return started_[index(engine)] < added_[index(engine)];
    }
    [[nodiscard]] const Entry& next(Engine engine) const {
        return at(engine, started_[index(engine)]);
    }
    [[nodiscard]] bool next_is_ready(Engine engine) const {
        return are_done(next_needs_[index(engine)]);
    }
    /// Whether `engine`'s next has to wait for that instruction of `other`.
    [[nodiscard]] bool next_needs(Engine engine, Engine other, Count number) const {
        return number < next_needs_[index(engine)][index(other)];
    }
    [[nodiscard]] bool running(Engine engine) const {
        return started_[index(engine)] > done_[index(engine)];
    }
    /// The number of the engine's oldest instruction that is not done.
    [[nodiscard]] Count oldest(Engine engine) const { return done_[index(engine)]; }
    /// One that is not done, for a message; the window must not be empty.
    [[nodiscard]] const Issued& any_unfinished() const;

    /// Marks next(engine) started. The reference lasts until the window next changes.
    const Entry& start(Engine engine, Cycles at);
    [[nodiscard]] const Entry& at(Engine engine, Count number) const {
        return entries_[index(engine)][number - done_[index(engine)]];
    }
    void finish(Engine engine, Count number);

private:
    enum Store : std::uint8_t { l1_a, l1_b, accumulator, vector_l1, kStores };
    struct alignas(64) Range {
        Count from = 0;
        Count to = 0;
        /// The last instruction of each engine that touched just this range.
        Needs touches{};
        /// Whether another range has held any of it.
        bool overlaps = false;

        [[nodiscard]] bool is(Count begin, Count end) const { return from == begin && to == end; }
        [[nodiscard]] bool meets(Count begin, Count end) const { return from < end && begin < to; }
    };
    /// The ranges of one store that are in use, and which of them was touched last.
    struct Ranges {
        std::vector<Range> all;
        std::size_t latest = 0;
    };

    static constexpr std::size_t index(Engine engine) { return static_cast<std::size_t>(engine); }
    [[nodiscard]] bool are_done(const Needs& needs) const {
        return ((done_[0] - needs[0]) | (done_[1] - needs[1]) | (done_[2] - needs[2]) |
                (done_[3] - needs[3])) >= 0;
    }
    /// Adds it if it is new, and then forgets those that nothing in the window touches.
    std::size_t find_range(std::vector<Range>& ranges, Count from, Count to) const;
    /// Notes the touch, and raises `needs` to the latest instructions that it conflicts with.
    void touch(Engine engine, Store store, Count from, Count size, Needs& needs);
    Engine touch_storage(const Issued& issued, Needs& needs);

    const Machine& machine_;
    Count held_ = 0;
    /// How many of each engine's instructions have got that far.
    std::array<Count, kEngines> added_{};
    std::array<Count, kEngines> started_{};
    std::array<Count, kEngines> done_{};
    std::array<Count, kEngines> done_early_{};
    /// A copy for each engine's next, which is asked for far more often than it changes.
    std::array<Needs, kEngines> next_needs_{};
    std::array<Ring<Entry>, kEngines> entries_;
    std::array<Ranges, kStores> stores_;
};

}  // namespace tpusim
