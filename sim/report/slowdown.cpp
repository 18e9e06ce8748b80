#include "sim/report/slowdown.hpp"

#include <fmt/format.h>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/check/check.hpp"

namespace tpusim {
namespace {

constexpr double kClearlySlower = 1.01;

/// The first GEMM that the two tile differently, as a sentence; or nothing.
std::string changed_tiling(const CompiledRun& first, const CompiledRun& second) {
    const std::vector<GemmChoice>& others = second.compiled.gemms;
    for (const GemmChoice& before : first.compiled.gemms) {
        const auto after = std::ranges::find(others, before.name, &GemmChoice::name);
        if (after == others.end()) continue;
        const std::string was =
            tiling_flags(before.candidates.front().tiling, first.findings.machine);
        const std::string is =
            tiling_flags(after->candidates.front().tiling, second.findings.machine);
        if (was != is)
            return fmt::format(" It tiles {} with {}, in place of {}.", before.name, is, was);
    }
    return "";
}

/// `kept` is the first's program on the second's machine.
Slowdown blame(const CompiledRun& first, const CompiledRun& second, const Findings& kept) {
    const double between = kept.best_ns();
    const std::string lead = fmt::format("The first's program takes {} on the second machine, so",
                                         duration_text(between));
    if (between - first.findings.best_ns() >= second.findings.best_ns() - between)
        return {"machine", lead + " most of the loss is the machine's."};
    const bool foreseen =
        kept.prediction.figures.cycles < second.findings.prediction.figures.cycles;
    return {"compiler",
            fmt::format(
                "{} most of the loss is the compiler's.{} {}", lead, changed_tiling(first, second),
                foreseen ? "The model prefers the first's too, so the search missed it; try "
                           "--search exhaustive."
                         : "The model ranks the two wrongly; try compile --pick simulated.")};
}

}  // namespace

std::optional<Slowdown> explain_slowdown(const CompiledRun& first, const CompiledRun& second,
                                         bool same_hardware) {
    if (second.findings.best_ns() <= kClearlySlower * first.findings.best_ns()) return std::nullopt;
    if (same_hardware && !second.findings.simulation) {
        return Slowdown{"model",
                        "The two differ only in the cost model's constants, so the machine is no "
                        "slower. Simulate both to compare their programs." +
                            changed_tiling(first, second)};
    }
    const Program& program = first.compiled.program;
    if (program.stages == second.compiled.program.stages)
        return Slowdown{"machine", "Both run the same program, so the loss is the machine's."};
    const auto cannot_run = [&] {
        return Slowdown{"machine",
                        "The second machine cannot run the first's program, so the "
                        "compiler had to make another." +
                            changed_tiling(first, second)};
    };
    try {
        check_program(program, second.findings.machine);
        Findings kept(program, second.findings.machine);
        if (second.findings.simulation) kept.simulate({.values = false});
        return blame(first, second, kept);
    } catch (const InputError&) {
        return cannot_run();
    } catch (const MachineFault&) {
        return cannot_run();
    }
}

}  // namespace tpusim
