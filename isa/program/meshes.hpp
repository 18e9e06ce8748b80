#pragma once

#include <vector>

#include "isa/machine/interlink.hpp"
#include "isa/program/program.hpp"

// Which of KohakuTPU's meshes run a stage, and what each of them does.

namespace tpusim {

/// Their numbers: those of a round's scripts, or else those that each run the whole stage.
/// Stage::chips counts positions along the chain, and at its default is the first mesh alone.
std::vector<Count> meshes_of(const Stage& stage, const Machine& machine);
/// Has `count` meshes each run the whole stage, from this position of the chain on.
void run_on_meshes(Stage& stage, Count first_position, Count count);

/// Whether its addresses carry their mesh's number. Otherwise they mean the running mesh's memory.
bool has_scripts(const Stage& stage);
/// For one of meshes_of().
const std::vector<DispatchStep>& steps_on(const Round& round, Count mesh);

/// The same steps with no StepLoop. Instructions keep their ids.
std::vector<DispatchStep> unrolled_steps(const std::vector<DispatchStep>& steps);

/// The other mesh that it goes to, if any. The address of a Window must be constant in those bits.
std::optional<Count> far_mesh(const Destination& destination);
/// A drain's, or a sweep's emit; null for any other instruction.
const Destination* destination_of(const Instruction& instruction);

}  // namespace tpusim
