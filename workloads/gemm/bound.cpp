#include "workloads/gemm/bound.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/kohakutpu/rates.hpp"
#include "analytic/memory/dram_model.hpp"
#include "analytic/memory/store_model.hpp"
#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "isa/machine/cost_parameters.hpp"
#include "isa/program/sweep.hpp"
#include "isa/program/team.hpp"

namespace tpusim {
namespace {

/// The counts of a tiling with the choices that pad least and spread widest.
GemmCounts least_counts(const GemmProblem& problem, GemmTiling tiling, const Machine& machine,
                        Count units = 0) {
    tiling.nk = 1;
    tiling.band = 0;
    tiling.units = units;
    return {problem, tiling, machine};
}

/// The entries of one side that reach an instance's L1.
double filled_entries(Side side, const GemmTiling& tiling, const GemmCounts& counts) {
    return real(side == Side::a ? tiling.gm : tiling.gn) * real(counts.k_entries) *
           real(counts.taps) * real(side == tiling.inner ? 1 : counts.strip);
}

NumberFormat stored_format(Side side, const GemmProblem& problem) {
    return side == Side::a ? problem.a_format : problem.w_format;
}

class InterlockedBound final : public GemmBound {
public:
    InterlockedBound(const GemmProblem& problem, const Machine& machine, bool has_epilogue)
        : problem_(problem),
          machine_(machine),
          store_(machine),
          relay_(machine),
          dram_bandwidth_(DramModel(machine).bandwidth()),
          link_(cost_constant(machine, &Machine::Cost::cluster_bandwidth)),
          network_(machine.network_bandwidth()),
          drain_rate_(has_epilogue ? machine.drain_rate(false)
                                   : std::min(machine.drain_rate(true), link_)),
          launch_(cost_constant(machine, &Machine::Cost::launch) + machine.startup().real()),
          instance_(cost_constant(machine, &Machine::Cost::instance_cycles)),
          hit_(std::max(0.0, cost_constant(machine, &Machine::Cost::hit_latency) -
                                 (machine.round_trip() - machine.least_round_trip()).real())),
          miss_(cost_constant(machine, &Machine::Cost::miss_latency)),
          cache_(machine.has_cache() ? machine.l2.size.real() : 0) {
        const bool cold =
            !(machine.has_cache() && machine.l2.warm) && !(problem.on_chip.a && problem.on_chip.w);
        first_read_ = hit_ + (cold ? miss_ : 0);
    }

    [[nodiscard]] double of_tile(Extent tile) const override {
        const GemmTiling tiling{.gm = tile.rows, .gn = tile.columns};
        const GemmCounts counts = least_counts(problem_, tiling, machine_);
        // At best the work spreads evenly, and the larger operand stays in L1.
        const double sweeping = sweep_cycles(tiling, counts, machine_.cluster_count());
        const double filling =
            std::min(filled_bytes(Side::a, tiling, counts), filled_bytes(Side::b, tiling, counts));
        const double each = real(counts.instances) / real(machine_.cluster_count());
        return launch_ + first_read_ + each * std::max(sweeping, filling / link_) +
               tile_bytes(tiling) / drain_rate_ + hit_;
    }

    [[nodiscard]] double of_arrangement(const GemmTiling& tiling) const override {
        const GemmCounts counts = least_counts(problem_, tiling, machine_);
        if (counts.cores == 0) return 0;
        const Count waves = ceil_div(counts.instances, counts.cores);
        const double result = tile_bytes(tiling);
        const double draining = result / drain_rate_;
        const double closing =
            machine_.cluster.array_latency.real() + std::max(draining, result / link_) + hit_;

        // Fewer units than this would need another wave, so no choice of units draws less power.
        const double sweeping = sweep_cycles(tiling, counts, counts.instances / waves);
        const bool overlaps = 2 * tiling.gm * tiling.gn <= machine_.cluster.accumulator_subtiles;
        const double later_tiles = real(waves) * real(counts.strip) - 1;
        const double at_array =
            instance_ + sweeping +
            later_tiles * (overlaps ? std::max(sweeping, draining) : sweeping + draining);

        const Reads reads = reads_of(tiling, counts);
        const double instances = real(counts.instances);
        const double written = instances * real(counts.strip) * result;
        const bool writes_on_chip = problem_.on_chip.c && tiling.split == 1;
        const double fetched = machine_.has_cache() ? fetched_bytes(tiling, counts, waves)
                                                    : instances * reads.from_gmem;
        const double written_back = writes_on_chip ? 0 : std::max(0.0, written - cache_);
        const double from_store =
            instances * (store_.caches_gmem ? reads.asked : reads.asked - reads.from_gmem);
        const double to_store = store_.caches_gmem || writes_on_chip ? written : 0;

        const double mean_trip = hit_ + miss_ * std::min(1.0, fetched / (instances * reads.asked));
        const double in_flight =
            real(waves) * reads.asked / machine_.cluster.bytes_in_flight.real() * mean_trip;
        const double reading = std::max(
            {real(waves) * std::max(reads.filled / link_, reads.relayed),
             instances * reads.asked / network_, in_store(from_store), fetched / dram_bandwidth_});
        const double both_ways =
            std::max(in_store(from_store + to_store), (fetched + written_back) / dram_bandwidth_);
        const double products =
            std::max(std::max({first_read_ + at_array, hit_ + reading, in_flight}) + closing,
                     std::max(both_ways, written / network_) + hit_);
        return launch_ + products + (tiling.split > 1 ? summing_cycles(written) : 0);
    }

private:
    /// One instance's, in bytes.
    struct Reads {
        /// What reaches its L1, its share of what memory sends, and the part of that from gmem.
        double filled = 0;
        double asked = 0;
        double from_gmem = 0;
        /// The cycles of its slower relay.
        double relayed = 0;
    };

