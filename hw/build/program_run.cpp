#include "hw/build/program_run.hpp"

#include "hw/build/host_steps.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/program/exchange_plan.hpp"

namespace tpusim {

ProgramRun::ProgramRun(Chip& chip, const Program& program, const SimulationOptions& options,
                       std::function<void()> on_end)
    : scheduler_(chip.scheduler),
      context_(chip.context),
      system_(*chip.system),
      program_(program),
      options_(options),
      on_end_(std::move(on_end)) {
    context_.meter.attach(program, context_.machine);
    std::vector<std::string> names;
    for (const auto& unit : system_.units()) {
        names.push_back(unit->label());
        result_.units.push_back({unit->label()});
    }
    if (context_.observer != nullptr) context_.observer->run_begins(names);
}

void ProgramRun::start() {
    scheduler_.align(context_.origin);
    try {
        if (context_.machine.chips.count > 1 || std::ranges::any_of(program_.stages, is_exchange)) {
            refuse("an embedded accelerator is one chip, with no links; set chips.count to 1");
        }
        start_next_stage();
    } catch (...) {
        failed(std::current_exception());
    }
}

void ProgramRun::start_alone(Count stage) {
    alone_ = true;
    result_ = {.units = std::vector<UnitFigures>(system_.units().size())};
    scheduler_.align(context_.origin);
    run_stage(stage);
}

Cycles ProgramRun::cycles() const {
    return result_.figures.cycles + std::max(scheduler_.now() - context_.origin, 0_cy);
}

Count ProgramRun::stages_done_by(Cycles time) const {
    Count done = 0;
    for (; done < stages_done(); ++done) {
        time -= result_.figures.stages[done].cycles * program_.stages[done].repeats;
        if (time < 0_cy) break;
    }
    return done;
}

Simulation ProgramRun::take_result() {
    if (error_) std::rethrow_exception(error_);
    return std::move(result_);
}

bool ProgramRun::carry_on() {
    return !options_.carry_on || options_.carry_on(stages_done(), cycles());
}

void ProgramRun::failed(std::exception_ptr error) {
    error_ = std::move(error);
    if (on_end_) on_end_();
}

void ProgramRun::start_next_stage() {
    if (result_.complete) serve_host();
    if (!result_.complete || stages_done() == std::ssize(program_.stages)) {
        for (const Tensor& range : options_.read_back) {
            context_.memory.read(range.address, result_.read_back.emplace_back(range.size.count()));
        }
        context_.memory.flush();
        if (on_end_) on_end_();
        return;
    }
    run_stage(stages_done());
}

void ProgramRun::run_stage(Count index) {
    open_stage(index);
    const Cycles allowed = options_.cycle_limit.value_or(kNever) - result_.figures.cycles;
    limit_ = options_.cycle_limit ? context_.origin + std::max(allowed, 0_cy) : kNever;
    ended_ = false;
    scheduler_.run(*this, limit_);
}

void ProgramRun::halted(Scheduler::Outcome outcome) {
    if (outcome == Scheduler::Outcome::drained) require_no_deadlock();
    if (!ended_) outcome = end_stage(outcome);
    if (outcome == Scheduler::Outcome::paused) return scheduler_.run(*this);
    result_.complete = outcome == Scheduler::Outcome::drained;
    close_stage();
    if (!alone_) start_next_stage();
}

void ProgramRun::serve_host() {
    const std::vector<HostStep>& steps = program_.host;
    for (; next_host_step_ < steps.size() && steps[next_host_step_].after_stages <= stages_done();
         ++next_host_step_) {
        if (!context_.values) continue;
        run_host_step(steps[next_host_step_], context_.memory, result_.check);
        context_.memory.flush();
    }
}

void ProgramRun::open_stage(Count index) {
    const Stage& stage = program_.stages[index];
    const auto* grid = std::get_if<Grid>(&stage.work);
    context_.stage = &stage;
    context_.stage_index = index;
    context_.placement = grid != nullptr ? place(*grid, context_.machine) : Placement{.waves = 1};
    context_.figures = {.waves = context_.placement.waves};
    context_.figures.instructions.resize(instruction_count(stage));
    context_.meter.open(stage);
    if (context_.observer != nullptr) context_.observer->stage_begins(index);
    for (const auto& unit : system_.units()) unit->stalls().open(context_.origin);
    system_.start();
}

Scheduler::Outcome ProgramRun::end_stage(Scheduler::Outcome outcome) {
    const Cycles end = outcome == Scheduler::Outcome::stopped ? scheduler_.now() : system_.end();
    ended_ = true;
    context_.figures.cycles = std::clamp(end, context_.origin, limit_) - context_.origin;
    close_stall_counters();
    // A last sweep can pass the limit without an event.
    return end > limit_ ? Scheduler::Outcome::stopped : outcome;
}

void ProgramRun::close_stall_counters() {
    StageFigures& figures = context_.figures;
    for (const auto& unit : system_.units()) {
        StallCounter& stalls = unit->stalls();
        stalls.close(context_.origin + figures.cycles);
        figures.by_cause.add(stalls.spent());
        if (unit->unit_kind() == UnitKind::vector) figures.vector_by_cause.add(stalls.spent());
        result_.units[stalls.unit()].by_cause.add(stalls.spent(), context_.stage->repeats);
        if (!stalls.used()) continue;
        ++(unit->unit_kind() == UnitKind::cluster ? figures.active_clusters
                                                  : figures.active_vector_cores);
    }
}

void ProgramRun::close_stage() {
    const Cycles end = context_.origin + context_.figures.cycles;
    const Cycles latest = system_.latest_restart();
    system_.collect(context_.stage_index + 1 == std::ssize(program_.stages));
    context_.meter.close(context_.figures);
    if (context_.observer != nullptr) context_.observer->stage_ends(context_.figures.cycles);
    result_.figures.add(std::move(context_.figures),
                        result_.complete ? context_.stage->repeats : 1);

    context_.origin = std::max(end, scheduler_.now() + 1_cy);
    for (const auto& unit : system_.units()) {
        context_.origin = std::max(context_.origin, std::min(unit->quiet_at(), latest));
    }
}

void ProgramRun::require_no_deadlock() const {
    constexpr std::size_t kMostLines = 12;
    std::vector<std::string> waits;
    for (const auto& unit : system_.units()) {
        if (const std::string wait = unit->stuck_on(); !wait.empty()) {
            waits.push_back(unit->label() + " " + wait);
        }
    }
    const auto cut_to = [&](std::size_t lines) {
        if (waits.size() <= lines) return;
        const std::string rest = std::to_string(waits.size() - lines);
        waits.resize(lines);
        waits.push_back("and " + rest + " more");
    };
    // The shared parts know the cause, so a long list of units must not push them out.
    cut_to(kMostLines);
    for (std::string& wait : system_.stuck_on()) {
        if (!wait.empty()) waits.push_back(std::move(wait));
    }
    if (waits.empty()) return;
    cut_to(2 * kMostLines);
    context_.fault("deadlock", scheduler_.now(), "nothing can move.\n  " + join(waits, "\n  "));
}

}  // namespace tpusim
