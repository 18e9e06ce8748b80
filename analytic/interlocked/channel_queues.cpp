#include "analytic/interlocked/channel_queues.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/interlocked/channel_loads.hpp"
#include "analytic/network/network_model.hpp"
#include "isa/base/real.hpp"

namespace tpusim {
namespace {

/// More than this fall out of step, and fill one another's gaps.
constexpr Count kMostFreeCores = 16;
/// How many blocks may be placed on their channels, and what an execution counts as besides.
constexpr double kMostPlaced = 60'000;
constexpr double kPlacedAnExecution = 30;
/// A pace that is measured over fewer trips is worse than the odds.
constexpr Count kFewestFollowed = 4;
constexpr Count kMostFollowed = 1024;

/// How many cores go at their own pace. Those that share all their fills, with no second buffer,
/// count as one.
Count free_cores(const Survey& survey) {
    const bool has_slack = std::ranges::any_of(survey.sites, [](const Site& site) {
        const auto* fill = site.as<Fill>();
        return fill != nullptr && (fill->share == 1 || fill->to.depth > 1);
    });
    return ceil_div(survey.placement.cores, has_slack ? 1 : cores_tied(survey));
}

/// How many blocks are placed, if each loop is measured over `trips`.
double effort_of(const std::vector<Step>& steps, double trips, double cores,
                 const Machine& machine) {
    const double channels = real(machine.gmem.channels);
    double effort = 0;
    for (const Step& step : steps) {
        if (step.site == nullptr) {
            const double most = std::max(step.trips, std::ranges::max(step.trips_in));
            effort += std::min(most, trips + 2 * real(step.rhythm.span)) *
                      effort_of(step.body, trips, cores, machine);
            continue;
        }
        effort += kPlacedAnExecution;
        for (const Access& access : step.site->accesses) {
            const double blocks =
                std::min(access.run.real() / machine.request_block().real() + 1, 2 * channels);
            const double placed = cores / real(step.site->share) * real(access.runs()) * blocks;
            effort += real(access.passes) * (kPlacedAnExecution + channels + placed);
        }
    }
    return effort;
}

bool is_within_loops(const Site& site, const std::vector<Count>& indices, std::size_t first_loop) {
    for (std::size_t loop = first_loop; loop < site.nest.trips.size(); ++loop) {
        if (indices[loop] >= site.nest.trips[loop].at(indices)) return false;
    }
    return true;
}

}  // namespace

Count trips_to_follow_channels(const Survey& survey, const Plan& plan, const Machine& machine) {
    if (machine.has_cache() || machine.gmem.channels == 1 || free_cores(survey) > kMostFreeCores) {
        return 0;
    }
    const double cores = real(survey.placement.cores);
    for (Count trips = kMostFollowed; trips >= kFewestFollowed; trips /= 2) {
        const double waves = real(std::min(plan.instances, trips + Count{kPhaseCount}));
        const double effort = effort_of(plan.setup, real(trips), cores, machine) +
                              waves * effort_of(plan.body, real(trips), cores, machine);
        if (effort <= kMostPlaced) return trips;
    }
    return 0;
}

void append_channel_shares(std::vector<float>& shares, const Survey& survey, const Site& site,
                           const Access& access, std::vector<Count> indices,
                           const Machine& machine) {
    const Grid& grid = *survey.grid;
    const Count first = indices[kWaveIndex] * survey.placement.cores;
    const TeamShape team = team_of(site);
    ChannelBytes loads(machine);
    for (Count core = 0; core < std::min(survey.placement.cores, grid.instances() - first);
         ++core) {
        if (team.rank_of(core) != 0) continue;
        if (!site.in_setup) place_instance(grid, first + core, indices);
        if (is_within_loops(site, indices, kFirstGridIndex + grid.dimensions.size()))
            loads.add(access, access.address.at(indices), 1);
    }
    const double mean = loads.mean();
    for (const double bytes : loads.by_channel())
        shares.push_back(mean > 0 ? static_cast<float>(bytes / mean) : 1);
}

// Cores that do not wait for one another are only partly in step. The cube root was fitted to the
// simulator.
ChannelQueues::ChannelQueues(const Survey& survey, const Machine& machine)
    : free_(machine.gmem.channels), in_step_(1 / std::cbrt(real(free_cores(survey)))) {}

double ChannelQueues::serve(const float* shares, double asked, double hold) {
    double weighted = 0;
    double all = 0;
    double last = 0;
    for (double& free : free_) {
        const double share = *shares++;
        if (share == 0) continue;
        free = std::max(free, asked) + hold * share;
        weighted += free * share;
        all += share;
        last = std::max(last, free);
    }
    return std::lerp(weighted / all, last, in_step_);
}

}  // namespace tpusim
