#pragma once

#include <optional>

#include "analytic/predict.hpp"
#include "hw/standalone/simulate.hpp"
#include "sim/harness/advice.hpp"
#include "sim/harness/divergence.hpp"

namespace tpusim {

/// What the models say about one program on one machine. Every report of a run is made from this.
struct Findings {
    const Program& program;
    const Machine& machine;
    Prediction prediction;
    std::optional<Simulation> simulation;
    /// Present where the simulation ran to its end.
    std::optional<Divergence> divergence;
    /// Present once it is asked for. The prediction's bottlenecks then agree with it.
    std::optional<Advice> advice;

    Findings(const Program& subject, const Machine& on)
        : program(subject), machine(on), prediction(predict(subject, on)) {}

    void simulate(const SimulationOptions& options) {
        simulation = tpusim::simulate(program, machine, options);
        if (!simulation->complete) return;
        divergence = diverge(simulation->figures, prediction.figures, program, machine);
    }

    void advise(const AdviceOptions& options = {}) {
        advice = tpusim::advise(program, machine, prediction, options);
    }

    /// What limits some stages together, and the whole run.
    [[nodiscard]] std::string bottleneck(const std::vector<std::size_t>& stages) const {
        return bottleneck_of(stages, program, prediction, advice ? &*advice : nullptr);
    }
    [[nodiscard]] std::string bottleneck() const {
        return bottleneck_of(program, prediction, advice ? &*advice : nullptr);
    }

    /// The simulator's figures where there are any, or else the prediction's.
    [[nodiscard]] const Figures& best() const {
        return simulation ? simulation->figures : prediction.figures;
    }
    [[nodiscard]] double best_ns() const { return machine.nanoseconds(best().cycles.real()); }
    /// The same figures, unless the simulation stopped before the end.
    [[nodiscard]] const Figures& whole() const { return divergence ? best() : prediction.figures; }
};

}  // namespace tpusim
