#include "sim/sweep/table/ranking.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "isa/base/text.hpp"
#include "sim/harness/divergence.hpp"

namespace tpusim::sweep {
namespace {

/// Simulated figures that are closer than this are a tie.
constexpr double kClearlyBetter = 0.99;
/// A prediction is not trusted to show a smaller advantage than this.
constexpr double kPredictedBetter = 0.95;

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

RankingCheck check_ranking(const Table& table) {
    const Plan& plan = table.plan;
    const auto value = [&](Count index, Model model) {
        const std::optional<PointFigures>& figures = table.rows[index].by(model).figures;
        return figures ? figures->cost(plan.rank_by) : HUGE_VAL;
    };
    RankingCheck check{.simulated_order = table.best(Model::simulated, kMostPoints),
                       .seconds = plan.simulate_seconds};
    const double best =
        check.simulated_order.empty() ? 0 : value(check.simulated_order.front(), Model::simulated);
    double worst_so_far = 0;
    Count rank = 0;
    for (const Count index : table.best(Model::analytic, kMostPoints)) {
        const Outcome& outcome = table.rows[index].simulated;
        if (rank++ < plan.simulate && plan.simulate_seconds && !outcome.tried()) ++check.dropped;
        const double predicted = value(index, Model::analytic);
        if (!outcome.tried() && predicted < kPredictedBetter * best) ++check.rivals;
        if (!outcome.figures) continue;
        const double simulated = value(index, Model::simulated);
        check.predicted_order.push_back(index);
        check.changed = check.changed || simulated < kClearlyBetter * worst_so_far;
        worst_so_far = std::max(worst_so_far, simulated);
        if (simulated <= 0 || std::isinf(simulated)) continue;
        const double error = is_rate(plan.rank_by) ? percent_off(1 / predicted, 1 / simulated)
                                                   : percent_off(predicted, simulated);
        if (std::abs(error) > std::abs(check.worst_error_pct)) check.worst_error_pct = error;
    }
    return check;
}

std::vector<std::string> ranking_findings(const RankingCheck& check) {
    std::vector<std::string> findings;
    const std::size_t simulated = check.simulated_order.size();
    if (check.changed) {
        findings.push_back(fmt::format(
            "The simulator changes the ranking: it orders the points {}, and the prediction {}.",
            points_text(check.simulated_order), points_text(check.predicted_order)));
    } else if (simulated > 1) {
        findings.push_back(
            fmt::format("The simulator keeps the order of the {} points that it ran.",
                        grouped(std::ssize(check.simulated_order))));
    }
    if (simulated > 0) {
        findings.push_back(fmt::format("The prediction is {:+.1f}% off{}.", check.worst_error_pct,
                                       simulated > 1 ? " at worst" : ""));
    }
    if (check.rivals > 0) {
        findings.push_back(fmt::format(
            "The best may be elsewhere: {} other point{} predicted to beat every simulated one. "
            "Raise --simulate.",
            grouped(check.rivals), check.rivals == 1 ? " is" : "s are"));
    }
    if (check.dropped > 0) {
        findings.push_back(fmt::format(
            "{} of the best points {} not simulated within {:g} s. --simulate N has no time limit.",
            grouped(check.dropped), check.dropped == 1 ? "was" : "were",
            check.seconds.value_or(0)));
    }
    return findings;
}

Json ranking_json(const RankingCheck& check) {
    Json findings = Json::array();
    for (const std::string& finding : ranking_findings(check)) findings.push(finding);
    const bool any = !check.simulated_order.empty();
    return Json::object()
        .set("predicted_order", points_json(check.predicted_order))
        .set("simulated_order", points_json(check.simulated_order))
        .set("changed", check.changed)
        .set("worst_error_pct", any ? Json(check.worst_error_pct) : Json())
        .set("rivals", check.rivals)
        .set("dropped", check.dropped)
        .set("simulate_seconds", check.seconds ? Json(*check.seconds) : Json())
        .set("findings", std::move(findings));
}

}  // namespace tpusim::sweep
