#include "sim/report/figures_json.hpp"

#include "isa/base/real.hpp"
#include "sim/report/access_json.hpp"
#include "sim/report/operators.hpp"
#include "sim/report/serving.hpp"
#include "sim/report/unit_kinds.hpp"
#include "sim/report/useful_work.hpp"
#include "sim/report/utilisation.hpp"

namespace tpusim {
namespace {

void add_totals(Json& json, Cycles cycles, const Counters& counters, const ByCause& by_cause,
                const Machine& machine) {
    json.set("cycles", cycles).set("time_ns", machine.nanoseconds(cycles.real()));
    for (const CounterDeclaration& counter : counter_declarations()) {
        json.set(counter.name, counters.*counter.field);
    }
    json.set("by_cause", causes_json(by_cause));
}

void add_settled(Json& json, const std::optional<SettledFigures>& settled) {
    if (!settled) return;
    json.set("quiet_cycles", settled->quiet_cycles)
        .set("interlink_credit_packets", settled->interlink_credit_packets)
        .set("interlink_stall_cycles", settled->interlink_stall_cycles);
}

Json units_json(Count active, Count physical) {
    return Json::object().set("active", active).set("physical", physical);
}

Json kinds_json(const CausesByKind& kinds) {
    return Json::object()
        .set("clusters", causes_json(kinds.clusters))
        .set("vector_cores", causes_json(kinds.vector_cores));
}

/// `json` has the energy already.
void add_useful_work(Json& json, Count useful, Count macs) {
    const double energy = json["energy_pj"].real();
    json.set("useful_macs", useful);
    json.set("energy_per_mac_pj", macs > 0 ? Json(energy / real(macs)) : Json());
    json.set("energy_per_useful_mac_pj", useful > 0 ? Json(energy / real(useful)) : Json());
}

Json stage_json(const StageFigures& figures, const Stage& stage, const Machine& machine) {
    Json json = Json::object();
    json.set("name", stage.name).set("layer", stage.layer.empty() ? stage.name : stage.layer);
    json.set("repeats", stage.repeats).set("waves", figures.waves);
    const Occupancy all = all_units(machine);
    json.set("clusters", units_json(figures.active_clusters, all.clusters));
    json.set("vector_cores", units_json(figures.active_vector_cores, all.vector_cores));
    add_totals(json, figures.cycles, figures.counters, figures.by_cause, machine);
    add_settled(json, figures.settled);
    json.set("by_kind", kinds_json(causes_by_kind(figures)));
    json.set("left_dirty_bytes", figures.left_dirty);
    Json resources = Json::object();
    for (const ResourceFigures& resource : figures.resources)
        resources.set(resource.name, resource.busy);
    Json levels = Json::object();
    for (const LevelFigures& level : figures.levels) {
        levels.set(
            level.name,
            Json::object().set("footprint_bytes", level.footprint).set("peak_bytes", level.peak));
    }
    json.set("busy_cycles", std::move(resources)).set("levels", std::move(levels));
    return json;
}

/// `verdicts` is null for the simulator.
Json figures_json(const Figures& figures, const std::vector<StageVerdict>* verdicts,
                  const Program& program, const Machine& machine) {
    Json json = Json::object();
    add_totals(json, figures.cycles, figures.counters, figures.by_cause, machine);
    add_settled(json, figures.settled);
    add_access_json(json, energy_of(figures, program, machine), figures.cycles, program, machine);
    add_useful_work(json, useful_macs(figures, program), figures.counters.macs);
    json.set("by_kind", kinds_json(causes_by_kind(figures, program)));
    json.set("left_dirty_bytes", left_dirty(figures, program));
    const std::vector<double> useful = useful_macs_by_stage(figures, program);
    json.set("operators", operators_json(figures, program, machine));
    Json stages = Json::array();
    for (std::size_t i = 0; i < figures.stages.size(); ++i) {
        const StageFigures& stage = figures.stages[i];
        Json entry = stage_json(stage, program.stages[i], machine);
        add_access_json(entry, energy_of(stage, program.stages[i], machine), stage.cycles, program,
                        machine);
        add_useful_work(entry, checked_round(useful[i]), stage.counters.macs);
        if (verdicts != nullptr) {
            entry.set("bottleneck", (*verdicts)[i].bottleneck)
                .set("ideal_ns", (*verdicts)[i].ideal_ns)
                .set("warnings", model_warnings_json((*verdicts)[i].warnings));
        }
        stages.push(std::move(entry));
    }
    const Occupancy most = occupancy(figures);
    const Occupancy all = all_units(machine);
    json.set("clusters", units_json(most.clusters, all.clusters));
    json.set("vector_cores", units_json(most.vector_cores, all.vector_cores));
    json.set("waves", most.waves).set("stages", std::move(stages));
    return json;
}

}  // namespace

Json causes_json(const ByCause& cycles) {
    Json json = Json::object();
    for (const CauseDeclaration& cause : causes()) json.set(cause.name, cycles[cause.cause]);
    return json;
}

Json simulation_json(const Simulation& simulation, const Program& program, const Machine& machine) {
    Json json = figures_json(simulation.figures, nullptr, program, machine);
    add_conservation_json(json, simulation.figures, machine, !simulation.complete);
    add_serving_json(json, simulation.complete
                               ? serving_figures(simulation.figures, program, machine)
                               : ServingFigures{});
    Json units = Json::array();
    for (const UnitFigures& unit : simulation.units) {
        units.push(
            Json::object().set("name", unit.name).set("by_cause", causes_json(unit.by_cause)));
    }
    json.set("complete", simulation.complete).set("units", std::move(units));
    return json;
}

Json prediction_json(const Prediction& prediction, const Program& program, const Machine& machine) {
    Json json = figures_json(prediction.figures, &prediction.stages, program, machine);
    json.set("ideal_ns", prediction.ideal_ns).set("peak_ideal_ns", prediction.peak_ideal_ns);
    add_conservation_json(json, prediction.figures, machine, false);
    add_serving_json(json, serving_figures(prediction.figures, program, machine));
    Json bracket;
    if (prediction.bracket)
        bracket.set("low", prediction.bracket->low).set("high", prediction.bracket->high);
    json.set("bracket", std::move(bracket));
    json.set("warnings", model_warnings_json(prediction.warnings));
    return json;
}

Json model_warnings_json(const std::vector<ModelWarning>& warnings) {
    Json json = Json::array();
    for (const ModelWarning& warning : warnings) {
        json.push(Json::object().set("regime", warning.regime).set("reason", warning.reason));
    }
    return json;
}

Json check_json(const ValueCheck& check) {
    return Json::object()
        .set("values", check.values)
        .set("mismatches", check.mismatches)
        .set("max_ulp", check.max_ulp);
}

}  // namespace tpusim
