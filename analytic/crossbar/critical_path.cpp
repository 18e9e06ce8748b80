#include "analytic/crossbar/critical_path.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analytic/crossbar/real.hpp"
#include "analytic/crossbar/timeline.hpp"
#include "isa/machine/cost_parameters.hpp"

namespace tpusim {
namespace {

/// Past this many instructions worked out, each further loop is taken as a multiple of one trip.
constexpr Count kMostWorkedOut = 20'000;
/// Trips that follow a skip, in which engines that were running ahead are held back again.
constexpr Count kClosingTrips = 2;

Store l1_of(Side side) { return side == Side::a ? Store::l1_a : Store::l1_b; }

class PathFinder {
public:
    PathFinder(const Survey& survey, const Plan& plan, const std::vector<Price>& prices,
               const Machine& machine)
        : survey_(survey),
          plan_(plan),
          prices_(prices),
          machine_(machine),
          instance_cycles_(cost_constant(machine, &Machine::Cost::instance_cycles)),
          timeline_(survey.sites.size(), machine.dispatch.instruction_queue),
          indices_(plan.indices),
          path_{0, std::vector<SitePath>(survey.sites.size())} {}

    SeatPath find() {
        const std::size_t depth = kFirstGridIndex + survey_.grid->dimensions.size();
        follow(plan_.setup, depth);
        const auto instance = [&](Count /*trip*/) {
            starting_ = true;
            follow(plan_.body, depth);
            ++indices_[kWaveIndex];
        };
        instance(0);
        phase_ = Phase::middle;
        if (plan_.instances > 2) repeat(real(plan_.instances - 2), plan_.rhythm, instance);
        phase_ = Phase::last;
        if (plan_.instances > 1) instance(0);
        finish();
        return std::move(path_);
    }

private:
    /// Works out trips until the pace has settled, measures it, and skips to the last few.
    template <typename Trip>
    void repeat(double mean_trips, Rhythm rhythm, const Trip& trip) {
        const Count entered = timeline_.serial();
        if (worked_out_ > kMostWorkedOut) {
            const Timeline::Moment before = timeline_.now();
            trip(0);
            timeline_.extrapolate(before, -1, mean_trips - 1);
            return;
        }
        const auto trips = static_cast<Count>(std::ceil(mean_trips));
        const Count settled = rhythm.span + 1;
        const Count measured = settled + rhythm.span;
        const Count skipped = (trips - measured - kClosingTrips) / rhythm.period * rhythm.period;
        Count next = 0;
        if (skipped > 0) {
            while (next < settled) trip(next++);
            const Timeline::Moment before = timeline_.now();
            while (next < measured) trip(next++);
            timeline_.extrapolate(before, entered, real(skipped) / real(rhythm.span));
            next += skipped;
        }
        while (next < trips - 1) trip(next++);
        if (real(trips) == mean_trips) return trip(next);
        const Timeline::Moment before = timeline_.now();
        trip(next);
        timeline_.extrapolate(before, entered, mean_trips - real(trips));
    }

    void follow(const std::vector<Step>& steps, std::size_t depth) {
        for (const Step& step : steps) {
            if (step.site != nullptr) {
                execute(*step.site);
                continue;
            }
            repeat(step.trips, step.rhythm, [&](Count trip) {
                indices_[depth] = trip;
                follow(step.body, depth + 1);
            });
        }
    }

    void execute(const Site& site) {
        ++worked_out_;
        site_ = site.instruction->id;
        Stamp latest = timeline_.admission();
        if (const auto* fill = site.as<Fill>()) {
            execute_fill(*fill, latest);
        } else if (const auto* gemm = site.as<Gemm>()) {
            execute_sweep(*gemm, latest);
        } else if (const auto* drain = site.as<Drain>()) {
            execute_drain(*drain, latest);
        } else if (const auto* run = site.as<VectorRun>()) {
            execute_run(*run, site.run, latest);
        } else {
            timeline_.retire(complete(Engine::run, occupy(Engine::run, latest) + price().work));
            timeline_.free(Engine::run) = timeline_.done(Engine::run);
        }
    }

