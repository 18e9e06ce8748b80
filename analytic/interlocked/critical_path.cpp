#include "analytic/interlocked/critical_path.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "analytic/interlocked/opening.hpp"
#include "isa/base/real.hpp"

namespace tpusim {
namespace {

class PathFinder {
public:
    PathFinder(const Survey& survey, const Plan& plan, const Prices& prices, const Machine& machine)
        : survey_(survey),
          prices_(prices),
          machine_(machine),
          unrolled_(unroll(survey, plan, prices.phases)),
          timeline_(unrolled_.executions, survey.sites.size(), machine.dispatch.instruction_queue),
          stagger_(opening_stagger(survey, unrolled_, prices, machine)),
          requests_(timeline_, stagger_, machine.cluster.bytes_in_flight),
          path_{.sites = std::vector<SitePath>(survey.sites.size())} {}

    CorePath find() {
        const auto execute_up_to = [&](std::size_t end) {
            while (timeline_.serial() < static_cast<Count>(end))
                execute(unrolled_.executions[timeline_.serial()]);
        };
        for (const auto& [position, mark] : unrolled_.marks) {
            execute_up_to(position);
            apply(mark);
        }
        execute_up_to(unrolled_.executions.size());
        close();
        return std::move(path_);
    }

private:
    void apply(const Mark& mark) {
        switch (mark.kind) {
            case Mark::Kind::begin_measuring: return requests_.begin_measuring();
            case Mark::Kind::measured_trip: return requests_.begin_measured_trip();
            case Mark::Kind::end_measuring: return requests_.end_measuring();
            case Mark::Kind::note: return notes_.push_back(timeline_.now());
            case Mark::Kind::extrapolate:
                timeline_.extrapolate(notes_.back(), mark.entered, mark.times);
                break;
            case Mark::Kind::repeat_in_step: timeline_.repeat_in_step(notes_.back(), mark.times);
        }
        notes_.pop_back();
    }

    void execute(const Execution& execution) {
        const Site& site = *execution.site;
        execution_ = &execution;
        site_ = site.instruction->id;
        double& now = start(execution.actor);
        if (execution.opens_instance) now += prices_.instance_cycles;
        double done = now;
        if (execution.actor == Actor::fill) {
            done = price().relay > 0 ? relay(site.as<Fill>()->side, now)
                                     : read_fill(Lane::fills, now, {});
        } else if (execution.actor == Actor::sweep) {
            now += price().work;
            done = now + price().latency;
        } else if (execution.actor == Actor::drain) {
            const double began = now;
            now += price().work;
            for (std::size_t i = 0; i < price().routes.size(); ++i) now = write(i, began, now);
            done = now;
        } else if (site.as<VectorRun>() != nullptr) {
            execute_run(site.run);
            done = now;
        }
        timeline_.finish(done);
        last_sites_[static_cast<std::size_t>(execution.actor)] = site_;
    }

    double read_fill(Lane lane, double asked, const Overtaking& ahead) {
        double landed = asked;
        for (std::size_t i = 0; i < price().routes.size(); ++i) {
            landed = std::max(
                landed, requests_.read(lane, route_of(*execution_, i), asked, ahead, delays()));
        }
        return landed;
    }

    /// Each side has its own sender, which passes on one fill at a time.
    double relay(Side side, double asked) {
        double& relayed = timeline_.at(side == Side::a ? Clock::a_relayed : Clock::b_relayed);
        const double began = std::max(relayed, asked);
        const double landed =
            read_fill(Lane::relayed, began, began > asked ? overtaking(began) : Overtaking{});
        relayed = std::max(landed, began + price().relay);
        const double added = (began - asked) + (relayed - landed);
        delays().noc += added;
        delays().added[Shared::link_in] += added;
        return relayed;
    }

    /// The later fills that have found their buffers free, and room in the window, by `time`.
    Overtaking overtaking(double time, bool with_relayed = false) {
        Overtaking ahead;
        if (!survey_.placement.uses_clusters) return ahead;
        const std::vector<Execution>& executions = unrolled_.executions;
        double asked = std::max(timeline_.free(Actor::fill), timeline_.admitted());
        // Fills leave the window in order.
        bool leaving = execution_->actor != Actor::fill;
        Count room = timeline_.room_at(time);
        for (Count next = timeline_.serial() + 1; next < std::ssize(executions) && room > 0;
             ++next) {
            const Execution& later = executions[next];
            --room;
            if (later.actor != Actor::fill) continue;
            for (const std::int32_t earlier : later.after) {
                if (earlier >= timeline_.serial()) return ahead;
                if (earlier != Execution::kNone)
                    asked = std::max(asked, timeline_.done_at(earlier));
            }
            if (asked > time) break;
            const Price& its = prices_.sites[later.site->instruction->id];
            leaving = leaving && its.relay == 0;
            if ((its.relay > 0 && !with_relayed) || its.routes.empty()) continue;
            requests_.overtake(ahead, route_of(later, 0), asked);
            if (leaving && ahead.arrived <= time) ++room;
        }
        return ahead;
    }

    void execute_run(const RunProfile& profile) {
        std::size_t next_access = 0;
        for (const RunPart& part : profile.parts) {
            const std::size_t first_access = next_access;
            const auto trip = [&](Count /*trip*/) {
                next_access = first_access;
                for (const RunSegment& segment : part.segments)
                    execute_segment(segment, next_access);
            };
            skip_through(
                real(part.times), {}, timeline_.serial(), [&](const Mark& mark) { apply(mark); },
                trip);
        }
    }

