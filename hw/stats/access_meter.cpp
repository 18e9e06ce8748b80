#include "hw/stats/access_meter.hpp"

#include <utility>

#include "isa/program/sweep.hpp"

namespace tpusim {

void AccessMeter::attach(const Program& program, const Machine& machine) {
    machine_ = &machine;
    tags_ = TensorTags(program);
}

void AccessMeter::open(const Stage& stage) {
    operands_ = tags_.of(stage);
    tallies_.assign(instruction_count(stage), {});
}

void AccessMeter::close(StageFigures& figures) {
    for (const Tally& tally : std::exchange(tallies_, {})) {
        if (tally.instruction == nullptr) continue;
        if (const auto* fill = std::get_if<Fill>(&tally.instruction->operation)) {
            count_fills(tally, *fill);
        } else {
            count_sweeps(tally, std::get<Gemm>(tally.instruction->operation), figures.counters);
        }
    }
    figures.accesses = std::exchange(counts_, {});
    figures.levels = footprints_.take(*machine_);
}

[[gnu::noinline]] AccessMeter::Tally AccessMeter::first_tally(
    const Instruction& instruction) const {
    const auto hold = [](Bytes slot, Count slots) { return Tally::Hold{slot, slot * slots}; };
    if (const auto* fill = std::get_if<Fill>(&instruction.operation)) {
        return {
            .instruction = &instruction,
            .a = hold(machine_->entry_bytes(machine_->held_format(fill->format)), fill->entries)};
    }
    const Gemm& gemm = std::get<Gemm>(instruction.operation);
    return {.instruction = &instruction,
            .a = hold(machine_->entry_bytes(gemm.format_of(Side::a)), gemm.gm * gemm.nk),
            .b = hold(machine_->entry_bytes(gemm.format_of(Side::b)), gemm.gn * gemm.nk),
            .sums = hold(machine_->subtile_bytes(NumberFormat::fp32), gemm.gm * gemm.gn)};
}

AccessMeter::Tally& AccessMeter::tally_of(const Issued& issued) {
    Tally& tally = tallies_[issued.id()];
    if (tally.instruction == nullptr) tally = first_tally(*issued.instruction);
    ++tally.executions;
    return tally;
}

void AccessMeter::fill(int unit, const Issued& issued, Bytes asked) {
    using enum Footprints::Store;
    Tally& tally = tally_of(issued);
    (issued.address < kOnChipBase ? tally.asked_of_gmem : tally.asked_on_chip) += asked;
    const Side side = issued.as<Fill>()->side;
    footprints_.touch(unit, side == Side::a ? l1_a : l1_b, tally.a.slot * issued.l1(side),
                      tally.a.size);
}

void AccessMeter::sweep(int unit, const Issued& issued) {
    using enum Footprints::Store;
    Tally& tally = tally_of(issued);
    if (!issued.accumulate) ++tally.overwrites;
    footprints_.touch(unit, l1_a, tally.a.slot * issued.l1_a, tally.a.size);
    footprints_.touch(unit, l1_b, tally.b.slot * issued.l1_b, tally.b.size);
    footprints_.touch(unit, accumulator, tally.sums.slot * issued.accumulator, tally.sums.size);
}

void AccessMeter::count_fills(const Tally& tally, const Fill& fill) {
    TensorAccesses& tensor = counts_.of(operands_[tally.instruction->id].of(fill.side));
    tensor[memory_level(0, *machine_)].reads += tally.asked_of_gmem;
    tensor[memory_level(kOnChipBase, *machine_)].reads += tally.asked_on_chip;
    tensor[Storage::l1].fills += tally.a.size * tally.executions;
}

void AccessMeter::count_sweeps(const Tally& tally, const Gemm& gemm, Counters& counters) {
    const OperandTags& operands = operands_[tally.instruction->id];
    const SweepCounts each = sweep_counts(gemm, *machine_);
    const Count a_reads = checked_mul(each.a_reads, tally.executions);
    const Count b_reads = checked_mul(each.b_reads, tally.executions);
    const Count updates = checked_mul(each.updates, tally.executions);
    const Count first_touches = checked_mul(gemm.gm * gemm.gn, tally.overwrites);

    counts_.of(operands.of(Side::a))[Storage::l1].reads += tally.a.slot * a_reads;
    counts_.of(operands.of(Side::b))[Storage::l1].reads += tally.b.slot * b_reads;
    Accesses& sums = counts_.of(operands.result)[Storage::accumulator];
    sums.updates += tally.sums.slot * updates;
    sums.reads += tally.sums.slot * (updates - first_touches);
    counts_.first_touches += tally.sums.slot * first_touches;

    const auto add = [](Count& counter, Count times, Count amount) {
        counter = checked_add(counter, checked_mul(times, amount));
    };
    add(counters.macs, tally.executions, each.macs);
    add(counters.l1_a_reads, a_reads, machine_->entry_elements());
    add(counters.l1_b_reads, b_reads, machine_->entry_elements());
    add(counters.accumulator_updates, updates, machine_->subtile_elements());
    add(counters.accumulator_reads, updates - first_touches, machine_->subtile_elements());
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
