#include "sim/sweep/run/runner.hpp"

#include <algorithm>
#include <numeric>

#include "sim/harness/parallel.hpp"
#include "sim/sweep/run/progress.hpp"
#include "sim/sweep/score/scores.hpp"

namespace tpusim::sweep {
namespace {

/// Tries again what was killed, for as long as that finishes anything. Gives the number lost.
Count finish_points(const Table& table, const Backend& backend, Model model,
                    std::vector<Count> points) {
    points = unfinished(table, model, std::move(points));
    for (bool first = true; !points.empty(); first = false) {
        backend(model, points);
        const std::size_t before = points.size();
        points = unfinished(table, model, std::move(points));
        if (!first && points.size() == before) break;
    }
    return std::count_if(points.begin(), points.end(),
                         [&](Count index) { return !table.rows[index].by(model).tried(); });
}

/// All the points of the designs that are predicted best, in that order.
std::vector<Count> points_to_simulate(const Table& table) {
    Scores scores(table);
    const std::vector<Count>& designs = scores.order(Model::analytic);
    std::vector<Count> points;
    for (Count i = 0; i < std::min(table.plan.simulate, std::ssize(designs)); ++i) {
        for (const Count point : scores.designs().points(designs[i])) points.push_back(point);
    }
    return points;
}

Outcome outcome_of(const JobResult& result) {
    if (!result.failed()) return {.figures = point_figures_from_json(Json::parse(result.text, ""))};
    return {.error = result.text, .died = result.end == JobResult::End::died};
}

}  // namespace

Count complete(Table& table, const Backend& backend) {
    std::vector<Count> all(table.rows.size());
    std::iota(all.begin(), all.end(), 0);
    // The best are known only once every point is predicted.
    if (const Count lost = finish_points(table, backend, Model::analytic, std::move(all))) {
        return lost;
    }
    std::vector<Count> best = points_to_simulate(table);
    if (table.plan.simulate_seconds) {
        // The best go first, and what does not end in time stays predicted.
        best = unfinished(table, Model::simulated, std::move(best));
        if (!best.empty()) backend(Model::simulated, best);
        return 0;
    }
    // The longest go first, so that the workers finish together.
    std::reverse(best.begin(), best.end());
    return finish_points(table, backend, Model::simulated, std::move(best));
}

std::vector<Count> unfinished(const Table& table, Model model, std::vector<Count> points) {
    std::erase_if(points, [&](Count index) { return table.rows.at(index).by(model).finished(); });
    return points;
}

std::string past_tense(Model model) { return model == Model::analytic ? "predicted" : "simulated"; }

LocalRunner::LocalRunner(Table& table, const Folder* folder, std::string writer, Count jobs)
    : table_(table),
      folder_(folder),
      writer_(std::move(writer)),
      jobs_(jobs),
      evaluator_(table.plan) {}

void LocalRunner::run(Model model, const std::vector<Count>& points) {
    if (folder_ != nullptr && !journal_) journal_.emplace(*folder_, table_.plan, writer_);
    PointProgress progress(past_tense(model), std::ssize(points));
    Count done = 0;
    Deadline deadline = Deadline::max();
    if (const auto seconds = table_.plan.simulate_seconds; seconds && model == Model::simulated) {
        deadline = Deadline::clock::now() + std::chrono::duration_cast<Deadline::duration>(
                                                std::chrono::duration<double>(*seconds));
    }
    const auto evaluate = [&](Count job) {
        const auto figures = evaluator_.evaluate(model, points[job], deadline);
        return figures ? point_figures_json(*figures).compact() : "";
    };
    const auto keep = [&](const JobResult& result) {
        if (!result.failed() && result.text.empty()) return;
        const Count index = points[result.index];
        Outcome& outcome = table_.rows[index].by(model);
        outcome = outcome_of(result);
        if (journal_) journal_->record(model, index, outcome);
        progress.show(++done);
    };
    run_jobs(std::ssize(points), evaluate, keep, jobs_, [&] { progress.show(done); });
}

}  // namespace tpusim::sweep
