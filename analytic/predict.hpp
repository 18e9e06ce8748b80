#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isa/figures/figures.hpp"
#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

/// What KohakuTPU's own compiler would quote.
struct Bracket {
    Cycles low;
    Cycles high;
};

/// A stage is in a regime where its predicted time is known to be unreliable.
struct ModelWarning {
    /// A short, stable name, such as "l2_drift". docs/model.md lists them.
    std::string regime;
    /// What holds of this stage, why the model is weak there, and which way it errs.
    std::string reason;
};

/// What only the analytic model says about one run of a stage.
struct StageVerdict {
    /// What limits it, in words: "memory port (0,1)", "array", "launch".
    std::string bottleneck;
    double ideal_ns = 0;
    /// By Instruction::id: the distinct bytes of memory that it touches.
    std::vector<Bytes> distinct;
    std::vector<ModelWarning> warnings;
    /// What the warnings were judged by. It is for scripts/fit_doubts.py, and its contents change
    /// with the model.
    std::vector<double> measures;
};

struct Prediction {
    Figures figures;
    /// One for each of `figures.stages`.
    std::vector<StageVerdict> stages;
    /// The floor: a roofline at the rates that the active units can reach. No run beats it.
    double ideal_ns = 0;
    /// The same with every unit, at the datasheet's rates.
    double peak_ideal_ns = 0;
    std::optional<Bracket> bracket;
    /// One for each regime whose stages take enough of the run to put its total in doubt.
    std::vector<ModelWarning> warnings;
};

/// Prices a program by following its instructions and multiplying its loops out, so the time this
/// takes follows the text, not the trip counts. The program must have passed check_program().
Prediction predict(const Program& program, const Machine& machine);

}  // namespace tpusim
