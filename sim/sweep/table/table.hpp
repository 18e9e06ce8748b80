#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analytic/predict.hpp"
#include "isa/figures/figures.hpp"
#include "isa/io/json.hpp"
#include "sim/report/serving.hpp"
#include "sim/sweep/plan/plan.hpp"

namespace tpusim::sweep {

enum class Model : std::uint8_t { analytic, simulated };
inline constexpr std::array<Model, 2> kModels = {Model::analytic, Model::simulated};
std::string_view model_name(Model model);
Model model_named(std::string_view name);

/// One model's totals for one point.
struct PointFigures {
    Cycles cycles;
    double time_ns = 0;
    double energy_pj = 0;
    /// A sweep that an earlier release stored lacks these three.
    std::optional<double> total_energy_pj;
    std::optional<double> power_w;
    std::optional<double> area_mm2;
    /// What the point's machine has, active or not.
    Count clusters = 0;
    Count vector_cores = 0;
    Counters counters;
    ByCause by_cause;
    Count useful_macs = 0;
    ServingFigures serving;
    MemoryNeed memory;
    bool fits = true;
    /// Only the analytic model has these: the floor, and what limits the run.
    std::optional<double> ideal_ns;
    std::string bottleneck;
    /// A sweep that an earlier release stored lacks these too.
    std::optional<std::vector<ModelWarning>> warnings;
    /// The change that would help most, in a sweep that asks for it.
    struct Advice {
        std::string resource;
        double speedup = 1;
    };
    std::optional<Advice> advice;

    /// The warnings' names, with spaces between.
    [[nodiscard]] std::string regimes() const;

    /// By one of figure_names(). NaN for a figure that the point lacks.
    [[nodiscard]] double value(std::string_view figure) const;
};

/// The figures that are numbers.
const std::vector<std::string>& figure_names();
inline bool is_rate(std::string_view figure) { return figure.ends_with("_per_s"); }

/// Neither figures nor an error means that it has not been run.
struct Outcome {
    std::optional<PointFigures> figures;
    std::string error;
    /// Its worker died. The cause may lie outside the point, so it is tried again.
    bool died = false;

    [[nodiscard]] bool tried() const { return figures || !error.empty(); }
    [[nodiscard]] bool finished() const { return tried() && !died; }
};

struct Row {
    Outcome analytic;
    Outcome simulated;

    Outcome& by(Model model) { return model == Model::analytic ? analytic : simulated; }
    [[nodiscard]] const Outcome& by(Model model) const {
        return model == Model::analytic ? analytic : simulated;
    }
    /// "pending", "predicted", "simulated" or "failed".
    [[nodiscard]] std::string_view status() const;
    [[nodiscard]] const std::string& error() const;
    /// False where it was refused for its memory, or timed in spite of it.
    [[nodiscard]] bool fits() const;
    /// Only the first of those.
    [[nodiscard]] bool is_too_large() const { return !analytic.figures && !fits(); }
};

/// A sweep's results. coordinates(plan.axes, i) places row i on each axis.
struct Table {
    Plan plan;
    std::vector<Row> rows;

    /// The largest value of a figure among some points. NaN where `model` gives none of them one.
    [[nodiscard]] double most(std::string_view figure, const std::vector<Count>& points,
                              Model model) const;
};

Json point_figures_json(const PointFigures& figures);
PointFigures point_figures_from_json(const Json& json);

}  // namespace tpusim::sweep
