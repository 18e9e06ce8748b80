#include "analytic/interlocked/prices.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "isa/base/real.hpp"
#include "isa/machine/cost_parameters.hpp"
#include "isa/program/sweep.hpp"

namespace tpusim {
namespace {

double work_of(const Site& site, Count cores, const Machine& machine) {
    if (const auto* gemm = site.as<Gemm>()) return sweep_time(*gemm, machine, cores).busy;
    if (const auto* drain = site.as<Drain>()) {
        return (machine.subtile_bytes(drain->format) * drain->subtiles).real() /
               machine.drain_rate(std::holds_alternative<Window>(drain->to));
    }
    double cycles = 0;
    for (const RunPart& part : site.run.parts) {
        for (const RunSegment& segment : part.segments) {
            cycles += (segment.compute + segment.closing).real() * real(part.times);
        }
    }
    return cycles;
}

template <typename Kind>
bool has(const Survey& survey) {
    return std::ranges::any_of(survey.sites,
                               [](const Site& site) { return site.as<Kind>() != nullptr; });
}

class Pricer {
public:
    explicit Pricer(const StageToPrice& stage)
        : stage_(stage),
          first_loop_(kFirstGridIndex + stage.survey.grid->dimensions.size()),
          sweeps_(has<Gemm>(stage.survey)),
          rectangular_(stage.survey.is_rectangular()),
          first_triangular_(std::to_address(std::ranges::find_if_not(
              stage.survey.sites, &IndexNest::is_rectangular, &Site::nest))),
          apart_(1 - real(cores_tied(stage.survey)) / real(stage.survey.placement.cores)),
          prices_{stage.phases, stage.cache.clean} {}

    Prices price() {
        const Survey& survey = stage_.survey;
        if (survey.placement.uses_clusters ? sweeps_ : has<VectorRun>(survey)) {
            prices_.instance_cycles =
                cost_constant(stage_.machine, &Machine::Cost::instance_cycles);
        }
        const Relay relay(stage_.machine);
        prices_.sites.reserve(survey.sites.size());
        for (const Site& site : survey.sites) {
            Price& price = prices_.sites.emplace_back(
                Price{work_of(site, survey.placement.cores, stage_.machine)});
            if (const auto* gemm = site.as<Gemm>()) {
                price.latency = sweep_time(*gemm, stage_.machine, survey.placement.cores).latency;
                sweep_latency_ = std::max(sweep_latency_, price.latency);
            }
            if (const auto* fill = site.as<Fill>();
                fill != nullptr && site.executions > 0 && fill->share > 1) {
                price.relay = relay.cycles(fill->entries, stage_.machine.entry_bytes(fill->format),
                                           site.accesses.front().on_chip());
            }
            price.routes.resize(site.accesses.size());
            for (std::size_t i = 0; i < site.accesses.size(); ++i)
                add_routes(price.routes[i], site, i);
        }
        add_flows(stage_.plan.body, 1, real(stage_.plan.instances), kWaveIndex);
        add_flows(stage_.plan.setup, 1, 1, kWaveIndex);
        return std::move(prices_);
    }

private:
    /// No core has run out of work before the first triangular loop.
    [[nodiscard]] double cores_at(const Site& site, std::size_t phase) const {
        if (phase == 0 && &site < first_triangular_) return real(stage_.survey.placement.cores);
        const BusyCores& busy = stage_.plan.busy[phase];
        return std::max(1.0, busy.mean + stage_.deviations * std::min(busy.deviation, busy.mean));
    }

    void add_routes(Price::Routes& routes, const Site& site, std::size_t index) const {
        const Access& access = site.accesses[index];
        const AccessUse& use = stage_.cache.accesses[site.instruction->id][index];
        for (std::size_t loop = first_loop_; loop < site.nest.trips.size(); ++loop) {
            if (access.address.coefficient(loop) == 0)
                routes.ignored_loops |= std::uint64_t{1} << loop;
        }
        const bool closes = access.writes && sweeps_ && site.nest.trips.size() == first_loop_;
        for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
            if (stage_.phases[phase].waves == 0) continue;
            const double cores = cores_at(site, phase);
            const auto route = [&](Misses misses) {
                // A core with more work than the rest falls behind, and finds shared lines there.
                if (stage_.machine.has_cache() && phase > 0 && !stage_.plan.in_step) {
                    misses.sharers = 1;
                }
                misses.closes = closes && (phase == 0 || phase == kPhaseCount - 1);
                misses.after_reads =
                    closes && (phase == kPhaseCount - 1 || stage_.phases.back().waves == 0);
                return stage_.router.route(site, access, use, misses, cores);
            };
            routes.fresh[phase] = route(use.fresh[phase]);
            if (routes.ignored_loops != 0) routes.again[phase] = route(use.again[phase]);
        }
    }

    /// One flow of a body, which is that of the index at `position`.
    struct Which {
        bool writes;
        std::size_t phase;
        bool again;
        std::size_t position;
    };

    /// The array and the vector core work side by side.
    struct Work {
        double array = 0;
        double vector = 0;
    };

