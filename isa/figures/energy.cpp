#include "isa/figures/energy.hpp"

#include <algorithm>
#include <map>

#include "isa/machine/process.hpp"
#include "isa/program/instruction.hpp"

namespace tpusim {
namespace {

constexpr double kPjPerWattNs = 1000;

Accesses untagged_accesses(Storage level, const AccessCounts& counts, const Counters& counters,
                           const Machine& machine) {
    const Bytes read(counters.gmem_read_bytes);
    if (level == Storage::l2 && machine.has_cache()) return {.fills = read};
    if (level != Storage::gmem) return {};
    // A run that was stopped has asked for more than it has moved.
    const Accesses asked = counts.total(level);
    return {.reads = std::max(read - asked.reads, 0_B),
            .updates = std::max(Bytes(counters.gmem_write_bytes) - asked.updates, 0_B)};
}

/// The steps of the array in each format.
class FormatMix {
public:
    void add(const StageFigures& figures, const Stage& stage) {
        for_each_instruction(stage, [&](const Instruction& instruction) {
            const auto* gemm = std::get_if<Gemm>(&instruction.operation);
            if (gemm == nullptr) return;
            steps_[gemm->array_format()] +=
                static_cast<double>(figures.instructions[instruction.id].executions) *
                static_cast<double>(stage.repeats) *
                static_cast<double>(gemm->gm * gemm->gn * gemm->nk);
        });
    }

    [[nodiscard]] double mean_mac_pj(const Machine& machine) const {
        double all = 0;
        for (const auto& [format, steps] : steps_) all += steps;
        if (all == 0 || !machine.energy.mac_follows_format) return machine.energy.mac;
        double mean = 0;
        for (const auto& [format, steps] : steps_)
            mean += steps / all * mac_energy_pj(format, machine);
        return mean;
    }

private:
    std::map<NumberFormat, double> steps_;
};

double between_chips_pj(const Counters& counters, const Machine& machine) {
    return (static_cast<double>(counters.chip_link_bytes) * machine.chips.link.energy +
            static_cast<double>(counters.node_link_bytes) * machine.chips.network.energy) /
           kWordBytes.real();
}

Energy priced(const AccessCounts& counts, const Counters& counters, const FormatMix& mix,
              const Machine& machine) {
    Energy energy{.network_pj = (static_cast<double>(counters.link_transfers) +
                                 static_cast<double>(counters.interlink_beats)) *
                                    machine.energy.flit_hop +
                                between_chips_pj(counters, machine),
                  .macs_pj = static_cast<double>(counters.macs) * mix.mean_mac_pj(machine),
                  .vector_pj = static_cast<double>(counters.vector_operations) *
                               machine.energy.vector_operation};
    for (const Storage level : kStorages) {
        const Machine::Energy::Word& cost = word_energy(level, machine);
        const auto add_row = [&](std::optional<TensorTag> tensor, const Accesses& accesses) {
            if (accesses == Accesses()) return;
            const double writes = accesses.fills.real() + accesses.updates.real();
            energy.rows.push_back(
                {level, tensor, accesses,
                 (accesses.reads.real() * cost.read + writes * cost.write) / kWordBytes.real()});
        };
        for (const TensorAccesses& tensor : counts.tensors) add_row(tensor.tensor, tensor[level]);
        add_row(std::nullopt, untagged_accesses(level, counts, counters, machine));
    }
    return energy;
}

}  // namespace

double Energy::level_pj(Storage level) const {
    double sum = 0;
    for (const AccessRow& row : rows) sum += row.level == level ? row.energy_pj : 0;
    return sum;
}

double Energy::total_pj() const {
    double sum = network_pj + macs_pj + vector_pj;
    for (const AccessRow& row : rows) sum += row.energy_pj;
    return sum;
}

const Machine::Energy::Word& word_energy(Storage level, const Machine& machine) {
    using Costs = Machine::Energy;
    constexpr std::array kFields = {&Costs::gmem,       &Costs::staging, &Costs::l2,
                                    &Costs::scratchpad, &Costs::l1,      &Costs::accumulator,
                                    &Costs::vector_l1};
    return machine.energy.*kFields[static_cast<std::size_t>(level)];
}

double mac_energy_pj(NumberFormat format, const Machine& machine) {
    return machine.energy.mac * (machine.energy.mac_follows_format ? relative_mac_cost(format) : 1);
}

Energy energy_of(const StageFigures& figures, const Stage& stage, const Machine& machine) {
    FormatMix mix;
    mix.add(figures, stage);
    return priced(figures.accesses, figures.counters, mix, machine);
}

Energy energy_of(const Figures& figures, const Program& program, const Machine& machine) {
    FormatMix mix;
    for (std::size_t i = 0; i < figures.stages.size(); ++i) {
        mix.add(figures.stages[i], program.stages[i]);
    }
    return priced(figures.accesses, figures.counters, mix, machine);
}

double total_energy_pj(double dynamic_pj, Cycles cycles, const Machine& machine) {
    return dynamic_pj +
           machine.energy.leakage_w * machine.nanoseconds(cycles.real()) * kPjPerWattNs;
}

double mean_power_w(double dynamic_pj, Cycles cycles, const Machine& machine) {
    const double ns = machine.nanoseconds(cycles.real());
    return machine.energy.leakage_w + (ns > 0 ? dynamic_pj / ns / kPjPerWattNs : 0);
}

}  // namespace tpusim
