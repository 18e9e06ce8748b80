#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analytic/predict.hpp"
#include "sim/harness/resources.hpp"

namespace tpusim {

/// A change that saves less of the time than this is no help.
constexpr double kLeastHelp = 0.01;

/// The prediction with one resource twice as good.
struct Improvement {
    const MachineResource* resource = nullptr;
    /// See ChangedMachine and held_settings().
    std::vector<std::string> settings;
    std::vector<std::string> held;
    Cycles cycles;
    /// By stage, in one run of it. Empty for a program that was compiled anew.
    std::vector<Cycles> saved;
};

/// Resources that hold a run back together, so that none of them helps much alone.
struct JointImprovement {
    std::vector<const MachineResource*> resources;
    /// For each of the resources.
    std::vector<std::vector<std::string>> settings;
    Cycles cycles;
};

/// What would make a run faster. Each list has every change that was tried, the best first.
struct Advice {
    std::vector<Improvement> same_program;
    std::optional<std::vector<Improvement>> recompiled;
    std::optional<JointImprovement> together;
    /// See recompile_for_first().
    std::optional<Cycles> first_recompiled;

    /// The list that reports show.
    [[nodiscard]] const std::vector<Improvement>& changes() const {
        return recompiled ? *recompiled : same_program;
    }
};

using Recompiler = std::function<Program(const Machine&)>;

struct AdviceOptions {
    /// Where it is given, the program is also compiled anew for each changed machine.
    Recompiler compile;
    /// What the machine was resolved from. Without it no settings are held.
    const Config* config = nullptr;
    /// Whether a long program may be predicted on several threads.
    bool threads = true;
};

/// Predicts the program again for each resource. Then makes each stage's bottleneck the resource
/// that saves it most, where any saves it kLeastHelp.
Advice advise(const Program& program, const Machine& machine, Prediction& prediction,
              const AdviceOptions& options = {});

/// A compiler tiles for the machine that it has, so the same program may show only part of a gain.
/// This compiles once more, for the first change, if that is of any help.
void recompile_for_first(Advice& advice, const Machine& machine, Cycles before,
                         const Recompiler& compile);

/// What limits some stages together: the resource that saves them the most cycles. Where none is of
/// help, or `advice` is null, it is the bottleneck under which they spend the most cycles.
std::string bottleneck_of(const std::vector<std::size_t>& stages, const Program& program,
                          const Prediction& prediction, const Advice* advice);
/// The same for the whole run.
std::string bottleneck_of(const Program& program, const Prediction& prediction,
                          const Advice* advice);

}  // namespace tpusim
