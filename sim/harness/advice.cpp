#include "sim/harness/advice.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "isa/base/error.hpp"
#include "sim/harness/parallel.hpp"

namespace tpusim {
namespace {

/// Where no single change saves this share of the time, several are tried together.
constexpr double kLeastSingleSaving = 0.1;
constexpr double kLeastJointSaving = 0.2;

/// Prices a changed machine: sets the improvement's `cycles`, and maybe its `saved`.
using ChangePricer = std::function<void(const Machine&, Improvement&)>;

ChangePricer compiling_pricer(const Recompiler& compile) {
    return [&compile](const Machine& on, Improvement& improvement) {
        improvement.cycles = predict(compile(on), on).figures.cycles;
    };
}

std::vector<Improvement> try_each(const std::vector<const MachineResource*>& resources,
                                  const Machine& machine, const Config* config, Count threads,
                                  const ChangePricer& price) {
    std::vector<Improvement> tried(resources.size());
    share_among_threads(resources.size(), threads, [&](std::size_t index) {
        try {
            const std::optional<ChangedMachine> changed = with_better(*resources[index], machine);
            if (!changed) return;
            Improvement improvement{resources[index], changed->settings};
            price(changed->machine, improvement);
            if (config != nullptr) improvement.held = held_settings(*config, *changed);
            tried[index] = std::move(improvement);
        } catch (const InputError&) {
            // A machine that cannot be built, or cannot run the workload, is no advice.
        }
    });
    std::erase_if(tried, [](const Improvement& each) { return each.resource == nullptr; });
    std::ranges::stable_sort(tried, {}, &Improvement::cycles);
    return tried;
}

JointImprovement all_at_once(const std::vector<const MachineResource*>& resources,
                             const Program& program, Machine machine) {
    JointImprovement joint{resources};
    for (const MachineResource* resource : resources) {
        std::optional<ChangedMachine> changed = with_better(*resource, machine);
        joint.settings.emplace_back();
        if (!changed) continue;
        machine = std::move(changed->machine);
        joint.settings.back() = std::move(changed->settings);
    }
    joint.cycles = predict(program, machine).figures.cycles;
    return joint;
}

/// Makes all the changes, and then takes back each that the saving can do without.
std::optional<JointImprovement> fewest_together(const std::vector<Improvement>& singles,
                                                const Program& program, const Machine& machine,
                                                Cycles before) {
    const auto saving = [&](Cycles after) { return 1 - after.real() / before.real(); };
    if (singles.empty() || saving(singles.front().cycles) >= kLeastSingleSaving)
        return std::nullopt;
    std::vector<const MachineResource*> all;
    for (const Improvement& single : singles) {
        if (!single.settings.empty()) all.push_back(single.resource);
    }
    JointImprovement joint = all_at_once(all, program, machine);
    if (saving(joint.cycles) < kLeastJointSaving) return std::nullopt;
    for (std::size_t i = all.size(); i-- > 0;) {
        std::vector<const MachineResource*> fewer = joint.resources;
        std::erase(fewer, all[i]);
        JointImprovement rest = all_at_once(fewer, program, machine);
        if (saving(rest.cycles) >= kLeastJointSaving) joint = std::move(rest);
    }
    return joint;
}

/// Whether the model's word says which of several it is: "memory port (0,1)", "chip link x+".
bool is_one_of(std::string_view word, std::string_view resource) {
    return word.starts_with(resource) && word.substr(resource.size()).starts_with(' ') &&
           std::ranges::count(machine_resources(), word, &MachineResource::name) == 0;
}

}  // namespace

Advice advise(const Program& program, const Machine& machine, Prediction& prediction,
              const AdviceOptions& options) {
    // A thread, with its own heap, costs about as much as predicting twenty stages.
    constexpr std::size_t kFewestStagesForThreads = 20;
    Advice advice;
    const Figures& before = prediction.figures;
    if (before.cycles == 0_cy) return advice;
    std::vector<const MachineResource*> used;
    for (const MachineResource& resource : machine_resources()) {
        if (resource.is_used == nullptr || resource.is_used(program, before.counters))
            used.push_back(&resource);
    }
    const Count cores = options.threads ? available_cores() : 1;
    if (options.compile) {
        advice.recompiled =
            try_each(used, machine, options.config, cores, compiling_pricer(options.compile));
    }
    std::erase_if(used, [](const MachineResource* resource) { return resource->needs_compiling; });
    advice.same_program = try_each(
        used, machine, options.compile ? nullptr : options.config,
        program.stages.size() < kFewestStagesForThreads ? 1 : cores,
        [&](const Machine& on, Improvement& improvement) {
            const Figures after = predict(program, on).figures;
            improvement.cycles = after.cycles;
            for (std::size_t i = 0; i < after.stages.size(); ++i)
                improvement.saved.push_back(before.stages[i].cycles - after.stages[i].cycles);
        });
    if (!options.compile)
        advice.together = fewest_together(advice.same_program, program, machine, before.cycles);
    for (std::size_t i = 0; i < prediction.stages.size(); ++i)
        prediction.stages[i].bottleneck = bottleneck_of({i}, program, prediction, &advice);
    return advice;
}

void recompile_for_first(Advice& advice, const Machine& machine, Cycles before,
                         const Recompiler& compile) {
    if (advice.same_program.empty()) return;
    const Improvement& first = advice.same_program.front();
    if (first.settings.empty() || first.cycles.real() > (1 - kLeastHelp) * before.real()) return;
    for (const Improvement& anew :
         try_each({first.resource}, machine, nullptr, 1, compiling_pricer(compile)))
        advice.first_recompiled = anew.cycles;
}

std::string bottleneck_of(const std::vector<std::size_t>& stages, const Program& program,
                          const Prediction& prediction, const Advice* advice) {
    // A stage that no chip waits for has no repeats, and still has a bottleneck of its own.
    const auto runs = [&](std::size_t i) {
        return stages.size() == 1 ? 1 : program.stages[i].repeats;
    };
    std::map<std::string_view, Cycles> under;
    Cycles whole;
    for (const std::size_t i : stages) {
        const Cycles cycles = prediction.figures.stages[i].cycles * runs(i);
        under[prediction.stages[i].bottleneck] += cycles;
        whole += cycles;
    }
    if (under.empty()) return "";
    const std::string_view longest =
        std::ranges::max_element(under, {}, [](const auto& entry) { return entry.second; })->first;
    if (advice == nullptr) return std::string(longest);

    std::string_view best;
    Cycles most;
    for (const Improvement& improvement : advice->same_program) {
        Cycles saved;
        for (const std::size_t i : stages) saved += improvement.saved[i] * runs(i);
        if (saved <= most) continue;
        most = saved;
        best = improvement.resource->name;
    }
    // What no key changes was not tried, so a small gain elsewhere does not displace it.
    const double least = has_no_key(longest) ? kLeastSingleSaving : kLeastHelp;
    const bool stays =
        best.empty() || is_one_of(longest, best) || most.real() < least * whole.real();
    return std::string(stays ? longest : best);
}

std::string bottleneck_of(const Program& program, const Prediction& prediction,
                          const Advice* advice) {
    std::vector<std::size_t> all(prediction.stages.size());
    std::iota(all.begin(), all.end(), 0);
    return bottleneck_of(all, program, prediction, advice);
}

}  // namespace tpusim
