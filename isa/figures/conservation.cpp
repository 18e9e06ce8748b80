#include "isa/figures/conservation.hpp"

#include <fmt/format.h>

#include "isa/base/text.hpp"
#include "isa/figures/tensor_tags.hpp"

namespace tpusim {
namespace {

/// Two figures that are counted in different places, and must be equal.
struct Balance {
    std::string_view one;
    Count one_count;
    std::string_view other;
    Count other_count;
};

std::vector<Balance> balances_of(const StageFigures& stage, const Machine& machine) {
    const Counters& counters = stage.counters;
    const AccessCounts& counts = stage.accesses;
    Accesses memory;
    Accesses units;
    for (const Storage level : kStorages)
        (level < Storage::l1 ? memory : units).add(counts.total(level));
    const std::optional<Storage> shared = shared_level(machine);
    const Count served =
        checked_add(checked_add(counters.l2_read_bytes, counters.staging_read_bytes),
                    counters.scratchpad_read_bytes);
    const Count filled = checked_add(counters.l1_fill_bytes, counters.vector_fill_bytes);
    const Count written = checked_add(counters.drain_bytes, counters.mover_bytes);
    const Accesses accumulator = counts.total(Storage::accumulator);
    const Count sum_bytes = element_bytes(NumberFormat::fp32).count();
    std::vector<Balance> balances = {
        {"bytes read from memory times their multicast", counts.delivered.count(),
         "bytes filled into units", filled},
        {"bytes written into memory", counts.stored.count(), "bytes drained", written},
        {"the tensors' updates of memory", memory.updates.count(), "bytes drained", written},
        {"the tensors' fills", units.fills.count(), "bytes delivered by memory and by other units",
         checked_add(counts.delivered.count(), counters.transfer_bytes)},
        {"the tensors' reads of the shared store", shared ? counts.total(*shared).reads.count() : 0,
         "bytes that it served", served},
        {"accumulator updates that are no first touch",
         (accumulator.updates - counts.first_touches).count() / sum_bytes, "accumulator reads",
         counters.accumulator_reads},
        {"fills of the outermost level", counts.total(Storage::gmem).fills.count(), "allowed", 0},
    };
    // How often a systolic array reads an operand depends on each sweep's shape.
    if (machine.has_systolic_arrays()) return balances;
    balances.insert(
        balances.end(),
        {
            {"reads of side A times the array's columns",
             checked_mul(counters.l1_a_reads, machine.cluster.subtile), "multiply-adds",
             counters.macs},
            {"reads of side B times the array's rows",
             checked_mul(counters.l1_b_reads, machine.cluster.subtile), "multiply-adds",
             counters.macs},
            {"accumulator updates times the array's depth",
             checked_mul(accumulator.updates.count() / sum_bytes, machine.cluster.entry_depth),
             "multiply-adds", counters.macs},
        });
    return balances;
}

}  // namespace

std::vector<std::string> conservation_faults(const Figures& figures, const Machine& machine,
                                             bool cut_short) {
    std::vector<std::string> faults;
    for (Count i = 0; i < std::ssize(figures.stages) - (cut_short ? 1 : 0); ++i) {
        for (const Balance& balance : balances_of(figures.stages[i], machine)) {
            if (balance.one_count == balance.other_count) continue;
            faults.push_back(fmt::format("stage {}: {} are {}, against {} {}", i + 1, balance.one,
                                         grouped(balance.one_count), grouped(balance.other_count),
                                         balance.other));
        }
    }
    return faults;
}

}  // namespace tpusim
