#include "hw/core/interlocked/scoreboard.hpp"

#include <algorithm>

namespace tpusim {

[[gnu::noinline]] std::size_t Scoreboard::find_range(std::vector<Range>& ranges, Count from,
                                                     Count to) const {
    const auto known =
        std::ranges::find_if(ranges, [&](const Range& each) { return each.is(from, to); });
    if (known != ranges.end()) return known - ranges.begin();
    std::erase_if(ranges, [&](const Range& each) { return are_done(each.touches); });
    Range fresh{from, to};
    for (Range& each : ranges) {
        if (each.meets(from, to)) each.overlaps = fresh.overlaps = true;
    }
    ranges.push_back(fresh);
    return ranges.size() - 1;
}

[[gnu::always_inline]] inline void Scoreboard::touch(Engine engine, Store store, Count from,
                                                     Count size, Needs& needs) {
    if (size <= 0) return;
    const Count to = from + size;
    auto& [ranges, latest] = stores_[store];
    // A ring is used in turn, so it is mostly the last range found or the next.
    if (ranges.empty() || !ranges[latest].is(from, to)) {
        latest = latest + 1 < ranges.size() ? latest + 1 : 0;
        if (ranges.empty() || !ranges[latest].is(from, to)) latest = find_range(ranges, from, to);
    }
    const auto wait_for = [&](const Range& range) {
        for (std::size_t other = 0; other < kEngines; ++other) {
            if (other != index(engine)) needs[other] = std::max(needs[other], range.touches[other]);
        }
    };
    Range& range = ranges[latest];
    wait_for(range);
    if (range.overlaps) {
        for (const Range& each : ranges) {
            if (each.meets(from, to)) wait_for(each);
        }
    }
    range.touches[index(engine)] = added_[index(engine)] + 1;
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
    entry.done_early = false;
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
    const std::size_t own = index(engine);
    Ring<Entry>& entries = entries_[own];
    if (number != done_[own]) {
        entries[number - done_[own]].done_early = true;
        ++done_early_[own];
        return;
    }
    for (;; --done_early_[own]) {
        entries.drop();
        ++done_[own];
        --held_;
        if (done_early_[own] == 0 || !entries.front().done_early) return;
    }
}

}  // namespace tpusim
