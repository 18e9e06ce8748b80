#include "hw/core/vector/runner.hpp"

#include <fmt/format.h>

namespace tpusim::vec {

Runner::Runner(Context& context, Unit& owner)
    : context_(context), owner_(owner), engine_(context.machine, context.values) {}

void Runner::configure(const Issued& envelope, InstructionStream::Code code, Cycles now) {
    bool accepted = false;
    if (const auto* block = envelope.as<VectorCode>()) {
        std::span<const std::uint32_t> words = block->words;
        const Count first = code == InstructionStream::Code::whole ? 0 : envelope.address;
        if (code == InstructionStream::Code::word_by_word) words = words.subspan(first, 1);
        accepted = engine_.load_code(block->address + first, words);
    } else if (const auto* base = envelope.as<DescriptorBase>()) {
        accepted = engine_.set_base(base->descriptor, envelope.address);
    } else {
        accepted = engine_.set_dimension(*envelope.as<DescriptorDimension>());
    }
    if (!accepted) fail(now, context_.describe(*envelope.instruction) + ": " + engine_.fault());
}

void Runner::start(const Issued& run, Cycles now, Cycles from) {
    run_ = run;
    context_.meter.vector_holds(owner_.stalls().unit(), run.vector_l1,
                                run.as<VectorRun>()->taken_words);
    owner_.stalls().enter(now, Cause::working, run_.id());
    pause_ = engine_.start(run.as<VectorRun>()->pc, from);
}

void Runner::resume(Cycles now) {
    owner_.stalls().enter(now, Cause::working, run_.id());
    pause_ = engine_.resume(now);
}

void Runner::reach_pause(Cause waiting) {
    StallCounter& stalls = owner_.stalls();
    if (pause_.stalled > 0_cy) stalls.enter(pause_.at - pause_.stalled, Cause::hazard, run_.id());
    stalls.enter(pause_.at, waiting, run_.id());
    context_.figures.counters.vector_operations += engine_.take_operations();
    context_.meter.vector_work(engine_.take_loaded_words(), engine_.take_stored_words());
    if (pause_.what == Pause::For::fault) fail(pause_.at, engine_.fault());
    if (pause_.what == Pause::For::copy) count_copy();
}

void Runner::count_copy() {
    const Copy& copy = engine_.copy();
    const Bytes size = kWordBytes * copy.words;
    Counters& counters = context_.figures.counters;
    AccessMeter& meter = context_.meter;
    meter.vector_holds(owner_.stalls().unit(), copy.word.l1_word(), copy.words);
    if (copy.is_transfer()) {
        counters.transfer_bytes += size.count();
        return;
    }
    (copy.is_fill() ? counters.vector_fill_bytes : counters.drain_bytes) += size.count();
    context_.figures.instructions[run_.id()].moved += size;
    if (copy.is_fill()) return meter.vector_fill(copy.descriptor.base, size);
    meter.vector_drain(copy.descriptor.base, size);
}

void Runner::require_memory(Count address, Count words) const {
    const Machine& machine = context_.machine;
    const bool on_chip = machine.has_addressed_store() && address >= kOnChipBase;
    const Count end =
        on_chip ? kOnChipBase + machine.addressed_store_size().count() : machine.gmem.size.count();
    const bool aligned = address % kWordBytes.count() == 0;
    if (aligned && address >= 0 && address + (kWordBytes * words).count() <= end) return;
    const Copy& copy = engine_.copy();
    fail(pause_.at,
         fmt::format("a {} through d{} reaches address {:#x}{}; correct its base or strides",
                     copy.is_fill() ? "vfill" : "vdrain", copy.word.descriptor(), address,
                     aligned ? ", and leaves memory" : ", which is no multiple of 32"));
}

void Runner::fail(Cycles now, const std::string& what) const {
    context_.fault("fault", now, owner_.label() + ": " + what);
}

}  // namespace tpusim::vec