    [[nodiscard]] Reads reads_of(const GemmTiling& tiling, const GemmCounts& counts) const {
        Reads reads;
        for (const Side side : {Side::a, Side::b}) {
            const double bytes = filled_bytes(side, tiling, counts);
            const double share = bytes / real(tiling.sharers(side));
            const bool on_chip = problem_.on_chip.operand(side);
            reads.filled += bytes;
            reads.asked += share;
            reads.from_gmem += on_chip ? 0 : share;
            if (tiling.sharers(side) == 1 || !machine_.cluster.relay) continue;
            const Count entries = checked_round(filled_entries(side, tiling, counts));
            reads.relayed =
                std::max(reads.relayed,
                         relay_.cycles(entries, machine_.entry_bytes(stored_format(side, problem_)),
                                       on_chip));
        }
        return reads;
    }

    /// Each operand is fetched once. So is what a wave reads beyond all that the L2 can have kept,
    /// and a wave reads least where its tiles make a square.
    [[nodiscard]] double fetched_bytes(const GemmTiling& tiling, const GemmCounts& counts,
                                       Count waves) const {
        const double depth = real(counts.k_entries);
        const double a = real(tiling.gm) * depth * machine_.entry_bytes(problem_.a_format).real();
        const double w = real(tiling.gn) * depth * real(counts.taps) *
                         machine_.entry_bytes(problem_.w_format).real();
        const double once = real(problem_.batch) * real(tiling.split) *
                            (a * real(counts.tiles.rows) + w * real(counts.tiles.columns));
        const double tiles = real(counts.instances) / real(waves);
        const double again =
            counts.strip > 1 ? 0 : real(waves) * (2 * std::sqrt(tiles * a * w) - cache_);
        return std::max({0.0, once - (machine_.l2.warm ? cache_ : 0), again});
    }

    /// The second stage of a split, which reads the parts back.
    [[nodiscard]] double summing_cycles(double parts) const {
        const double from_dram = std::max(0.0, parts - cache_) / dram_bandwidth_;
        return launch_ + 2 * hit_ +
               std::max({parts / network_, from_dram, store_.caches_gmem ? in_store(parts) : 0});
    }

    /// One tile, as if each tap's k were one step.
    [[nodiscard]] double sweep_cycles(const GemmTiling& tiling, const GemmCounts& counts,
                                      Count active) const {
        const Machine::Cluster& cluster = machine_.cluster;
        Gemm gemm{.gm = tiling.gm,
                  .gn = tiling.gn,
                  .nk = counts.k_entries,
                  .format = machine_.held_format(problem_.a_format),
                  .used_m = std::min(problem_.m, tiling.gm * cluster.subtile),
                  .used_n = std::min(problem_.n, tiling.gn * cluster.subtile),
                  .used_k = std::min(problem_.k, counts.k_entries * cluster.entry_depth)};
        gemm.b_format = machine_.held_format(problem_.w_format);
        return real(counts.taps) * sweep_time(gemm, machine_, active).busy;
    }

    [[nodiscard]] double filled_bytes(Side side, const GemmTiling& tiling,
                                      const GemmCounts& counts) const {
        return filled_entries(side, tiling, counts) *
               machine_.entry_bytes(stored_format(side, problem_)).real();
    }

    [[nodiscard]] double tile_bytes(const GemmTiling& tiling) const {
        const NumberFormat format = tiling.split > 1 ? NumberFormat::fp32 : problem_.c_format;
        return real(tiling.gm * tiling.gn) * machine_.subtile_bytes(format).real();
    }

    [[nodiscard]] double in_store(double bytes) const {
        return store_.bandwidth > 0 ? bytes / store_.bandwidth : 0;
    }

