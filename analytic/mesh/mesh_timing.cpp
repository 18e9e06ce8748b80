#include "analytic/mesh/mesh_timing.hpp"

namespace tpusim {

struct MeshTiming::State {
    const Machine& machine;
};

MeshTiming::MeshTiming(const Machine& machine) : state_(new State{machine}) {}
MeshTiming::~MeshTiming() = default;

std::string MeshTiming::time_stage(const Stage& stage, StageFigures& figures) {
    const Machine& machine = state_->machine;
    const int instructions = instruction_count(stage);
    figures.instructions.resize(instructions);
    figures.cycles = machine.dispatch.flit_cycles * instructions;
    figures.by_cause[Cause::dispatch] =
        figures.cycles * (machine.cluster_count() + machine.vector_core_count());
    return std::string(kDispatcherResource);
}

}  // namespace tpusim
