#include "isa/program/program.hpp"

#include <algorithm>

namespace tpusim {
namespace {

/// These serve both const and mutable programs.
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

template <typename AnySteps, typename Visit>
void visit_steps(AnySteps& steps, const Visit& visit) {
    for (auto& step : steps) {
        visit(step);
        if (auto* loop = std::get_if<StepLoop>(&step)) visit_steps(loop->steps, visit);
    }
}

template <typename AnyRound, typename Visit>
void visit_round(AnyRound& round, const Visit& visit) {
    visit_steps(round.steps, visit);
    for (auto& script : round.scripts) visit_steps(script.steps, visit);
}

template <typename AnyStage, typename Visit>
void visit_stage(AnyStage& stage, const Visit& visit) {
    if (auto* grid = std::get_if<Grid>(&stage.work)) {
        visit_body(grid->setup, visit);
        visit_body(grid->body, visit);
        return;
    }
    auto* round = std::get_if<Round>(&stage.work);
    if (round == nullptr) return;
    visit_round(*round, [&](auto& step) {
        if (auto* kick = std::get_if<Kick>(&step)) visit_body(kick->body, visit);
    });
}

template <typename AnyBody, typename Visit>
void visit_exchange(AnyBody& body, const Visit& visit) {
    for (auto& node : body) {
        if (auto* loop = std::get_if<ExchangeLoop>(&node.content)) {
            visit_exchange(loop->body, visit);
        } else {
            visit(std::get<ExchangeInstruction>(node.content));
        }
    }
}

}  // namespace

// Clang 14 crashes on `= default` here.
bool Loop::operator==(const Loop& other) const {
    return index == other.index && trips == other.trips && body == other.body;
}

bool StepLoop::operator==(const StepLoop& other) const {
    return index == other.index && trips == other.trips && steps == other.steps;
}

bool ExchangeLoop::operator==(const ExchangeLoop& other) const {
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

void for_each_step(const std::vector<DispatchStep>& steps,
                   const std::function<void(const DispatchStep&)>& visit) {
    visit_steps(steps, visit);
}

void for_each_step(const Round& round, const std::function<void(const DispatchStep&)>& visit) {
    visit_round(round, visit);
}

void for_each_instruction(const Exchange& exchange,
                          const std::function<void(const ExchangeInstruction&)>& visit) {
    visit_exchange(exchange.body, visit);
}

int instruction_count(const Stage& stage) {
    int count = 0;
    if (const auto* exchange = std::get_if<Exchange>(&stage.work)) {
        visit_exchange(exchange->body, [&](const ExchangeInstruction&) { ++count; });
    }
    visit_stage(stage, [&](const Instruction&) { ++count; });
    return count;
}

void number_instructions(Program& program) {
    for (Stage& stage : program.stages) {
        int next = 0;
        const auto number = [&](auto& instruction) { instruction.id = next++; };
        visit_stage(stage, number);
        if (auto* exchange = std::get_if<Exchange>(&stage.work)) {
            visit_exchange(exchange->body, number);
        }
    }
}

}  // namespace tpusim
