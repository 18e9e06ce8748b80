#include "sim/report/serving.hpp"

#include <algorithm>

#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "isa/check/fit.hpp"
#include "isa/figures/energy.hpp"
#include "sim/report/access_text.hpp"

namespace tpusim {
namespace {

constexpr double kNanosecondsPerSecond = 1e9;
constexpr double kPicojoulesPerJoule = 1e12;

/// A split serves with the chips that it names, and a program that has none and exchanges nothing
/// does one chip's work, however many the machine has.
Count serving_chips(const Program& program, const Machine& machine) {
    if (program.split != Split{}) return program.split.chips();
    const auto exchanges = [](const Stage& stage) {
        return std::holds_alternative<Exchange>(stage.work);
    };
    return std::ranges::any_of(program.stages, exchanges) ? machine.chips.count : 1;
}

double system_energy_pj(const Figures& figures, const Program& program, const Machine& machine,
                        Count chips) {
    double dynamic = chips == 1 ? energy_of(figures, program, machine).total_pj() : 0;
    for (std::size_t i = 0; chips > 1 && i < figures.stages.size(); ++i) {
        dynamic += energy_of(figures.stages[i], program.stages[i], machine).total_pj() *
                   real(program.stages[i].runs_on_all(chips));
    }
    return total_energy_pj(dynamic, figures.cycles * chips, machine);
}

void add_pipeline_figures(const Figures& figures, const Program& program, const Machine& machine,
                          ServingFigures& result) {
    const Split& split = program.split;
    const std::size_t first_decode = figures.stages.size() - program.serving.decode_stages;
    // In cycles of a chip, over all of them.
    double prefilling = 0;
    double decoding = 0;
    double for_host = 0;
    for (std::size_t i = 0; i < figures.stages.size(); ++i) {
        const Stage& stage = program.stages[i];
        const double runs = real(stage.runs_on_all(split.chips()));
        const double host = machine.dispatch.host_turnaround.real();
        (i < first_decode ? prefilling : decoding) +=
            (figures.stages[i].cycles.real() - (stage.awaits_host ? host : 0)) * runs;
        if (i == first_decode) for_host = host;
    }
    const double passes = real(split.tensor * split.data * split.micro_batches);
    result.micro_batch_ns = machine.nanoseconds(
        first_decode > 0 ? prefilling / passes
                         : decoding / passes / real(program.serving.decode_steps) + for_host);
    result.pipeline_idle =
        std::max(0.0, 1 - (prefilling + decoding) / (figures.cycles.real() * real(split.chips())));
}

}  // namespace

ServingFigures serving_figures(const Figures& figures, const Program& program,
                               const Machine& machine) {
    const Serving& serving = program.serving;
    ServingFigures result;
    if (serving.sequences == 0 || figures.cycles == 0_cy) return result;
    Cycles decoding;
    for (std::size_t i = figures.stages.size() - serving.decode_stages; i < figures.stages.size();
         ++i) {
        decoding += figures.stages[i].cycles * program.stages[i].repeats;
    }
    if (serving.first_token)
        result.ttft_ns = machine.nanoseconds((figures.cycles - decoding).real());
    double tokens = real(serving.input_tokens);
    if (serving.decode_steps > 0) {
        result.tpot_ns = machine.nanoseconds(decoding.real()) / real(serving.decode_steps);
        tokens =
            real(serving.sequences) * real(serving.decode_steps + (serving.first_token ? 1 : 0));
    }
    const double seconds = machine.nanoseconds(figures.cycles.real()) / kNanosecondsPerSecond;
    const Count chips = serving_chips(program, machine);
    const double joules = system_energy_pj(figures, program, machine, chips) / kPicojoulesPerJoule;
    if (program.split.pipeline > 1) add_pipeline_figures(figures, program, machine, result);
    if (tokens > 0) {
        result.tokens_per_s = tokens / seconds;
        result.chip_tokens_per_s = tokens / seconds / real(chips);
        result.joules_per_token = joules / tokens;
    }
    if (serving.images > 0) {
        result.images_per_s = real(serving.images) / seconds;
        result.joules_per_image = joules / real(serving.images);
    }
    return result;
}

void add_serving_json(Json& json, const ServingFigures& serving) {
    for (const auto& [name, field] : kServingFields) {
        json.set(name, serving.*field ? Json(*(serving.*field)) : Json());
    }
}

std::string serving_text(std::string_view field, double value) {
    constexpr double kLeastWhole = 100;
    if (field.ends_with("_ns")) return duration_text(value);
    if (field.ends_with("_idle")) return share_text(value, 1);
    if (field.starts_with("joules")) return energy_text(value * kPicojoulesPerJoule);
    return value < kLeastWhole ? fmt::format("{:.3g}", value) : grouped(checked_round(value));
}

TableRows serving_rows(const ServingFigures& figures, const Serving& serving) {
    const std::string tokens = serving.decode_steps > 0 ? "output token" : "input token";
    const std::string labels[] = {
        "time to first token",        "time per output token", tokens + "s a second",
        "energy per " + tokens,       "images a second",       "energy per image",
        tokens + "s a second a chip", "a micro-batch alone",   "pipeline idle"};
    TableRows rows;
    for (std::size_t i = 0; i < std::size(kServingFields); ++i) {
        const auto& [name, field] = kServingFields[i];
        const bool repeats =
            field == &ServingFigures::chip_tokens_per_s && figures.*field == figures.tokens_per_s;
        if (figures.*field && !repeats)
            rows.push_back({labels[i], serving_text(name, *(figures.*field))});
    }
    return rows;
}

Json split_json(const Split& split) {
    if (split == Split{}) return {};
    return Json::object()
        .set("tensor", split.tensor)
        .set("expert", split.expert)
        .set("pipeline", split.pipeline)
        .set("data", split.data)
        .set("micro_batches", split.micro_batches);
}

Json memory_json(const MemoryNeed& need, const Machine& machine) {
    if (need == MemoryNeed{}) return {};
    return Json::object()
        .set("weights_bytes", need.weights)
        .set("cache_bytes", need.cache)
        .set("activations_bytes", need.activations)
        .set("total_bytes", need.total())
        .set("fits", fits(need, machine))
        .set("chips", chips_needed(need, machine));
}

std::string memory_text(const MemoryNeed& need, const Machine& machine) {
    std::string text = fmt::format(
        "{} of {}{}: weights {}, {}activations {}", binary_size(need.total()),
        binary_size(machine.gmem.size), machine.chips.count > 1 ? " on the fullest chip" : "",
        binary_size(need.weights),
        need.cache > 0_B ? fmt::format("cache {}, ", binary_size(need.cache)) : "",
        binary_size(need.activations));
    if (fits(need, machine)) return text;
    return fmt::format("{}. It DOES NOT FIT, and would take at least {} chips", text,
                       grouped(chips_needed(need, machine)));
}

}  // namespace tpusim
