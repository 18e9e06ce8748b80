#include "analytic/vector/tracker.hpp"

#include <algorithm>

#include "analytic/vector/issue_clock.hpp"

namespace tpusim {
namespace {

using vec::Opcode;

/// A scalar register holds a count in its low 24 bits.
constexpr std::uint32_t kCountMask = 0xffffff;
/// The first pass settles the length and the mode, the second the lanes; the third repeats.
constexpr Count kLoopPasses = 3;

SegmentEnd segment_end(vec::Word word) {
    switch (word.opcode()) {
        case Opcode::fill: return SegmentEnd::fill;
        case Opcode::drain: return word.to_unit() ? SegmentEnd::send : SegmentEnd::drain;
        case Opcode::bar: return SegmentEnd::barrier;
        default: return SegmentEnd::halt;
    }
}

}  // namespace

Count WalkDescriptor::words() const {
    Count product = 1;
    for (const Count bound : bounds) product = checked_mul(product, std::max<Count>(bound, 1));
    return product;
}

struct VectorTracker::Reading {
    IssueClock clock;
    RunProfile profile;
    bool looping = false;
    bool halted = false;
    Registers set;
};

VectorTracker::VectorTracker(const Machine& machine)
    : vector_core_(&machine.vector), length_(machine.vector.max_length) {}

void VectorTracker::load(const Operation& operation) {
    if (const auto* code = std::get_if<VectorCode>(&operation)) {
        code_.resize(std::max<std::size_t>(code_.size(), code->address + code->words.size()));
        std::ranges::copy(code->words, code_.begin() + code->address);
        const Count end =
            std::min(code->address + std::ssize(code->words), std::ssize(doubts_.code));
        for (Count pc = code->address; pc < end; ++pc) doubts_.code[pc] = false;
    } else if (const auto* base = std::get_if<DescriptorBase>(&operation)) {
        descriptors_.at(base->descriptor).base = &base->base;
        doubts_.bases.reset(base->descriptor);
    } else if (const auto* dimension = std::get_if<DescriptorDimension>(&operation)) {
        WalkDescriptor& descriptor = descriptors_.at(dimension->descriptor);
        descriptor.strides.at(dimension->dimension) = dimension->stride;
        descriptor.bounds.at(dimension->dimension) = dimension->bound;
        doubts_.dimensions[dimension->descriptor].reset(dimension->dimension);
    }
}

void VectorTracker::merge(const VectorTracker& other) {
    const Doubts& theirs = other.doubts_;
    if (code_ != other.code_ || doubts_.code != theirs.code) {
        const Count words = std::max({std::ssize(code_), std::ssize(other.code_),
                                      std::ssize(doubts_.code), std::ssize(theirs.code)});
        doubts_.code.resize(words);
        for (Count pc = 0; pc < words; ++pc) {
            const bool doubted = pc < std::ssize(theirs.code) && theirs.code[pc];
            if (doubted || bits_at(pc) != other.bits_at(pc)) doubts_.code[pc] = true;
        }
    }
    doubts_.bases |= theirs.bases;
    for (std::size_t d = 0; d < descriptors_.size(); ++d) {
        const WalkDescriptor& a = descriptors_[d];
        const WalkDescriptor& b = other.descriptors_[d];
        if (a.base != b.base) doubts_.bases.set(d);
        doubts_.dimensions[d] |= theirs.dimensions[d];
        for (std::size_t i = 0; i < a.bounds.size(); ++i) {
            if (a.bounds[i] != b.bounds[i] || (a.bounds[i] > 1 && a.strides[i] != b.strides[i])) {
                doubts_.dimensions[d].set(i);
            }
        }
    }
    doubts_.registers |= theirs.registers;
    for (std::size_t i = 0; i < scalars_.size(); ++i) {
        if (scalars_[i] != other.scalars_[i]) doubts_.registers.set(i);
    }
    if (length_ != other.length_) doubts_.registers.set(kLength);
    if (mode_ != other.mode_) doubts_.registers.set(kMode);
}

std::uint32_t VectorTracker::fetch(Count pc, Reading& reading) const {
    if (pc < std::ssize(doubts_.code) && doubts_.code[pc]) reading.profile.varying = Varying::work;
    return bits_at(pc);
}

void VectorTracker::read_register(std::size_t number, Reading& reading) const {
    if (reading.set[number]) return;
    reading.profile.inherits = true;
    if (doubts_.registers[number]) reading.profile.varying = Varying::work;
}

void VectorTracker::set_register(std::size_t number, Reading& reading) {
    reading.set.set(number);
    doubts_.registers.reset(number);
}

std::uint32_t VectorTracker::bits_at(Count pc) const {
    return pc < std::ssize(code_) ? code_[pc] : vec::halt();
}

RunProfile VectorTracker::run(Count pc) {
    Reading reading{IssueClock(*vector_core_)};
    reading.profile.parts.emplace_back();
    while (!reading.halted) pc = read_instruction(pc, reading);
    // Its other executions may set other registers, or other values.
    if (reading.profile.varying == Varying::work) doubts_.registers.set();
    return std::move(reading.profile);
}

Count VectorTracker::read_instruction(Count pc, Reading& reading) {
    std::array<vec::Word, vec::chain_depth(vec::Mode::d4)> chain;
    chain.front() = vec::Word(fetch(pc, reading));
    const vec::Word word = chain.front();
    const Opcode op = word.opcode();
    if (op >= Opcode::bar) {
        close_segment(word, reading);
        return pc + 1;
    }
    if (vec::is_arithmetic(op)) read_register(kMode, reading);
    if (op <= Opcode::shuf) read_register(kLength, reading);
    const int words = vec::is_arithmetic(op) ? vec::chain_depth(mode_) : 1;
    for (int i = 1; i < words; ++i) chain[i] = vec::Word(fetch(pc + i, reading));
    reading.clock.compute(std::span(chain).first(words), length_);

    if (vec::is_arithmetic(op) || (op == Opcode::red && word.reduction() < vec::Reduction::any)) {
        reading.profile.operations = checked_add(reading.profile.operations, words * length_);
    } else if (op == Opcode::ld || op == Opcode::st) {
        (op == Opcode::ld ? reading.profile.loaded_words : reading.profile.stored_words) +=
            vec::words_of(length_, word.format().value_or(NumberFormat::fp16));
    } else if (op == Opcode::setvl) {
        read_register(word.a(), reading);
        set_register(kLength, reading);
        length_ = std::clamp<Count>(scalars_[word.a()], 1, vector_core_->max_length);
    } else if (op == Opcode::setmode) {
        set_register(kMode, reading);
        mode_ = word.mode();
    } else if (op == Opcode::loop && !reading.looping) {
        return read_loop(pc, reading);
    } else if (op == Opcode::seti) {
        if (word.operand(0).source != vec::Source::constant) {
            set_register(word.destination(), reading);
            scalars_[word.destination()] = fetch(pc + 1, reading) & kCountMask;
        }
        return pc + 2;
    }
    return pc + words;
}

Count VectorTracker::read_loop(Count pc, Reading& reading) {
    const vec::Word word(bits_at(pc));
    read_register(word.a(), reading);
    const Count trips = std::max<Count>(scalars_[word.a()], 1);
    const Count end = pc + 1 + word.loop_words();
    RunProfile& profile = reading.profile;
    Count next = end;
    const auto pass = [&] {
        reading.looping = true;
        for (next = pc + 1; next < end && !reading.halted;) next = read_instruction(next, reading);
        reading.looping = false;
    };
    for (Count trip = 0; trip < std::min(trips, kLoopPasses - 1); ++trip) pass();
    // A loop closes only where an instruction ends exactly at its last word.
    if (trips < kLoopPasses || reading.halted || next != end) return next;

    const IssueClock before = reading.clock;
    const std::array totals = {&profile.operations, &profile.loaded_words, &profile.stored_words};
    const std::array totals_before = {*totals[0], *totals[1], *totals[2]};
    profile.parts.emplace_back();
    pass();
    const Count further = trips - kLoopPasses;
    for (std::size_t i = 0; i < totals.size(); ++i) {
        *totals[i] = checked_add(*totals[i], checked_mul(*totals[i] - totals_before[i], further));
    }
    if (profile.parts.back().segments.empty()) {
        profile.parts.pop_back();
        reading.clock.extrapolate(before, further);
    } else {
        profile.parts.back().times += further;
        profile.parts.emplace_back();
    }
    return next;
}

void VectorTracker::close_segment(vec::Word word, Reading& reading) {
    const SegmentEnd end = segment_end(word);
    Walk walk{word};
    if (word.opcode() == Opcode::fill || word.opcode() == Opcode::drain) {
        walk.descriptor = descriptors_[word.descriptor()];
        walk.words = std::min(walk.descriptor.words(), vector_core_->max_walk);
        Varying& varying = reading.profile.varying;
        if (doubts_.bases[word.descriptor()]) varying = std::max(varying, Varying::addresses);
        if (doubts_.dimensions[word.descriptor()].any()) varying = Varying::work;
    }
    reading.profile.parts.back().segments.push_back(reading.clock.close(end, walk));
    reading.halted = end == SegmentEnd::halt;
}

}  // namespace tpusim
