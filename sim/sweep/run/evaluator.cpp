#include "sim/sweep/run/evaluator.hpp"

#include <algorithm>
#include <set>

#include "analytic/predict.hpp"
#include "hw/standalone/simulate.hpp"
#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/check/check.hpp"
#include "isa/check/fit.hpp"
#include "isa/figures/energy.hpp"
#include "isa/formats/load.hpp"
#include "isa/io/file.hpp"
#include "isa/machine/area.hpp"
#include "isa/machine/parameters.hpp"
#include "sim/compile/flags.hpp"
#include "sim/compile/source.hpp"
#include "sim/harness/advice.hpp"
#include "sim/report/useful_work.hpp"
#include "sim/report/utilisation.hpp"

namespace tpusim::sweep {
namespace {

/// The command line of `tpusim compile` that a point stands for.
Arguments compile_arguments(const Plan& plan, const Point& point) {
    Arguments arguments{.positional = {plan.programs.at(point.at(kProgramKey)).location}};
    for (const auto& [key, value] : point) {
        if (!is_compiler_key(key)) continue;
        const std::string kind = key.substr(0, key.find('.'));
        const std::string name = key.substr(kind.size() + 1);
        if (key == kReplaceKey) {
            for (const auto& [calls, file] : replacements_in(value))
                arguments.flags[name].push_back(calls + "=" + plan.kernels.at(file).location);
        } else if (key.starts_with(kCompilePrefix)) {
            for (const std::string_view item : split(value, kItemSeparator))
                arguments.flags[name].emplace_back(item);
        } else {
            arguments.flags[kind].push_back(fmt::format("{}={}", name, value));
        }
    }
    return arguments;
}

Point without_machine_keys(Point point) {
    std::erase_if(point, [](const auto& entry) { return is_machine_key(entry.first); });
    return point;
}

PointFigures totals_of(const Figures& figures, const Program& program, const Machine& machine) {
    const double dynamic = energy_of(figures, program, machine).total_pj();
    return {.cycles = figures.cycles,
            .time_ns = machine.nanoseconds(figures.cycles.real()),
            .energy_pj = dynamic,
            .total_energy_pj = total_energy_pj(dynamic, figures.cycles, machine),
            .power_w = mean_power_w(dynamic, figures.cycles, machine),
            .area_mm2 = area_mm2(machine),
            .clusters = all_units(machine).clusters,
            .vector_cores = all_units(machine).vector_cores,
            .counters = figures.counters,
            .by_cause = figures.by_cause,
            .useful_macs = useful_macs(figures, program),
            .serving = serving_figures(figures, program, machine),
            .memory = program.memory,
            .fits = fits(program.memory, machine)};
}

PointFigures predicted_totals(const Program& program, const Machine& machine, const Plan& plan) {
    Prediction prediction = predict(program, machine);
    std::optional<Advice> advice;
    if (plan.tries_changes()) advice = advise(program, machine, prediction, {.threads = false});
    PointFigures totals = totals_of(prediction.figures, program, machine);
    totals.ideal_ns = prediction.ideal_ns;
    totals.warnings = prediction.warnings;
    totals.bottleneck = bottleneck_of(program, prediction, advice ? &*advice : nullptr);
    if (plan.advises && advice && !advice->same_program.empty()) {
        const Improvement& best = advice->same_program.front();
        totals.advice = {std::string(best.resource->name),
                         totals.cycles.real() / std::max(best.cycles.real(), 1.0)};
    }
    return totals;
}

bool has_passed(Deadline deadline) { return Deadline::clock::now() >= deadline; }

std::optional<PointFigures> simulated_totals(const Program& program, const Machine& machine,
                                             std::optional<Cycles> limit, Deadline deadline) {
    const Simulation run = simulate(
        program, machine,
        {.values = false,
         .cycle_limit = limit,
         .carry_on = [&](Count /*stages*/, Cycles /*cycles*/) { return !has_passed(deadline); }});
    if (!run.complete) {
        if (has_passed(deadline)) return std::nullopt;
        refuse("stopped at the cycle limit of {}", grouped(limit.value_or(run.figures.cycles)));
    }
    return totals_of(run.figures, program, machine);
}

}  // namespace

Evaluator::Evaluator(const Plan& plan) : plan_(plan), configs_(plan) {
    for (const auto& [name, input] : plan.programs) {
        compiles_[name] =
            find_kernel(input.location) != nullptr || !holds_program(read_file(input.location));
    }
}

void Evaluator::refuse_if_hopeless() {
    constexpr Count kMostTried = 1000;
    // A prime over kMostPoints: its multiples scatter over the grid and never repeat.
    constexpr Count kStride = 1'618'033;
    const Count count = plan_.point_count();
    std::set<std::string> reasons;
    std::string first;
    for (Count i = 0; i < std::min(count, kMostTried); ++i) {
        const Point point = plan_.point(i * kStride % count);
        try {
            const Config config = configs_.of(point);
            const Machine machine = config.resolve();
            if (compiles(point)) {
                compile_options_from(compile_arguments(plan_, point));
                workload_of(point);
            } else {
                loaded_program(point, config, machine);
            }
            return;
        } catch (const InputError& error) {
            if (reasons.empty()) first = error.what();
            reasons.insert(error.what());
        }
    }
    if (count <= kMostTried || reasons.size() == 1) refuse("no point can run: {}", first);
}

std::optional<PointFigures> Evaluator::evaluate(Model model, Count index, Deadline deadline) {
    if (has_passed(deadline)) return std::nullopt;
    const Point point = plan_.point(index);
    const Config config = configs_.of(point);
    const Machine machine = config.resolve();
    const Program& program =
        compiles(point) ? compiled_program(point, machine) : loaded_program(point, config, machine);
    return model == Model::analytic
               ? predicted_totals(program, machine, plan_)
               : simulated_totals(program, machine, plan_.cycle_limit, deadline);
}

Config Evaluator::config_compiled_for(const Point& point) const {
    Point unvaried = plan_.fixed;
    unvaried[kConfigKey] = point.at(kConfigKey);
    return configs_.of(unvaried);
}

bool Evaluator::compiles(const Point& point) const { return compiles_.at(point.at(kProgramKey)); }

const Workload& Evaluator::workload_of(const Point& point) {
    Point source = without_machine_keys(point);
    if (source != workload_.source) {
        Workload workload = workload_from(compile_arguments(plan_, point));
        workload_ = {std::move(source), std::move(workload)};
    }
    return workload_.value;
}

const Program& Evaluator::compiled_program(const Point& point, const Machine& machine) {
    Point source = plan_.compile_once ? without_machine_keys(point) : point;
    if (source != program_.source) {
        const Machine target = plan_.compile_once ? config_compiled_for(point).resolve() : machine;
        const CompileOptions options = compile_options_from(compile_arguments(plan_, point));
        Program program = compile(workload_of(point), target, options).program;
        program_ = {std::move(source), std::move(program)};
    }
    if (plan_.compile_once) check_program(program_.value, machine);
    return program_.value;
}

const Program& Evaluator::loaded_program(const Point& point, const Config& config,
                                         const Machine& machine) {
    const std::string& name = point.at(kProgramKey);
    for (const auto& [key, value] : point) {
        if (is_compiler_key(key)) {
            refuse("{} is compiled already, so {} cannot change it; name a kernel or a workload",
                   excerpt(name), excerpt(key));
        }
    }
    Point source = {{kProgramKey, name}};
    // These keys decide what a bundle's payloads mean.
    for (const char* key :
         {"noc.topology", "core.kind", "mesh.layout", "cluster.l1_bank_entries"}) {
        source[key] = config.setting(parameter(key)).text;
    }
    const std::string& location = plan_.programs.at(name).location;
    if (source == program_.source) {
        refusing_at([&] { return location; }, [&] { check_program(program_.value, machine); });
    } else {
        // With its host data, so that the check above refuses just what loading would.
        Program program = load_program(location, machine, HostData::keep);
        program_ = {std::move(source), std::move(program)};
    }
    return program_.value;
}

}  // namespace tpusim::sweep
