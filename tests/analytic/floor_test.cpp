#include <fmt/format.h>

#include <algorithm>

#include "isa/base/random.hpp"
#include "sim/harness/findings.hpp"
#include "tests/support/predicted.hpp"
#include "tests/support/simulated.hpp"
#include "workloads/probes/pick.hpp"
#include "workloads/probes/probes.hpp"

// Programs whose text misleads: what a run does depends on what ran before it.

namespace tpusim::test {
namespace {

using probes::pick;

constexpr std::string_view kLongCode =
    "code { vseti s1, 1000; vloop s1, 1; vadd v1, v2, v3; vhalt }";

class MisleadingText {
public:
    MisleadingText(std::uint64_t seed, const Machine& machine) : random_(seed), machine_(machine) {}

    std::string program() {
        std::string text = "grid start (i=64) { code { vhalt } }\n";
        for (Count stage = random_.between(1, 3); stage > 0; --stage) {
            vector_ = random_.chance(0.7);
            indices_.clear();
            const Cell kind = vector_ ? Cell::vector : Cell::cluster;
            if (machine_.core().placed_units && random_.chance(0.3)) {
                const std::vector<Coord> units = machine_.layout.cells_of(kind);
                const Coord unit = units[random_.between(0, std::ssize(units) - 1)];
                text += fmt::format("round r{} {{ kick ({},{}) {{\n{}}}; barrier }}\n", stage,
                                    unit.x, unit.y, body(0));
                continue;
            }
            indices_.emplace_back("i");
            const Count instances = pick(random_, {1, 2, 5, 13});
            const Count units = pick(random_, {1, 2, 64});
            text += fmt::format("grid g{} (i={}) units={} {{\n{}}}\n", stage, instances, units,
                                body(0));
        }
        return text;
    }

private:
    std::string index() {
        return indices_.empty() ? "1" : indices_[random_.between(0, std::ssize(indices_) - 1)];
    }

    std::string address() {
        const std::string first = index();
        return fmt::format("65536*{} + {}*{}", first, pick(random_, {0, 1024, 8192}), index());
    }

    std::string vector_instruction() {
        const Count count = pick(random_, {1, 16, 128});
        switch (random_.between(0, 11)) {
            case 0: return "code { vhalt }";
            case 1:
                return fmt::format("code {{ vseti s1, {}; vloop s1, 1; vadd v1, v2, v3; vhalt }}",
                                   count);
            case 2:
                return fmt::format("code {{ vloop s1, 1; vadd v1, v2, v3; vseti s1, {}; vhalt }}",
                                   count);
            case 3:
                return fmt::format("code {{ vadd v1, v2, v3; vseti s2, {}; vsetvl s2; vhalt }}",
                                   count);
            case 4: return "code { vfill d0, 0; vbar; vhalt }";
            case 5: return "code { vdrain d0, 0; vhalt }";
            case 6:
                return fmt::format("desc_dim descriptor=0 dimension=0 stride=32 bound={}", count);
            case 7: return "desc_base descriptor=0 base=" + address();
            default: return "run";
        }
    }

    std::string cluster_instruction() {
        const Count count = pick(random_, {1, 4, 16});
        const std::string place = address();
        return random_.chance(0.6) ? fmt::format("fill from={} entries={}", place, count)
                                   : fmt::format("drain subtiles={} to={}", count, place);
    }

    std::string body(int depth) {
        std::string text;
        for (Count nodes = random_.between(2, 5); nodes > 0; --nodes) {
            if (depth == 2 || !random_.chance(0.3)) {
                text += vector_ ? vector_instruction() : cluster_instruction();
                text += '\n';
                continue;
            }
            const std::string outer = index();
            const std::string trips =
                pick<std::string>(random_, {"2", "7", "12", outer, "1 - " + outer, outer + " - 3"});
            const std::string own = indices_.emplace_back(fmt::format("k{}", depth));
            text += fmt::format("for {} < {} {{\n{}}}\n", own, trips, body(depth + 1));
            indices_.pop_back();
        }
        return text;
    }

    Random random_;
    const Machine& machine_;
    bool vector_ = false;
    std::vector<std::string> indices_;
};

bool warns(const Prediction& prediction, std::string_view regime) {
    return std::ranges::any_of(prediction.stages, [&](const StageVerdict& stage) {
        return std::ranges::count(stage.warnings, regime, &ModelWarning::regime) > 0;
    });
}

TEST_CASE("floor: it holds under misleading programs, whose work is counted or else flagged") {
    const Scratch scratch;
    for (const CoreKind kind : {CoreKind::in_order, CoreKind::interlocked}) {
        int counted = 0;
        for (std::uint64_t seed = 0; seed < 100; ++seed) {
            const MachineRecipe recipe = random_machine(kind, seed);
            const Machine machine = recipe.load();
            if (machine.vector_core_count() == 0) continue;
            const std::string text = MisleadingText(seed, machine).program();
            INFO(recipe.flags(), "\n", text);
            const Program program = load_program(scratch.write("program.s", text), machine);
            Findings findings(program, machine);
            findings.simulate({.values = false});
            const Figures& simulated = findings.best();
            const Prediction& prediction = findings.prediction;
            for (std::size_t i = 0; i < program.stages.size(); ++i) {
                CHECK(prediction.stages[i].ideal_ns <=
                      machine.nanoseconds(simulated.stages[i].cycles.real()));
            }
            if (warns(prediction, "varying_run")) continue;
            ++counted;
            CHECK(prediction.figures.counters.vector_operations ==
                  simulated.counters.vector_operations);
        }
        CHECK(counted > 30);
    }
}

TEST_CASE("floor: code that a loop replaces after its first run is counted once") {
    const std::string text =
        fmt::format("grid g {{ {}; for k < 100 {{ run; code {{ vhalt }} }} }}", kLongCode);
    for (const std::string config : {"kohakutpu", "h200"}) {
        const Json report = Bench{config, {}}.report(text);
        const Json& analytic = report["analytic"];
        CHECK(analytic["cycles"].integer() == report["simulated"]["cycles"].integer());
        CHECK(analytic["ideal_ns"].real() > 0.25 * analytic["time_ns"].real());
        CHECK(analytic["ideal_ns"].real() < analytic["time_ns"].real());
        const Prediction prediction = predicted(text, {}, config);
        CHECK(prediction.figures.stages[0].instructions.size() == 3);
        CHECK(prediction.figures.stages[0].instructions[1].executions == 100);
        CHECK(prediction.warnings.empty());
    }
}

TEST_CASE("floor: code that one instance leaves for the next is flagged") {
    const std::string text =
        fmt::format("grid g (i=50) units=1 {{ setup {{ {} }}; run; code {{ vhalt }} }}", kLongCode);
    for (const std::string config : {"kohakutpu", "h200"}) {
        const Prediction prediction = predicted(text, {}, config);
        CHECK(prediction.ideal_ns == 0);
        CHECK(warns(prediction, "varying_run"));
    }
}

}  // namespace
}  // namespace tpusim::test
