#include "analytic/kohakutpu/rates.hpp"

#include <algorithm>
#include <cmath>

#include "isa/machine/cost_parameters.hpp"
#include "isa/program/instruction.hpp"

namespace tpusim::kohakutpu {
namespace {

using Cost = Machine::Cost;

// Register stages of the staging store's arbiter and of the port.
constexpr double kStagingRead = 3;
constexpr double kStagingWrite = 4;
constexpr double kStagingTurn = 2;
constexpr double kQuantiserHandshake = 2;
/// A single word goes back through the port's idle state; a stream of entries does not.
constexpr double kSingleRead = 1;
/// A port issues a read, and takes a word's answer, every other cycle.
constexpr double kWordTurn = 2;
/// The two words of slack in a queue, and the registers before and after the switch.
constexpr double kRouterSlack = 4;

constexpr int kFixedPointPasses = 6;
/// Keeps a bus that is full of writes from dividing by nothing.
constexpr double kMostBusWriting = 0.9;

}  // namespace

Rates::Rates(const Machine& described)
    : machine(&described),
      hop(cost_constant(described, &Cost::hop_cycles)),
      flit(cost_constant(described, &Cost::flit_cycles)),
      kick(cost_constant(described, &Cost::kick_cycles)),
      step(cost_constant(described, &Cost::step_cycles)),
      sweep_gap(cost_constant(described, &Cost::sweep_gap)),
      read_latency(cost_constant(described, &Cost::read_latency)),
      write_latency(cost_constant(described, &Cost::write_latency)),
      staging_word(cost_constant(described, &Cost::staging_word)),
      router_flits(real(described.noc.buffer_flits) + kRouterSlack) {
    if (described.gmem.model == GmemModel::banked) banked_.emplace(described);
}

// The time at the staging store includes waits for the other ports, so its share is a fixed point.
void Rates::share_memory(const MemoryContention& competing, const Counters& moved) {
    contention_ = competing;
    at_staging_ = at_dram_ = 1;
    if (moved.staging_read_bytes == 0 || moved.gmem_read_bytes == 0) return;
    const Bytes access =
        moved.l1_fill_bytes > 0 ? machine->entry_bytes(NumberFormat::fp16) : machine->gmem.beat;
    const double in_dram =
        real(moved.gmem_read_bytes) / access.real() *
        (read_latency / real(machine->gmem.reads_in_flight) + access.real() / kWordBytes.real());
    const double in_store = real(moved.staging_read_bytes) / kWordBytes.real() * staging_word;
    for (int pass = 0; pass < kFixedPointPasses; ++pass) {
        const double waiting = in_store * (1 + (contention_.ports - 1) * at_staging_);
        at_staging_ = waiting / (waiting + in_dram);
    }
    at_dram_ = 1 - at_staging_;
}

bool Rates::memory_can_limit(const Counters& moved) const {
    const double ports =
        std::max(contention_.entries.front().ports, contention_.bursts.front().ports);
    const double entry = machine->entry_bytes(NumberFormat::fp16).real() / kWordBytes.real();
    return ports > 1 && (machine->gmem.reads_in_flight > 1 ||
                         moved.staging_read_bytes + moved.staging_write_bytes > 0 ||
                         ports * std::max(on_path(entry), on_dram_bus(entry)) > read_latency);
}

// Ports in step meet in the same memory for all but the stagger of the time that they spend on one
// instruction. Otherwise they meet by chance.
double Rates::ports_on_memory(const Access& access, const PortPhase& phase, double duty) const {
    const double ports = phase.ports;
    double meeting = access.staged ? at_staging_ : at_dram_;
    if (contention_.in_step) {
        const double turn = access.count * access.words * (access.staged ? staging_word : 1) *
                            contention_.units / ports;
        meeting = std::max(meeting, 1 - contention_.stagger / turn);
    }
    return 1 + (ports - 1) * meeting * duty;
}

double Rates::on_dram_bus(double words) const {
    const Machine::Gmem& gmem = machine->gmem;
    const double beats = std::ceil(words * kWordBytes.real() / gmem.beat.real());
    const double efficiency = gmem.model == GmemModel::ideal ? gmem.efficiency : 1;
    return beats * gmem.beat.real() / (gmem.bandwidth * efficiency);
}

double Rates::row_opening_share() const {
    const double opening = banked_ ? (machine->dram.precharge + machine->dram.activate).real() : 0;
    return opening / (opening + read_latency);
}

double Rates::both_on_banked_bus(const Counters& moved) const {
    if (!banked_) return 0;
    const Count posted = std::min(moved.gmem_write_bytes, checked_round(banked_->posted_bytes()));
    return real(moved.gmem_read_bytes + moved.gmem_write_bytes - posted) / machine->gmem.bandwidth /
           banked_->between_refreshes();
}

double Rates::on_path(double words) const {
    return std::ceil(words * kWordBytes.real() / machine->port.path_width.real());
}

// Consecutive accesses take turns over a set of rows, one in each bank group of each channel. One
// is opened at each row's end, and where another window has used its bank: any of a unit's two
// before an instruction's first visit, and another port's after that.
double Rates::row_misses(const Access& access) const {
    const DramLayout& layout = banked_->layout();
    const double row = machine->dram.row.real();
    const double banks = real(machine->dram.banks * layout.channels);
    const double pieces = access.count * std::max(access.stride, access.words * kWordBytes.real()) /
                          layout.interleave.real();
    const double rows =
        std::clamp(pieces, 1.0, std::min(access.count, real(layout.bank_groups * layout.channels)));
    // Addresses that lie within one row of every bank never meet in a bank.
    const double apart = std::max(0.0, 1 - banks * row / contention_.span);
    const auto closed_by = [&](double windows) {
        return 1 - std::pow(1 - apart * rows / banks, windows);
    };
    const double first_visits = closed_by(2 * contention_.units - 1) * rows / access.count;
    return std::min(1.0, first_visits + access.stride / row + closed_by(contention_.ports - 1));
}

double Rates::on_busy_bus(const Access& access, bool write) const {
    const double bus = on_dram_bus(access.words);
    if (!banked_) return bus;
    const double bytes = bus * machine->gmem.bandwidth;
    const double run = banked_->run_bytes(bytes);
    return bytes / run * banked_->run_turn(run, write, row_misses(access)) / banked_->channels() /
           banked_->between_refreshes();
}

double Rates::read_alone(const Access& access, double overhead) const {
    const double bus = on_dram_bus(access.words);
    if (!banked_) return read_latency + overhead + std::max(access.words, bus);
    const Machine::Dram& dram = machine->dram;
    const double run = banked_->run_alone(banked_->run_bytes(bus * machine->gmem.bandwidth));
    const double cycles = read_latency + overhead + std::max({access.words, bus, run}) +
                          row_misses(access) * (dram.precharge + dram.activate).real();
    // An access that falls in a refresh waits for its end, and then finds its row closed.
    const double pause = banked_->refresh_pause();
    const double wait = cycles < pause ? pause - cycles / 2 : pause * pause / (2 * cycles);
    return cycles / (1 - (1 - banked_->between_refreshes()) * (pause > 0 ? wait / pause : 0));
}

/// `pace` is the least time in which the port disposes of one access.
Service Rates::reads(const Access& access, std::span<const PortPhase> phases, double overhead,
                     double pace) const {
    const double words = access.words;
    const double in_flight = real(machine->gmem.reads_in_flight);
    const double alone = access.staged ? words * staging_word + kStagingRead + overhead
                                       : read_alone(access, overhead);
    const bool single = words == 1 && !access.staged;
    const double duty = single ? contention_.word_duty : contention_.duty;
    const double bus_share =
        single && banked_ ? 1 - std::min(contention_.bus_writing, kMostBusWriting) : 1;
    const double in_memory = access.staged ? words * staging_word + kStagingTurn
                                           : on_busy_bus(access, false) / bus_share;
    const double path = access.staged ? 0 : on_path(words);
    const double unshared = std::max(pace, alone / in_flight);
    double mean_pace = 0;
    double each = 0;
    double on_shared_path = 0;
    for (const PortPhase& phase : phases) {
        const double held =
            access.staged ? 0 : std::min(path + words * phase.blocking, std::max(path, pace));
        const double shared = ports_on_memory(access, phase, duty) * std::max(held, in_memory);
        mean_pace += phase.share * std::max(pace, shared);
        each += phase.share * std::max(unshared, shared);
        if (held >= in_memory && shared > unshared) on_shared_path += phase.share * shared;
    }
    const double batches = std::floor((access.count - 1) / in_flight);
    const double rest = access.count - 1 - batches * in_flight;
    return {alone + batches * in_flight * each + rest * mean_pace, each, 2 * on_shared_path > each,
            alone};
}

Service Rates::entries(const Access& access, double words_out, bool quantised) const {
    const double quantiser =
        access.words + machine->port.quantiser_cycles.real() + kQuantiserHandshake;
    return reads(access, contention_.entries, 0,
                 std::max(words_out + 1, quantised ? quantiser : 0));
}

EntryRead Rates::entry_read(const Access& access, double words_out, bool quantised) const {
    EntryRead read{.staged = access.staged,
                   .words = access.words,
                   .quantising = quantised ? machine->port.quantiser_cycles.real() : 0,
                   .restart = quantised ? kQuantiserHandshake : 1,
                   .words_out = words_out};
    if (access.staged) {
        read.latency = kStagingRead - kStagingTurn;
        read.in_memory = access.words * staging_word + kStagingTurn;
        return read;
    }
    read.in_memory = on_busy_bus(access, false);
    read.on_path = on_path(access.words);
    read.latency = read_alone(access, 0) - std::max(access.words, read.in_memory);
    return read;
}

EntryRead Rates::word_read(const Access& access) const {
    EntryRead read = entry_read(access, 0, false);
    read.restart = 0;
    return read;
}

OrderPaces Rates::order_paces() const {
    const double words = machine->entry_bytes(NumberFormat::fp16).real() / kWordBytes.real();
    const Access access{false, words, real(machine->gmem.reads_in_flight),
                        words * kWordBytes.real()};
    const double pace = words + machine->port.quantiser_cycles.real() + kQuantiserHandshake;
    std::vector<PortPhase> phases = contention_.entries;
    const auto with = [&](double blocking) {
        for (PortPhase& phase : phases) phase.blocking = blocking;
        return reads(access, phases, 0, pace).each;
    };
    return {with(0), with((pace / words - 1) * (1 - 1 / access.count))};
}

Service Rates::single_words(const Access& access) const {
    return reads(access, contention_.bursts, kSingleRead, kWordTurn);
}

Service Rates::write_burst(const Access& access) const {
    const double words = access.words;
    // The path idles for a word between bursts.
    const double path = access.staged ? 0 : on_path(words + 1);
    const double bus = access.staged ? words + 1 + kStagingTurn : on_busy_bus(access, true);
    // A banked gmem acknowledges a write once it is queued.
    const double alone = access.staged ? words + kStagingWrite
                                       : write_latency + (banked_ ? words : std::max(words, bus));
    double cycles = 0;
    double on_shared_path = 0;
    for (const PortPhase& phase : contention_.bursts) {
        const double shared =
            ports_on_memory(access, phase, contention_.duty) * std::max(path, bus);
        cycles += phase.share * std::max(alone, shared);
        if (path >= bus && shared > alone) on_shared_path += phase.share * shared;
    }
    return {cycles, cycles, 2 * on_shared_path > cycles};
}

std::optional<BusWrite> Rates::bus_write(const Access& access) const {
    if (!banked_ || access.staged || !follows_reads) return std::nullopt;
    const double bus = on_busy_bus(access, true);
    const double run = banked_->run_bytes(access.words * kWordBytes.real());
    return BusWrite{bus + banked_->turnaround(run) / banked_->channels(),
                    bus + banked_->both_turns() / banked_->channels()};
}

double Rates::read_queue_cycles() const {
    if (!banked_) return 0;
    return real(machine->dram.read_queue) * banked_->layout().burst_cycles;
}

double Rates::acknowledging(bool staged) const {
    return staged ? 1 : (machine->gmem.latency + machine->port.crossing_cycles).real() + 1;
}

double Rates::bursts_held(Count words) const {
    return real(machine->port.write_slots + machine->port.queue_flits / (words + 1));
}

double Rates::transit(Coord from, Coord to) const {
    return hop * (machine->layout.router_hops(from, to) + 1);
}

}  // namespace tpusim::kohakutpu
