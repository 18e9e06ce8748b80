#include "analytic/interlocked/plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analytic/network/network_model.hpp"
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

/// Whether a ring of fills is at another place at the start of every other wave.
bool fills_alternate(const std::vector<Step>& body) {
    return std::ranges::any_of(body, [](const Step& step) {
        if (step.site == nullptr) return fills_alternate(step.body);
        Rhythm rhythm;
        if (const auto* fill = step.site->as<Fill>()) follow_ring(rhythm, fill->to, kWaveIndex);
        return rhythm.span > 1;
    });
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
    Planner(const Survey& survey, const ByPhase<Phase>& phases, const Machine& machine, Plan& plan)
        : survey_(survey),
          phases_(phases),
          relays_(machine.cluster.relay && mixes_fills(survey)),
          window_(machine.dispatch.instruction_queue),
          plan_(plan) {}

    /// The core enters `body` `entries` times.
    std::vector<Step> steps_of(const Body& body, IndexNest& nest, double entries, bool in_setup) {
        for (std::vector<Count>& indices : plan_.indices)
            indices.resize(std::max(indices.size(), nest.trips.size()));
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
                Step step{.trips = trips,
                          .trips_by_instance = is_by_instance(loop->trips) ? &loop->trips : nullptr,
                          .trips_in = share_out(loop->trips, trips),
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
    [[nodiscard]] bool is_by_instance(const Affine& trips) const {
        return !trips.is_constant() &&
               trips.coefficients().size() <= kFirstGridIndex + survey_.grid->dimensions.size();
    }

    /// A loop's mean trips in each phase.
    ByPhase<double> share_out(const Affine& trips, double mean) {
        constexpr Count kMostWaves = 256;
        ByPhase<double> means{};
        means.fill(mean);
        if (trips.is_constant()) return means;
        for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
            std::vector<Count> indices = plan_.indices[phase];
            const std::vector<Count> instances = sample_instances(
                survey_, phases_, phase, plan_.core, is_by_instance(trips) ? kMostWaves : 0);
            if (!instances.empty()) means[phase] = 0;
            for (const Count instance : instances) {
                place_instance(*survey_.grid, instance, indices);
                means[phase] += real(std::max<Count>(0, trips.at(indices)));
            }
            means[phase] /= std::max(1.0, real(std::ssize(instances)));
            choose_instance(trips, means[phase], plan_.indices[phase]);
        }
        return means;
    }

    /// Where a loop leaves its rings depends on its trips, and the code after it says so in terms
    /// of the grid's indices. They must agree with the trips that are worked out.
    void choose_instance(const Affine& trips, double mean, std::vector<Count>& indices) const {
        const std::vector<GridDimension>& dimensions = survey_.grid->dimensions;
        for (std::size_t i = 0; i < dimensions.size(); ++i) {
            const Count step = trips.coefficient(kFirstGridIndex + i);
            if (step == 0) continue;
            const Count index =
                checked_round((std::ceil(mean) - real(trips.constant())) / real(step));
            indices[kFirstGridIndex + i] = std::clamp<Count>(index, 0, dimensions[i].size - 1);
            return;
        }
    }

    [[nodiscard]] double points_of(const IndexNest& nest, bool in_setup) const {
        return real(in_setup ? nest.points() : survey_.by_core(nest)[plan_.core]);
    }

    const Survey& survey_;
    const ByPhase<Phase>& phases_;
    bool relays_;
    Count window_;
    Plan& plan_;
};

/// Empty where every instance has the same.
std::vector<double> work_by_core(const Survey& survey, const std::vector<double>& weights) {
    if (survey.is_rectangular()) return {};
    std::vector<double> work(survey.placement.cores);
    for (const Site& site : survey.sites) {
        const double weight = weights[site.instruction->id];
        if (weight == 0 || site.in_setup) continue;
        const std::vector<Count> executions = survey.by_core(site);
        for (std::size_t i = 0; i < work.size(); ++i) work[i] += weight * real(executions[i]);
    }
    return work;
}

double work_of(const std::vector<Step>& steps, const std::vector<double>& weights,
               std::size_t phase) {
    double work = 0;
    for (const Step& step : steps) {
        work += step.site != nullptr ? weights[step.site->instruction->id]
                                     : step.trips_in[phase] * work_of(step.body, weights, phase);
    }
    return work;
}

/// While each core does its `work` from `from` to `to`. The most work comes first.
BusyCores busy_between(const std::vector<double>& work, double from, double to) {
    double mean = 0;
    double square = 0;
    for (std::size_t i = 0; i < work.size(); ++i) {
        const double share = std::clamp((work[i] - from) / (to - from), 0.0, 1.0);
        mean += share;
        // With n busy, the square of n is the sum of the first n odd numbers.
        square += real(2 * i + 1) * share;
    }
    return {mean, std::sqrt(std::max(0.0, square - mean * mean))};
}

/// Cores go through their work at one pace, so those with less end sooner.
void thin_out(Plan& plan, const ByPhase<Phase>& phases, std::vector<double> work,
              const std::vector<double>& weights) {
    /// Cores with at least this share of the busiest's work for an instance keep in step.
    constexpr double kEvenLoad = 0.99;
    ByPhase<double> own{};
    Count left = plan.instances;
    for (std::size_t i = 0; i < kPhaseCount; left -= std::min(left, phases[i++].waves))
        own[i] = real(std::min(left, phases[i].waves)) * work_of(plan.body, weights, i);
    std::ranges::sort(work, std::greater());
    const double scale = work.front() / std::reduce(own.begin(), own.end());
    double from = 0;
    double instances = 0;
    for (std::size_t i = 0; i < kPhaseCount; ++i) {
        instances += real(phases[i].instances);
        if (own[i] == 0 || work.front() == 0) continue;
        plan.busy[i] = busy_between(work, from, from + own[i] * scale);
        from += own[i] * scale;
    }
    plan.in_step = std::reduce(work.begin(), work.end()) / instances >=
                   kEvenLoad * work.front() / real(plan.instances);
}

}  // namespace

Count cores_tied(const Survey& survey) {
    // The largest team of consecutive cores, and of cores that are further apart.
    Count along = 1;
    Count across = 1;
    for (const Site& site : survey.sites) {
        Count& team = team_of(site).stride > 1 ? across : along;
        team = std::max(team, site.share);
    }
    return std::min(along * across, survey.placement.cores);
}

Plan plan_busiest_core(const Survey& survey, const ByPhase<Phase>& phases,
                       const std::vector<double>& weights, const Machine& machine) {
    const Grid& grid = *survey.grid;
    Plan plan;
    std::vector<double> work = work_by_core(survey, weights);
    plan.core = std::ranges::max_element(work) - work.begin();
    plan.instances = survey.placement.instances_of(plan.core, grid.instances());
    plan.executions.resize(survey.sites.size());

    Planner planner(survey, phases, machine, plan);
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
    if (plan.rhythm.span == 2 && std::ranges::any_of(plan.body, is_loop) &&
        !fills_alternate(plan.body))
        plan.rhythm.span = 1;
    for (std::size_t i = 0; i < kPhaseCount; ++i)
        plan.busy[i].mean = real(phases[i].instances / std::max<Count>(1, phases[i].waves));
    if (!work.empty()) thin_out(plan, phases, std::move(work), weights);
    return plan;
}

}  // namespace tpusim
