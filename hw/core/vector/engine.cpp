#include "hw/core/vector/engine.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/vector/text.hpp"

namespace tpusim::vec {
namespace {

/// A long loop pauses this often, so that the run can be stopped.
constexpr int kInstructionsAtOnce = 1 << 14;
constexpr Count kLargestBound = 0xFFFF;

bool names_source(Word word, Source source) {
    return word.operand(0).source == source || word.operand(1).source == source ||
           word.operand(2).source == source;
}

}  // namespace

Engine::Engine(const Machine& machine, bool values)
    : machine_(machine),
      config_(machine.vector),
      has_cluster_(machine.core().paired_vector_core),
      serial_(config_.issue == VectorIssue::serial),
      issue_(serial_ ? serial_issue(config_) : overlapped_issue(config_)),
      length_(config_.max_length) {
    if (values) datapath_.emplace(config_);
}

bool Engine::accept(std::string_view what, Count value, Count lowest, Count highest) {
    if (value >= lowest && value <= highest) return true;
    fault_ = fmt::format("{} {} is out of range; use {} to {}", what, value, lowest, highest);
    return false;
}

bool Engine::load_code(Count address, std::span<const std::uint32_t> words) {
    const auto count = static_cast<Count>(words.size());
    if (!accept("code length", count, 0, config_.imem_words) ||
        !accept("code address", address, 0, config_.imem_words - count)) {
        return false;
    }
    code_.resize(std::max<std::size_t>(code_.size(), address + count));
    std::ranges::copy(words, code_.begin() + address);
    return true;
}

bool Engine::set_base(Count descriptor, Count base) {
    constexpr Count kAddresses = Count{1} << 40;
    if (!accept("descriptor", descriptor, 0, kDescriptors - 1) ||
        !accept("base", base, -kAddresses, kAddresses - 1)) {
        return false;
    }
    descriptors_[descriptor].base = base;
    return true;
}

bool Engine::set_dimension(const DescriptorDimension& field) {
    const Count reach = Count{1} << (config_.stride_bits - 1);
    if (!accept("descriptor", field.descriptor, 0, kDescriptors - 1) ||
        !accept("dimension", field.dimension, 0, kDimensions - 1) ||
        !accept("stride", field.stride, -reach, reach - 1) ||
        !accept("bound", field.bound, 0, kLargestBound)) {
        return false;
    }
    descriptors_[field.descriptor].dimensions[field.dimension] = {field.stride,
                                                                  std::max<Count>(field.bound, 1)};
    return true;
}

Pause Engine::start(Count pc, Cycles now) {
    issue_->resume_at(now);
    if (!accept("start address", pc, 0, config_.imem_words - 1)) return pause(Pause::For::fault);
    first_pc_ = pc_ = pc;
    loop_.reset();
    port_taken_.clear();
    running_ = true;
    return run();
}

Pause Engine::resume(Cycles now) {
    issue_->resume_at(now);
    const Outcome outcome = finish_instruction();
    return outcome ? *outcome : run();
}

void Engine::note_l1_write(Cycles cycle) {
    if (running_ && serial_) port_taken_.push_back(cycle);
}

Pause Engine::pause(Pause::For what, Rest rest) {
    rest_ = rest;
    return {what, issue_->now(), issue_->take_stalled()};
}

Pause Engine::fail(std::string_view code, const std::string& cause) {
    const Count address = word_pc_ % config_.imem_words;
    const std::uint32_t bits = word_.bits();
    fault_ = fmt::format("{} at code word {} ({}): {}", code, address,
                         disassemble_vector_code({&bits, 1}).front(), cause);
    return pause(Pause::For::fault);
}

Pause Engine::run() {
    for (int i = 0; i < kInstructionsAtOnce; ++i) {
        if (loop_ && pc_ == loop_->end) {
            if (--loop_->trips > 0) {
                pc_ = loop_->top;
            } else {
                loop_.reset();
            }
        }
        if (pc_ - first_pc_ >= config_.imem_words) {
            fault_ = fmt::format("the run from code word {} never ends; add a vhalt", first_pc_);
            return pause(Pause::For::fault);
        }
        fetch();
        if (const Outcome outcome = execute()) return *outcome;
    }
    return pause(Pause::For::time);
}

void Engine::fetch() {
    word_pc_ = pc_++;
    const Count address = word_pc_ < config_.imem_words ? word_pc_ : word_pc_ % config_.imem_words;
    word_ = Word(address < std::ssize(code_) ? code_[address] : 0);
}

Engine::Outcome Engine::execute() {
    const Opcode op = word_.opcode();
    if (is_arithmetic(op)) return arithmetic();
    if (op == Opcode::red) return reduction();
    return op <= Opcode::shuf ? move() : control();
}

Engine::Outcome Engine::finish_instruction() {
    // The serial sequencer spends a cycle on leaving each of its waiting states.
    const Cycles leave(serial_ ? 1 : 0);
    switch (std::exchange(rest_, Rest::nothing)) {
        case Rest::nothing: break;
        case Rest::load: move_values(); break;
        case Rest::store: return finish_store();
        case Rest::copy: issue_->work(leave); return start_copy();
        case Rest::barrier: issue_->work(leave); break;
        case Rest::halt:
            issue_->work(leave * 2);
            running_ = false;
            return pause(Pause::For::halt);
    }
    return std::nullopt;
}

Engine::Outcome Engine::arithmetic() {
    if (mode_ == Mode::tree) {
        return fail("F_OPCODE", "tree mode only reduces; put a vsetmode flat before it");
    }
    if (names_source(word_, Source::chain)) {
        return fail("F_CHAIN", "only the later words of a d2 or d4 chain can read chain");
    }
    std::array<Word, kTreeLevels> words{word_};
    const std::span<Word> chain = std::span(words).first(chain_depth(mode_));
    for (Word& later : chain.subspan(1)) {
        fetch();
        later = word_;
        if (names_source(later, Source::vector)) {
            return fail("F_VSRC",
                        "only a chain's first word can name a vector register in a slot; use "
                        "chain, a scalar or a constant");
        }
        if (!is_arithmetic(later.opcode()))
            return fail("F_OPCODE", "a chain holds arithmetic only");
    }
    issue_->arithmetic(chain, length_);
    operations_ += length_ * std::ssize(chain);
    if (datapath_) datapath_->arithmetic(chain, scalars_, length_);
    return std::nullopt;
}

Engine::Outcome Engine::reduction() {
    if (word_.reduction() >= Reduction::any) {
        issue_->control(word_);
    } else if (length_ % kChunk != 0) {
        return fail("F_REDVL", fmt::format("the length is {}; use a multiple of 16", length_));
    } else if (mode_ != Mode::tree) {
        return fail("F_OPCODE", "a reduction needs tree mode; put a vsetmode tree before it");
    } else {
        issue_->reduction(word_, length_);
        operations_ += length_;
    }
    computed_.set(word_.destination());
    if (datapath_) scalars_.s[word_.destination()] = datapath_->reduce(word_, length_);
    return std::nullopt;
}

Engine::Outcome Engine::move() {
    const Opcode op = word_.opcode();
    Count words = ceil_div(length_, kChunk);
    if (op <= Opcode::st) {
        const std::optional<NumberFormat> format = word_.format();
        if (!format || !machine_.vector_converts(*format)) {
            return fail("F_DTYPE", "this core cannot convert that format; see vector.formats");
        }
        if (op != Opcode::cvt) words = words_of(length_, *format);
    } else if (op == Opcode::bcast && word_.operand(0).source != Source::scalar) {
        words = 1;
        computed_.set(word_.destination());
    }
    const Cycles busy = issue_->move(word_, words, length_);
    if (op == Opcode::ld) loaded_words_ += words;
    if (op == Opcode::st) stored_words_ += words;

    // Words may land in L1 at any time, so a load or a store must not run ahead of the clock.
    if (serial_ && op == Opcode::st) {
        store_start_ = issue_->now() - busy;
        return pause(Pause::For::time, Rest::store);
    }
    if (serial_ && op == Opcode::ld && datapath_) return pause(Pause::For::time, Rest::load);
    move_values();
    return std::nullopt;
}

void Engine::move_values() {
    if (datapath_) datapath_->move(word_, descriptors_[word_.descriptor()], scalars_, length_);
}

Engine::Outcome Engine::finish_store() {
    port_taken_.erase(port_taken_.begin(), std::ranges::lower_bound(port_taken_, store_start_));
    if (!port_taken_.empty()) {
        const Cycles end = store_end_around_arrivals();
        if (end > issue_->now()) {
            issue_->stall_until(end);
            return pause(Pause::For::time, Rest::store);
        }
    }
    move_values();
    return std::nullopt;
}

Cycles Engine::store_end_around_arrivals() const {
    const NumberFormat format = word_.format().value_or(NumberFormat::fp16);
    const int writes = format == NumberFormat::fp32 ? 2 : 1;
    const Count beats = ceil_div(words_of(length_, format) / writes, config_.beat_words);
    Cycles cycle = store_start_;
    for (Count beat = 0; beat < beats; ++beat) {
        cycle += config_.store_cycles - 1_cy;
        for (int write = 0; write < writes; ++write, cycle += 1_cy) {
            while (std::binary_search(port_taken_.begin(), port_taken_.end(), cycle)) cycle += 1_cy;
        }
    }
    return cycle;
}

Engine::Outcome Engine::control() {
    issue_->control(word_);
    switch (word_.opcode()) {
        case Opcode::setvl: return set_length();
        case Opcode::loop: return enter_loop();
        case Opcode::setmode: mode_ = word_.mode(); return std::nullopt;
        case Opcode::seti: set_immediate(); return std::nullopt;
        case Opcode::bar: return pause(Pause::For::fills, Rest::barrier);
        case Opcode::halt: return pause(Pause::For::fills, Rest::halt);
        default:
            if (!serial_ || word_.opcode() == Opcode::drain) return start_copy();
            // The last cycle of the fetch repeats until the earlier fill has landed.
            issue_->resume_at(issue_->now() - 1_cy);
            return pause(Pause::For::fills, Rest::copy);
    }
}

Engine::Outcome Engine::set_length() {
    if (computed_[word_.a()]) return fail("F_VL", "a length cannot be computed; set it with vseti");
    const Count length = count_in(scalars_.s[word_.a()]);
    if (length < 1 || length > config_.max_length) {
        return fail("F_VL",
                    fmt::format("the length is {}; use 1 to {}", length, config_.max_length));
    }
    length_ = length;
    return std::nullopt;
}

Engine::Outcome Engine::enter_loop() {
    if (loop_) return fail("F_LOOP", "loops do not nest; unroll the inner one");
    if (computed_[word_.a()]) {
        return fail("F_LOOP", "a trip count cannot be computed; set it with vseti");
    }
    loop_ = {pc_, pc_ + word_.loop_words(), count_in(scalars_.s[word_.a()])};
    return std::nullopt;
}

void Engine::set_immediate() {
    const Word instruction = word_;
    fetch();
    const float value = immediate_value(config_.lane_format, word_.bits());
    if (instruction.operand(0).source == Source::constant) {
        scalars_.k[3] = value;
    } else {
        scalars_.s[instruction.destination()] = value;
        computed_.reset(instruction.destination());
    }
}

Engine::Outcome Engine::start_copy() {
    const Descriptor& descriptor = descriptors_[word_.descriptor()];
    double words = 1;
    for (const auto& dimension : descriptor.dimensions)
        words *= static_cast<double>(dimension.bound);
    issue_->work(config_.walk_cycles);
    if (words > static_cast<double>(config_.max_walk)) {
        return fail("F_LEN",
                    fmt::format("the walk has {} words; split it into walks of {} or fewer", words,
                                config_.max_walk));
    }
    if (!has_cluster_ && word_.opcode() == Opcode::drain && word_.to_own_cluster()) {
        return fail("F_OPCODE", "this vector core has no cluster of its own; give x= and y=");
    }
    copy_ = {word_, descriptor, static_cast<Count>(words)};
    return pause(Pause::For::copy);
}

}  // namespace tpusim::vec
