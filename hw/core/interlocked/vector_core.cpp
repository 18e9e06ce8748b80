#include "hw/core/interlocked/vector_core.hpp"

#include <fmt/format.h>

#include <cmath>

namespace tpusim::vec {
namespace {

/// A fill's copy is tagged with its handle, and a drain's with the run that it outlives.
Count run_tag(int instruction) { return -1 - instruction; }

/// Calls `visit` with each extent of a walk over memory: its contiguous words, and the next
/// dimension out.
template <typename Visit>
void for_each_extent(const Descriptor& descriptor, const Visit& visit) {
    Runs runs(descriptor);
    Descriptor::Dimension across;
    for (Descriptor::Dimension& dimension : runs.starts.dimensions) {
        if (across.bound == 1) std::swap(across, dimension);
    }
    const Bytes run = kWordBytes * runs.words;
    Walk walk(runs.starts);
    do {
        visit(MemoryExtent{walk.address(), run * across.bound, run, across.stride});
    } while (walk.step());
}

}  // namespace

InterlockedCore::InterlockedCore(Context& context, VectorHost& host, int core, int index)
    : PairedVectorCore(UnitKind::vector, fmt::format("vector core {}", core), index, context),
      host_(host),
      runner_(context, *this),
      bytes_per_cycle_((kWordBytes * context.machine.vector.beat_words).real() /
                       context.machine.vector.load_cycles.real()) {}

void InterlockedCore::load(const Issued& issued, Cycles now) {
    runner_.configure(issued, InstructionStream::Code::whole, now);
}

void InterlockedCore::run(const Issued& issued, Cycles from) {
    phase_ = Phase::executing;
    runner_.start(issued, from, from);
    wake_at(action_at());
}

void InterlockedCore::receive_words(Count first_word, std::span<const std::uint8_t> bytes) {
    runner_.engine().datapath()->write_l1(first_word, bytes);
}

Cycles InterlockedCore::step(Cycles now) {
    while (action_at() <= now) act(now);
    return action_at();
}

Cycles InterlockedCore::action_at() const {
    switch (phase_) {
        case Phase::idle: break;
        case Phase::executing: return runner_.pause().at;
        case Phase::awaiting_fills: return fills_out_ > 0 ? kNever : 0_cy;
        case Phase::awaiting_drains:
            return drains_unsent_ > 0 ? kNever : std::max(sent_at_, transferred_at_);
    }
    return kNever;
}

void InterlockedCore::act(Cycles now) {
    if (phase_ == Phase::executing) return reach_pause(now);
    if (phase_ == Phase::awaiting_fills) {
        phase_ = Phase::executing;
        return runner_.resume(now);
    }
    phase_ = Phase::idle;
    stalls_.enter(now, Cause::dispatch);
    host_.run_ends(now);
}

void InterlockedCore::reach_pause(Cycles now) {
    const Pause::For what = runner_.pause().what;
    runner_.reach_pause(what == Pause::For::fills                        ? Cause::latency
                        : what == Pause::For::halt && drains_unsent_ > 0 ? Cause::bandwidth
                                                                         : Cause::working);
    if (what == Pause::For::fills || what == Pause::For::halt) {
        phase_ = what == Pause::For::fills ? Phase::awaiting_fills : Phase::awaiting_drains;
        return;
    }
    if (what == Pause::For::copy) {
        const Copy& copy = runner_.engine().copy();
        if (copy.is_transfer()) {
            start_transfer(copy, now);
        } else {
            start_memory_copy(copy, now);
        }
    }
    runner_.resume(now);
}

void InterlockedCore::start_memory_copy(const Copy& copy, Cycles now) {
    const bool fill = copy.is_fill();
    ++(fill ? fills_out_ : drains_unsent_);
    const Count tag = fill ? fills_.add(copy) : run_tag(runner_.run().id());
    CopyEngine& copies = host_.copies();
    const Handle job = copies.open({this, tag, kWordBytes * copy.words});
    std::span<const std::uint8_t> values;
    if (!fill) values = read_out(copy);

    for_each_extent(copy.descriptor, [&](const MemoryExtent& extent) {
        // Runs lie at equal strides, so the second and the last stand for the rest.
        const Count words = extent.run.count() / kWordBytes.count();
        const Count last = extent.size.count() / extent.run.count() - 1;
        for (const Count run : {Count{0}, std::min<Count>(last, 1), last}) {
            runner_.require_memory(extent.address + run * extent.stride, words);
        }
        if (fill) return copies.read(job, extent, now);
        if (context_.values) {
            extent.for_each_run([&](Count address, Bytes offset, Bytes length) {
                context_.memory.write(address, values.subspan(offset.count(), length.count()));
            });
            values = values.subspan(extent.size.count());
        }
        copies.write(job, extent, bytes_per_cycle_, now);
    });
}

void InterlockedCore::start_transfer(const Copy& copy, Cycles now) {
    const int buffer = copy.word.buffer();
    if (buffer > 1) {
        runner_.fail(now, fmt::format("F_CUDATA: a vdrain goes to buffer {}; its cluster has 0 "
                                      "(side A) and 1 (side B)",
                                      buffer));
    }
    host_.write_l1(static_cast<Side>(buffer), copy.transfer_offset(), copy.words, read_out(copy),
                   now);
    const double cycles = std::ceil((kWordBytes * copy.words).real() / bytes_per_cycle_);
    transferred_at_ = std::max(transferred_at_, now) + Cycles(checked_round(cycles));
}

std::span<const std::uint8_t> InterlockedCore::read_out(const Copy& copy) {
    if (!context_.values) return {};
    buffer_.resize((kWordBytes * copy.words).count());
    runner_.engine().datapath()->read_l1(copy.word.l1_word(), buffer_);
    return buffer_;
}

void InterlockedCore::land(const Copy& copy) {
    Count l1_word = copy.word.l1_word();
    for_each_extent(copy.descriptor, [&](const MemoryExtent& extent) {
        buffer_.resize(extent.size.count());
        extent.for_each_run([&](Count address, Bytes offset, Bytes length) {
            context_.memory.read(address,
                                 std::span(buffer_).subspan(offset.count(), length.count()));
        });
        receive_words(l1_word, buffer_);
        l1_word += extent.size.count() / kWordBytes.count();
    });
}

void InterlockedCore::copy_sent(Count /*tag*/, Cycles at) {
    --drains_unsent_;
    sent_at_ = std::max(sent_at_, at);
    if (phase_ == Phase::awaiting_drains) wake_at(action_at());
}

void InterlockedCore::copy_done(Count tag, const Delay& delay, Cycles now) {
    if (tag < 0) {
        last_acknowledged_ = now;
        // With no cluster to wait for, an idle core has only its last writes left.
        if (phase_ == Phase::idle && !context_.placement.uses_clusters) {
            stalls_.wait_for_memory(now, delay, static_cast<int>(-1 - tag));
        }
        return;
    }
    const Copy copy = fills_.take(static_cast<Handle>(tag));
    if (context_.values) land(copy);
    --fills_out_;
    if (phase_ != Phase::awaiting_fills) return;
    stalls_.wait_for_memory(now, delay, runner_.run().id());
    if (fills_out_ == 0) wake_at(now);
}

std::string InterlockedCore::stuck_on() const {
    if (phase_ == Phase::idle) return {};
    return fmt::format("waits in {} for memory", context_.describe(*runner_.run().instruction));
}

}  // namespace tpusim::vec