    const GemmProblem& problem_;
    const Machine& machine_;
    StoreModel store_;
    Relay relay_;
    /// Bytes a cycle.
    double dram_bandwidth_;
    double link_;
    double network_;
    double drain_rate_;
    /// Cycles. `hit_` is the nearest core's round trip, and `miss_` what the DRAM adds.
    double launch_;
    double instance_;
    double hit_;
    double miss_;
    double first_read_ = 0;
    /// Bytes.
    double cache_;
};

/// Each memory port is taken to have the DRAM to itself.
class InOrderBound final : public GemmBound {
public:
    InOrderBound(const GemmProblem& problem, const Machine& machine, bool has_epilogue)
        : problem_(problem),
          machine_(machine),
          rates_(machine),
          clusters_(usable_clusters(machine, has_epilogue)),
          ports_(std::min(clusters_, std::ssize(machine.layout.ports()))),
          drains_to_memory_(!has_epilogue) {
        const double burst = real(machine.cluster.burst_words);
        const double words = machine.subtile_bytes(problem.c_format).real() / kWordBytes.real();
        subtile_written_ =
            rates_.write_burst({problem.on_chip.c, burst, kLongRun, 0}).each * words / burst;
        writes_queued_ =
            rates_.bursts_held(machine.cluster.burst_words) * burst / words * subtile_written_;
        a_read_ = entry_cycles(Side::a, 1);
        w_read_ = entry_cycles(Side::b, 1);
    }

    [[nodiscard]] double of_tile(Extent tile) const override {
        const GemmTiling tiling{.gm = tile.rows, .gn = tile.columns};
        const GemmCounts counts = least_counts(problem_, tiling, machine_, clusters_);
        const double filling = std::min(filled_entries(Side::a, tiling, counts) * a_read_,
                                        filled_entries(Side::b, tiling, counts) * w_read_);
        return real(counts.instances) *
               std::max(sweep_cycles(tiling, counts) / real(clusters_), filling / real(ports_));
    }

    [[nodiscard]] double of_arrangement(const GemmTiling& tiling) const override {
        // Teams can only leave clusters out, and counting them takes long on a large mesh.
        GemmTiling unshared = tiling;
        unshared.multicast = 1;
        const GemmCounts counts = least_counts(problem_, unshared, machine_, clusters_);
        if (counts.cores == 0) return 0;
        double filling = 0;
        double from_dram = 0;
        for (const Side side : {Side::a, Side::b}) {
            const Count sharers = tiling.sharers(side);
            const double asked = filled_entries(side, tiling, counts) / real(sharers);
            const double alone = side == Side::a ? a_read_ : w_read_;
            filling += asked * (sharers > 1 ? entry_cycles(side, sharers) : alone);
            if (problem_.on_chip.operand(side)) continue;
            from_dram += asked * machine_.entry_bytes(stored_format(side, problem_)).real();
        }
        const double subtiles = real(tiling.gm * tiling.gn);
        const double writing = drains_to_memory_ ? subtiles * subtile_written_ : 0;
        const double at_port = real(ceil_div(counts.instances, ports_));
        const double waves = real(ceil_div(counts.instances, counts.cores));
        const double reading = std::max(
            at_port * filling, real(counts.instances) * from_dram / machine_.peak_gmem_bandwidth());
        const double sweeping = waves * real(counts.strip) * sweep_cycles(tiling, counts);
        const double opening = machine_.gmem.latency.real();
        if (tiling.split > 1) {
            // Each part goes to its leader's accumulator in turn, at a word a cycle or slower.
            const double leaders = real(ceil_div(counts.instances / tiling.split, ports_));
            return std::max(reading, sweeping) + real(tiling.split - 1) * subtiles +
                   std::max(0.0, leaders * writing - writes_queued_);
        }
        // The last sweep of a tile hands its results on as it goes.
        return std::max({reading + writing, sweeping + opening,
                         (at_port * real(counts.strip)) * writing + opening});
    }

private:
    /// So many accesses that what the first costs more does not count.
    static constexpr double kLongRun = 1e6;

    [[nodiscard]] double entry_cycles(Side side, Count receivers) const {
        const NumberFormat format = stored_format(side, problem_);
        const NumberFormat held = machine_.held_format(format);
        const auto words = [&](NumberFormat of) {
            return machine_.entry_bytes(of).real() / kWordBytes.real();
        };
        return rates_
            .entries({problem_.on_chip.operand(side), words(format), kLongRun, 0},
                     words(held) * real(receivers), held != format)
            .each;
    }

    [[nodiscard]] double sweep_cycles(const GemmTiling& tiling, const GemmCounts& counts) const {
        return real(tiling.gm * tiling.gn) * real(counts.k_entries) * real(counts.taps) *
               rates_.step;
    }

    const GemmProblem& problem_;
    const Machine& machine_;
    kohakutpu::Rates rates_;
    Count clusters_;
    Count ports_;
    bool drains_to_memory_;
    /// A port's cycles for one entry of each side, and for one sub-tile of C.
    double a_read_ = 0;
    double w_read_ = 0;
    double subtile_written_ = 0;
    /// The cycles of writing that a port may still have queued when a round ends.
    double writes_queued_ = 0;
};

}  // namespace

std::unique_ptr<GemmBound> make_gemm_bound(const GemmProblem& problem, const Machine& machine,
                                           bool has_epilogue) {
    switch (machine.core_kind) {
        case CoreKind::in_order:
            return std::make_unique<InOrderBound>(problem, machine, has_epilogue);
        case CoreKind::interlocked:
            return std::make_unique<InterlockedBound>(problem, machine, has_epilogue);
    }
    unknown_kind();
}

}  // namespace tpusim