    void execute_fill(const Fill& fill, Stamp latest) {
        const Span to = span(l1_of(fill.side), fill.to, fill.entries);
        timeline_.await(latest, to, true);
        double& start = timeline_.free(Engine::fill);
        start = std::max(start, latest.time);
        double landed = start;
        for (std::size_t i = 0; i < price().routes.size(); ++i) {
            landed = std::max(landed, pass(Engine::fill, i, start).arrived);
        }
        const Stamp stamp = complete(Engine::fill, landed);
        timeline_.mark(to, true, stamp);
        timeline_.retire(stamp);
    }

    void execute_sweep(const Gemm& gemm, Stamp latest) {
        const Span a = span(Store::l1_a, gemm.a, gemm.gm * gemm.nk);
        const Span b = span(Store::l1_b, gemm.b, gemm.gn * gemm.nk);
        const Span into = span(Store::accumulator, gemm.into, gemm.gm * gemm.gn);
        timeline_.await(latest, a, false);
        timeline_.await(latest, b, false);
        // Sweeps add into the same sub-tiles back to back, so only a drain holds one up.
        timeline_.await_readers(latest, into);
        const double end = occupy(Engine::sweep, latest) + start_instance(Engine::sweep) + price().work;
        timeline_.free(Engine::sweep) = end;
        Stamp stamp = complete(Engine::sweep, end);
        timeline_.mark(a, false, stamp);
        timeline_.mark(b, false, stamp);
        stamp.time += machine_.cluster.array_latency.real();
        timeline_.mark(into, true, stamp);
        timeline_.retire(stamp);
    }

    void execute_drain(const Drain& drain, Stamp latest) {
        const Site& site = survey_.sites[site_];
        const Span from = span(Store::accumulator, drain.from, drain.subtiles);
        const Span to = site.sends.empty() ? Span{}
                                           : span(Store::vector_l1, site.sends[0].to.offset, site.sends[0].words);
        timeline_.await(latest, from, false);
        timeline_.await(latest, to, true);
        const double start = std::max(timeline_.free(Engine::drain), latest.time);
        double end = start + price().work;
        for (std::size_t i = 0; i < price().routes.size(); ++i) {
            end = std::max(end, write(Engine::drain, i, start, start + price().work));
        }
        timeline_.free(Engine::drain) = end;
        const Stamp stamp = complete(Engine::drain, end);
        timeline_.mark(from, false, stamp);
        timeline_.mark(to, true, stamp);
        timeline_.retire(stamp);
    }

    /// Where a run has got to. The timeline holds it, so that a `vloop` can be skipped through.
    void execute_run(const VectorRun& run, const RunProfile& profile, Stamp latest) {
        const Span takes = span(Store::vector_l1, run.takes, run.taken_words);
        const Span feeds = span(l1_of(run.fed_side), run.feeds, run.fed_entries);
        timeline_.await(latest, takes, true);
        timeline_.await(latest, feeds, true);
        timeline_.free(Engine::run) = occupy(Engine::run, latest) + start_instance(Engine::run);
        std::size_t next_access = 0;
        for (const RunPart& part : profile.parts) {
            const std::size_t first_access = next_access;
            repeat(real(part.times), {}, [&](Count /*trip*/) {
                next_access = first_access;
                for (const RunSegment& segment : part.segments) execute_segment(segment, next_access);
            });
        }
        const Stamp stamp = complete(Engine::run, timeline_.free(Engine::run));
        timeline_.mark(takes, true, stamp);
        timeline_.mark(feeds, true, stamp);
        timeline_.retire(stamp);
    }

    void execute_segment(const RunSegment& segment, std::size_t& next_access) {
        double& now = timeline_.free(Engine::run);
        double& landed = timeline_.pending(Pending::vector_fills);
        double& sent = timeline_.pending(Pending::vector_drains);
        now += segment.compute.real();
        if (segment.end == SegmentEnd::barrier || segment.end == SegmentEnd::halt) {
            const double until = std::max({now, landed, segment.end == SegmentEnd::halt ? sent : 0});
            timeline_.waited(UnitKind::vector, site_) += until - now;
            now = until;
        }
        now += segment.closing.real();
        if (segment.end == SegmentEnd::fill) {
            landed = std::max(landed, pass(Engine::run, next_access++, now).arrived);
        } else if (segment.end == SegmentEnd::drain) {
            sent = std::max(sent, write(Engine::run, next_access++, now, now));
        }
    }

