#include "hw/stats/access_meter.hpp"

#include <utility>

#include "isa/program/sweep.hpp"

namespace tpusim {

void AccessMeter::attach(const Program& program, const Machine& machine) {
    machine_ = &machine;
    tags_ = TensorTags(program);
}

void AccessMeter::close(StageFigures& figures) {
    figures.accesses = std::exchange(counts_, {});
    figures.levels = footprints_.take(*machine_);
}

void AccessMeter::hold_entries(int unit, const Issued& issued, Side side, Count entries,
                               Bytes entry) {
    using enum Footprints::Store;
    footprints_.touch(unit, side == Side::a ? l1_a : l1_b, entry * issued.l1(side),
                      entry * entries);
}

void AccessMeter::fill(int unit, const Issued& issued, Bytes asked) {
    const Fill& fill = *issued.as<Fill>();
    const Bytes entry = machine_->entry_bytes(machine_->held_format(fill.format));
    TensorAccesses& tensor = counts_.of(operands_[issued.id()].of(fill.side));
    tensor[memory_level(issued.address, *machine_)].reads += asked;
    tensor[Storage::l1].fills += entry * fill.entries;
    hold_entries(unit, issued, fill.side, fill.entries, entry);
}

void AccessMeter::sweep(int unit, const Issued& issued) {
    const Gemm& gemm = *issued.as<Gemm>();
    const OperandTags& operands = operands_[issued.id()];
    const SweepCounts each = sweep_counts(gemm, *machine_);
    for (const Side side : {Side::a, Side::b}) {
        const Bytes entry = machine_->entry_bytes(gemm.format_of(side));
        counts_.of(operands.of(side))[Storage::l1].reads +=
            entry * (side == Side::a ? each.a_reads : each.b_reads);
        hold_entries(unit, issued, side, (side == Side::a ? gemm.gm : gemm.gn) * gemm.nk, entry);
    }
    const Bytes subtile = machine_->subtile_bytes(NumberFormat::fp32);
    const Bytes tile = subtile * gemm.gm * gemm.gn;
    Accesses& sums = counts_.of(operands.result)[Storage::accumulator];
    sums.updates += subtile * each.updates;
    sums.reads += subtile * each.updates - (issued.accumulate ? 0_B : tile);
    if (!issued.accumulate) counts_.first_touches += tile;
    footprints_.touch(unit, Footprints::Store::accumulator, subtile * issued.accumulator, tile);
}

void AccessMeter::drain(const Issued& issued, Bytes size) {
    if (size == 0_B) return;
    TensorAccesses& tensor = counts_.of(operands_[issued.id()].result);
    tensor[memory_level(issued.address, *machine_)].updates += size;
}

void AccessMeter::vector_fill(Count address, Bytes size) {
    TensorAccesses& tensor = counts_.of(tags_.at(address, TensorTag::vector));
    tensor[memory_level(address, *machine_)].reads += size;
    tensor[Storage::vector_l1].fills += size;
}

void AccessMeter::vector_drain(Count address, Bytes size) {
    TensorAccesses& tensor = counts_.of(tags_.at(address, TensorTag::vector));
    tensor[memory_level(address, *machine_)].updates += size;
}

void AccessMeter::move(Count from, Count to, Bytes size) {
    counts_.of(tags_.at(from, TensorTag::result))[memory_level(from, *machine_)].reads += size;
    counts_.of(tags_.at(to, TensorTag::result))[memory_level(to, *machine_)].updates += size;
}

void AccessMeter::vector_work(Count loaded_words, Count stored_words) {
    if (loaded_words == 0 && stored_words == 0) return;
    vector_l1().add({.reads = kWordBytes * loaded_words, .updates = kWordBytes * stored_words});
}

void AccessMeter::vector_holds(int unit, Count first_word, Count words) {
    if (words == 0) return;
    footprints_.touch(unit, Footprints::Store::vector_l1, kWordBytes * first_word,
                      kWordBytes * words);
}

}  // namespace tpusim
