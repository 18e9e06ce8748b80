#include "analytic/chips/exchange_timing.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "isa/machine/cost_parameters.hpp"
#include "isa/program/exchange_plan.hpp"

namespace tpusim {
namespace {

/// All that a trip of a loop moves on, so that many trips are a multiple of a few.
struct ExchangeProgress {
    ExchangeTally tally;
    /// By chip: when it takes its next instruction.
    std::vector<double> clocks;
    /// By ExchangePlan::place_of(): when the port has served all that it has been given.
    std::vector<double> drained;
    /// The same: since when it has been busy without a gap.
    std::vector<double> busy_since;
    /// By signal, then by chip: when it was last raised.
    std::vector<std::vector<double>> raised_at;
    std::vector<Count> raised;
    std::vector<Count> taken;

    void go_on_as_since(const ExchangeProgress& before, Count times) {
        const auto extend = [&]<typename T>(T& now, const T& then) {
            if constexpr (std::is_same_v<T, double>) {
                now += (now - then) * real(times);
            } else {
                now = checked_add(now, checked_mul(now - then, times));
            }
        };
        const auto extend_all = [&](auto& now, const auto& then) {
            for (std::size_t i = 0; i < now.size(); ++i) extend(now[i], then[i]);
        };
        for (std::size_t i = 0; i < tally.sites.size(); ++i) {
            extend(tally.sites[i].executions, before.tally.sites[i].executions);
            extend(tally.sites[i].moved, before.tally.sites[i].moved);
            extend(tally.sites[i].cycles, before.tally.sites[i].cycles);
        }
        extend_all(tally.busy, before.tally.busy);
        extend_all(tally.bytes, before.tally.bytes);
        extend_all(tally.written, before.tally.written);
        extend(tally.messages, before.tally.messages);
        extend_all(clocks, before.clocks);
        extend_all(drained, before.drained);
        extend_all(busy_since, before.busy_since);
        for (std::size_t i = 0; i < raised.size(); ++i) {
            extend_all(raised_at[i], before.raised_at[i]);
        }
        extend_all(raised, before.raised);
        extend_all(taken, before.taken);
    }
};

/// Takes the chips through the text together, a whole message at a time. A message adds its bytes
/// to the backlog of every port on its way, and lands when the longest has drained, plus the
/// route's latency.
class ExchangeClock {
public:
    ExchangeClock(const ExchangePlan& plan, double start)
        : plan_(plan),
          runners_(plan.runners()),
          now_{plan.empty_tally(), std::vector<double>(plan.period(), start)},
          raisings_(plan.signals()),
          depth_(kFirstGridIndex + plan.exchange().axes.size()),
          landings_(runners_.size()) {
        now_.drained.resize(now_.tally.busy.size());
        now_.busy_since.resize(now_.tally.busy.size());
        now_.raised_at.resize(plan.signals(), std::vector<double>(plan.period()));
        now_.raised.resize(plan.signals());
        now_.taken.resize(plan.signals());
        for (const Count chip : runners_) indices_.push_back(plan.indices_of(chip));
        follow(plan.exchange().body);
    }

    [[nodiscard]] const ExchangeTally& tally() const { return now_.tally; }
    [[nodiscard]] double end() const {
        double end = std::ranges::max(now_.clocks);
        for (const std::vector<double>& times : now_.raised_at) {
            end = std::max(end, std::ranges::max(times));
        }
        return end;
    }

private:
    /// A signal's count, and when each chip has seen that many.
    struct Raising {
        Count count = 0;
        std::vector<double> times;
        /// It closes trips that were multiplied out, whose signals come evenly.
        bool even = false;
    };
    struct Landing {
        Count target = 0;
        double time = 0;
        std::size_t end_hop = 0;
    };

    void follow(const ExchangeBody& body) {
        constexpr Count kMostSteps = Count{1} << 28;
        steps_ += std::ssize(runners_) * std::max<Count>(1, std::ssize(body));
        if (steps_ > kMostSteps) {
            refuse(
                "an exchange takes over {} steps to predict, the limit; nest fewer loops, or use "
                "groups that are whole rings or nodes",
                grouped(kMostSteps));
        }
        for (const ExchangeNode& node : body) {
            std::visit([&](const auto& content) { follow(content); }, node.content);
        }
    }

    /// The trips after which a loop's peers come round again, and a delay has reached every chip.
    [[nodiscard]] Count window_of(const ExchangeLoop& loop) const {
        constexpr Count kLeastWindow = 8;
        const std::vector<ChipAxis>& axes = plan_.exchange().axes;
        Count cycle = 1;
        for (std::size_t axis = 0; axis < axes.size(); ++axis) {
            if (plan_.period() > 1 || turns(loop.body, axis)) {
                cycle = std::lcm(cycle, axes[axis].size);
            }
        }
        return round_up(kLeastWindow, cycle);
    }