    void execute_segment(const RunSegment& segment, std::size_t& next_access) {
        double& now = timeline_.free(Actor::run);
        double& landed = timeline_.at(Clock::vector_fills_landed);
        double& sent = timeline_.at(Clock::vector_drains_sent);
        now += segment.compute.real();
        if (segment.end == SegmentEnd::barrier || segment.end == SegmentEnd::halt) {
            wait(Wait::core_for_memory, {landed, site_});
        }
        if (segment.end == SegmentEnd::halt) {
            wait(Wait::core_for_memory, {sent, site_});
        }
        now += segment.closing.real();
        const double read_out = real(segment.walk.words) * machine_.vector.load_cycles.real() /
                                real(machine_.vector.beat_words);
        if (segment.end == SegmentEnd::fill) {
            landed = std::max(
                landed, requests_.read(Lane::vector_reads, route_of(*execution_, next_access++),
                                       now, overtaking(now), delays()));
        } else if (segment.end == SegmentEnd::drain) {
            sent = write(next_access++, now, std::max(sent, now) + read_out);
        } else if (segment.end == SegmentEnd::send) {
            sent = std::max(sent, now) + read_out;
        }
    }

    [[nodiscard]] const Route& route_of(const Execution& execution, std::size_t access) const {
        const Price::Routes& routes = prices_.sites[execution.site->instruction->id].routes[access];
        return routes.at(execution.repeating, execution.phase);
    }

    /// Returns when the last byte, which is ready at `ready`, has been sent.
    double write(std::size_t access, double began, double ready) {
        const Requests::Written written = requests_.write(route_of(*execution_, access), began,
                                                          ready, overtaking(began, true), delays());
        double& acknowledged = timeline_.at(Clock::writes_acknowledged);
        if (written.acknowledged > acknowledged) last_writer_ = site_;
        acknowledged = std::max(acknowledged, written.acknowledged);
        return written.sent;
    }

    /// Moves an actor's clock on to when its next instruction can start.
    double& start(Actor actor) {
        const Stamp latest = timeline_.admit();
        if (actor == Actor::sweep) hold_array(latest);
        if (actor == Actor::run) {
            wait(Wait::core_for_instruction, {timeline_.admitted(), site_});
            wait(Wait::core_for_unit, {latest.time, site_});
        }
        double& now = timeline_.free(actor);
        now = std::max(now, latest.time);
        return now;
    }

    void hold_array(const Stamp& until) {
        if (until.site < 0) return;
        const bool fill = survey_.sites[until.site].as<Fill>() != nullptr;
        wait(fill ? Wait::array_for_memory : Wait::array_for_unit, until);
    }

    void wait(Wait kind, const Stamp& until) {
        double& now = timeline_.free(kind <= Wait::array_for_unit ? Actor::sweep : Actor::run);
        if (until.time <= now) return;
        timeline_.waited(kind, until.site) += until.time - now;
        now = until.time;
    }

    /// The array waits out whatever is still going on, and then the last writes.
    void close() {
        std::array<Stamp, kActorCount> ends;
        for (std::size_t i = 0; i < kActorCount; ++i) {
            ends[i] = {timeline_.done(static_cast<Actor>(i)), last_sites_[i]};
        }
        std::ranges::sort(ends, {}, &Stamp::time);
        const bool has_array = survey_.placement.uses_clusters;
        if (has_array) std::ranges::for_each(ends, [&](const Stamp& end) { hold_array(end); });
        const Wait for_memory = has_array ? Wait::array_for_memory : Wait::core_for_memory;
        const Stamp written{timeline_.at(Clock::writes_acknowledged), last_writer_};
        if (written.site >= 0) wait(for_memory, written);
        path_.cycles = std::max(ends.back().time, written.time);
        for (std::size_t i = 0; i < kSharedCount; ++i)
            path_.held[i] = timeline_.held(static_cast<Shared>(i));
        // However reads and writes share a resource, it serves them one at a time.
        path_.cycles =
            std::max({path_.cycles, path_.held[Shared::banks], path_.held[Shared::channels]});
        path_.cycles += prices_.stagger.straggle + prices_.stagger.starved + prices_.stagger.uneven;
        for (std::size_t site = 0; site < path_.sites.size(); ++site) {
            for (std::size_t kind = 0; kind < kWaitCount; ++kind) {
                path_.sites[site].waited[kind] =
                    timeline_.waited(static_cast<Wait>(kind), static_cast<int>(site));
            }
        }
    }

    Delays& delays() { return path_.sites[site_].delays; }
    [[nodiscard]] const Price& price() const { return prices_.sites[site_]; }

    const Survey& survey_;
    const Prices& prices_;
    const Machine& machine_;
    Unrolled unrolled_;
    Timeline timeline_;
    Stagger stagger_;
    Requests requests_;
    std::vector<Timeline::Moment> notes_;
    CorePath path_;
    /// The one that is being worked out, and its Instruction::id.
    const Execution* execution_ = nullptr;
    int site_ = 0;
    std::array<int, kActorCount> last_sites_{-1, -1, -1, -1};
    int last_writer_ = -1;
};

}  // namespace

void CorePath::average_with(const CorePath& other) {
    cycles = std::midpoint(cycles, other.cycles);
    for (std::size_t site = 0; site < sites.size(); ++site) {
        for (std::size_t kind = 0; kind < kWaitCount; ++kind) {
            double& waited = sites[site].waited[kind];
            waited = std::midpoint(waited, other.sites[site].waited[kind]);
        }
    }
}

CorePath critical_path(const Survey& survey, const Plan& plan, const Prices& prices,
                       const Machine& machine) {
    return PathFinder(survey, plan, prices, machine).find();
}

}  // namespace tpusim
