#include "analytic/interlocked/plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "isa/base/real.hpp"

namespace tpusim {
namespace {

/// Rings whose depths have no smaller common multiple are followed only roughly.
constexpr Count kLongestPeriod = 64;

void follow_ring(Rhythm& rhythm, const Place& place, std::size_t position) {
    const Count advance = std::abs(place.turn.coefficient(position));
    if (place.depth == 1 || advance == 0) return;
    const auto join = [](Count a, Count b) { return std::min(std::lcm(a, b), kLongestPeriod); };
    const Count period = std::min(place.depth / std::gcd(advance, place.depth), kLongestPeriod);
    rhythm.period = join(rhythm.period, period);
    // A ring that inner loops take round twice in a trip has settled by the trip's end.
    const bool settles =
        place.turn.coefficients().size() > position + 1 && advance >= 2 * place.depth;
    if (!settles) rhythm.span = join(rhythm.span, period);
}

void follow_rings(Rhythm& rhythm, const std::vector<Step>& body, std::size_t position) {
    for (const Step& step : body) {
        if (step.site == nullptr) {
            follow_rings(rhythm, step.body, position);
        } else if (const auto* fill = step.site->as<Fill>()) {
            follow_ring(rhythm, fill->to, position);
        } else if (const auto* gemm = step.site->as<Gemm>()) {
            for (const Place* place : {&gemm->a, &gemm->b, &gemm->into}) {
                follow_ring(rhythm, *place, position);
            }
        } else if (const auto* run = step.site->as<VectorRun>()) {
            follow_ring(rhythm, run->takes, position);
        }
    }
}

/// Fills that each have a buffer of their own are held back by the instruction window alone.
void follow_window(Rhythm& rhythm, const std::vector<Step>& body, std::size_t position,
                   Count window) {
    const auto unringed = [&](const Step& step) {
        const Fill* fill = step.site != nullptr ? step.site->as<Fill>() : nullptr;
        return fill != nullptr && fill->to.base.coefficient(position) != 0;
    };
    if (rhythm.span == 1 && std::ranges::any_of(body, unringed))
        rhythm.span = std::clamp<Count>(window / std::ssize(body), 1, kLongestPeriod);
}

/// Whether some fills are shared and some are not.
bool mixes_fills(const Survey& survey) {
    const auto any = [&](bool shared) {
        return std::ranges::any_of(survey.sites, [&](const Site& site) {
            return site.as<Fill>() != nullptr && (site.share > 1) == shared;
        });
    };
    return any(true) && any(false);
}

class Planner {
public:
    Planner(const Survey& survey, Count core, const Machine& machine, Plan& plan)
        : survey_(survey),
          core_(core),
          relays_(machine.cluster.relay && mixes_fills(survey)),
          window_(machine.dispatch.instruction_queue),
          plan_(plan) {}

    /// The core enters `body` `entries` times.
    std::vector<Step> steps_of(const Body& body, IndexNest& nest, double entries, bool in_setup) {
        plan_.indices.resize(std::max(plan_.indices.size(), nest.trips.size()));
        std::vector<Step> steps;
        steps.reserve(body.size());
        for (const Node& node : body) {
            const auto* loop = std::get_if<Loop>(&node.content);
            if (loop == nullptr) {
                const int id = std::get<Instruction>(node.content).id;
                steps.push_back({&survey_.sites[id]});
                plan_.executions[id] = entries;
                continue;
            }
            nest.trips.push_back(loop->trips);
            const double trips = loop->trips.is_constant() ? real(loop->trips.constant())
                                                           : points_of(nest, in_setup) / entries;
            if (trips > 0) {
                choose_instance(loop->trips, trips);
                Step step{.trips = trips,
                          .body = steps_of(loop->body, nest, entries * trips, in_setup)};
                follow_rings(step.rhythm, step.body, nest.trips.size() - 1);
                follow_window(step.rhythm, step.body, nest.trips.size() - 1, window_);
                step.rhythm.mixes_fills = relays_;
                steps.push_back(std::move(step));
            }
            nest.trips.pop_back();
        }
        return steps;
    }

private:
    /// Where a loop leaves its rings depends on its trips, and the code after it says so in terms
    /// of the grid's indices. They must agree with the trips that are worked out.
    void choose_instance(const Affine& trips, double mean) {
        const std::vector<GridDimension>& dimensions = survey_.grid->dimensions;
        for (std::size_t i = 0; i < dimensions.size(); ++i) {
            const Count step = trips.coefficient(kFirstGridIndex + i);
            if (step == 0) continue;
            const Count index =
                checked_round((std::ceil(mean) - real(trips.constant())) / real(step));
            plan_.indices[kFirstGridIndex + i] =
                std::clamp<Count>(index, 0, dimensions[i].size - 1);
            return;
        }
    }

    [[nodiscard]] double points_of(const IndexNest& nest, bool in_setup) const {
        return real(in_setup ? nest.points() : survey_.by_core(nest)[core_]);
    }

    const Survey& survey_;
    Count core_;
    bool relays_;
    Count window_;
    Plan& plan_;
};

/// Core 0, unless loops are triangular.
Count busiest_core(const Survey& survey, const std::vector<double>& weights, Plan& plan) {
    if (survey.is_rectangular()) return 0;
    std::vector<double> work(survey.placement.cores);
    for (const Site& site : survey.sites) {
        const double weight = weights[site.instruction->id];
        if (weight == 0) continue;
        const std::vector<Count> executions = survey.by_core(site);
        for (std::size_t i = 0; i < work.size(); ++i) work[i] += weight * real(executions[i]);
    }
    const Count core = std::ranges::max_element(work) - work.begin();
    const Count instances = survey.grid->instances();
    const double most = work[core];
    if (most == 0) return core;
    const double all = std::accumulate(work.begin(), work.end(), 0.0);
    plan.load =
        all / real(instances) / (most / real(survey.placement.instances_of(core, instances)));
    // With n busy, the square of n is the sum of the first n odd numbers.
    std::ranges::sort(work, std::greater());
    double squares = 0;
    for (std::size_t i = 0; i < work.size(); ++i) squares += real(2 * i + 1) * work[i];
    plan.thinning = std::sqrt(std::max(0.0, squares * most / (all * all) - 1));
    return core;
}

}  // namespace

Plan plan_busiest_core(const Survey& survey, const std::vector<double>& weights,
                       const Machine& machine) {
    const Grid& grid = *survey.grid;
    Plan plan;
    const Count core = busiest_core(survey, weights, plan);
    plan.instances = survey.placement.instances_of(core, grid.instances());
    plan.executions.resize(survey.sites.size());

    Planner planner(survey, core, machine, plan);
    IndexNest nest{std::vector<Affine>(kFirstGridIndex + grid.dimensions.size(), 1)};
    plan.setup = planner.steps_of(grid.setup, nest, 1, true);
    for (std::size_t i = 0; i < grid.dimensions.size(); ++i) {
        nest.trips[kFirstGridIndex + i] = grid.dimensions[i].size;
    }
    plan.body = planner.steps_of(grid.body, nest, real(plan.instances), false);
    follow_rings(plan.rhythm, plan.body, kWaveIndex);
    // Waves are numbered as they are worked out, so any number of them may be skipped.
    plan.rhythm.period = 1;
    // Two accumulators in turn treat each wave alike, where a loop comes between their drains.
    const auto is_loop = [](const Step& step) { return step.site == nullptr; };
    if (plan.rhythm.span == 2 && std::ranges::any_of(plan.body, is_loop)) plan.rhythm.span = 1;
    return plan;
}

}  // namespace tpusim
