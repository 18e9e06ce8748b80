#include "sim/harness/divergence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "isa/base/text.hpp"
#include "sim/harness/names.hpp"

namespace tpusim {
namespace {

/// The memory resource whose occupancy was predicted worst, or else the busiest.
std::string resource_behind(const StageFigures& simulated, const StageFigures& predicted) {
    std::string worst;
    std::pair<double, double> most{0, 0};
    for (const ResourceFigures& resource : simulated.resources) {
        if (resource.name.ends_with(kDispatcherResource)) continue;
        const auto other =
            std::find_if(predicted.resources.begin(), predicted.resources.end(),
                         [&](const auto& each) { return each.name == resource.name; });
        const double error =
            other == predicted.resources.end() ? 0 : std::abs((resource.busy - other->busy).real());
        if (const std::pair weight{error, resource.busy.real()}; weight > most) {
            most = weight;
            worst = resource.name;
        }
    }
    return worst;
}

/// Fills in what follows from the term's two sets of cycles.
void weigh(DivergenceTerm& term, Count units, Count repeats, const std::string& resource) {
    const double excess = (term.simulated.total() - term.predicted.total()).real();
    term.cycles =
        excess * static_cast<double>(repeats) / static_cast<double>(std::max<Count>(units, 1));
    double largest = 0;
    for (const CauseDeclaration& each : causes()) {
        const double part = (term.simulated[each.cause] - term.predicted[each.cause]).real();
        if (part * excess > largest) {
            largest = part * excess;
            term.cause = each.cause;
        }
    }
    if (term.cause == Cause::latency || term.cause == Cause::bandwidth) term.resource = resource;
}

std::string_view kind_of(const Instruction& instruction) {
    const Operation& operation = instruction.operation;
    return std::holds_alternative<Fill>(operation)    ? "fills"
           : std::holds_alternative<Gemm>(operation)  ? "sweeps"
           : std::holds_alternative<Drain>(operation) ? "drains"
                                                      : "vector runs";
}

/// The sum of the terms of one kind of instruction.
DivergenceTerm summed(const std::vector<DivergenceTerm>& parts) {
    DivergenceTerm sum{parts.front().stage};
    for (const DivergenceTerm& part : parts) {
        sum.simulated.add(part.simulated);
        sum.predicted.add(part.predicted);
        sum.cycles += part.cycles;
    }
    const auto contributes_less = [&](const auto& a, const auto& b) {
        return a.cycles * sum.cycles < b.cycles * sum.cycles;
    };
    sum.instruction = std::max_element(parts.begin(), parts.end(), contributes_less)->instruction;
    return sum;
}

void add_stage_terms(Divergence& divergence, Count index, const Stage& stage,
                     const StageFigures& simulated, const StageFigures& predicted) {
    const std::string resource = resource_behind(simulated, predicted);
    std::map<std::pair<UnitKind, std::string_view>, std::vector<DivergenceTerm>> kinds;
    const auto active = [&](UnitKind kind) {
        return kind == UnitKind::cluster ? simulated.active_clusters
                                         : simulated.active_vector_cores;
    };
    DivergenceTerm rest{index, DivergenceTerm::kNoInstruction, simulated.by_cause,
                        predicted.by_cause};
    for_each_instruction(stage, [&](const Instruction& instruction) {
        DivergenceTerm term{index, instruction.id, simulated.instructions[instruction.id].cycles,
                            predicted.instructions[instruction.id].cycles};
        rest.simulated.add(term.simulated, -1);
        rest.predicted.add(term.predicted, -1);
        weigh(term, active(instruction.unit()), stage.repeats, resource);
        kinds[{instruction.unit(), kind_of(instruction)}].push_back(term);
        divergence.instructions.push_back(std::move(term));
    });
    for (const auto& [kind, parts] : kinds) {
        weigh(divergence.terms.emplace_back(summed(parts)), active(kind.first), stage.repeats,
              resource);
    }
    // Idle units only mirror the length of the stage.
    rest.simulated[Cause::idle] = rest.predicted[Cause::idle] = {};
    Count units = simulated.active_clusters + simulated.active_vector_cores;
    // All of them wait for an exchange.
    if (std::holds_alternative<Exchange>(stage.work) && simulated.cycles > 0_cy) {
        units = simulated.by_cause.total().count() / simulated.cycles.count();
    }
    weigh(rest, units, stage.repeats, resource);
    divergence.terms.push_back(std::move(rest));
}

std::string_view subject_of(const DivergenceTerm& term, const Stage& stage) {
    std::string_view subject = "units";
    for_each_instruction(stage, [&](const Instruction& instruction) {
        if (instruction.id == term.instruction) subject = kind_of(instruction);
    });
    return subject;
}

std::string whereabouts(const DivergenceTerm& term) {
    if (!term.resource.empty()) return ", on " + term.resource;
    switch (term.cause) {
        case Cause::dispatch: return ", for dispatch";
        case Cause::latency:
        case Cause::bandwidth: return ", on memory";
        case Cause::noc: return ", on the network";
        case Cause::hazard: return ", for a pipeline or another unit";
        case Cause::barrier: return ", at the barrier";
        case Cause::communication: return ", for other chips";
        case Cause::working:
        case Cause::idle: break;
    }
    return {};
}

/// Where a route's length depends on a hashed address, the analytic model counts a mean one.
bool is_exact(const CounterDeclaration& counter, const Machine& machine) {
    if (counter.field == &Counters::link_transfers) return machine.tiles.memories.empty();
    return !machine.has_cache() || !counter.cache_decides;
}

}  // namespace

double percent_off(double value, double reference) {
    if (reference == 0) return value == 0 ? 0 : 100;
    return 100 * (value - reference) / reference;
}

bool Divergence::counts_agree() const {
    return std::none_of(counts.begin(), counts.end(),
                        [](const auto& count) { return count.must_be_equal; });
}

Divergence diverge(const Figures& simulated, const Figures& predicted, const Program& program,
                   const Machine& machine) {
    Divergence divergence{percent_off(predicted.cycles.real(), simulated.cycles.real())};
    for (Count i = 0; i < std::ssize(simulated.stages); ++i) {
        add_stage_terms(divergence, i, program.stages[i], simulated.stages[i], predicted.stages[i]);
    }
    std::stable_sort(
        divergence.terms.begin(), divergence.terms.end(),
        [](const auto& a, const auto& b) { return std::abs(a.cycles) > std::abs(b.cycles); });
    for (const CounterDeclaration& counter : counter_declarations()) {
        const CountDivergence count{&counter, simulated.counters.*counter.field,
                                    predicted.counters.*counter.field, is_exact(counter, machine)};
        if (count.simulated != count.predicted) divergence.counts.push_back(count);
    }
    return divergence;
}

std::string explain(const DivergenceTerm& term, const Program& program) {
    const Count cycles = checked_round(std::abs(term.cycles));
    return fmt::format("{}: {} {} {} {} {} than predicted{}", stage_title(program, term.stage),
                       subject_of(term, program.stages[term.stage]),
                       term.cause == Cause::working ? "worked" : "waited", grouped(cycles),
                       cycles == 1 ? "cycle" : "cycles", term.cycles > 0 ? "longer" : "less",
                       whereabouts(term));
}

}  // namespace tpusim
