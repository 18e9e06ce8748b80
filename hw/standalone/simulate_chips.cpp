#include "hw/standalone/simulate_chips.hpp"

#include <numeric>
#include <set>

#include "hw/build/host_steps.hpp"
#include "hw/build/program_run.hpp"
#include "hw/chips/exchange_run.hpp"
#include "hw/program/sparse_memory.hpp"
#include "hw/standalone/kernel.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/program/exchange_plan.hpp"

namespace tpusim {
namespace {

/// Timing never depends on data, and a barrier stands between stages, so chips that run the same
/// stages take the same time. They hold the same values too, until they exchange some.
std::vector<Count> chips_to_simulate(const Program& program, Count chips, bool values, bool all) {
    constexpr Count kMostSimulated = 1024;
    std::set<Count> firsts = {0};
    const auto cut_at = [&](const ChipRange& range) {
        firsts.insert({range.first, (range.first + range.size(chips)) % chips});
    };
    for (const Stage& stage : program.stages) cut_at(stage.chips);
    for (const HostStep& step : program.host) {
        if (values) cut_at(step.chips);
    }
    std::vector<Count> chosen(firsts.begin(), firsts.end());
    if (all) {
        chosen.resize(chips);
        std::iota(chosen.begin(), chosen.end(), 0);
    }
    if (std::ssize(chosen) <= kMostSimulated) return chosen;
    refuse(
        "it would simulate {} chips one by one, and the limit is {}; use --timing-only, without "
        "--all-chips",
        grouped(std::ssize(chosen)), grouped(kMostSimulated));
}

/// Takes a program through the chips, one stage on one chip at a time.
class ChipsRun {
public:
    ChipsRun(const Program& program, const Machine& machine, const SimulationOptions& options)
        : program_(program),
          machine_(machine),
          options_(options),
          values_(options.values && program.carries_data()) {
        const bool all =
            options.all_chips || (values_ && std::ranges::any_of(program.stages, is_exchange));
        const bool computes = !std::ranges::all_of(program.stages, is_exchange);
        stage_options_.carry_on = [this](Count /*stage*/, Cycles cycles) {
            return carry_on(cycles);
        };
        begin_elaboration();
        for (const Count number : chips_to_simulate(program, machine.chips.count, values_, all)) {
            Member& member = *members_.emplace_back(std::make_unique<Member>());
            member.number = number;
            if (values_) memories_.push_back(&member.memory);
            if (number > 0 && !computes) continue;
            member.chip = std::make_unique<Chip>(
                machine, member.memory,
                Chip::Options{.values = values_, .observer = options.observer});
            if (number > 0) member.chip->context.observer = nullptr;
            member.run = std::make_unique<ProgramRun>(*member.chip, program, stage_options_);
        }
        for (const auto& unit : members_.front()->chip->system->units()) {
            result_.units.push_back({unit->label()});
        }
        result_.chips_simulated = std::ssize(members_);
    }

    Simulation run() {
        Member* last = members_.front().get();
        serve_host();
        for (const Stage& stage : program_.stages) {
            if (options_.cycle_limit) {
                stage_options_.cycle_limit =
                    std::max(*options_.cycle_limit - result_.figures.cycles, 0_cy);
            }
            if (is_exchange(stage)) {
                run_exchange(stage);
            } else {
                run_on_each(stage);
            }
            if (!result_.complete) break;
            serve_host();
            last = std::ranges::find(members_, stage.chips.first, &Member::number)->get();
        }
        for (const Tensor& range : options_.read_back) {
            last->memory.read(range.address, result_.read_back.emplace_back(range.size.count()));
        }
        return std::move(result_);
    }

private:
    struct Member {
        Count number = 0;
        SparseMemory memory;
        /// Null where the program has nothing for its cores.
        std::unique_ptr<Chip> chip;
        std::unique_ptr<ProgramRun> run;
    };

    [[nodiscard]] Count stages_done() const { return std::ssize(result_.figures.stages); }
    [[nodiscard]] bool carry_on(Cycles in_stage) const {
        return !options_.carry_on ||
               options_.carry_on(stages_done(), result_.figures.cycles + in_stage);
    }

    void serve_host() {
        const std::vector<HostStep>& steps = program_.host;
        for (; values_ && next_host_step_ < steps.size() &&
               steps[next_host_step_].after_stages <= stages_done();
             ++next_host_step_) {
            for (const std::unique_ptr<Member>& member : members_) {
                if (!steps[next_host_step_].chips.holds(member->number)) continue;
                const bool was_right = !result_.check || result_.check->mismatches == 0;
                run_host_step(steps[next_host_step_], member->memory, result_.check);
                if (was_right && result_.check && result_.check->mismatches > 0) {
                    result_.check->first.insert(0, fmt::format("on chip {} ", member->number));
                }
            }
        }
    }

    /// The stage takes as long as its slowest chip, whose figures it has.
    void run_on_each(const Stage& stage) {
        Simulation slowest;
        for (const std::unique_ptr<Member>& member : members_) {
            if (!stage.chips.holds(member->number)) continue;
            const bool leads = member->number == stage.chips.first;
            member->chip->context.observer = leads ? options_.observer : nullptr;
            member->run->start_alone(stages_done());
            run_kernel();
            Simulation one = member->run->take_result();
            result_.complete = one.complete;
            if (leads || one.figures.stages[0].cycles > slowest.figures.stages[0].cycles) {
                slowest = std::move(one);
            }
            if (!result_.complete) break;
        }
        for (std::size_t unit = 0; unit < slowest.units.size(); ++unit) {
            result_.units[unit].by_cause.add(slowest.units[unit].by_cause);
        }
        result_.figures.add(std::move(slowest.figures.stages[0]),
                            result_.complete ? stage.repeats : 1);
    }

    void run_exchange(const Stage& stage) {
        Observer* observer = options_.observer;
        if (observer != nullptr) observer->stage_begins(stages_done());
        ExchangeResult done =
            simulate_exchange(stage, machine_,
                              {memories_, options_.all_chips, observer, stage_options_.cycle_limit,
                               [this](Cycles cycles) { return carry_on(cycles); }});
        result_.complete = done.complete;
        const Cycles cycles = done.figures.cycles;
        const Count repeats = done.complete ? stage.repeats : 1;
        for (int unit = 0; unit < std::ssize(result_.units); ++unit) {
            result_.units[unit].by_cause[Cause::communication] += cycles * repeats;
            if (observer != nullptr) observer->state(unit, Cause::communication, -1, 0_cy, cycles);
        }
        if (observer != nullptr) observer->stage_ends(cycles);
        result_.figures.add(std::move(done.figures), repeats);
    }

    const Program& program_;
    const Machine& machine_;
    const SimulationOptions& options_;
    bool values_;
    /// What each chip's run of one stage is given.
    SimulationOptions stage_options_;
    std::vector<std::unique_ptr<Member>> members_;
    std::vector<MemoryContents*> memories_;
    std::size_t next_host_step_ = 0;
    Simulation result_;
};

}  // namespace

Simulation simulate_chips(const Program& program, const Machine& machine,
                          const SimulationOptions& options) {
    return ChipsRun(program, machine, options).run();
}

}  // namespace tpusim
