#include "workloads/gemm/tiling.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/gemm/core_grid.hpp"
#include "workloads/gemm/split.hpp"

namespace tpusim {
namespace {

using Misfit = std::optional<std::string>;

/// The widths of the fields in in-order cores' instructions.
constexpr Count kMostFillEntries = 255;
constexpr Count kMostPortReceivers = 4;

Count step_entries(Side side, const GemmTiling& tiling) {
    return (side == Side::a ? tiling.gm : tiling.gn) * tiling.nk;
}

bool is_resident(Side side, const GemmTiling& tiling) {
    return tiling.resident > 0 && side == tiling.inner;
}

Misfit banked_side_misfit(Side side, const GemmProblem& problem, const GemmTiling& tiling,
                          const Machine& machine) {
    const Count bank = machine.cluster.l1_bank_entries;
    const Count entries = step_entries(side, tiling);
    const L1Ring ring = l1_ring(side, problem, tiling, machine);
    if (entries > std::min({kMostFillEntries, bank, ring.pitch})) {
        return fmt::format("a step fills {} entries of {}, and one buffer takes {}", entries,
                           side == Side::a ? "A" : "W",
                           std::min({kMostFillEntries, bank, ring.pitch}));
    }
    const Count held = checked_mul(ring.depth, ring.pitch);
    if (held > bank * machine.cluster.l1_banks || (held > bank && bank % ring.pitch != 0)) {
        return fmt::format("{} buffers of {} entries do not pack into {} banks of {}", ring.depth,
                           ring.pitch, machine.cluster.l1_banks, bank);
    }
    return std::nullopt;
}

/// In-order cores have no rendezvous: shared entries that overtake a receiver's own fill land in
/// the wrong place. The port serves requests in turn, so each receiver must ask for its own entries
/// before the first cluster has all of its.
Misfit port_multicast_misfit(const GemmCounts& counts, const GemmTiling& tiling,
                             const Machine& machine) {
    if (tiling.multicast == 1) return std::nullopt;
    if (tiling.multicast > kMostPortReceivers) {
        return fmt::format("a multicast reaches up to {} clusters", kMostPortReceivers);
    }
    const Machine::Dispatch& dispatch = machine.dispatch;
    const Count instructions = 3 * counts.steps() + 1;
    if (instructions * counts.cores > dispatch.instruction_queue) {
        return "a multicast's receivers would fall behind, waiting for the dispatcher's credit";
    }
    const Count kicked = std::min(instructions, ceil_div(dispatch.slots, counts.cores));
    const Cycles lag =
        (dispatch.flit_cycles * kicked + dispatch.kick_cycles) * (tiling.multicast - 1);
    const Cycles own_fill = (machine.gmem.latency + machine.port.crossing_cycles * 2) *
                            (step_entries(tiling.inner, tiling) / machine.gmem.reads_in_flight);
    if (own_fill < lag + machine.round_trip()) {
        return "a multicast would overtake its receivers' own fills, which are too short";
    }
    return std::nullopt;
}

Misfit banked_misfit(const GemmProblem& problem, const GemmTiling& tiling, const GemmCounts& counts,
                     const Machine& machine) {
    if (tiling.buffers < 2) {
        return "an in-order core needs 2 buffers or more, since a fill does not wait for the sweep "
               "before it";
    }
    if ((tiling.split > 1 || tiling.multicast > 1) &&
        (counts.instances > counts.cores || counts.strip > 1)) {
        return fmt::format(
            "on in-order cores, {} needs a cluster for each tile, and there are {} for {}",
            tiling.split > 1 ? "split-K" : "a multicast", counts.cores,
            counts.instances * counts.strip);
    }
    if (Misfit reason = port_multicast_misfit(counts, tiling, machine)) return reason;
    if (Misfit reason = banked_side_misfit(Side::a, problem, tiling, machine)) return reason;
    return banked_side_misfit(Side::b, problem, tiling, machine);
}

Misfit pooled_misfit(const GemmProblem& problem, const GemmTiling& tiling, const Machine& machine) {
    if (tiling.split > 1 &&
        (is_scaled(problem.c_format) || element_bytes(problem.c_format) != 2_B)) {
        return fmt::format("the vector cores sum parts into 16-bit floats, and the result is {}",
                           name(problem.c_format));
    }
    if (problem.has_computed_operand && is_blocked(problem.a_format) &&
        ceil_div(problem.k, machine.cluster.entry_depth) % tiling.split != 0) {
        return "the split must divide the entries of k, since blocks cannot be padded by a copy";
    }
    if (tiling.split > 1 && tiling.split > most_summed_parts(machine)) {
        return fmt::format("the vector cores sum up to {} parts in fp32",
                           most_summed_parts(machine));
    }
    Bytes needed;
    for (const Side side : {Side::a, Side::b}) {
        const L1Ring ring = l1_ring(side, problem, tiling, machine);
        needed += held_entry_bytes(side, problem, machine) * ring.depth * ring.pitch;
    }
    if (needed > machine.cluster.l1_size) {
        return fmt::format("its buffers need {} of L1, which has {}", binary_size(needed),
                           binary_size(machine.cluster.l1_size));
    }
    return std::nullopt;
}

}  // namespace

GemmCounts::GemmCounts(const GemmProblem& problem, const GemmTiling& tiling,
                       const Machine& machine) {
    const bool a_inner = tiling.inner == Side::a;
    const Count m_tiles = ceil_div(problem.m, tiling.gm * machine.cluster.subtile);
    const Count n_tiles = ceil_div(problem.n, tiling.gn * machine.cluster.subtile);
    inner_tiles = a_inner ? m_tiles : n_tiles;
    outer_tiles = a_inner ? n_tiles : m_tiles;
    band = round_up(tiling.band == 0 ? inner_tiles : std::min(tiling.band, inner_tiles),
                    tiling.multicast);
    strip = std::clamp<Count>(tiling.resident, 1, outer_tiles);
    inner_tiles = round_up(inner_tiles, band);
    outer_tiles = round_up(outer_tiles, checked_mul(strip, tiling.cross));
    tiles = a_inner ? Extent{inner_tiles, outer_tiles} : Extent{outer_tiles, inner_tiles};

    k_entries = ceil_div(ceil_div(problem.k, machine.cluster.entry_depth), tiling.split);
    // Without strided windows, operands are packed in equal steps, so the last step is padded.
    if (!machine.core().strided_windows) k_entries = round_up(k_entries, tiling.nk);
    whole_steps = k_entries / tiling.nk;
    last_entries = k_entries % tiling.nk;
    taps = std::max<Count>(1, std::ssize(problem.taps));

    instances = checked_mul(checked_mul(problem.batch, tiling.split), tiles.area() / strip);
    cores = !machine.core().synchronised_multicast && tiling.multicast > 1
                ? std::ssize(teams_by_port(machine, tiling.multicast))
                : machine.cluster_count();
    if (tiling.units > 0) cores = std::min(cores, tiling.units);
    cores = std::min(cores - cores % tiling.block(), instances);
}

Count usable_clusters(const Machine& machine, bool has_epilogue) {
    const Count clusters = machine.cluster_count();
    return has_epilogue ? std::clamp<Count>(machine.vector_core_count(), 1, clusters) : clusters;
}

L1Ring l1_ring(Side side, const GemmProblem& problem, const GemmTiling& tiling,
               const Machine& machine) {
    L1Ring ring{tiling.buffers, step_entries(side, tiling)};
    if (is_resident(side, tiling)) {
        ring.depth = GemmCounts(problem, tiling, machine).steps();
    } else if (machine.core().banked_l1) {
        ring.pitch =
            machine.cluster.l1_bank_entries / ceil_div(tiling.buffers, machine.cluster.l1_banks);
    }
    return ring;
}

NumberFormat array_format(const GemmProblem& problem, const Machine& machine) {
    return wider_format(machine.held_format(problem.a_format),
                        machine.held_format(problem.w_format));
}

Bytes held_entry_bytes(Side side, const GemmProblem& problem, const Machine& machine) {
    return machine.entry_bytes(
        machine.held_format(side == Side::a ? problem.a_format : problem.w_format));
}

std::vector<Coord> teams_by_port(const Machine& machine, Count size) {
    const Layout& layout = machine.layout;
    std::vector<std::vector<Coord>> by_port(layout.ports().size());
    const std::vector<Coord> all = layout.cells_of(Cell::cluster);
    for (const Coord cluster : all) {
        const auto port =
            std::find(layout.ports().begin(), layout.ports().end(), layout.port_of(cluster));
        by_port[port - layout.ports().begin()].push_back(cluster);
    }
    std::vector<Coord> cores;
    for (Count first = 0; first + size <= std::ssize(all); first += size) {
        for (const std::vector<Coord>& clusters : by_port) {
            if (first + size > std::ssize(clusters)) continue;
            cores.insert(cores.end(), clusters.begin() + first, clusters.begin() + first + size);
        }
    }
    return cores;
}

std::optional<std::string> misfit(const GemmProblem& problem, const GemmTiling& tiling,
                                  const Machine& machine) {
    if (tiling.gm * tiling.gn > machine.cluster.accumulator_subtiles) {
        return fmt::format("the tile has {} sub-tiles, and the accumulator holds {}",
                           tiling.gm * tiling.gn, machine.cluster.accumulator_subtiles);
    }
    if (steps_by_one_entry(problem, machine) && tiling.nk != 1) {
        return fmt::format("an implicit convolution steps by {} along k",
                           machine.cluster.entry_depth);
    }
    if (!problem.taps.empty() &&
        ceil_div(problem.k, machine.cluster.entry_depth) % tiling.split != 0) {
        return "the split must divide an implicit convolution's entries of channels";
    }
    if (tiling.cross > 1 && !machine.core().synchronised_multicast) {
        return "a memory port multicasts only one of the operands";
    }
    if (tiling.nk > longest_relayed_step(problem, tiling, machine)) {
        return fmt::format(
            "a core multicasts from its own shard, which has {} of k",
            longest_relayed_step(problem, tiling, machine) * machine.cluster.entry_depth);
    }
    const GemmCounts counts(problem, tiling, machine);
    if (counts.cores == 0) {
        return fmt::format("a multicast to {} needs as many clusters{}", tiling.block(),
                           !machine.core().synchronised_multicast ? " on one memory port" : "");
    }
    if (problem.c_strip_rows > 0 && problem.batch > 1 &&
        GemmCounts(problem, tiling, machine).tiles.columns * tiling.gn * machine.cluster.subtile !=
            problem.n) {
        return "the tiles must divide the filters of a group, since the groups lie side by side";
    }
    return machine.core().banked_l1 ? banked_misfit(problem, tiling, counts, machine)
                                    : pooled_misfit(problem, tiling, machine);
}

std::string tiling_flags(const GemmTiling& tiling, const Machine& machine) {
    const Machine::Cluster& cluster = machine.cluster;
    std::string flags =
        fmt::format("--tile {}x{}x{} --buffers {} --order {}", tiling.gm * cluster.subtile,
                    tiling.gn * cluster.subtile, tiling.nk * cluster.entry_depth, tiling.buffers,
                    tiling.inner == Side::a ? "m" : "n");
    if (tiling.band > 0) flags += fmt::format(" --band {}", tiling.band);
    if (tiling.split > 1) flags += fmt::format(" --split-k {}", tiling.split);
    if (tiling.block() > 1) flags += fmt::format(" --multicast {}", tiling.multicast);
    if (tiling.cross > 1) flags += fmt::format("x{}", tiling.cross);
    if (tiling.resident > 0) flags += fmt::format(" --resident {}", tiling.resident);
    if (tiling.units > 0) flags += fmt::format(" --units {}", tiling.units);
    return flags;
}

}  // namespace tpusim
