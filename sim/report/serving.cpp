#include "sim/report/serving.hpp"

#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "isa/check/fit.hpp"
#include "isa/figures/energy.hpp"
#include "sim/report/access_text.hpp"

namespace tpusim {
namespace {

constexpr double kNanosecondsPerSecond = 1e9;
constexpr double kPicojoulesPerJoule = 1e12;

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
    const double joules =
        total_energy_pj(energy_of(figures, program, machine).total_pj(), figures.cycles, machine) /
        kPicojoulesPerJoule;
    if (tokens > 0) {
        result.tokens_per_s = tokens / seconds;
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
    if (field.starts_with("joules")) return energy_text(value * kPicojoulesPerJoule);
    return value < kLeastWhole ? fmt::format("{:.3g}", value) : grouped(checked_round(value));
}

TableRows serving_rows(const ServingFigures& figures, const Serving& serving) {
    const std::string tokens = serving.decode_steps > 0 ? "output token" : "input token";
    const std::string labels[] = {"time to first token", "time per output token",
                                  tokens + "s a second", "energy per " + tokens,
                                  "images a second",     "energy per image"};
    TableRows rows;
    for (std::size_t i = 0; i < std::size(kServingFields); ++i) {
        const auto& [name, field] = kServingFields[i];
        if (figures.*field) rows.push_back({labels[i], serving_text(name, *(figures.*field))});
    }
    return rows;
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
    std::string text =
        fmt::format("{} of {}: weights {}, {}activations {}", binary_size(need.total()),
                    binary_size(machine.gmem.size), binary_size(need.weights),
                    need.cache > 0_B ? fmt::format("cache {}, ", binary_size(need.cache)) : "",
                    binary_size(need.activations));
    if (fits(need, machine)) return text;
    return fmt::format("{}. It DOES NOT FIT, and would take at least {} chips", text,
                       grouped(chips_needed(need, machine)));
}

}  // namespace tpusim
