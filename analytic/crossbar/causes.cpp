#include "analytic/crossbar/causes.hpp"

#include <algorithm>
#include <numeric>
#include <string_view>

#include "analytic/crossbar/real.hpp"
#include "isa/machine/cost_parameters.hpp"

namespace tpusim {
namespace {

/// What may limit a stage. The first are in the order of Shared.
enum Limit : std::uint8_t { round_trip = kSharedCount, array, vector_core, drain, launch, limits };
constexpr std::array<std::string_view, limits> kLimitNames = {
    "cluster link", "cluster link", "group link", "group link", kL2Resource, kGmemResource,
    "bytes in flight", "bytes in flight", "memory latency", "array", "vector core", "drain", "launch"};

using Shares = std::array<double, kCauseCount>;
double& at(Shares& shares, Cause cause) { return shares[static_cast<std::size_t>(cause)]; }

class Accounts {
public:
    Accounts(const TimedStage& timed, const Machine& machine)
        : timed_(timed), machine_(machine), sites_(timed.survey.sites.size()) {
        limits_[launch] = timed.launch;
    }

    void charge(const Site& site, UnitKind unit) {
        const int id = site.instruction->id;
        const double on_seat = timed_.plan.executions[id];
        if (on_seat == 0) return;
        const double work = timed_.prices[id].work * on_seat;
        double waited = std::max(0.0, timed_.path.sites[id].waited[static_cast<std::size_t>(unit)]);
        Shares shares{};
        const bool own = site.instruction->unit() == unit;
        // The array speaks for a seat that has both units.
        const double weight = unit == UnitKind::cluster || !timed_.survey.placement.uses_clusters ? 1 : 0;
        if (own && site.as<Drain>() == nullptr) {
            at(shares, site.as<Gemm>() != nullptr || site.as<VectorRun>() != nullptr ? Cause::working : Cause::dispatch) = work;
            limits_[unit == UnitKind::cluster ? array : vector_core] += work * weight;
        } else if (own) {
            at(shares, Cause::working) = std::min(work, waited);
            limits_[drain] += at(shares, Cause::working);
            waited -= at(shares, Cause::working);
        }
        if (own && !site.accesses.empty()) {
            split_memory_wait(shares, timed_.path.sites[id].delays, waited, weight);
        } else {
            at(shares, Cause::hazard) += waited;
            limits_[site.instruction->unit() == UnitKind::cluster ? array : vector_core] += waited * weight;
        }
        for (std::size_t i = 0; i < kCauseCount; ++i) {
            sites_[id][i] += shares[i] * real(site.executions) / on_seat;
        }
    }

    /// Rounds to whole cycles, of which there are `available` in all.
    void settle(StageFigures& figures, Cycles available) const {
        double total = 0;
        for (const Shares& shares : sites_) total = std::accumulate(shares.begin(), shares.end(), total);
        const double scale = total > available.real() ? available.real() / total : 1;
        for (std::size_t id = 0; id < sites_.size(); ++id) {
            for (const CauseDeclaration& each : causes()) {
                const double share = sites_[id][static_cast<std::size_t>(each.cause)] * scale;
                const Cycles cycles = std::min(available, Cycles(checked_round(share)));
                figures.instructions[id].cycles[each.cause] = cycles;
                figures.by_cause[each.cause] += cycles;
                available -= cycles;
            }
        }
        figures.by_cause[Cause::barrier] += available;
    }

    [[nodiscard]] std::string_view bottleneck() const {
        return kLimitNames[std::ranges::max_element(limits_) - limits_.begin()];
    }

private:
    void split_memory_wait(Shares& shares, const Delays& delays, double waited, double weight) {
        const double all = std::accumulate(delays.queued.begin(), delays.queued.end(), delays.unloaded);
        if (all == 0) return;
        const double scale = waited / all;
        const double hops = std::min(delays.unloaded, delays.passes * 4 * machine_.noc.hop_cycles.real());
        at(shares, Cause::latency) += (delays.unloaded - hops) * scale;
        at(shares, Cause::noc) += hops * scale;
        limits_[round_trip] += delays.unloaded * scale * weight;
        for (std::size_t i = 0; i < kSharedCount; ++i) {
            const auto resource = static_cast<Shared>(i);
            const Cause cause = resource < Shared::slices            ? Cause::noc
                                : resource < Shared::reads_in_flight ? Cause::bandwidth
                                                                     : Cause::latency;
            at(shares, cause) += delays.queued[i] * scale;
            limits_[i] += delays.queued[i] * scale * weight;
        }
    }

    const TimedStage& timed_;
    const Machine& machine_;
    /// Over all seats.
    std::vector<Shares> sites_;
    /// On the busiest seat.
    std::array<double, limits> limits_{};
};

}  // namespace

std::string assign_causes(const TimedStage& timed, const Machine& machine, StageFigures& figures) {
    const Survey& survey = timed.survey;
    Accounts accounts(timed, machine);
    for (const Site& site : survey.sites) {
        if (survey.placement.uses_clusters) accounts.charge(site, UnitKind::cluster);
        if (survey.placement.uses_vector_cores) accounts.charge(site, UnitKind::vector);
    }
    const Count active = figures.active_clusters + figures.active_vector_cores;
    const Count units = machine.cluster_count() + machine.vector_core_count();
    const double starts = cost_constant(machine, &Machine::Cost::instance_cycles) * real(survey.grid->instances());
    const Cycles dispatch =
        std::min(figures.cycles * active, Cycles(checked_round(timed.launch * real(active) + starts)));
    figures.by_cause[Cause::idle] = figures.cycles * (units - active);
    figures.by_cause[Cause::dispatch] = dispatch;
    accounts.settle(figures, figures.cycles * active - dispatch);
    return std::string(accounts.bottleneck());
}

}  // namespace tpusim