    /// The loop of `body` is entered `entries` times. Returns the work of one trip.
    Work add_flows(const std::vector<Step>& body, double entries, double own_trips,
                   std::size_t position) {
        const double trips = entries * own_trips;
        Work work;
        for (const Step& step : body) {
            if (step.site == nullptr) {
                const std::size_t inner = std::max(position + 1, first_loop_);
                const Work each = add_flows(step.body, trips, step.trips, inner);
                work.array += step.trips * each.array;
                work.vector += step.trips * each.vector;
            } else if (step.site->as<Drain>() == nullptr) {
                (step.site->as<Gemm>() != nullptr ? work.array : work.vector) +=
                    prices_.sites[step.site->instruction->id].work;
            }
        }
        Flow shape{.work = std::max(work.array, work.vector), .trips = trips};
        // A loop of fills alone is a burst between the array's steps.
        shape.unbroken_trips = sweeps_ && shape.work == 0 ? own_trips : trips;
        shape.trips_in_window =
            std::max(1.0, real(stage_.machine.dispatch.instruction_queue) / real(std::ssize(body)));
        for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
            if (stage_.phases[phase].waves == 0) continue;
            for (const bool writes : {false, true}) {
                add_flow(body, shape, {writes, phase, false, position});
                add_flow(body, shape, {writes, phase, true, position});
            }
        }
        return work;
    }

    void add_flow(const std::vector<Step>& body, Flow flow, const Which& which) {
        const Site* first = nullptr;
        double asked = 0;
        double most_in_run = 0;
        for (const Step& step : body) {
            if (step.site == nullptr) continue;
            std::vector<Price::Routes>& all = prices_.sites[step.site->instruction->id].routes;
            const double before = asked;
            for (std::size_t i = 0; i < all.size(); ++i) {
                const Access& access = step.site->accesses[i];
                if (access.writes && !which.writes)
                    flow.writing += all[i].fresh[which.phase].holds[Shared::channels];
                if (access.writes != which.writes) continue;
                if (which.again && all[i].ignored_loops == 0) continue;
                flow.routes.push_back(&(which.again ? all[i].again : all[i].fresh)[which.phase]);
                limit_depth(flow, *step.site, which.position);
                flow.relay = std::max(flow.relay, prices_.sites[step.site->instruction->id].relay);
                asked += flow.routes.back()->asked;
                most_in_run = std::max(most_in_run, asked - before);
                if (first != nullptr) continue;
                first = step.site;
                flow.trips *= real(access.passes);
                flow.unbroken_trips *= real(access.passes);
                flow.work /= real(access.passes);
                flow.use /= real(access.passes);
            }
        }
        if (first == nullptr) return;
        if (!sweeps_ && flow.depth == 1) {
            // A vector core waits for the fills of one run before it asks for those of the next.
            flow.depth = most_in_run / asked;
            flow.use *= flow.depth;
        }
        flow.buffers = flow.depth;
        if (std::ranges::all_of(flow.routes, &Route::relayed)) {
            flow.depth = 1;
            flow.use = 0;
        } else {
            flow.overtaken = true;
        }
        flow.has_misses_by_wave =
            sweeps_ && (!rectangular_ || which.phase > 0) &&
            std::ranges::none_of(body, [](const Step& step) { return step.site == nullptr; });
        flow.cores = real(stage_.survey.placement.cores);
        flow.triangular = !rectangular_;
        flow.in_step = stage_.plan.in_step;
        flow.follows_channels = stage_.plan.follows_channels();
        flow.fair = stage_.router.network().is_fair();
        // A team waits for its shared fills, and not for its members' epilogues.
        flow.apart = first->as<VectorRun>() != nullptr ? 1 - 1 / flow.cores : apart_;
        Stagger stagger = add_queueing(flow, stage_.machine);
        // Vector cores take turns at memory after each fill, and not after each trip.
        if (!sweeps_ && !stage_.machine.has_cache()) stagger.lead /= real(std::ssize(flow.routes));
        if (which.phase == 0 && !which.again) note(stagger, first->instruction->id, which.writes);
    }

    /// A fill waits for a free buffer. A drain, and a run, waits for the one before.
    void limit_depth(Flow& flow, const Site& site, std::size_t position) const {
        const auto* fill = site.as<Fill>();
        if (fill == nullptr && flow.work > 0) {
            flow.depth = 1;
            flow.use = flow.work;
        } else if (fill != nullptr && sweeps_ && fill->to.base.coefficient(position) == 0) {
            const double turns = real(std::abs(fill->to.turn.coefficient(position)));
            const double trips = turns > 0 ? real(fill->to.depth) / turns : 1;
            flow.depth = std::min(flow.depth, std::max(1.0, trips));
            flow.use = flow.work + sweep_latency_;
        }
    }

    void note(const Stagger& stagger, int site, bool writes) {
        if (!writes) {
            Stagger& all = prices_.stagger;
            all.straggle = std::max(all.straggle, stagger.straggle);
            all.starved += stagger.starved;
        }
        // Reads come before any write that the text has ahead of them.
        const std::pair order(writes, site);
        if (order >= first_flow_) return;
        first_flow_ = order;
        // The cores of a team wait for one another, so only whole teams get out of step.
        prices_.stagger.opening = writes ? 0 : stagger.opening * apart_;
        prices_.stagger.early_writes = stagger.early_writes;
        prices_.stagger.lead = std::min(stagger.lead, stagger.opening) * apart_;
    }

    const StageToPrice& stage_;
    std::size_t first_loop_;
    bool sweeps_;
    bool rectangular_;
    const Site* first_triangular_;
    double apart_;
    double sweep_latency_ = 0;
    Prices prices_;
    std::pair<bool, int> first_flow_{true, std::numeric_limits<int>::max()};
};

}  // namespace

Prices price_stage(const StageToPrice& stage) { return Pricer(stage).price(); }

std::vector<double> rough_cycles_by_site(const Survey& survey, const Machine& machine) {
    std::vector<double> cycles;
    cycles.reserve(survey.sites.size());
    for (const Site& site : survey.sites) {
        double each = work_of(site, survey.placement.cores, machine);
        for (const Access& access : site.accesses) {
            each += access.bytes().real() / machine.core_link_bandwidth();
        }
        cycles.push_back(each);
    }
    return cycles;
}

}  // namespace tpusim