    [[nodiscard]] bool turns(const ExchangeBody& body, std::size_t axis) const {
        return std::ranges::any_of(body, [&](const ExchangeNode& node) {
            if (const auto* loop = std::get_if<ExchangeLoop>(&node.content)) {
                return turns(loop->body, axis);
            }
            const auto* send =
                std::get_if<ChipSend>(&std::get<ExchangeInstruction>(node.content).operation);
            return send != nullptr && axis < send->peer.size() &&
                   send->peer[axis].coefficient(depth_) != 0;
        });
    }

    void follow(const ExchangeLoop& loop) {
        const Count window = window_of(loop);
        const std::size_t position = depth_++;
        Count trip = 0;
        const auto follow_until = [&](Count end) {
            for (; trip < end; ++trip) {
                for (std::vector<Count>& indices : indices_) indices[position] = trip;
                follow(loop.body);
            }
        };
        // One window settles, the next is measured, and the last one or two are followed again.
        if (const Count skipped = loop.trips / window - 3; skipped > 0) {
            follow_until(window);
            const ExchangeProgress before = now_;
            follow_until(2 * window);
            now_.go_on_as_since(before, skipped);
            for (std::size_t signal = 0; signal < raisings_.size(); ++signal) {
                if (now_.raised[signal] == before.raised[signal]) continue;
                raisings_[signal].push_back({now_.raised[signal], now_.raised_at[signal], true});
            }
            trip += skipped * window;
        }
        follow_until(loop.trips);
        --depth_;
    }

    void follow(const ExchangeInstruction& instruction) {
        const double before = now_.clocks[runners_.front()];
        ExchangeTally::Site& site = now_.tally.sites[instruction.id];
        std::visit(
            [&](const auto& operation) {
                if constexpr (requires { operation.size; }) {
                    site.moved = checked_add(site.moved, operation.size.count());
                }
                execute(operation);
            },
            instruction.operation);
        ++site.executions;
        site.cycles += now_.clocks[runners_.front()] - before;
    }

    /// Gives when the port has served it.
    double load(ChipHop at, double from, Bytes size, double pace) {
        const std::size_t place = plan_.place_of(at.chip, at.port);
        const double held = size.real() * pace;
        now_.tally.busy[place] += held;
        // Chips' clocks differ, so a memory may already hold what a later chip will write.
        if (at.port < ChipNetwork::kFirstLink && from + held < now_.busy_since[place]) {
            now_.busy_since[place] -= held;
            return from + held;
        }
        if (from > now_.drained[place]) now_.drained[place] = now_.busy_since[place] = from;
        return now_.drained[place] += held;
    }
    double carry(ChipHop at, double from, Bytes size, double pace) {
        now_.tally.bytes[at.port] = checked_add(now_.tally.bytes[at.port], size.count());
        return load(at, from, size, pace);
    }
    double use(Count chip, int port, Bytes size) {
        return carry({chip, port}, now_.clocks[chip], size, plan_.pace(port));
    }
    double write(Count chip, int port, double from, Bytes size) {
        now_.tally.written.at(port) = checked_add(now_.tally.written.at(port), size.count());
        return load({chip, port}, from, size, plan_.pace(port));
    }

    void execute(const ChipSend& send) {
        const int from = plan_.memory_port(send.from);
        const int plus = send.plus ? plan_.memory_port(*send.plus) : from;
        hops_.clear();
        for (std::size_t i = 0; i < runners_.size(); ++i) {
            const Count chip = runners_[i];
            const Count target = plan_.peer_of(chip, send, indices_[i]);
            const std::size_t first = hops_.size();
            plan_.network().route(chip, target, hops_);
            if (target == chip) hops_.push_back({chip, ChipNetwork::kCopyEngine});
            for (std::size_t hop = first; hop < hops_.size(); ++hop) {
                carry(hops_[hop], now_.clocks[chip], send.size, plan_.pace(hops_[hop].port));
            }
            double read = use(chip, from, send.size);
            if (send.plus) read = std::max(read, use(chip, plus, send.size));
            landings_[i] = {target, std::max(read, use(chip, ChipNetwork::kSender, send.size)),
                            hops_.size()};
        }
        // Messages that share a link interleave, so each ends with the last of them.
        const int to = plan_.memory_port(send.to);
        std::size_t hop = 0;
        for (std::size_t i = 0; i < runners_.size(); ++i) {
            Landing& landing = landings_[i];
            double latency = 0;
            for (; hop < landing.end_hop; ++hop) {
                const ChipHop at = hops_[hop];
                landing.time =
                    std::max(landing.time, now_.drained[plan_.place_of(at.chip, at.port)]);
                latency += plan_.network().ports()[at.port].latency.real();
            }
            landing.time = std::max(landing.time + latency,
                                    write(landing.target, to, now_.clocks[runners_[i]], send.size));
        }
        raise(send.signal, 1);
    }

    void execute(const SwitchMulticast& multicast) {
        const Count members = plan_.exchange().axes[multicast.axis].size;
        through_switch(multicast, multicast.size, multicast.size * members);
        raise(multicast.signal, members);
    }

    void execute(const SwitchReduce& reduce) {
        through_switch(reduce, reduce.size * plan_.exchange().axes[reduce.axis].size, reduce.size);
        raise(reduce.signal, 1);
    }

