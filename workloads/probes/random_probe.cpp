#include <fmt/format.h>

#include <algorithm>

#include "workloads/probes/pick.hpp"
#include "workloads/probes/shapes.hpp"

namespace tpusim {
namespace {

using namespace probes;

class RandomStages {
public:
    RandomStages(ProbeBuilder& builder, Random& random, const ProbeOptions& options)
        : builder_(builder),
          machine_(builder.machine()),
          random_(random),
          options_(options),
          clusters_(machine_.cluster_count()),
          vectors_(options.vector && can_run_vectors(builder)) {}

    void add() {
        if (random_.chance(0.5)) builder_.reuse_output();
        const Count kind = random_.between(0, vectors_ ? 9 : 6);
        if (clusters_ == 0 || kind >= 8) {
            add_stream();
        } else if (kind == 0) {
            add_reads();
        } else if (kind <= 2) {
            add_sweeps();
        } else {
            add_gemm(kind == 7);
        }
    }

private:
    /// From 1 to `most`, which is less where the program carries data.
    Count trips(Count most) { return random_.between(1, options_.data ? ceil_div(most, 4) : most); }
    Count instances(Count units) {
        return random_.between(1, options_.data ? std::min<Count>(2 * units, 12) : 3 * units);
    }
    SweepSize sweep() {
        if (machine_.core().banked_l1) {
            return {random_.between(1, 12), random_.between(1, 12), random_.between(1, 4)};
        }
        return {pick(random_, {1, 2, 4, 8}), pick(random_, {2, 4, 8}), pick(random_, {1, 2, 4})};
    }
    VectorWork work() { return {random_.between(0, 5), random_.chance(0.3) ? 1 : 0}; }

    /// A grid, or where instructions are streamed sometimes a round on the first units of a kind.
    void add_either(StagePlan plan, Cell kind) {
        if (machine_.core().streamed_instructions && options_.rounds && random_.chance(0.3)) {
            std::vector<Coord> units = machine_.layout.cells_of(kind);
            units.resize(std::min(std::ssize(units), plan.rows * plan.columns));
            builder_.add_round(plan, units);
            return;
        }
        if (random_.chance(0.15)) plan.units = random_.between(1, std::max<Count>(clusters_, 1));
        builder_.add_grid(plan);
    }

    void add_gemm(bool fused) {
        const bool in_order = !machine_.core().interlocks;
        GemmShape shape{.sweep = sweep(),
                        .steps = trips(in_order ? 6 : 32),
                        .depth = random_.between(1, 6),
                        .other_layout = random_.chance(0.4),
                        .emit = random_.chance(0.4)};
        if (fused) shape.epilogue = work();
        if (!fused && clusters_ > 1 && random_.chance(0.25)) {
            shape.share = random_.between(2, std::min<Count>(clusters_, in_order ? 4 : 2));
        }
        const Count teams = in_order && shape.share > 1
                                ? random_.between(1, clusters_ / shape.share)
                                : ceil_div(instances(clusters_), shape.share);
        const Count across = random_.between(1, std::min<Count>(teams, 12));
        shape.columns = across * shape.share;
        shape.rows = teams / across;
        const StagePlan plan = plan_stage(shape, builder_);
        if (fused || shape.share > 1) {
            builder_.add_grid(plan);
        } else {
            add_either(plan, Cell::cluster);
        }
    }

    void add_reads() {
        const ReadShape shape{.instances = instances(clusters_),
                              .entries = pick(random_, {1, 4, 16, 48}),
                              .trips = trips(!machine_.core().interlocks ? 8 : 24),
                              .passes = random_.between(1, 3),
                              .depth = random_.between(1, 4),
                              .swept = random_.chance(0.6),
                              .from_staging = random_.chance(0.3)};
        add_either(plan_stage(shape, builder_), Cell::cluster);
    }

    void add_sweeps() {
        const SweepShape shape{instances(clusters_), sweep(), trips(12), random_.chance(0.6)};
        add_either(plan_stage(shape, builder_), Cell::cluster);
    }

    void add_stream() {
        const Count most = !machine_.core().interlocks || options_.data ? 4 : 7;
        const StreamShape shape{instances(machine_.vector_core_count()),
                                Count{8} << random_.between(0, most), trips(6), work()};
        add_either(plan_stage(shape, builder_), Cell::vector);
    }

    ProbeBuilder& builder_;
    const Machine& machine_;
    Random& random_;
    ProbeOptions options_;
    Count clusters_;
    bool vectors_;
};

}  // namespace

Probe random_probe(const Machine& machine, std::uint64_t seed, const ProbeOptions& options) {
    // The same seed may also have made the machine.
    Random random(mix_bits(seed) + 1);
    ProbeBuilder builder(machine, fmt::format("random-{}", seed));
    RandomStages stages(builder, random, options);
    for (Count left = pick(random, {1, 1, 2, 3}); left > 0; --left) stages.add();
    return builder.finish(options.data ? std::optional(seed) : std::nullopt);
}

}  // namespace tpusim
