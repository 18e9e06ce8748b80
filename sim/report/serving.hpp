#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "isa/figures/figures.hpp"
#include "isa/io/json.hpp"
#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"
#include "sim/report/table.hpp"

namespace tpusim {

/// A run in the terms of a model's user. Each is absent where the program does not serve it. They
/// are of all its chips together.
struct ServingFigures {
    std::optional<double> ttft_ns;
    std::optional<double> tpot_ns;
    /// Of output tokens where there are decode steps, and otherwise of input tokens.
    std::optional<double> tokens_per_s;
    std::optional<double> joules_per_token;
    std::optional<double> images_per_s;
    std::optional<double> joules_per_image;
    std::optional<double> chip_tokens_per_s;
    /// In a pipeline: one micro-batch through the whole of it alone, in the prefill or else in a
    /// decode step, and the share of its chips' time that they wait.
    std::optional<double> micro_batch_ns;
    std::optional<double> pipeline_idle;
};

using ServingField = std::pair<std::string_view, std::optional<double> ServingFigures::*>;
inline constexpr ServingField kServingFields[] = {
    {"ttft_ns", &ServingFigures::ttft_ns},
    {"tpot_ns", &ServingFigures::tpot_ns},
    {"tokens_per_s", &ServingFigures::tokens_per_s},
    {"joules_per_token", &ServingFigures::joules_per_token},
    {"images_per_s", &ServingFigures::images_per_s},
    {"joules_per_image", &ServingFigures::joules_per_image},
    {"chip_tokens_per_s", &ServingFigures::chip_tokens_per_s},
    {"micro_batch_ns", &ServingFigures::micro_batch_ns},
    {"pipeline_idle", &ServingFigures::pipeline_idle}};

/// For the figures of a whole run.
ServingFigures serving_figures(const Figures& figures, const Program& program,
                               const Machine& machine);
/// Sets every field, to null where it is absent.
void add_serving_json(Json& json, const ServingFigures& serving);
/// One of them with its unit: "1.52 ms", "7,412", "35 mJ".
std::string serving_text(std::string_view field, double value);
/// A label and a text for each figure that the run has.
TableRows serving_rows(const ServingFigures& figures, const Serving& serving);

/// Null for a program that is not split.
Json split_json(const Split& split);

/// Null for a program that does not state its need.
Json memory_json(const MemoryNeed& need, const Machine& machine);
/// "15.1 GiB of 141 GiB: weights 15 GiB, cache 128 MiB, activations 1 MiB".
std::string memory_text(const MemoryNeed& need, const Machine& machine);

}  // namespace tpusim
