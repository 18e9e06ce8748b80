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

    struct Entry {
        Issued issued;
        /// Its position among its engine's instructions.
        Count number = 0;
        Cycles started;
        bool done = false;

    private:
        friend class Scoreboard;
        struct Span {
            Count from = 0;
            Count to = 0;
        };
        /// One bit for each of `touches` that is set.
        unsigned stores = 0;
        /// In both sides of L1, the accumulator and the vector L1.
        std::array<Span, 4> touches{};
        /// By engine: how many of its instructions must be done first.
        std::array<Count, kEngines> needs{};
    };

    explicit Scoreboard(const Machine& machine) : machine_(machine) {}

    [[nodiscard]] bool has_room() const { return held_ < machine_.dispatch.instruction_queue; }
    [[nodiscard]] bool empty() const { return held_ == 0; }
    void add(const Issued& issued);

    /// The engine's first instruction that has not started, if there is one.
    [[nodiscard]] const Entry* next(Engine engine) const {
        const Queue& of = queue(engine);
        return of.started - of.done < of.entries.size() ? &of.entries[of.started - of.done]
                                                        : nullptr;
    }
    [[nodiscard]] bool is_ready(const Entry& entry) const;
    /// Whether `entry` has to wait for that instruction.
    [[nodiscard]] static bool needs(const Entry& entry, Engine engine, Count number) {
        return number < entry.needs[static_cast<std::size_t>(engine)];
    }
    [[nodiscard]] bool running(Engine engine) const {
        return queue(engine).started > queue(engine).done;
    }
    /// The number of the engine's oldest instruction that is not done.
    [[nodiscard]] Count oldest(Engine engine) const { return queue(engine).done; }
    /// One that is not done, for a message; the window must not be empty.
    [[nodiscard]] const Issued& any_unfinished() const;

    /// Marks next(engine) started. The reference lasts until the window next changes.
    const Entry& start(Engine engine, Cycles at);
    [[nodiscard]] const Entry& at(Engine engine, Count number) const {
        return queue(engine).entries[number - queue(engine).done];
    }
    void finish(Engine engine, Count number);

private:
    struct Queue {
        Ring<Entry> entries;
        Count started = 0;
        Count done = 0;
        /// What any of its entries has touched.
        unsigned stores = 0;
    };

    Queue& queue(Engine engine) { return queues_[static_cast<std::size_t>(engine)]; }
    [[nodiscard]] const Queue& queue(Engine engine) const {
        return queues_[static_cast<std::size_t>(engine)];
    }
    Engine note_storage(Entry& entry) const;

    const Machine& machine_;
    std::array<Queue, kEngines> queues_;
    Count held_ = 0;
};

}  // namespace tpusim
