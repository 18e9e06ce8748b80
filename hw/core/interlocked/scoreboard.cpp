#include "hw/core/interlocked/scoreboard.hpp"

#include <algorithm>
#include <bit>

namespace tpusim {

[[gnu::always_inline]] inline void Scoreboard::touch(Engine engine, Store store, Count from,
                                                     Count size, Needs& needs) {
    if (size <= 0) return;
    const std::size_t own = index(engine);
    const Count to = from + size;
    for (unsigned others = touchers_[store] & ~(1U << own); others != 0; others &= others - 1) {
        const int other = std::countr_zero(others);
        const Ring<Touch>& earlier = touches_[store][other];
        for (Count i = earlier.size() - 1; i >= 0; --i) {
            if (earlier[i].from >= to || earlier[i].to <= from) continue;
            needs[other] = std::max(needs[other], earlier[i].number + 1);
            break;
        }
    }
    Ring<Touch>& touches = touches_[store][own];
    while (!touches.empty() && touches.front().number < done_[own]) touches.pop();
    touches.push({from, to, added_[own]});
    touchers_[store] |= 1U << own;
}

Engine Scoreboard::touch_storage(const Issued& issued, Needs& needs) {
    const auto l1 = [](Side side) { return side == Side::a ? l1_a : l1_b; };
    if (const auto* fill = issued.as<Fill>()) {
        touch(Engine::fill, l1(fill->side), issued.l1(fill->side), fill->entries, needs);
        return Engine::fill;
    }
    if (const auto* gemm = issued.as<Gemm>()) {
        touch(Engine::sweep, l1_a, issued.l1_a, gemm->gm * gemm->nk, needs);
        touch(Engine::sweep, l1_b, issued.l1_b, gemm->gn * gemm->nk, needs);
        touch(Engine::sweep, accumulator, issued.accumulator, gemm->gm * gemm->gn, needs);
        return Engine::sweep;
    }
    if (const auto* drain = issued.as<Drain>()) {
        touch(Engine::drain, accumulator, issued.accumulator, drain->subtiles, needs);
        if (std::holds_alternative<Transfer>(drain->to)) {
            const Bytes size = machine_.subtile_bytes(drain->format) * drain->subtiles;
            touch(Engine::drain, vector_l1, issued.address, size.count() / kWordBytes.count(),
                  needs);
        }
        return Engine::drain;
    }
    if (const auto* run = issued.as<VectorRun>()) {
        touch(Engine::vector, vector_l1, issued.vector_l1, run->taken_words, needs);
        touch(Engine::vector, l1(run->fed_side), issued.l1(run->fed_side), run->fed_entries, needs);
    }
    return Engine::vector;
}

void Scoreboard::add(const Issued& issued, bool opens_instance) {
    Needs needs{};
    const std::size_t own = index(touch_storage(issued, needs));
    if (started_[own] == added_[own]) next_needs_[own] = needs;
    Entry& entry = entries_[own].extend();
    entry.issued = issued;
    entry.issued.opens_instance = opens_instance;
    entry.number = added_[own]++;
    entry.done = false;
    entry.needs = needs;
    ++held_;
}

const Issued& Scoreboard::any_unfinished() const {
    const auto* busy = std::find_if(entries_.begin(), entries_.end(),
                                    [](const Ring<Entry>& each) { return !each.empty(); });
    return busy->front().issued;
}

const Scoreboard::Entry& Scoreboard::start(Engine engine, Cycles at) {
    const std::size_t own = index(engine);
    Entry& entry = entries_[own][started_[own]++ - done_[own]];
    entry.started = at;
    if (has_next(engine)) next_needs_[own] = next(engine).needs;
    return entry;
}

void Scoreboard::finish(Engine engine, Count number) {
    Ring<Entry>& entries = entries_[index(engine)];
    Count& done = done_[index(engine)];
    entries[number - done].done = true;
    for (; !entries.empty() && entries.front().done; ++done, --held_) entries.pop();
}

}  // namespace tpusim
