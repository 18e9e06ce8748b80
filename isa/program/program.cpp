#include "isa/program/program.hpp"

#include <algorithm>

namespace tpusim {
namespace {

/// These two serve both const and mutable programs.
template <typename AnyBody, typename Visit>
void visit_body(AnyBody& body, const Visit& visit) {
    for (auto& node : body) {
        if (auto* loop = std::get_if<Loop>(&node.content)) {
            visit_body(loop->body, visit);
        } else {
            visit(std::get<Instruction>(node.content));
        }
    }
}

template <typename AnyStage, typename Visit>
void visit_stage(AnyStage& stage, const Visit& visit) {
    if (auto* grid = std::get_if<Grid>(&stage.work)) {
        visit_body(grid->setup, visit);
        visit_body(grid->body, visit);
        return;
    }
    for (auto& step : std::get<Round>(stage.work).steps) {
        if (auto* kick = std::get_if<Kick>(&step)) visit_body(kick->body, visit);
    }
}

}  // namespace

// Clang 14 crashes on `= default` here.
bool Loop::operator==(const Loop& other) const {
    return index == other.index && trips == other.trips && body == other.body;
}

Count Grid::instances() const {
    Count product = 1;
    for (const GridDimension& dimension : dimensions)
        product = checked_mul(product, dimension.size);
    return product;
}

bool Program::carries_data() const {
    return std::any_of(host.begin(), host.end(), [](const HostStep& step) {
        return !std::holds_alternative<HostCopy>(step.action);
    });
}

void for_each_instruction(const Body& body, const std::function<void(const Instruction&)>& visit) {
    visit_body(body, visit);
}

void for_each_instruction(const Stage& stage,
                          const std::function<void(const Instruction&)>& visit) {
    visit_stage(stage, visit);
}

int instruction_count(const Stage& stage) {
    int count = 0;
    visit_stage(stage, [&](const Instruction&) { ++count; });
    return count;
}

void number_instructions(Program& program) {
    for (Stage& stage : program.stages) {
        int next = 0;
        visit_stage(stage, [&](Instruction& instruction) { instruction.id = next++; });
    }
}

}  // namespace tpusim