    /// `up` and `down` are what each chip's links carry when all of the axis do the same.
    template <typename Operation>
    void through_switch(const Operation& operation, Bytes up, Bytes down) {
        const int port = plan_.switch_port(operation.axis);
        const double latency =
            (plan_.chips().link.latency + plan_.chips().fabric_switch.latency).real();
        for (std::size_t i = 0; i < runners_.size(); ++i) {
            const Count chip = runners_[i];
            const double start = now_.clocks[chip];
            const double drained =
                std::max({use(chip, plan_.memory_port(operation.from), up),
                          carry({chip, port}, start, up, plan_.switch_pace()),
                          carry({chip, port + 1}, start, down, plan_.switch_pace()),
                          write(chip, plan_.memory_port(operation.to), start, down)});
            landings_[i] = {chip, drained + latency};
        }
    }

    void raise(Count signal, Count times) {
        std::vector<double>& raised_at = now_.raised_at[signal];
        for (std::size_t i = 0; i < runners_.size(); ++i) {
            double& time = raised_at[landings_[i].target % plan_.period()];
            time = std::max(time, landings_[i].time + plan_.signal_cycles());
            now_.clocks[runners_[i]] += plan_.chips().issue.real();
        }
        now_.tally.messages += std::ssize(runners_);
        now_.raised[signal] += times;
        raisings_[signal].push_back({now_.raised[signal], raised_at});
    }

    void execute(const LocalSum& sum) {
        const int to = plan_.memory_port(sum.to);
        for (const Count chip : runners_) {
            double end = std::max(use(chip, ChipNetwork::kCopyEngine, sum.size),
                                  use(chip, plan_.memory_port(sum.from), sum.size * sum.parts));
            if (sum.plus) end = std::max(end, use(chip, plan_.memory_port(*sum.plus), sum.size));
            end = std::max(end, write(chip, to, now_.clocks[chip], sum.size));
            now_.clocks[chip] = end + plan_.sum_latency(to);
        }
    }

    void execute(const SignalWait& wait) {
        const Count count = now_.taken[wait.signal] += wait.count;
        std::deque<Raising>& raisings = raisings_[wait.signal];
        while (raisings.size() > 1 && raisings[1].count < count) raisings.pop_front();
        const Raising& earlier = raisings.front();
        const Raising& later = earlier.count < count ? raisings.at(1) : earlier;
        const double share = later.even && later.count > earlier.count
                                 ? real(count - earlier.count) / real(later.count - earlier.count)
                                 : 1;
        for (const Count chip : runners_) {
            now_.clocks[chip] = std::max(now_.clocks[chip],
                                         std::lerp(earlier.times[chip], later.times[chip], share));
        }
    }

    const ExchangePlan& plan_;
    const std::vector<Count>& runners_;
    ExchangeProgress now_;
    /// By signal, from the last that has been waited for.
    std::vector<std::deque<Raising>> raisings_;
    /// The position of the next loop's index.
    std::size_t depth_;
    Count steps_ = 0;
    /// These two are by runner.
    std::vector<std::vector<Count>> indices_;
    std::vector<Landing> landings_;
    std::vector<ChipHop> hops_;
};

/// The busiest kind of port if each chip's had the same load, at its datasheet rate.
double peak_exchange_cycles(const ExchangePlan& plan, const ExchangeTally& tally) {
    double cycles = 0;
    for (std::size_t port = 0; port < tally.bytes.size(); ++port) {
        const double bandwidth = plan.network().ports()[port].bandwidth;
        if (bandwidth == 0 || port == ChipNetwork::kCopyEngine) continue;
        const Count written = port < tally.written.size() ? tally.written.at(port) : 0;
        cycles = std::max(cycles, (real(tally.bytes[port]) + real(written)) / bandwidth);
    }
    return cycles / real(plan.period());
}

}  // namespace

ExchangePrediction predict_exchange(const Stage& stage, const Machine& machine) {
    const ExchangePlan plan(stage, machine);
    const double start =
        (cost_constant(machine, &Machine::Cost::launch) + machine.startup().real()) *
            real(stage.launches) +
        plan.setup().real();
    const ExchangeClock clock(plan, start);
    const double end = clock.end();
    ExchangePrediction prediction{
        plan.figures(clock.tally(), Cycles(checked_round(std::ceil(end))))};

    const std::vector<double>& busy = clock.tally().busy;
    const auto busiest = std::ranges::max_element(busy);
    const std::vector<ChipPort>& ports = plan.network().ports();
    const double waiting = end - start - *busiest;
    StageVerdict& verdict = prediction.verdict;
    verdict.bottleneck = *busiest >= std::max(start, waiting)
                             ? ports[(busiest - busy.begin()) % ports.size()].name
                         : start >= waiting ? "launch"
                                            : "link latency";
    verdict.ideal_ns = machine.nanoseconds(*busiest);
    for (const InstructionFigures& entry : prediction.figures.instructions) {
        verdict.distinct.push_back(entry.moved);
    }
    prediction.peak_ideal_ns = machine.nanoseconds(peak_exchange_cycles(plan, clock.tally()));
    return prediction;
}

}  // namespace tpusim
