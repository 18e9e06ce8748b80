#include "sim/harness/checks.hpp"

#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/figures/conservation.hpp"

namespace tpusim {
namespace {

std::optional<std::string> failed_simulation_check(const Findings& findings,
                                                   std::optional<double> max_divergence) {
    const Simulation& simulation = *findings.simulation;
    if (!simulation.complete) {
        return fmt::format("--max-cycles stopped the run at cycle {}; the report is partial",
                           grouped(simulation.figures.cycles));
    }
    if (simulation.check && simulation.check->mismatches > 0) {
        return fmt::format("{} of {} values are outside their tolerance, the first {}",
                           grouped(simulation.check->mismatches), grouped(simulation.check->values),
                           simulation.check->first);
    }
    if (max_divergence && std::abs(findings.divergence->percent) > *max_divergence) {
        return fmt::format(
            "the prediction is {:+.2f}% from the simulation, over --max-divergence {}",
            findings.divergence->percent, *max_divergence);
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::string> failed_check(const Findings& findings,
                                        std::optional<double> max_divergence) {
    if (findings.simulation) {
        if (auto failure = failed_simulation_check(findings, max_divergence)) return failure;
    }
    for (const Figures* figures : {&findings.prediction.figures, &findings.best()}) {
        const std::vector<std::string> faults = conservation_faults(*figures, findings.machine);
        if (faults.empty()) continue;
        return fmt::format("the {} counts are not conserved in {}",
                           figures == &findings.prediction.figures ? "analytic" : "simulated",
                           faults.front());
    }
    return std::nullopt;
}

}  // namespace tpusim
