#include "analytic/interlocked/critical_path.hpp"

#include <algorithm>
#include <numeric>

#include "analytic/interlocked/skipped.hpp"
#include "analytic/interlocked/window.hpp"
#include "isa/base/real.hpp"

namespace tpusim {
namespace {

/// Stages of many long loops are followed more coarsely, to keep their predictions quick.
constexpr std::size_t kFineReturns = 16;
constexpr std::size_t kCoarseReturns = 8;

constexpr std::size_t index_of(Actor actor) { return static_cast<std::size_t>(actor); }

/// Takes a core's actors, its relays and its requests in order of time, since fills run ahead of
/// what comes before them in the text.
class PathFinder {
public:
    PathFinder(const Survey& survey, const Plan& plan, const Prices& prices, const Machine& machine)
        : survey_(survey),
          prices_(prices),
          read_out_(machine.vector.load_cycles.real() / real(machine.vector.beat_words)),
          window_size_(machine.dispatch.instruction_queue),
          unrolled_(unroll(survey, plan, prices, machine)),
          window_(unrolled_, window_size_),
          requests_(prices, machine.cluster.bytes_in_flight,
                    unrolled_.skips.size() > 2 ? kCoarseReturns : kFineReturns,
                    plan.follows_channels() ? ChannelQueues(survey, machine) : ChannelQueues()),
          next_(unrolled_.first),
          path_{
              .held = held_by(unrolled_, 0, static_cast<std::int32_t>(unrolled_.executions.size())),
              .sites = std::vector<SitePath>(survey.sites.size())},
          unasked_(path_.held[Shared::network_in]) {}

    CorePath find() {
        while (step()) {
        }
        close();
        return std::move(path_);
    }

private:
    /// Each side has its own sender, which passes on one fill at a time.
    struct Sender {
        std::vector<Pass> waiting;
        std::size_t next = 0;
        double free = 0;

        [[nodiscard]] double next_at() const {
            return next < waiting.size() ? std::max(free, waiting[next].asked) : kUnknown;
        }
    };
    /// A vector core's fills, or its drains.
    struct Copies {
        int unfinished = 0;
        double finished = 0;

        [[nodiscard]] double all_done() const { return unfinished > 0 ? kUnknown : finished; }
        void finish(double time) {
            --unfinished;
            finished = std::max(finished, time);
        }
    };

    /// Does the earliest thing that is due. False when nothing is left.
    bool step() {
        const std::array due = {senders_[0].next_at(),  senders_[1].next_at(),
                                start_of(Actor::fill),  start_of(Actor::sweep),
                                start_of(Actor::drain), start_of(Actor::run)};
        const std::size_t first = std::ranges::min_element(due) - due.begin();
        if (send_before(due[first])) return true;
        if (due[first] == kUnknown) return false;
        if (first < senders_.size()) {
            relay(senders_[first], due[first]);
        } else {
            start(static_cast<Actor>(first - senders_.size()), due[first]);
        }
        return true;
    }

    /// Stops, and returns true, at the end of a pass.
    bool send_before(double time) {
        for (;;) {
            const bool writes = requests_.next_at(true) < requests_.next_at(false);
            if (requests_.next_at(writes) >= time) return false;
            if (const Pass* pass = requests_.send(writes)) {
                end_pass(*pass);
                return true;
            }
        }
    }

    /// Of the executions that hold its storage, the one that is done last.
    [[nodiscard]] std::int32_t blocker_of(const Execution& execution) const {
        std::int32_t last = Execution::kNone;
        for (const std::int32_t number : execution.after) {
            if (number != Execution::kNone &&
                (last == Execution::kNone || done(number) >= done(last)))
                last = number;
        }
        return last;
    }

    [[nodiscard]] double start_of(Actor actor) {
        const std::size_t own = index_of(actor);
        if (next_[own] == Execution::kNone) return kUnknown;
        const Execution& execution = unrolled_.executions[next_[own]];
        if (starts_[own] == kUnknown) {
            if (blockers_[own] != Execution::kNone && done(blockers_[own]) == kUnknown)
                return kUnknown;
            const std::int32_t blocker = blockers_[own] = blocker_of(execution);
            starts_[own] = std::max(free_[own], blocker == Execution::kNone ? 0 : done(blocker));
            if (starts_[own] == kUnknown) return kUnknown;
        }
        if (!window_.holds(execution)) return std::max(starts_[own], window_.next_room());
        return execution.segment != nullptr ? end_of_segment(execution, starts_[own])
                                            : starts_[own];
    }