    struct Passage {
        double arrived;
        const Route& route;
    };

    /// Each resource serves an engine's requests in order, and is that much later for the others.
    Passage pass(Engine engine, std::size_t access, double start) {
        const Route& route = price().routes[access][static_cast<std::size_t>(phase_)];
        double arrived = start + route.least;
        std::size_t slowest = kSharedCount;
        for (std::size_t i = 0; i < kSharedCount; ++i) {
            if (route.holds[i] == 0) continue;
            double& served = timeline_.served(engine, i);
            served = std::max(served, start);
            for (const Engine each : {Engine::fill, Engine::drain, Engine::run}) {
                timeline_.served(each, i) += route.holds[i];
            }
            if (served + route.after[i] > arrived) {
                arrived = served + route.after[i];
                slowest = i;
            }
        }
        Delays& delays = path_.sites[site_].delays;
        delays.passes += 1;
        delays.unloaded += route.least;
        if (slowest < kSharedCount) delays.queued[slowest] += arrived - start - route.least;
        return {arrived, route};
    }

    /// Returns when the last byte, which is ready at `ready`, has been sent.
    double write(Engine engine, std::size_t access, double start, double ready) {
        const Passage passage = pass(engine, access, start);
        const double sent = std::max(ready, passage.arrived - passage.route.window);
        const double acknowledged = std::max(passage.arrived, sent + passage.route.least);
        double& written = timeline_.pending(Pending::writes);
        if (acknowledged > written) last_writer_ = site_;
        written = std::max(written, acknowledged);
        return sent;
    }

    /// Returns when the array or the vector core can start, and notes what it waited for.
    double occupy(Engine engine, const Stamp& latest) {
        const double free = timeline_.free(engine);
        if (latest.time <= free) return free;
        const UnitKind unit = engine == Engine::sweep ? UnitKind::cluster : UnitKind::vector;
        timeline_.waited(unit, latest.site) += latest.time - free;
        return latest.time;
    }

    double start_instance(Engine engine) {
        const bool leads = engine == Engine::sweep || !survey_.placement.uses_clusters;
        return leads && std::exchange(starting_, false) ? instance_cycles_ : 0;
    }

    Stamp complete(Engine engine, double time) {
        timeline_.done(engine) = std::max(timeline_.done(engine), time);
        last_sites_[static_cast<std::size_t>(engine)] = site_;
        return {time, site_, engine};
    }

    void finish() {
        Stamp end{timeline_.pending(Pending::writes), last_writer_};
        for (const Engine engine : {Engine::fill, Engine::sweep, Engine::drain, Engine::run}) {
            const int site = last_sites_[static_cast<std::size_t>(engine)];
            const double flush = engine == Engine::sweep ? machine_.cluster.array_latency.real() : 0;
            if (site >= 0 && timeline_.done(engine) + flush > end.time) {
                end = {timeline_.done(engine) + flush, site};
            }
        }
        path_.cycles = end.time;
        if (end.site < 0) return;
        occupy(Engine::sweep, end);
        occupy(Engine::run, end);
        for (std::size_t i = 0; i < path_.sites.size(); ++i) {
            path_.sites[i].waited = {timeline_.waited(UnitKind::cluster, static_cast<int>(i)),
                                     timeline_.waited(UnitKind::vector, static_cast<int>(i))};
        }
    }

    [[nodiscard]] Span span(Store store, const Place& place, Count size) const {
        const Count begin = place.at(indices_);
        return {store, begin, begin + size};
    }
    [[nodiscard]] const Price& price() const { return prices_[site_]; }

    const Survey& survey_;
    const Plan& plan_;
    const std::vector<Price>& prices_;
    const Machine& machine_;
    double instance_cycles_;
    Timeline timeline_;
    std::vector<Count> indices_;
    SeatPath path_;
    Phase phase_ = Phase::first;
    int site_ = 0;
    bool starting_ = false;
    Count worked_out_ = 0;
    std::array<int, kEngineCount> last_sites_{-1, -1, -1, -1};
    int last_writer_ = -1;
};

}  // namespace

SeatPath critical_path(const Survey& survey, const Plan& plan, const std::vector<Price>& prices,
                       const Machine& machine) {
    return PathFinder(survey, plan, prices, machine).find();
}

}  // namespace tpusim
