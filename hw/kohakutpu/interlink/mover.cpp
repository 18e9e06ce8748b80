#include "hw/kohakutpu/interlink/mover.hpp"

#include <utility>

namespace tpusim::interlink {
namespace {

/// From the start until the walker is at its first word.
constexpr Cycles kFirstWordCycles{3};
/// From the cycle in which nothing is left until the mover is idle.
constexpr Cycles kFinishCycles{2};
/// From a burst's acknowledgement until the mover's count shows it.
constexpr Cycles kCountCycles{2};
constexpr Count kQueuedWriteRuns = 128 + kQueueStages;
constexpr Count kUnacknowledgedRuns = 32;

bool extends(MemoryInterface::Burst run, Count address) {
    return run.words > 0 && run.words < kMoveRunWords && address % kMovePage.count() != 0 &&
           address == run.address + (kWordBytes * run.words).count();
}

}  // namespace

Mover::Mover(Fabric& fabric, Module& owner, MemoryInterface& memory, DispatchLink& dispatch)
    : fabric_(fabric), owner_(owner), memory_(memory), dispatch_(dispatch) {}

void Mover::attach() {
    if (channel_ < 0) channel_ = memory_.attach(*this, MemoryInterface::Kind::engine);
}

void Mover::start(const MoveWords& move, Count from, Count to, Cycles at) {
    attach();
    Bytes size = kWordBytes;
    for (const MoveWords::Dimension& dimension : move.dimensions) size = size * dimension.size;
    fabric_.context.meter.move(from, to, size);
    fabric_.context.figures.counters.mover_bytes += size.count();
    remote_ = is_linked(fabric_.context.machine) && mesh_of(to) != fabric_.addressed_as();
    move_ = &move;
    from_ = fabric_.own_address(from);
    to_ = remote_ ? to : fabric_.own_address(to);
    indices_ = {};
    phase_ = Phase::walking;
    started_at_ = at;
    fabric_.show({.at = at, .kind = "move"});
    owner_.wake_at(at + kFirstWordCycles);
}

// Every stage is a register, so each acts on what the cycle began with.
void Mover::clock(Tick& tick) {
    if (phase_ == Phase::idle || !tick.reached(started_at_ + kFirstWordCycles)) return;
    while (tick.reached(acknowledgements_.ready_at())) unacknowledged_ -= acknowledgements_.pop();
    if (finished()) {
        const Cycles idle_at = tick.now + kFinishCycles;
        phase_ = Phase::idle;
        busy_ += idle_at - started_at_;
        fabric_.show({.at = idle_at, .kind = "move_done"});
        return dispatch_.step_done(idle_at);
    }
    const bool commands_full = commands_.size() >= kQueuedWriteRuns;
    const bool buffer_full = reserved_ >= kMoveBufferWords;
    const bool starved = starved_;
    write(tick);
    if (starved_ != starved) tick.acted();
    std::optional<Run> closed;
    if (phase_ == Phase::walking) {
        closed = walk(tick, commands_full, buffer_full, starved);
    } else if (phase_ == Phase::flushing) {
        closed = flush(tick, commands_full);
    }
    pass_reads(tick, closed);
}

bool Mover::finished() const {
    return phase_ == Phase::draining && reserved_ == 0 && unacknowledged_ == 0;
}

bool Mover::can_read() const { return !registered_ || !skidded_; }

std::optional<Mover::Run> Mover::walk(Tick& tick, bool commands_full, bool buffer_full,
                                      bool starved) {
    const bool closes_read = read_run_.words > 0 && !extends(read_run_, from_);
    const bool closes_write =
        write_run_.words > 0 && !(move_->coalesce && extends(write_run_, to_));
    if (closes_write && commands_full) {
        // The writes wait for words that the open run has yet to ask for, so it is cut short.
        if (!starved || read_run_.words == 0 || !can_read()) return std::nullopt;
        tick.acted();
        return std::exchange(read_run_, {});
    }
    if (buffer_full || (closes_read && !can_read())) return std::nullopt;
    tick.acted();
    std::optional<Run> closed;
    if (closes_read) closed = std::exchange(read_run_, {});
    if (closes_write) close_write_run(tick.now);
    if (read_run_.words++ == 0) read_run_.address = from_;
    if (write_run_.words++ == 0) write_run_.address = to_;
    ++reserved_;
    next_word();
    return closed;
}

std::optional<Mover::Run> Mover::flush(Tick& tick, bool commands_full) {
    if (read_run_.words > 0) {
        if (!can_read()) return std::nullopt;
        tick.acted();
        return std::exchange(read_run_, {});
    }
    if (commands_full) return std::nullopt;
    tick.acted();
    close_write_run(tick.now);
    phase_ = Phase::draining;
    return std::nullopt;
}

void Mover::close_write_run(Cycles now) {
    commands_.push(std::exchange(write_run_, {}), now + kQueueCycles);
}

void Mover::next_word() {
    for (std::size_t i = move_->dimensions.size(); i-- > 0;) {
        const MoveWords::Dimension& dimension = move_->dimensions[i];
        const Count steps = indices_[i] + 1 < dimension.size ? 1 : -indices_[i];
        indices_[i] += steps;
        from_ += steps * dimension.from_stride;
        to_ += steps * dimension.to_stride;
        if (steps == 1) return;
    }
    phase_ = Phase::flushing;
}

void Mover::pass_reads(Tick& tick, const std::optional<Run>& closed) {
    if (read_granted_at_ <= tick.now) {
        read_granted_at_ = kNever;
        presented_.reset();
    }
    if (!presented_ && (skidded_ || registered_)) {
        presented_ = std::exchange(skidded_ ? skidded_ : registered_, std::nullopt);
        const Run run = presented_.value_or(Run{});
        reading_.push(run);
        memory_.read(channel_, run, tick.now + 1_cy);
        tick.acted();
    } else if (registered_ && !skidded_) {
        skidded_ = std::exchange(registered_, std::nullopt);
        tick.acted();
    }
    if (closed) registered_ = closed;
}

void Mover::read_granted(Cycles now) {
    read_granted_at_ = now;
    owner_.wake_at(now);
}

void Mover::words_arrive(Cycles first, Cycles last) {
    const Run run = reading_.pop();
    for (Count i = 0; i < run.words; ++i) {
        const Count spread = run.words > 1 ? (last - first).count() * i / (run.words - 1) : 0;
        BufferedWord word{first + Cycles(spread)};
        if (fabric_.context.values) {
            fabric_.context.memory.read(run.address + (kWordBytes * i).count(), word.value);
        }
        buffer_.push(word);
    }
    owner_.wake_at(first);
}

bool Mover::buffer_holds(Count words, Tick& tick) const {
    return buffer_.size() >= words && tick.reached(buffer_[words - 1].arrived + 1_cy);
}

void Mover::write(Tick& tick) {
    const bool was_idle = words_to_write_ == 0;
    const bool shows_word =
        !buffer_.empty() && tick.reached(buffer_.front().arrived + kQueueCycles);
    const bool ends_run = hand_over_word(tick) && words_to_write_ == 0;
    starved_ = false;
    if (!was_idle && !ends_run) return;
    if (!armed_ && !tick.reached(commands_.ready_at())) return;
    const Run run = armed_ ? *armed_ : commands_.front();
    const bool whole = shows_word && buffer_holds(run.words, tick);
    starved_ = was_idle && !whole;
    if (unacknowledged_ >= kUnacknowledgedRuns) return;
    if (!armed_) {
        armed_ = commands_.pop();
        tick.acted();
    }
    if (!whole) return;
    tick.acted();
    offered_ = std::exchange(armed_, std::nullopt);
    words_to_write_ = run.words;
    ++unacknowledged_;
}

bool Mover::hand_over_word(Tick& tick) {
    if (burst_.words == 0) {
        open_burst(tick);
        return false;
    }
    const auto word_done = [&] {
        burst_.address += kWordBytes.count();
        --burst_.words;
        word_at_ = tick.now + 1_cy;
        tick.acted();
    };
    if (tick.reached(accepted_at_)) {
        accepted_at_ = kNever;
        word_done();
        if (burst_.words == 0) acknowledgements_.push(1, tick.now + kCountCycles);
        return false;
    }
    if (!tick.reached(word_at_)) return false;
    const Word value = buffer_.pop().value;
    --reserved_;
    --words_to_write_;
    if (remote_) {
        packet_ = {.kind = PacketKind::write,
                   .destination = mesh_of(burst_.address),
                   .address = burst_.address,
                   .word = value};
        remote_at_ = tick.now + 1_cy;
        word_at_ = kNever;
        tick.acted();
    } else {
        if (fabric_.context.values) fabric_.context.memory.write(burst_.address, value);
        word_done();
    }
    return true;
}

void Mover::open_burst(Tick& tick) {
    if (!offered_) return;
    tick.acted();
    burst_ = *offered_;
    offered_.reset();
    word_at_ = remote_ ? tick.now + 1_cy : kNever;
    if (!remote_) memory_.write(channel_, burst_, tick.now + 1_cy);
}

Packet Mover::take_packet() {
    remote_at_ = kNever;
    return packet_;
}

void Mover::write_granted(Cycles first_word) {
    word_at_ = first_word;
    owner_.wake_at(first_word);
}

void Mover::write_acknowledged(Cycles at) {
    acknowledgements_.push(1, at + kCountCycles);
    owner_.wake_at(at + kCountCycles);
}

void Mover::collect() {
    if (busy_ == 0_cy) return;
    fabric_.context.figures.resources.push_back(
        {fabric_.name(std::string(kMoverResource)), std::exchange(busy_, {})});
}

}  // namespace tpusim::interlink