    /// A segment is taken when it ends, which is when it asks for memory.
    [[nodiscard]] double end_of_segment(const Execution& execution, double start) const {
        const RunSegment& segment = *execution.segment;
        double time = start + start_up(execution) + segment.compute.real() * execution.stretch;
        if (segment.end == SegmentEnd::barrier || segment.end == SegmentEnd::halt)
            time = std::max(time, vector_fills_.all_done());
        if (segment.end == SegmentEnd::halt) time = std::max(time, vector_drains_.all_done());
        return time + segment.closing.real() * execution.stretch;
    }

    [[nodiscard]] double start_up(const Execution& execution) const {
        return execution.opens_instance ? prices_.instance_cycles : 0;
    }

    void start(Actor actor, double now) {
        const std::int32_t number = next_[index_of(actor)];
        const Execution& execution = unrolled_.executions[number];
        double& free = free_[index_of(actor)];
        double& began = starts_[index_of(actor)];
        if (!window_.holds(execution)) {
            window_.admit(now);
            began = now;
            return;
        }
        if (actor == Actor::sweep || actor == Actor::run) explain_start(execution, free, began);
        next_[index_of(actor)] = execution.next;
        const Price& price = *execution.price;
        const double work = price.work * execution.portion();
        free = now;
        if (actor == Actor::sweep) {
            free += start_up(execution) + work;
            finish(number, free + price.latency);
        } else if (actor == Actor::run) {
            if (execution.segment != nullptr) end_segment(number, began, now);
            finish(number, now);
        } else if (price.routes.empty()) {
            finish(number, free += work);
        } else if (price.relay > 0) {
            sender_of(execution).waiting.push_back(pass_of(number, now, now));
        } else {
            requests_.ask(pass_of(number, now, now + work));
            if (actor == Actor::drain) free = kUnknown;
        }
        began = kUnknown;
    }

    void end_segment(std::int32_t number, double began, double now) {
        const Execution& execution = unrolled_.executions[number];
        const RunSegment& segment = *execution.segment;
        const double own =
            start_up(execution) + (segment.compute + segment.closing).real() * execution.stretch;
        wait(Wait::core_for_memory, execution.id(), (now - began - own) * execution.weight);
        const double from = std::max(now, read_out_until_);
        if (segment.end == SegmentEnd::drain || segment.end == SegmentEnd::send)
            read_out_until_ = from + real(segment.walk.words) * read_out_ * execution.stretch;
        if (segment.end == SegmentEnd::fill) {
            ++vector_fills_.unfinished;
            requests_.ask(pass_of(number, now, now));
        } else if (segment.end == SegmentEnd::drain) {
            ++vector_drains_.unfinished;
            requests_.ask(pass_of(number, from, read_out_until_));
        } else if (segment.end == SegmentEnd::send) {
            vector_drains_.finished = std::max(vector_drains_.finished, read_out_until_);
        }
    }

    void relay(Sender& sender, double now) {
        Pass pass = sender.waiting[sender.next++];
        add_relay_delay(pass, now - pass.asked);
        pass.asked = pass.ready = now;
        sender.free = kUnknown;
        requests_.ask(pass);
    }

    void end_pass(const Pass& pass) {
        const Execution& execution = unrolled_.executions[pass.execution];
        pass.explain(path_.sites[execution.id()].delays);
        if (pass.route->writes && pass.arrived > acknowledged_) {
            acknowledged_ = pass.arrived;
            last_writer_ = execution.id();
        }
        if (execution.actor == Actor::run) {
            pass.route->writes ? vector_drains_.finish(pass.left)
                               : vector_fills_.finish(pass.usable());
        } else if (execution.actor == Actor::drain) {
            finish(pass.execution, free_[index_of(Actor::drain)] = pass.left);
        } else if (execution.price->relay > 0) {
            const double relayed =
                std::max(pass.arrived, pass.asked + execution.price->relay * execution.portion());
            add_relay_delay(pass, relayed - pass.arrived);
            sender_of(execution).free = relayed;
            finish(pass.execution, std::max(relayed, pass.latest));
        } else {
            finish(pass.execution, pass.usable());
        }
    }

    void finish(std::int32_t number, double time) {
        const Execution& execution = unrolled_.executions[number];
        window_.finish(number, time);
        last_[index_of(execution.actor)] = std::max(last_[index_of(execution.actor)], number);
    }

