#include "analytic/kohakutpu/measures.hpp"

#include <utility>
#include <vector>

namespace tpusim::kohakutpu {
namespace {

void set_pair(Measures& measures, Measure which, Measure rest, double share) {
    measures.set(which, share);
    measures.set(rest, 1 - share);
}

void set_either(Measures& measures, Measure which, Measure otherwise, bool holds) {
    set_pair(measures, which, otherwise, holds ? 1 : 0);
}

void measure_ports(Measures& measures, const Fabric& fabric, double cycles) {
    using enum Measure;
    struct Use {
        double words = 0;
        double entries = 0;
        double units = 0;
    };
    std::vector<Use> uses(fabric.ports().size());
    const auto raise = [&](Measure which, double share) {
        measures.set(which, std::max(measures[which], share));
    };
    for (const auto& [place, unit] : fabric.units()) {
        Use& use = uses[unit.route->port];
        use.words += unit.word_work / cycles;
        use.entries += unit.entry_work / cycles;
        use.units += 1;
        raise(long_transit, unit.to_port / (unit.to_port + fabric.rates().read_latency));
    }
    double busy_ports = 0;
    double work = 0;
    for (std::size_t i = 0; i < uses.size(); ++i) {
        const Use& use = uses[i];
        if (use.words + use.entries <= 0) continue;
        busy_ports += 1;
        work += use.words + use.entries;
        const Port& port = fabric.ports()[i];
        if (port.has_several_readers() && port.backed_up_share() > 0) raise(shared_port, use.words);
        raise(batching, port.batching() / cycles);
        raise(mixed_words, use.words * port.mixed_share());
        raise(backed_up, use.words * port.backed_up_share());
        raise(left_in_routers, use.words * port.backed_up_share() - 1);
        raise(entry_engine, use.entries);
        raise(word_engine, use.words);
        raise(word_reads, use.words * port.read_share());
        raise(port_writes, use.words * (1 - port.read_share()));
        raise(port_mates, 1 - 1 / use.units);
    }
    measures.set(port_idle, 1 - std::max(measures[entry_engine], measures[word_engine]));
    measures.set(words_among_entries, std::min(measures[word_reads], measures[entry_engine]));
    if (busy_ports == 0) return;
    measures.set(mean_port, work / busy_ports);
    measures.set(other_ports, 1 - 1 / busy_ports);
}

/// After the ports.
void measure_dram(Measures& measures, const Fabric& fabric, const Counters& moved, double cycles) {
    using enum Measure;
    const Rates& rates = fabric.rates();
    const auto on_bus = [&](Count bytes) {
        return rates.on_dram_bus(real(bytes) / kWordBytes.real()) / cycles;
    };
    const double reads = on_bus(moved.gmem_read_bytes);
    const double writes = on_bus(moved.gmem_write_bytes);
    measures.set(dram, reads + writes);
    measures.set(dram_writes, writes);
    set_either(measures, fills, no_fills, moved.l1_fill_bytes > 0);
    measures.set(words_on_dram, measures[no_fills] * reads);
    measures.set(words_meet, measures[words_on_dram] * measures[other_ports]);
    set_either(measures, banked, ideal, rates.machine->gmem.model == GmemModel::banked);
    measures.set(banked_bus, rates.both_on_banked_bus(moved) / cycles);
    measures.set(bus_turns, measures[banked] * 2 * std::min(reads, writes));
    if (reads > 0)
        measures.set(row_opening, rates.row_opening_share() * fabric.busiest_port() / cycles);
}

void measure_units(Measures& measures, const StageFigures& figures, double cycles) {
    using enum Measure;
    const double units = std::max(1.0, real(figures.active_clusters + figures.active_vector_cores));
    for (const auto& [which, cause] : {std::pair{working, Cause::working},
                                       {latency, Cause::latency},
                                       {bandwidth, Cause::bandwidth},
                                       {noc, Cause::noc},
                                       {hazard, Cause::hazard},
                                       {starved, Cause::dispatch},
                                       {barrier, Cause::barrier}}) {
        measures.set(which, figures.by_cause[cause].real() / (units * cycles));
    }
    set_pair(measures, few_waves, many_waves, 2 / (1 + std::max(1.0, real(figures.waves))));
}

void measure_queues(Measures& measures, const Rates& rates) {
    using enum Measure;
    const double window = real(rates.machine->gmem.reads_in_flight);
    set_pair(measures, short_window, overlapped_reads, 4 / (window + 3));
    measures.set(shallow_port, 32 / (rates.bursts_held(1) + 32));
    measures.set(shallow_routers, 64 / (rates.router_flits + 64));
}

}  // namespace

Measures measures_of(const Fabric& fabric, std::span<Sequencer* const> sequencers,
                     const StageFigures& figures, double cycles, double dispatcher_busy) {
    using enum Measure;
    Measures measures;
    if (cycles <= 0) return measures;
    measure_ports(measures, fabric, cycles);
    measure_dram(measures, fabric, figures.counters, cycles);
    measure_units(measures, figures, cycles);
    measure_queues(measures, fabric.rates());
    if (sequencers.size() > 1) measures.set(dispatcher, dispatcher_busy / cycles);
    const auto passes_work = [](const Sequencer* sequencer) {
        return sequencer->timeline().totals().handovers > 0;
    };
    set_either(measures, hands_over, no_handover, std::ranges::any_of(sequencers, passes_work));
    measures.set(handover_backed_up, measures[hands_over] * measures[backed_up]);
    set_either(measures, reads_followed, mean_paces, fabric.reads() != nullptr);
    set_either(measures, kicks_followed, mean_kicks, fabric.kicks() != nullptr);
    measures.set(unoverlapped,
                 1 - std::max({measures[entry_engine], measures[word_engine], measures[dram],
                               measures[dispatcher], measures[working]}));
    return measures;
}

}  // namespace tpusim::kohakutpu
