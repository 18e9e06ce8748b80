#include "sim/calibrate/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/base/text.hpp"
#include "isa/formats/versions.hpp"

namespace tpusim::calibrate {
namespace {

using RowFigure = double CalibratedRow::*;
constexpr std::size_t kWorstRowsShown = 5;

/// In percent of the measured time.
struct ErrorSummary {
    Count rows = 0;
    double mean = 0;
    double median = 0;
    double worst = 0;
    double bias = 0;
};

double percent_off(const CalibratedRow& row, RowFigure figure) {
    const double measured = figure == &CalibratedRow::before ? row.measured_before : row.measured;
    return 100 * (row.*figure / measured - 1);
}

ErrorSummary summarise(const Calibration& calibration, bool held_out, RowFigure figure) {
    ErrorSummary summary;
    std::vector<double> sizes;
    for (const CalibratedRow& row : calibration.rows) {
        if (row.held_out != held_out) continue;
        sizes.push_back(std::abs(percent_off(row, figure)));
        summary.mean += sizes.back();
        summary.bias += percent_off(row, figure);
    }
    if (sizes.empty()) return summary;
    std::sort(sizes.begin(), sizes.end());
    const auto rows = static_cast<double>(sizes.size());
    return {std::ssize(sizes), summary.mean / rows,
            (sizes[(sizes.size() - 1) / 2] + sizes[sizes.size() / 2]) / 2, sizes.back(),
            summary.bias / rows};
}

std::string_view finding_name(Finding finding) {
    constexpr std::string_view kNames[] = {"fitted",        "at_bound",   "one_sided",
                                           "no_effect",     "confounded", "too_uncertain",
                                           "worse_held_out"};
    return kNames[static_cast<std::size_t>(finding)];
}

std::string remark(const FittedConstant& constant) {
    std::string spread = fmt::format("+/- {:.2g}", constant.uncertainty.value_or(0));
    switch (constant.finding) {
        case Finding::fitted: return constant.uncertainty ? spread : "measured";
        case Finding::at_bound: return spread + ", at its bound";
        case Finding::one_sided: return constant.after > constant.before ? "or more" : "or less";
        case Finding::no_effect: return "left alone: no row depends on it";
        case Finding::confounded:
            return "left alone: the rows cannot tell it from " + constant.rival;
        case Finding::too_uncertain: return "left alone: the rows are too few or too scattered";
        case Finding::worse_held_out: return "left alone: the fit is worse on the held-out rows";
    }
    return spread;
}

std::string error_line(std::string_view label, const ErrorSummary& errors) {
    if (errors.rows == 0) return "";
    return fmt::format("{:<24}{:>6}{:>8.1f}%{:>8.1f}%{:>8.1f}%{:>+8.1f}%\n", label, errors.rows,
                       errors.mean, errors.median, errors.worst, errors.bias);
}

std::string constants_text(const Calibration& calibration) {
    if (calibration.constants.empty()) return "";
    std::string text =
        fmt::format("{:<28}{:>10}{:>10}  {}\n", "constant", "before", "after", "unit");
    for (const FittedConstant& constant : calibration.constants) {
        text += fmt::format("{:<28}{:>10}{:>10}  {:<9}{}\n", constant.key, constant.before,
                            constant.after, constant.unit, remark(constant));
    }
    return text + "\n";
}

std::string errors_text(const Calibration& calibration, bool with_flat_table) {
    std::string text = fmt::format("{:<24}{:>6}{:>9}{:>9}{:>9}{:>9}\n", "error", "rows", "mean",
                                   "median", "worst", "bias");
    for (const bool held_out : {false, true}) {
        const std::string rows = held_out ? "held out" : "fitted on";
        const auto line = [&](const std::string& label, RowFigure figure) {
            text += error_line(label, summarise(calibration, held_out, figure));
        };
        if (calibration.constants.empty()) {
            line(held_out ? rows : "as configured", &CalibratedRow::after);
        } else {
            line(rows + ", before", &CalibratedRow::before);
            line(rows + ", after", &CalibratedRow::after);
        }
        if (with_flat_table) line(rows + ", flat table", &CalibratedRow::flat);
    }
    return text;
}

std::string worst_rows_text(std::vector<CalibratedRow> rows) {
    const auto size = [](const CalibratedRow& row) {
        return std::abs(percent_off(row, &CalibratedRow::after));
    };
    std::stable_sort(rows.begin(), rows.end(),
                     [&](const auto& a, const auto& b) { return size(a) > size(b); });
    rows.resize(std::min(rows.size(), kWorstRowsShown));
    std::string text = "\nworst rows\n";
    for (const CalibratedRow& row : rows) {
        text +=
            fmt::format("{:>+8.1f}%  {}: {} cycles for {}\n",
                        percent_off(row, &CalibratedRow::after), excerpt(row.name),
                        grouped(checked_round(row.after)), grouped(checked_round(row.measured)));
    }
    return text;
}

std::string rejection_text(const Calibration& calibration) {
    if (!calibration.rejected_fit_pct) return "";
    return fmt::format(
        "The old constants are kept: on the held-out rows the fit is {:.2f}% off, and they are "
        "{:.2f}%.\n",
        *calibration.rejected_fit_pct, summarise(calibration, true, &CalibratedRow::before).mean);
}

std::string gaps_text(const std::vector<Gap>& gaps) {
    if (gaps.empty()) return "";
    std::string text = "\ngaps that the constants do not close\n";
    for (const Gap& gap : gaps) {
        text +=
            fmt::format("  {}{}: {} row{}, at worst {:+.1f}% on {}\n      {}\n", gap.regime,
                        gap.warned ? "" : ", with no warning", gap.rows, gap.rows == 1 ? "" : "s",
                        gap.worst_pct, excerpt(gap.worst_row), gap.reason);
    }
    return text;
}

Json gap_json(const Gap& gap) {
    return Json::object()
        .set("regime", gap.regime)
        .set("warned", gap.warned)
        .set("rows", gap.rows)
        .set("worst_row", gap.worst_row)
        .set("worst_pct", gap.worst_pct)
        .set("reason", gap.reason);
}

Json optional_json(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

Json errors_json(const Calibration& calibration, bool held_out) {
    Json errors = Json::object();
    for (const auto& [name, figure] :
         {std::pair("before", &CalibratedRow::before), std::pair("after", &CalibratedRow::after),
          std::pair("flat_table", &CalibratedRow::flat)}) {
        const ErrorSummary summary = summarise(calibration, held_out, figure);
        if (summary.rows == 0) return {};
        errors.set("rows", summary.rows)
            .set(name, Json::object()
                           .set("mean_pct", summary.mean)
                           .set("median_pct", summary.median)
                           .set("worst_pct", summary.worst)
                           .set("bias_pct", summary.bias));
    }
    return errors;
}

Json constant_json(const FittedConstant& constant) {
    return Json::object()
        .set("key", constant.key)
        .set("unit", constant.unit)
        .set("before", constant.before)
        .set("after", constant.after)
        .set("uncertainty", optional_json(constant.uncertainty))
        .set("determined", !is_left_alone(constant.finding))
        .set("finding", finding_name(constant.finding))
        .set("confounded_with", constant.rival.empty() ? Json() : Json(constant.rival));
}

Json row_json(const CalibratedRow& row) {
    return Json::object()
        .set("name", row.name)
        .set("place", row.place)
        .set("held_out", row.held_out)
        .set("model", row.simulated ? "simulator" : "analytic")
        .set("measured_cycles", row.measured)
        .set("measured_before_cycles", row.measured_before)
        .set("before_cycles", row.before)
        .set("after_cycles", row.after)
        .set("predicted_cycles", row.predicted)
        .set("flat_table_cycles", row.flat);
}

}  // namespace

Json calibration_json(const Calibration& calibration, std::string_view against) {
    Json constants = Json::array();
    for (const FittedConstant& constant : calibration.constants)
        constants.push(constant_json(constant));
    Json table = Json::array();
    for (const FlatCost& cost : calibration.flat_table) {
        table.push(Json::object()
                       .set("kind", cost.kind)
                       .set("fixed_cycles", optional_json(cost.fixed))
                       .set("cycles_per_element", optional_json(cost.per_element))
                       .set("element", cost.element));
    }
    Json rows = Json::array();
    for (const CalibratedRow& row : calibration.rows) rows.push(row_json(row));
    Json gaps = Json::array();
    for (const Gap& gap : calibration.gaps) gaps.push(gap_json(gap));
    return Json::object()
        .set("format", "tpusim-calibration")
        .set("version", kCalibrationFormatVersion)
        .set("machine", calibration.machine)
        .set("clock_hz", calibration.clock_hz)
        .set("against", against)
        .set("seed", calibration.seed)
        .set("constants", std::move(constants))
        .set("fitted_on", errors_json(calibration, false))
        .set("held_out", errors_json(calibration, true))
        .set("rejected_fit_pct", optional_json(calibration.rejected_fit_pct))
        .set("gaps", std::move(gaps))
        .set("flat_table", std::move(table))
        .set("rows", std::move(rows));
}

std::string calibration_text(const Calibration& calibration, std::string_view against,
                             bool with_flat_table) {
    if (calibration.rows.empty()) return constants_text(calibration);
    const auto simulated = std::count_if(calibration.rows.begin(), calibration.rows.end(),
                                         [](const CalibratedRow& row) { return row.simulated; });
    std::string text = fmt::format("{} against the {}: {} rows", calibration.machine, against,
                                   calibration.rows.size());
    if (simulated > 0) text += fmt::format(", {} of them simulated", simulated);
    return text + "\n\n" + constants_text(calibration) + errors_text(calibration, with_flat_table) +
           (calibration.rejected_fit_pct ? "\n" : "") + rejection_text(calibration) +
           worst_rows_text(calibration.rows) + gaps_text(calibration.gaps);
}

std::string flat_table_csv(const Calibration& calibration) {
    const auto cell = [](const std::optional<double>& cycles) {
        return cycles ? fmt::format("{:.5g}", *cycles) : "";
    };
    std::string text = "kind,fixed_cycles,cycles_per_element,element\n";
    for (const FlatCost& cost : calibration.flat_table) {
        text += fmt::format("{},{},{},{}\n", cost.kind, cell(cost.fixed), cell(cost.per_element),
                            cost.element);
    }
    return text;
}

std::string calibration_yaml(const Calibration& calibration, std::string_view against,
                             const std::string& parent,
                             const std::vector<std::pair<std::string, std::string>>& settings) {
    std::string text = fmt::format("# Fitted by tpusim calibrate against the {}, with seed {}.\n",
                                   against, calibration.seed);
    const ErrorSummary before = summarise(calibration, true, &CalibratedRow::before);
    if (calibration.rejected_fit_pct) {
        text += "# " + rejection_text(calibration);
    } else if (before.rows > 0) {
        text += fmt::format("# The mean error on {} held-out rows went from {:.1f}% to {:.1f}%.\n",
                            before.rows, before.mean,
                            summarise(calibration, true, &CalibratedRow::after).mean);
    }
    // A JSON string is also a YAML one.
    text += "extends: " + Json(parent).compact() + "\n";
    for (const auto& [key, value] : settings) {
        const auto replaces = [&key = key](const FittedConstant& constant) {
            return constant.key == key && !is_left_alone(constant.finding);
        };
        if (std::any_of(calibration.constants.begin(), calibration.constants.end(), replaces))
            continue;
        text += fmt::format("{}: {}\n", key, Json(value).compact());
    }
    for (const FittedConstant& constant : calibration.constants) {
        if (is_left_alone(constant.finding)) {
            text += fmt::format("# {} is {}\n", constant.key, remark(constant));
        } else {
            text += fmt::format("{}: {}  # {}\n", constant.key, constant.setting, remark(constant));
        }
    }
    return text;
}

}  // namespace tpusim::calibrate
