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
constexpr double kQuantiserHandshake = 4;
/// A single word goes back through the port's idle state; a stream of entries does not.
constexpr double kSingleRead = 1;
/// The two words of slack in a queue, and the registers before and after the switch.
constexpr double kRouterSlack = 4;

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
    return beats * gmem.beat.real() / (gmem.bandwidth * gmem.efficiency);
}

Service Rates::reads(bool staged, double words, double overhead) const {
    if (staged) {
        const double occupied = words * staging_word + 2;
        const double each =
            std::max(words * staging_word + kStagingRead + overhead, busy_ports * occupied);
        return {each, each};
    }
    const double bus = on_dram_bus(words);
    const double alone = read_latency + overhead + std::max(words, bus - on_dram_bus(1) + 1);
    const double shared = busy_ports * std::max(words, bus);
    return {alone, std::max(alone / real(machine->gmem.reads_in_flight), shared)};
}

Service Rates::entries(bool staged, double words, double words_out, bool quantised) const {
    Service service = reads(staged, words, 0);
    const double quantiser = words + machine->port.quantiser_cycles.real() + kQuantiserHandshake;
    service.next = std::max({service.next, words_out + 1, quantised ? quantiser : 0});
    return service;
}

Service Rates::single_words(bool staged) const { return reads(staged, 1, kSingleRead); }

double Rates::write_burst(bool staged, double words) const {
    if (staged) return std::max(words + kStagingWrite, busy_ports * (words + 3));
    const double bus = on_dram_bus(words);
    return std::max(write_latency + std::max(words, bus), busy_ports * std::max(words + 1, bus));
}

double Rates::bursts_held(Count words) const {
    return real(machine->port.write_slots + machine->port.queue_flits / (words + 1));
}

double Rates::transit(Coord from, Coord to) const {
    return hop * (machine->layout.router_hops(from, to) + 1);
}

}  // namespace tpusim::mesh
