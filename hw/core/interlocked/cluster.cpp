#include "hw/core/interlocked/cluster.hpp"

#include <fmt/format.h>

#include "isa/program/sweep.hpp"

namespace tpusim {
namespace {

MemoryExtent extent_of(const Window& window, Count address, Count blocks, Bytes block) {
    return {address, block * blocks, block * window.run, window.stride};
}

/// The message that frees the next fill. Any other names the engine that has finished.
constexpr Handle kTeamReady = Scoreboard::kEngines;

/// A fill's copy is tagged with its number. A drain's outlives its entry, so it carries its id.
Count drain_tag(int instruction) { return -1 - instruction; }

}  // namespace

InterlockedCluster::InterlockedCluster(Context& context, Responder& network, Pool<CopyJob>& jobs,
                                       SharedFills& shared_fills, int core)
    : Unit(UnitKind::cluster, fmt::format("cluster {}", core), core, context),
      machine_(context.machine),
      shared_fills_(shared_fills),
      core_(core),
      copies_(context, network, jobs, core),
      datapath_(context.values ? std::make_unique<FloatDatapath>(machine_) : nullptr),
      scoreboard_(machine_) {}

void InterlockedCluster::launch(Cycles from) {
    stream_ = InstructionStream(std::get<Grid>(context_.stage->work), core_,
                                context_.placement.cores, InstructionStream::Code::whole);
    timed_sweep_ = nullptr;
    wake_at(from);
}

Cycles InterlockedCluster::step(Cycles now) {
    if (context_.placement.uses_clusters) stalls_.work(now, 0_cy, StallCounter::kNoInstruction);
    advance(now);
    return kNever;
}

void InterlockedCluster::advance(Cycles now) {
    last_event_ = now;
    // Only a vector core's set-up is done as it starts, and so can free others or make room.
    for (bool moved = true; moved;) {
        for (; !stream_.done() && scoreboard_.has_room(); stream_.advance()) {
            const Issued& issued = stream_.current();
            const bool pays = context_.placement.uses_clusters ? issued.as<Gemm>() != nullptr
                                                               : issued.as<VectorRun>() != nullptr;
            start_up_due_ = start_up_due_ || issued.opens_instance;
            scoreboard_.add(issued, pays && std::exchange(start_up_due_, false));
        }
        while (start_next(Engine::fill, now)) {
        }
        while (start_next(Engine::sweep, now)) {
        }
        start_next(Engine::drain, now);
        moved = false;
        while (start_next(Engine::vector, now)) moved = true;
    }
}

[[gnu::always_inline]] inline bool InterlockedCluster::start_next(Engine engine, Cycles now) {
    const bool one_at_a_time = engine == Engine::drain || engine == Engine::vector;
    if (!scoreboard_.has_next(engine) || (one_at_a_time && scoreboard_.running(engine)))
        return false;
    if (engine == Engine::fill && awaits_team_) return false;
    if (!scoreboard_.next_is_ready(engine)) {
        if (engine == Engine::vector)
            vector_->stalls().enter(now, Cause::hazard, scoreboard_.next(engine).issued.id());
        return false;
    }
    const Scoreboard::Entry& entry = scoreboard_.start(engine, now);
    switch (engine) {
        case Engine::fill: start_fill(entry, now); break;
        case Engine::sweep: start_sweep(entry.issued, now); break;
        case Engine::drain: start_drain(entry.issued, now); break;
        case Engine::vector: start_vector(entry, now); break;
    }
    return true;
}

void InterlockedCluster::start_fill(const Scoreboard::Entry& entry, Cycles now) {
    const Issued& issued = entry.issued;
    const Fill& fill = *issued.as<Fill>();
    const Bytes entry_bytes = machine_.entry_bytes(fill.format);
    const MemoryExtent extent = extent_of(fill.from, issued.address, fill.entries, entry_bytes);
    if (datapath_) {
        const auto l1 = datapath_->l1(fill.side, entry_bytes * issued.l1(fill.side), extent.size);
        extent.for_each_run([&](Count address, Bytes offset, Bytes length) {
            context_.memory.read(address, l1.subspan(offset.count(), length.count()));
        });
    }
    Bytes asked = extent.size;
    if (fill.share > 1) {
        awaits_team_ = true;
        asked = shared_fills_.join(core_, fill, {&copies_, this, entry.number, this}, extent, now);
    } else {
        copies_.read(copies_.open({this, entry.number, extent.size}), extent, now);
    }
    Counters& counters = context_.figures.counters;
    ++counters.instructions;
    counters.l1_fill_bytes += extent.size.count();
    context_.count_l1_write(fill.side, fill.entries * machine_.entry_elements());
    context_.executed(*issued.instruction, asked);
    context_.meter.fill(stalls_.unit(), issued, asked);
}

void InterlockedCluster::start_sweep(const Issued& issued, Cycles now) {
    const Gemm& gemm = *issued.as<Gemm>();
    if (datapath_) datapath_->sweep(issued);
    context_.meter.sweep(stalls_.unit(), issued);
    ++context_.figures.counters.instructions;
    context_.executed(*issued.instruction);

    double start = std::max(now.real(), array_free_);
    if (issued.opens_instance) start += machine_.dispatch.instance_cycles.real();
    if (std::exchange(timed_sweep_, &gemm) != &gemm)
        sweep_time_ = sweep_time(gemm, machine_, context_.placement.cores);
    const SweepTime time = sweep_time_;
    array_free_ = start + time.busy;
    const Cycles from = cycle_after(start);
    const Cycles to = cycle_after(array_free_);
    stalls_.work(from, to - from, issued.id());
    context_.note_activity(stalls_.unit(), Engine::sweep, issued.id(), from, to);
    // Sweeps end in order, though a later one's latency may be shorter.
    last_sums_at_ = std::max(last_sums_at_, to + cycle_after(time.latency));
    post(last_sums_at_, static_cast<Handle>(Engine::sweep));
}

void InterlockedCluster::start_drain(const Issued& issued, Cycles now) {
    const Drain& drain = *issued.as<Drain>();
    const Bytes subtile_bytes = machine_.subtile_bytes(drain.format);
    const Bytes size = subtile_bytes * drain.subtiles;
    std::span<const std::uint8_t> values;
    if (datapath_) values = datapath_->read_out(issued.accumulator, drain);
    Counters& counters = context_.figures.counters;
    ++counters.instructions;
    const auto* window = std::get_if<Window>(&drain.to);
    (window != nullptr ? counters.drain_bytes : counters.transfer_bytes) += size.count();
    context_.executed(*issued.instruction, window != nullptr ? size : 0_B);
    const double rate = machine_.drain_rate(window != nullptr);
    if (window == nullptr) {
        context_.meter.vector_receive(size);
        if (datapath_) vector_->receive_words(issued.address, values);
        post(cycle_after(now.real() + size.real() / rate), static_cast<Handle>(Engine::drain));
        return;
    }
    context_.meter.drain(issued, size);
    const MemoryExtent extent = extent_of(*window, issued.address, drain.subtiles, subtile_bytes);
    if (datapath_) {
        extent.for_each_run([&](Count address, Bytes offset, Bytes length) {
            context_.memory.write(address, values.subspan(offset.count(), length.count()));
        });
    }
    copies_.write(copies_.open({this, drain_tag(issued.id()), size}), extent, rate, now);
}

void InterlockedCluster::start_vector(const Scoreboard::Entry& entry, Cycles now) {
    const Issued issued = entry.issued;
    const auto* code = issued.as<VectorCode>();
    const Count envelopes = code != nullptr ? std::ssize(code->words) : 1;
    context_.figures.counters.instructions += envelopes;
    context_.executed(*issued.instruction);
    if (issued.as<VectorRun>() != nullptr) {
        vector_->stalls().enter(now, Cause::dispatch, issued.id());
        vector_->run(issued,
                     now + (issued.opens_instance ? machine_.dispatch.instance_cycles : 0_cy));
        return;
    }
    vector_->load(issued, now);
    scoreboard_.finish(Engine::vector, entry.number);
}

void InterlockedCluster::write_l1(Side side, Count first_word, Count words,
                                  std::span<const std::uint8_t> bytes, Cycles now) {
    const Bytes offset = kWordBytes * first_word;
    const Bytes size = kWordBytes * words;
    if (first_word < 0 || offset + size > machine_.cluster.l1_size) {
        context_.fault("fault", now,
                       fmt::format("{} sends words {} to {} of its cluster's L1, which ends at {}",
                                   vector_->label(), first_word, first_word + words - 1,
                                   machine_.cluster.l1_size.count() / kWordBytes.count()));
    }
    context_.meter.receive(side == Side::a ? Buffer::l1_a : Buffer::l1_b, size);
    context_.count_l1_write(side, size.count() / element_bytes(NumberFormat::fp16).count());
    if (datapath_) std::copy(bytes.begin(), bytes.end(), datapath_->l1(side, offset, size).begin());
}

void InterlockedCluster::team_ready(Cycles now) {
    last_event_ = now;
    if (scoreboard_.has_next(Engine::fill) && scoreboard_.next_is_ready(Engine::fill))
        return post(now, kTeamReady);
    awaits_team_ = false;
}

void InterlockedCluster::receive(Handle message, Cycles now) {
    if (message == kTeamReady) {
        awaits_team_ = false;
        advance(now);
        return;
    }
    const auto engine = static_cast<Engine>(message);
    complete(engine, scoreboard_.oldest(engine), nullptr, now);
}

void InterlockedCluster::copy_sent(Count /*tag*/, Cycles at) {
    post(at, static_cast<Handle>(Engine::drain));
}

void InterlockedCluster::copy_done(Count tag, const Delay& delay, Cycles now) {
    if (tag >= 0) {
        complete(Engine::fill, tag, &delay, now);
        return;
    }
    last_event_ = now;
    if (!scoreboard_.has_next(Engine::sweep))
        account_for_wait(static_cast<int>(-1 - tag), &delay, now);
}

void InterlockedCluster::complete(Engine engine, Count number, const Delay* delay, Cycles now) {
    const Scoreboard::Entry& entry = scoreboard_.at(engine, number);
    if (!scoreboard_.has_next(Engine::sweep) ||
        scoreboard_.next_needs(Engine::sweep, engine, number)) {
        account_for_wait(entry.issued.id(), delay, now);
    }
    if (engine != Engine::sweep && context_.observer != nullptr) {
        const int unit = (engine == Engine::vector ? vector_->stalls() : stalls_).unit();
        context_.note_activity(unit, engine, entry.issued.id(), entry.started, now);
    }
    scoreboard_.finish(engine, number);
    advance(now);
}

void InterlockedCluster::account_for_wait(int instruction, const Delay* delay, Cycles now) {
    if (!context_.placement.uses_clusters) return;
    if (delay != nullptr) {
        stalls_.wait_for_memory(now, *delay, instruction);
        return;
    }
    stalls_.enter({}, Cause::hazard, instruction);
    stalls_.enter(now, Cause::dispatch);
}

std::string InterlockedCluster::stuck_on() const {
    if (scoreboard_.empty()) return {};
    return fmt::format("waits in {} for the cores that share it",
                       context_.describe(*scoreboard_.any_unfinished().instruction));
}

}  // namespace tpusim
