#include "isa/figures/figures.hpp"

#include "isa/base/text.hpp"

namespace tpusim {

// clang-format off
const std::array<CauseDeclaration, kCauseCount>& causes() {
    static constexpr std::array<CauseDeclaration, kCauseCount> kCauses = {{
        {Cause::working, "working", "The array steps, the vector core executes, or results are read out."},
        {Cause::dispatch, "dispatch", "Waiting for a launch or for the next instruction, or taking one in."},
        {Cause::latency, "latency", "Waiting for its own reads or writes to go through memory."},
        {Cause::bandwidth, "bandwidth", "Waiting while a port, a slice or a channel serves others."},
        {Cause::noc, "noc", "Waiting for flits that are crossing the network, or queued in it."},
        {Cause::hazard, "hazard", "Waiting for its own pipeline, or for another unit's result."},
        {Cause::barrier, "barrier", "Finished with the stage, and waiting for the other units."},
        {Cause::idle, "idle", "Given no work in this stage."},
        {Cause::communication, "communication", "Waiting while chips exchange data, the exchange's launch included."},
    }};
    return kCauses;
}

const std::vector<CounterDeclaration>& counter_declarations() {
    using C = Counters;
    static const std::vector<CounterDeclaration> declarations = {
        {&C::link_transfers, "link_transfers", "flits", "Flits of 32 bytes, once for each link that they cross."},
        {&C::gmem_read_bytes, "gmem_read_bytes", "B", "Read across the DRAM interface, in whole beats.", true},
        {&C::gmem_write_bytes, "gmem_write_bytes", "B", "Written across the DRAM interface, in whole beats.", true},
        {&C::l2_read_bytes, "l2_read_bytes", "B", "Asked of the L2, hits and misses alike."},
        {&C::l2_write_bytes, "l2_write_bytes", "B", "Written into the L2 by units."},
        {&C::staging_read_bytes, "staging_read_bytes", "B", "Read from the staging store."},
        {&C::staging_write_bytes, "staging_write_bytes", "B", "Written into the staging store."},
        {&C::l1_fill_bytes, "l1_fill_bytes", "B", "Written into the clusters' L1 by fills, in the format that L1 holds."},
        {&C::vector_fill_bytes, "vector_fill_bytes", "B", "Written into the vector cores' L1 by fills."},
        {&C::drain_bytes, "drain_bytes", "B", "Sent to memory by clusters and vector cores."},
        {&C::transfer_bytes, "transfer_bytes", "B", "Sent from one unit to another."},
        {&C::instructions, "instructions", "", "Instructions and envelopes that units were given; vector code counts a word."},
        {&C::macs, "macs", "", "Multiply-adds of the arrays, padding included, but for what a systolic array skips."},
        {&C::vector_operations, "vector_operations", "", "Elements through arithmetic steps and reductions of the vector cores."},
        {&C::l1_a_fills, "l1_a_fills", "elements", "Written into the A side of L1."},
        {&C::l1_b_fills, "l1_b_fills", "elements", "Written into the B side of L1."},
        {&C::l1_a_reads, "l1_a_reads", "elements", "Read from the A side of L1: one entry a step, or once a fold of a systolic array."},
        {&C::l1_b_reads, "l1_b_reads", "elements", "Read from the B side of L1: one entry a step, or once a fold of a systolic array."},
        {&C::accumulator_updates, "accumulator_updates", "elements", "Written into the accumulator by steps, one sub-tile each, or by the folds of a systolic array."},
        {&C::accumulator_reads, "accumulator_reads", "elements", "Read back by steps that add; a first touch reads nothing."},
        {&C::accumulator_fills, "accumulator_fills", "elements", "Added into the accumulator by other clusters."},
        {&C::scratchpad_read_bytes, "scratchpad_read_bytes", "B", "Read from the scratchpad."},
        {&C::scratchpad_write_bytes, "scratchpad_write_bytes", "B", "Written into the scratchpad."},
        {&C::interlink_packets, "interlink_packets", "", "Packets between KohakuTPU's meshes, once for each link that they cross, without credits."},
        {&C::interlink_beats, "interlink_beats", "", "The beats of those packets: a flit, a word or a ring each."},
        {&C::mover_bytes, "mover_bytes", "B", "Copied by KohakuTPU's movers."},
        {&C::chip_messages, "chip_messages", "", "Sends, multicasts and switch reductions that a chip starts."},
        {&C::chip_link_bytes, "chip_link_bytes", "B", "Data that a chip puts on links within its node, once for each link that it crosses."},
        {&C::node_link_bytes, "node_link_bytes", "B", "Data that a chip sends to other nodes."},
        {&C::exchange_read_bytes, "exchange_read_bytes", "B", "Read from a chip's memory by exchanges between chips."},
        {&C::exchange_write_bytes, "exchange_write_bytes", "B", "Written into a chip's memory by exchanges between chips."},
    };
    return declarations;
}
// clang-format on

Cycles ByCause::total() const {
    Cycles sum;
    for (const Cycles part : cycles_) sum += part;
    return sum;
}

void ByCause::add(const ByCause& other, Count times) {
    for (std::size_t i = 0; i < kCauseCount; ++i) cycles_[i] += other.cycles_[i] * times;
}

void Counters::add(const Counters& other, Count times) {
    for (const CounterDeclaration& counter : counter_declarations()) {
        this->*counter.field =
            checked_add(this->*counter.field, checked_mul(other.*counter.field, times));
    }
}

void SettledFigures::add(const SettledFigures& other, Count times) {
    quiet_cycles += other.quiet_cycles * times;
    interlink_credit_packets =
        checked_add(interlink_credit_packets, checked_mul(other.interlink_credit_packets, times));
    interlink_stall_cycles += other.interlink_stall_cycles * times;
}

std::string port_resource_name(Coord port) { return "memory port " + to_string(port); }

void Figures::add(StageFigures stage, Count repeats) {
    cycles += stage.cycles * repeats;
    counters.add(stage.counters, repeats);
    by_cause.add(stage.by_cause, repeats);
    accesses.add(stage.accesses, repeats);
    if (stage.settled) (settled ? *settled : settled.emplace()).add(*stage.settled, repeats);
    stages.push_back(std::move(stage));
}

}  // namespace tpusim
