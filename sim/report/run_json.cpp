#include "sim/report/run_json.hpp"

#include <cmath>

#include "isa/formats/text/named_instructions.hpp"
#include "isa/machine/area.hpp"
#include "sim/harness/limits.hpp"
#include "sim/report/advice_report.hpp"
#include "sim/report/chips.hpp"
#include "sim/report/figures_json.hpp"
#include "sim/report/host_copies.hpp"
#include "sim/report/notes.hpp"
#include "sim/report/operators.hpp"
#include "sim/report/serving.hpp"
#include "sim/report/stage_table.hpp"
#include "sim/report/utilisation.hpp"

namespace tpusim {
namespace {

Json with_utilisation(Json json, const Figures& figures, const Findings& findings) {
    const Utilisation use = utilisation(figures, findings.program, findings.machine);
    json.set("utilisation", Json::object()
                                .set("array", use.array)
                                .set("noc", use.noc)
                                .set("gmem", use.gmem)
                                .set("useful_array", use.useful_array));
    return json;
}

/// Adds what limits each stage's layer, each operator and the run.
Json with_bottlenecks(Json json, const Findings& findings) {
    Json stages = Json::array();
    for (const std::vector<std::size_t>& layer : layers_of(findings.program)) {
        const std::string bottleneck = findings.bottleneck(layer);
        for (const std::size_t i : layer) {
            Json stage = json["stages"].at(i);
            stage.set("layer_bottleneck", bottleneck).set("savings", savings_json(findings, i));
            stages.push(std::move(stage));
        }
    }
    Json operators = Json::array();
    for (const auto& its : stages_by_operator(findings.prediction.figures, findings.program)) {
        Json entry = json["operators"].at(operators.items().size());
        entry.set("bottleneck", findings.bottleneck(its));
        operators.push(std::move(entry));
    }
    json.set("stages", std::move(stages)).set("operators", std::move(operators));
    json.set("bottleneck", findings.bottleneck());
    return json;
}

Json notes_json(const std::vector<std::string>& notes) {
    Json list = Json::array();
    for (const CountedNote& note : counted_notes(notes))
        list.push(Json::object().set("text", note.text).set("count", note.count));
    return list;
}

Json term_json(const DivergenceTerm& term, const Program& program, NamedInstructions& named) {
    Json json = Json::object();
    json.set("stage", term.stage + 1).set("stage_name", program.stages[term.stage].name);
    if (term.instruction != DivergenceTerm::kNoInstruction) {
        json.set("instruction", term.instruction);
        json.set("text", named.text(program.stages[term.stage], term.instruction));
    }
    json.set("cycles", term.cycles)
        .set("divergence_cycles", 0 - term.cycles)
        .set("cause", causes()[static_cast<std::size_t>(term.cause)].name);
    if (!term.resource.empty()) json.set("resource", term.resource);
    json.set("explanation", explain(term, program));
    json.set("simulated", causes_json(term.simulated))
        .set("predicted", causes_json(term.predicted));
    return json;
}

Json divergence_json(const Findings& findings, bool full) {
    constexpr std::size_t kLargestTerms = 10;
    const Divergence& divergence = *findings.divergence;
    const Figures& simulated = findings.simulation->figures;
    const Figures& predicted = findings.prediction.figures;
    Json stages = Json::array();
    for (std::size_t i = 0; i < simulated.stages.size(); ++i) {
        ByCause excess = predicted.stages[i].by_cause;
        excess.add(simulated.stages[i].by_cause, -1);
        Json stage = Json::object();
        stage.set("percent", percent_off(predicted.stages[i].cycles.real(),
                                         simulated.stages[i].cycles.real()));
        stage.set("cycles", predicted.stages[i].cycles - simulated.stages[i].cycles);
        stage.set("by_cause", causes_json(excess));
        stages.push(std::move(stage));
    }
    NamedInstructions named(findings.program);
    Json terms = Json::array();
    for (const DivergenceTerm& term : divergence.terms) {
        if (!full && (terms.items().size() == kLargestTerms || std::abs(term.cycles) < 1)) break;
        terms.push(term_json(term, findings.program, named));
    }
    Json counts = Json::array();
    for (const CountDivergence& count : divergence.counts) {
        counts.push(Json::object()
                        .set("name", count.counter->name)
                        .set("simulated", count.simulated)
                        .set("predicted", count.predicted)
                        .set("percent", percent_off(static_cast<double>(count.predicted),
                                                    static_cast<double>(count.simulated)))
                        .set("must_be_equal", count.must_be_equal));
    }
    Json json = Json::object();
    json.set("percent", divergence.percent).set("cycles", predicted.cycles - simulated.cycles);
    json.set("counts_agree", divergence.counts_agree()).set("counts", std::move(counts));
    json.set("stages", std::move(stages)).set("terms", std::move(terms));
    if (!full) return json;
    Json instructions = Json::array();
    for (const DivergenceTerm& term : divergence.instructions)
        instructions.push(term_json(term, findings.program, named));
    json.set("instructions", std::move(instructions));
    return json;
}

}  // namespace

Json run_json(const Findings& findings, bool full) {
    const Program& program = findings.program;
    const Machine& machine = findings.machine;
    Json notes = Json::array();
    for (const std::string& note : program.notes) notes.push(note);
    Json json = Json::object();
    json.set("schema", kReportSchema).set("program", program.name).set("machine", machine.name);
    json.set("clock_hz", machine.clock_hz).set("notes", std::move(notes));
    json.set("gathered_notes", notes_json(program.notes));
    json.set("unpriced_bytes", unpriced_bytes(findings.program).count());
    json.set("area_mm2", area_mm2(machine)).set("leakage_w", machine.energy.leakage_w);
    json.set("memory", memory_json(program.memory, machine));
    json.set("chips", linked_chips_json(findings));
    json.set("split", split_json(program.split));
    json.set("assumed_limits", limits_json(assumed_limits(program, machine)));
    if (const auto& simulation = findings.simulation) {
        json.set("simulated", with_utilisation(simulation_json(*simulation, program, machine),
                                               simulation->figures, findings));
    }
    json.set("analytic",
             with_utilisation(
                 with_bottlenecks(prediction_json(findings.prediction, program, machine), findings),
                 findings.prediction.figures, findings));
    add_advice_json(json, findings);
    if (findings.divergence) json.set("divergence", divergence_json(findings, full));
    if (findings.simulation && findings.simulation->check) {
        json.set("check", check_json(*findings.simulation->check));
    }
    return json;
}

}  // namespace tpusim
