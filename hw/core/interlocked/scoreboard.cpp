#include "hw/core/interlocked/scoreboard.hpp"

#include <algorithm>
#include <bit>

namespace tpusim {

Engine Scoreboard::note_storage(Entry& entry) const {
    constexpr std::size_t kAccumulator = 2;
    constexpr std::size_t kVectorL1 = 3;
    const Issued& issued = entry.issued;
    const auto touch = [&](std::size_t storage, Count from, Count size) {
        entry.touches[storage] = {from, from + size};
        entry.stores |= 1U << storage;
    };
    const auto touch_l1 = [&](Side side, Count entries) {
        touch(static_cast<std::size_t>(side), issued.l1(side), entries);
    };
    if (const auto* fill = issued.as<Fill>()) {
        touch_l1(fill->side, fill->entries);
        return Engine::fill;
    }
    if (const auto* gemm = issued.as<Gemm>()) {
        touch_l1(Side::a, gemm->gm * gemm->nk);
        touch_l1(Side::b, gemm->gn * gemm->nk);
        touch(kAccumulator, issued.accumulator, gemm->gm * gemm->gn);
        return Engine::sweep;
    }
    if (const auto* drain = issued.as<Drain>()) {
        touch(kAccumulator, issued.accumulator, drain->subtiles);
        if (std::holds_alternative<Transfer>(drain->to)) {
            const Bytes size = machine_.subtile_bytes(drain->format) * drain->subtiles;
            touch(kVectorL1, issued.address, size.count() / kWordBytes.count());
        }
        return Engine::drain;
    }
    if (const auto* run = issued.as<VectorRun>()) {
        touch(kVectorL1, issued.vector_l1, run->taken_words);
        touch_l1(run->fed_side, run->fed_entries);
    }
    return Engine::vector;
}

void Scoreboard::add(const Issued& issued) {
    Entry entry;
    entry.issued = issued;
    Queue& own = queue(note_storage(entry));
    const auto conflicts = [&](const Entry& earlier) {
        for (unsigned both = entry.stores & earlier.stores; both != 0; both &= both - 1) {
            const int i = std::countr_zero(both);
            const auto [from, to] = entry.touches[i];
            if (std::max(from, earlier.touches[i].from) < std::min(to, earlier.touches[i].to))
                return true;
        }
        return false;
    };
    for (std::size_t engine = 0; engine < kEngines; ++engine) {
        const Queue& other = queues_[engine];
        if (&other == &own || (other.stores & entry.stores) == 0) continue;
        Count latest = other.entries.size();
        while (latest > 0 && !conflicts(other.entries[latest - 1])) --latest;
        entry.needs[engine] = other.done + latest;
    }
    entry.number = own.done + own.entries.size();
    own.entries.push(entry);
    own.stores |= entry.stores;
    ++held_;
}

bool Scoreboard::is_ready(const Entry& entry) const {
    for (std::size_t engine = 0; engine < kEngines; ++engine) {
        if (queues_[engine].done < entry.needs[engine]) return false;
    }
    return true;
}

const Issued& Scoreboard::any_unfinished() const {
    const auto* busy = std::find_if(queues_.begin(), queues_.end(),
                                    [](const Queue& each) { return !each.entries.empty(); });
    return busy->entries.front().issued;
}

const Scoreboard::Entry& Scoreboard::start(Engine engine, Cycles at) {
    Queue& of = queue(engine);
    Entry& entry = of.entries[of.started++ - of.done];
    entry.started = at;
    return entry;
}

void Scoreboard::finish(Engine engine, Count number) {
    Queue& of = queue(engine);
    of.entries[number - of.done].done = true;
    for (; !of.entries.empty() && of.entries.front().done; ++of.done, --held_) of.entries.pop();
}

}  // namespace tpusim
