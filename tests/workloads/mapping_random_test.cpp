#include <fmt/format.h>

#include <map>

#include "hw/standalone/simulate.hpp"
#include "isa/base/error.hpp"
#include "isa/base/random.hpp"
#include "isa/figures/conservation.hpp"
#include "isa/machine/config.hpp"
#include "tests/support/cli.hpp"
#include "workloads/mapping/lower_mapping.hpp"

namespace tpusim {
namespace {

/// Writes a GEMM or a convolution, and a mapping whose factors give its bounds.
class RandomMapping {
public:
    RandomMapping(std::uint64_t seed, const Machine& machine)
        : random_(seed), machine_(machine), conv_(random_.chance(0.4)) {}

    std::string yaml() {
        const std::string all = conv_ ? "MNKPQRS" : random_.chance(0.3) ? "MNKG" : "MNK";
        const char* shared = machine_.has_addressed_store() ? "staging" : "L2";
        std::string text = "mapping:\n";
        text += loops("gmem", "temporal", all, 0.15);
        text += loops(shared, "temporal", all, 0.4);
        text += loops(shared, "spatial", all, 0.3);
        text += loops("L1", "temporal", all, 0.3);
        text += loops("accumulator", "temporal", all, 0.4);
        const char row = conv_ && random_.chance(0.3) ? 'Q' : 'M';
        const Count side = machine_.cluster.subtile;
        text += fmt::format("- {{target: accumulator, type: spatial, factors: {} {} {}}}\n",
                            factor(row, side), factor('N', side),
                            factor('K', machine_.cluster.entry_depth));
        if (machine_.has_addressed_store() && random_.chance(0.3)) text += staging();
        return text + problem();
    }

private:
    std::string factor(char dimension, Count trips) {
        bounds_.try_emplace(dimension, 1).first->second *= trips;
        return fmt::format("{}={}", dimension, trips);
    }

    std::string loops(const char* target, const char* type, std::string order, double chance) {
        std::string factors;
        for (Count i = std::ssize(order) - 1; i >= 0; --i) {
            std::swap(order[i], order[random_.between(0, i)]);
            const bool runs = random_.chance(conv_ ? chance * 0.6 : chance);
            factors += factor(order[i], runs ? random_.between(2, 3) : 1) + " ";
        }
        return fmt::format("- {{target: {}, type: {}, factors: {}, permutation: {}}}\n", target,
                           type, factors, order);
    }

    std::string staging() {
        const std::string bypassed = std::array{"W, C", "A, C", "A, W"}[random_.between(0, 2)];
        const std::string staged = bypassed == "W, C" ? "A" : bypassed == "A, C" ? "W" : "C";
        return fmt::format(
            "- {{target: staging, type: bypass, bypass: [{}]}}\n"
            "- {{target: gmem, type: bypass, bypass: [{}]}}\n",
            bypassed, random_.chance(0.5) ? staged : "");
    }

    std::string problem() {
        std::string names;
        std::string bounds;
        for (const auto& [name, bound] : bounds_) {
            names += fmt::format("{}, ", name);
            bounds += fmt::format("{}: {}, ", name, bound);
        }
        const std::string batch = bounds_.contains('G') ? "[[G]]" : "";
        const Count stride = random_.between(1, 2);
        return fmt::format(
            "problem:\n  instance: {{{}}}\n  shape:\n    dimensions: [{}]\n    data-spaces:\n"
            "    - {{name: A, projection: [[[M]], [[K]], {}]}}\n"
            "    - {{name: W, projection: [[[K]], [[N]], {}]}}\n"
            "    - {{name: C, projection: [[[M]], [[N]], {}], read-write: True}}\n",
            bounds, names, conv_ ? fmt::format("[[P, {0}], [R]], [[Q, {0}], [S]]", stride) : batch,
            conv_ ? "[[R]], [[S]]" : batch, conv_ ? "[[P]], [[Q]]" : batch);
    }

    Random random_;
    const Machine& machine_;
    bool conv_;
    std::map<char, Count> bounds_;
};

/// Nothing for a mapping that the machine cannot run, which must be refused with its line.
std::optional<LoweredMapping> try_lowering(const std::string& yaml, const Machine& machine,
                                           const CompileOptions& options) {
    const mapping::Documents documents({Yaml::parse(yaml, "m.yaml")});
    try {
        return lower_mapping(documents, machine, options);
    } catch (const InputError& error) {
        CHECK_MESSAGE(std::string_view(error.what()).starts_with("m.yaml:"),
                      std::string(error.what()));
        return {};
    }
}

/// Straight from the evaluation and the simulator's own counters, with nothing of the lowering
/// between.
void check_cluster_counts(const LoweredMapping& lowered, const Counters& counters,
                          const Machine& machine) {
    constexpr std::size_t kL1 = 2;
    const mapping::Traffic a = lowered.evaluation.find(kL1, 0)->total;
    const mapping::Traffic w = lowered.evaluation.find(kL1, 1)->total;
    const mapping::Traffic c = lowered.evaluation.find(kL1 + 1, 2)->total;
    Count added_in_network = 0;
    for (const mapping::Access& access : lowered.evaluation.accesses) {
        if (access.level < kL1) added_in_network += access.spatial_reductions;
    }
    CHECK(counters.l1_a_reads == a.reads);
    CHECK(counters.l1_a_fills == a.fills);
    CHECK(counters.l1_b_reads == w.reads);
    CHECK(counters.l1_b_fills == w.fills);
    CHECK(counters.accumulator_reads == c.reads);
    CHECK(counters.accumulator_updates == c.updates);
    CHECK(counters.accumulator_fills ==
          c.fills + (machine.core().accumulator_transfers ? added_in_network : 0));
    CHECK(counters.macs == lowered.evaluation.computes);
}

TEST_CASE("on random mappings the simulator counts what the closed form does") {
    constexpr int kMappingsOnEach = 100;
    for (const char* name : {"kohakutpu", "h200"}) {
        const Machine machine = load_machine(name);
        int run = 0;
        for (std::uint64_t seed = 0; run < kMappingsOnEach; ++seed) {
            REQUIRE(seed < 10 * kMappingsOnEach);
            const std::string yaml = RandomMapping(seed, machine).yaml();
            INFO(machine.name, ", seed ", seed, "\n", yaml);
            CompileOptions options;
            if (run % 4 == 0) options.data_seed = seed;
            const auto lowered = try_lowering(yaml, machine, options);
            if (!lowered) continue;
            ++run;
            const Simulation simulation = simulate(lowered->program, machine);
            check_cluster_counts(*lowered, simulation.figures.counters, machine);
            for (const MappedCount& count : lowered->counts) {
                CHECK(count.in(simulation.figures) == count.expected);
            }
            CHECK(conservation_faults(simulation.figures, machine).empty());
            CHECK(simulation.figures.cycles >= lowered->evaluation.demands.front().cycles);
            if (!options.data_seed) continue;
            REQUIRE(simulation.check);
            CHECK(simulation.check->values ==
                  lowered->evaluation.computes - lowered->evaluation.additions);
            CHECK(simulation.check->mismatches == 0);
        }
    }
}

}  // namespace
}  // namespace tpusim
