#include "sim/sweep/table/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/base/text.hpp"
#include "sim/harness/divergence.hpp"

namespace tpusim::sweep {
namespace {

/// Simulated scores that are closer than this are a tie.
constexpr double kClearMargin = 0.01;
/// A prediction is not trusted to show a smaller advantage than this.
constexpr double kPredictedMargin = 0.05;

bool is_lower_by(double margin, double cost, double other) {
    return cost < (std::isfinite(other) ? other - margin * std::abs(other) : other);
}

std::string points_text(const std::vector<Count>& points) {
    constexpr std::size_t kShown = 6;
    std::vector<std::string> numbers;
    for (std::size_t i = 0; i < std::min(points.size(), kShown); ++i) {
        numbers.push_back(std::to_string(points[i]));
    }
    return join(numbers, ", ") + (points.size() > kShown ? ", ..." : "");
}

Json points_json(const std::vector<Count>& points) {
    Json list = Json::array();
    for (const Count index : points) list.push(index);
    return list;
}

}  // namespace

RankingCheck check_ranking(Scores& scores) {
    const Table& table = scores.table();
    const Plan& plan = table.plan;
    RankingCheck check{.noun = scores.designs().groups_points() ? "design" : "point",
                       .simulated_order = scores.order(Model::simulated),
                       .seconds = plan.simulate_seconds,
                       .reversals = find_reversals(table)};
    const double best =
        check.simulated_order.empty()
            ? -HUGE_VAL
            : scores.cost(scores.of(check.simulated_order.front(), Model::simulated));
    const auto is_tried = [&](Count point) { return table.rows[point].simulated.tried(); };
    double worst_so_far = -HUGE_VAL;
    Count rank = 0;
    for (const Count design : scores.order(Model::analytic)) {
        const bool tried = std::ranges::all_of(scores.designs().points(design), is_tried);
        if (rank++ < plan.simulate && plan.simulate_seconds && !tried) ++check.dropped;
        const DesignScore predicted = scores.of(design, Model::analytic);
        if (!tried && is_lower_by(kPredictedMargin, scores.cost(predicted), best)) ++check.rivals;
        const DesignScore simulated = scores.of(design, Model::simulated);
        if (!simulated.complete) continue;
        if (!simulated.meets_constraints()) {
            check.refuted.push_back(design);
            continue;
        }
        check.predicted_order.push_back(design);
        check.changed =
            check.changed || is_lower_by(kClearMargin, scores.cost(simulated), worst_so_far);
        worst_so_far = std::max(worst_so_far, scores.cost(simulated));
        if (simulated.score == 0 || !std::isfinite(simulated.score)) continue;
        const double error = percent_off(predicted.score, simulated.score);
        if (std::abs(error) > std::abs(check.worst_error_pct)) check.worst_error_pct = error;
    }
    return check;
}

std::vector<std::string> ranking_findings(const RankingCheck& check) {
    std::vector<std::string> findings;
    const std::size_t simulated = check.simulated_order.size();
    if (check.changed) {
        findings.push_back(fmt::format(
            "The simulator changes the ranking: it orders the {}s {}, and the prediction {}.",
            check.noun, points_text(check.simulated_order), points_text(check.predicted_order)));
    } else if (simulated > 1) {
        findings.push_back(fmt::format("The simulator keeps the order of the {} {}s that it ran.",
                                       grouped(std::ssize(check.simulated_order)), check.noun));
    }
    if (simulated > 0) {
        findings.push_back(fmt::format("The prediction is {:+.1f}% off{}.", check.worst_error_pct,
                                       simulated > 1 ? " at worst" : ""));
    }
    if (!check.refuted.empty()) {
        findings.push_back(fmt::format(
            "The simulator finds a constraint broken at {}{} {}, which the prediction did not.",
            check.noun, check.refuted.size() == 1 ? "" : "s", points_text(check.refuted)));
    }
    if (check.rivals > 0) {
        findings.push_back(fmt::format(
            "The best may be elsewhere: {} other {}{} predicted to beat every simulated one. "
            "Raise --simulate.",
            grouped(check.rivals), check.noun, check.rivals == 1 ? " is" : "s are"));
    }
    if (check.dropped > 0) {
        findings.push_back(fmt::format(
            "{} of the best {}s {} not simulated within {:g} s. --simulate N has no time limit.",
            grouped(check.dropped), check.noun, check.dropped == 1 ? "was" : "were",
            check.seconds.value_or(0)));
    }
    for (const Reversal& reversal : check.reversals) findings.push_back(reversal_text(reversal));
    return findings;
}

Json ranking_json(const RankingCheck& check) {
    Json findings = Json::array();
    for (const std::string& finding : ranking_findings(check)) findings.push(finding);
    Json reversals = Json::array();
    for (const Reversal& reversal : check.reversals) reversals.push(reversal_json(reversal));
    const bool any = !check.simulated_order.empty();
    return Json::object()
        .set("predicted_order", points_json(check.predicted_order))
        .set("simulated_order", points_json(check.simulated_order))
        .set("changed", check.changed)
        .set("worst_error_pct", any ? Json(check.worst_error_pct) : Json())
        .set("rivals", check.rivals)
        .set("refuted", points_json(check.refuted))
        .set("dropped", check.dropped)
        .set("simulate_seconds", check.seconds ? Json(*check.seconds) : Json())
        .set("reversals", std::move(reversals))
        .set("findings", std::move(findings));
}

}  // namespace tpusim::sweep
