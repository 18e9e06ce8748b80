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

/// What only the analytic model says about one run of a stage.
struct StageVerdict {
    /// What limits it, in words: "memory port (0,1)", "array", "launch".
    std::string bottleneck;
    double ideal_ns = 0;
    /// By Instruction::id: the distinct bytes of memory that it touches.
    std::vector<Bytes> distinct;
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
};

/// Prices a program in closed form. The time it takes follows the program's text, not its trip
/// counts. The program must have passed check_program().
Prediction predict(const Program& program, const Machine& machine);

}  // namespace tpusim
