#include "analytic/mesh/rates.hpp"

#include <algorithm>
#include <cmath>

#include "isa/machine/cost_parameters.hpp"
#include "isa/program/instruction.hpp"

namespace tpusim::mesh {
namespace {

using Cost = Machine::Cost;

// Register stages of the staging store's arbiter and of the port.
constexpr double kStagingRead = 3;
constexpr double kStagingWrite = 4;
constexpr double kStagingTurn = 2;
constexpr double kQuantiserHandshake = 2;
/// A single word goes back through the port's idle state; a stream of entries does not.
constexpr double kSingleRead = 1;
/// The two words of slack in a queue, and the registers before and after the switch.
constexpr double kRouterSlack = 4;

/// Keeps a refresh that is nearly as long as its interval from dividing by nothing.
constexpr double kMostLostToRefresh = 0.9;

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
      router_flits(real(described.noc.buffer_flits) + kRouterSlack) {}

double Rates::on_dram_bus(double words) const {
    const Machine::Gmem& gmem = machine->gmem;
    const double beats = std::ceil(words * kWordBytes.real() / gmem.beat.real());
    const double efficiency = gmem.model == GmemModel::ideal ? gmem.efficiency : 1;
    return beats * gmem.beat.real() / (gmem.bandwidth * efficiency);
}

// An instruction opens a row with its first access and at each row's end. So does an access whose
// bank another port has used since the one before.
double Rates::row_delay(const Access& access) const {
    if (machine->gmem.model != GmemModel::banked) return 0;
    const Machine::Dram& dram = machine->dram;
    const double misses =
        1 / access.count + access.stride / dram.row.real() + (busy_ports - 1) / real(dram.banks);
    return std::min(misses, 1.0) * (dram.precharge + dram.activate).real();
}

// An access that falls in a refresh waits for its end, and then finds its row closed.
double Rates::with_refresh(double cycles) const {
    if (machine->gmem.model != GmemModel::banked) return cycles;
    const Machine::Dram& dram = machine->dram;
    const double refresh = dram.refresh.real();
    const double wait = cycles < refresh ? refresh - cycles / 2 : refresh * refresh / (2 * cycles);
    const double lost = (wait + dram.activate.real()) / dram.refresh_interval.real();
    return cycles / (1 - std::min(lost, kMostLostToRefresh));
}

Service Rates::reads(const Access& access, double overhead) const {
    const double words = access.words;
    const double in_flight = real(machine->gmem.reads_in_flight);
    if (access.staged) {
        const double occupied = words * staging_word + kStagingTurn;
        const double alone = words * staging_word + kStagingRead + overhead;
        return {alone, std::max(alone / in_flight, busy_ports * occupied)};
    }
    const double bus = on_dram_bus(words);
    const double alone = read_latency + overhead + row_delay(access) + std::max(words, bus);
    const double shared = busy_ports * std::max(words, bus);
    return {with_refresh(alone), with_refresh(std::max(alone / in_flight, shared))};
}

Service Rates::entries(const Access& access, double words_out, bool quantised) const {
    Service service = reads(access, 0);
    const double quantiser =
        access.words + machine->port.quantiser_cycles.real() + kQuantiserHandshake;
    service.next = std::max({service.next, words_out + 1, quantised ? quantiser : 0});
    return service;
}

Service Rates::single_words(const Access& access) const { return reads(access, kSingleRead); }

double Rates::write_burst(const Access& access) const {
    const double words = access.words;
    if (access.staged)
        return std::max(words + kStagingWrite, busy_ports * (words + 1 + kStagingTurn));
    const double bus = on_dram_bus(words);
    const double alone = write_latency + row_delay(access) + std::max(words, bus);
    return with_refresh(std::max(alone, busy_ports * std::max(words + 1, bus)));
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

}  // namespace tpusim::mesh
