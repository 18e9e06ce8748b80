#include "analytic/mesh/mesh_timing.hpp"

#include "analytic/mesh/stages.hpp"

namespace tpusim {

struct MeshTiming::State : mesh::Lasting {
    using Lasting::Lasting;
};

MeshTiming::MeshTiming(const Machine& machine) : state_(std::make_unique<State>(machine)) {}
MeshTiming::~MeshTiming() = default;

std::string MeshTiming::time_stage(const Stage& stage, StageFigures& figures) {
    figures.instructions.resize(instruction_count(stage));
    if (const auto* grid = std::get_if<Grid>(&stage.work)) {
        return mesh::time_grid(*grid, *state_, figures);
    }
    return mesh::time_round(std::get<Round>(stage.work), *state_, figures);
}

}  // namespace tpusim
