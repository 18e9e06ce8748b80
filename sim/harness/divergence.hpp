#pragma once

#include <string>
#include <vector>

#include "isa/figures/figures.hpp"
#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

/// How far `value` is from `reference`, in percent of that; positive where it is larger.
double percent_off(double value, double reference);

/// One instruction of a stage's text, all those of one kind, or the time of a stage's units that no
/// instruction is charged with.
struct DivergenceTerm {
    static constexpr int kNoInstruction = -1;

    Count stage = 0;
    /// For a whole kind, the one that contributes most.
    int instruction = kNoInstruction;
    /// Summed over units, for one run of the stage.
    ByCause simulated;
    ByCause predicted;
    /// Simulated less predicted, for the average unit that it concerns, over all repeats.
    double cycles = 0;
    /// The cause that accounts for most of that, and the shared resource behind it, if any.
    Cause cause = Cause::working;
    std::string resource;
};

struct CountDivergence {
    const CounterDeclaration* counter = nullptr;
    Count simulated = 0;
    Count predicted = 0;
    /// Otherwise a cache decides it, and it has an error rather than a verdict.
    bool must_be_equal = true;
};

/// Where a prediction and a simulation of one program differ.
struct Divergence {
    /// Of the predicted cycles, against the simulated.
    double percent = 0;
    /// One for each kind of instruction in each stage, largest first. Which of two fills an array
    /// waits for is often a matter of a cycle, so single instructions' terms can cancel.
    std::vector<DivergenceTerm> terms;
    /// One for each instruction, in the order of the text.
    std::vector<DivergenceTerm> instructions;
    /// Those that differ.
    std::vector<CountDivergence> counts;

    [[nodiscard]] bool counts_agree() const;
};

Divergence diverge(const Figures& simulated, const Figures& predicted, const Program& program,
                   const Machine& machine);

/// "down: fills waited 3,410 cycles longer than predicted, on memory port (0,1)".
std::string explain(const DivergenceTerm& term, const Program& program);

}  // namespace tpusim