    /// It could have begun at `free`.
    void explain_start(const Execution& execution, double free, double began) {
        if (began <= free) return;
        const double waited = (began - free) * execution.weight;
        const std::int32_t blocker = blockers_[index_of(execution.actor)];
        const bool for_storage = blocker != Execution::kNone && done(blocker) >= began;
        if (execution.actor == Actor::run) {
            wait(for_storage ? Wait::core_for_unit : Wait::core_for_instruction, execution.id(),
                 waited);
        } else {
            hold_array(unrolled_.executions[for_storage ? blocker : window_.last_to_leave()],
                       waited);
        }
    }

    void hold_array(const Execution& awaited, double cycles) {
        wait(awaited.actor == Actor::fill ? Wait::array_for_memory : Wait::array_for_unit,
             awaited.id(), cycles);
    }

    void wait(Wait kind, int site, double cycles) {
        path_.sites[site].waited[static_cast<std::size_t>(kind)] += std::max(0.0, cycles);
    }

    void add_relay_delay(const Pass& pass, double cycles) {
        Delays& delays = path_.sites[unrolled_.executions[pass.execution].id()].delays;
        delays.noc += cycles / pass.stretch;
        delays.added[Shared::link_in] += cycles / pass.stretch;
    }

    /// The array waits out whatever is still going on, and then the last writes.
    void close() {
        const bool has_array = survey_.placement.uses_clusters;
        const Actor leader = has_array ? Actor::sweep : Actor::run;
        double now = free_[index_of(leader)];
        std::ranges::sort(last_, {},
                          [&](std::int32_t number) { return number < 0 ? 0 : done(number); });
        for (const std::int32_t number : last_) {
            if (number == Execution::kNone) continue;
            if (has_array) hold_array(unrolled_.executions[number], done(number) - now);
            now = std::max(now, done(number));
        }
        const Wait for_memory = has_array ? Wait::array_for_memory : Wait::core_for_memory;
        if (acknowledged_ > now) wait(for_memory, last_writer_, acknowledged_ - now);
        const Skipped skipped = time_skipped(unrolled_, window_.done(), leader);
        for (const Skipped::Unfelt& each : skipped.unfelt) {
            if (has_array && !each.for_memory) {
                hold_array(*each.awaited, each.cycles);
            } else {
                wait(for_memory, each.awaited->id(), each.cycles);
            }
        }
        path_.cycles = std::max(now, acknowledged_) + skipped.cycles;
        path_.cycles += prices_.stagger.straggle + prices_.stagger.starved;
    }

    [[nodiscard]] double done(std::int32_t number) const { return window_.done()[number]; }
    [[nodiscard]] Pass pass_of(std::int32_t number, double asked, double ready) {
        const Execution& execution = unrolled_.executions[number];
        const Route& route = execution.route();
        unasked_ -= route.holds[Shared::network_in] * execution.weight * execution.stretch;
        Pass pass{.route = &route,
                  .execution = number,
                  .site = execution.id(),
                  .pushing = execution.pushing,
                  .paced = route.paced * execution.stretch,
                  .later = std::max(0.0, unasked_),
                  .asked = asked,
                  .ready = ready};
        if (execution.shares != Execution::kNone)
            pass.channel_shares = &unrolled_.channel_shares[execution.shares];
        if (execution.actor == Actor::fill && execution.stretch > 1) {
            // The fills that it stands for are in flight together, as far as the window holds them.
            pass.copies = execution.stretch;
            pass.paced = std::max(pass.paced, pass.copies * route.least / real(window_size_));
        } else {
            pass.stretch = execution.stretch;
        }
        return pass;
    }
    Sender& sender_of(const Execution& execution) {
        return senders_[static_cast<std::size_t>(execution.site->as<Fill>()->side)];
    }

    const Survey& survey_;
    const Prices& prices_;
    /// How long a vector core takes to send a word.
    double read_out_;
    Count window_size_;
    Unrolled unrolled_;
    InstructionWindow window_;
    Requests requests_;
    // The arrays are by Actor.
    /// Its next execution, and its last that has finished.
    std::array<std::int32_t, kActorCount> next_;
    std::array<std::int32_t, kActorCount> last_ = Execution{}.after;
    /// As blocker_of() last gave for its next.
    std::array<std::int32_t, kActorCount> blockers_ = Execution{}.after;
    /// When it is free, and when its next can start.
    std::array<double, kActorCount> free_{};
    std::array<double, kActorCount> starts_{kUnknown, kUnknown, kUnknown, kUnknown};
    std::array<Sender, 2> senders_;
    Copies vector_fills_;
    Copies vector_drains_;
    double read_out_until_ = 0;
    double acknowledged_ = 0;
    int last_writer_ = 0;
    CorePath path_;
    /// How long the passes that have yet to be asked for hold the link that is busiest with reads.
    double unasked_;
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
