#include "hw/chips/exchange_run.hpp"

#include <algorithm>
#include <cmath>

#include "hw/chips/chip_fabric.hpp"
#include "hw/chips/exchange_stream.hpp"

namespace tpusim {
namespace {

/// Runs the text on each chip that is followed. A chip takes its instructions in order.
class ExchangeRun final : private ChipFabric::Client {
public:
    ExchangeRun(const Stage& stage, const Machine& machine, const ExchangeOptions& options)
        : options_(options),
          plan_(stage, machine, options.all_chips || !options.memories.empty()),
          tally_(plan_.empty_tally()),
          values_(plan_.exchange(), options.memories),
          fabric_(plan_, *this, tally_, options.memories.empty() ? nullptr : &values_,
                  options.observer),
          end_(((machine.dispatch.launch + machine.startup()) * stage.launches + plan_.setup())
                   .real()) {
        for (Count chip = 0; chip < plan_.period(); ++chip) {
            sequencers_.push_back(
                {{plan_.exchange(), plan_.indices_of(chip)}, std::vector<Count>(plan_.signals())});
        }
        for (const Count chip : plan_.runners()) fabric_.resume_at(chip, 0, end_);
    }

    ExchangeResult run() {
        constexpr Count kEventsBetweenAsking = 1 << 16;
        const double limit = options_.cycle_limit.value_or(kNever).real();
        for (Count served = 1; !fabric_.idle(); ++served) {
            end_ = std::min(fabric_.next_time(), limit);
            if (fabric_.next_time() > limit) break;
            if (served % kEventsBetweenAsking == 0 && options_.carry_on &&
                !options_.carry_on(cycles())) {
                break;
            }
            fabric_.serve_next();
        }
        return {plan_.figures(tally_, cycles()), fabric_.idle()};
    }

private:
    /// Keeps the simulator's memory bounded. So many keep any link busy, so it costs no time.
    static constexpr Count kMostInFlight = 1 << 15;

    struct Sequencer {
        ExchangeStream stream;
        /// By signal: raised and not yet waited for.
        std::vector<Count> raised;
        Count started = 0;
        Count in_flight = 0;
        const SignalWait* waiting = nullptr;
        bool full = false;
        /// The instruction that it is at, and since when.
        int instruction = -1;
        double since = 0;
    };

    [[nodiscard]] Cycles cycles() const { return Cycles(checked_round(std::ceil(end_))); }
    [[nodiscard]] bool leads(Count chip) const { return chip == plan_.runners().front(); }
    void wake(Count chip, double time) { fabric_.resume_at(chip, sequencers_[chip].started, time); }

    void resume(Count chip, double now) override {
        Sequencer& own = sequencers_[chip];
        if (own.instruction >= 0 && leads(chip)) {
            tally_.sites[own.instruction].cycles += now - own.since;
        }
        own.since = now;
        const ExchangeInstruction* instruction = own.stream.next();
        if (instruction == nullptr) return;
        own.instruction = instruction->id;
        if (leads(chip)) ++tally_.sites[own.instruction].executions;
        std::visit([&](const auto& kind) { execute(kind, chip, now); }, instruction->operation);
    }

    void landed(Count chip, const ChipMessage& message, double now) override {
        if (message.kind == ChipMessage::Kind::sum) return wake(chip, now);
        ++sequencers_[chip].raised[message.signal];
        end_wait(chip, now);
        if (message.landings_left > 1) return;
        Sequencer& source = sequencers_[message.source];
        --source.in_flight;
        if (std::exchange(source.full, false)) wake(message.source, now);
    }

    void end_wait(Count chip, double now) {
        Sequencer& own = sequencers_[chip];
        if (own.waiting == nullptr || own.raised[own.waiting->signal] < own.waiting->count) return;
        own.raised[own.waiting->signal] -= own.waiting->count;
        own.waiting = nullptr;
        wake(chip, now);
    }

    void execute(const SignalWait& wait, Count chip, double now) {
        sequencers_[chip].waiting = &wait;
        end_wait(chip, now);
    }

    void execute(const ChipSend& send, Count chip, double now) {
        ChipMessage message = message_of(ChipMessage::Kind::send, send, chip);
        const Indices indices = sequencers_[chip].stream.indices();
        message.target = plan_.peer_of(chip, send, indices);
        plan_.network().route(chip, message.target, message.route);
        if (message.route.empty()) message.route = {{chip, ChipNetwork::kCopyEngine}};
        add_source(message, chip,
                   send.from.at(indices) + send.peer_stride * plan_.rank_of(message.target));
        add_plus(message, send.plus);
        issue(std::move(message), send.signal, now);
    }

    void execute(const SwitchMulticast& multicast, Count chip, double now) {
        ChipMessage message = through_switch(ChipMessage::Kind::multicast, multicast, chip);
        message.landings_left = plan_.exchange().axes[multicast.axis].size;
        add_source(message, chip, multicast.from.at(sequencers_[chip].stream.indices()));
        issue(std::move(message), multicast.signal, now);
    }

    // Every chip of the axis asks at once, so each sends its share of all their sums.
    void execute(const SwitchReduce& reduce, Count chip, double now) {
        ChipMessage message = through_switch(ChipMessage::Kind::reduce, reduce, chip);
        message.crossings = message.reads[0].times = plan_.exchange().axes[reduce.axis].size;
        for (Count index = 0; index < message.crossings; ++index) {
            add_source(message, plan_.along(chip, reduce.axis, index),
                       reduce.from.at(sequencers_[chip].stream.indices()));
        }
        issue(std::move(message), reduce.signal, now);
    }

    void execute(const LocalSum& sum, Count chip, double now) {
        ChipMessage message = message_of(ChipMessage::Kind::sum, sum, chip);
        message.route = {{chip, ChipNetwork::kCopyEngine}};
        message.reads[0].times = sum.parts;
        for (Count part = 0; part < sum.parts && !options_.memories.empty(); ++part) {
            add_source(message, chip,
                       sum.from.at(sequencers_[chip].stream.indices()) + part * sum.stride);
        }
        add_plus(message, sum.plus);
        fabric_.start(std::move(message), now);
    }

    template <typename Operation>
    ChipMessage message_of(ChipMessage::Kind kind, const Operation& operation, Count chip) {
        Sequencer& own = sequencers_[chip];
        if (leads(chip)) tally_.sites[own.instruction].moved += operation.size.count();
        return {.kind = kind,
                .instruction = own.instruction,
                .number = own.started++,
                .source = chip,
                .target = chip,
                .size = operation.size,
                .reads = {{{plan_.memory_port(operation.from), 1}}},
                .written_port = plan_.memory_port(operation.to),
                .to = operation.to.at(own.stream.indices())};
    }

    template <typename Operation>
    ChipMessage through_switch(ChipMessage::Kind kind, const Operation& operation, Count chip) {
        ChipMessage message = message_of(kind, operation, chip);
        const int port = plan_.switch_port(operation.axis);
        message.axis = operation.axis;
        message.route = {{chip, port}, {chip, port + 1}};
        return message;
    }

    void add_source(ChipMessage& message, Count chip, Count address) const {
        if (!options_.memories.empty()) message.sources.push_back({chip, address});
    }

    void add_plus(ChipMessage& message, const std::optional<Place>& plus) const {
        if (!plus) return;
        message.reads[1] = {plan_.memory_port(*plus), 1};
        add_source(message, message.source, plus->at(sequencers_[message.source].stream.indices()));
    }

    void issue(ChipMessage message, Count signal, double now) {
        const Count chip = message.source;
        message.signal = signal;
        ++tally_.messages;
        fabric_.start(std::move(message), now);
        Sequencer& own = sequencers_[chip];
        own.full = ++own.in_flight == kMostInFlight;
        if (!own.full) wake(chip, now + plan_.chips().issue.real());
    }

    const ExchangeOptions& options_;
    ExchangePlan plan_;
    ExchangeTally tally_;
    ExchangeValues values_;
    ChipFabric fabric_;
    std::vector<Sequencer> sequencers_;
    double end_;
};

}  // namespace

ExchangeResult simulate_exchange(const Stage& stage, const Machine& machine,
                                 const ExchangeOptions& options) {
    return ExchangeRun(stage, machine, options).run();
}

}  // namespace tpusim
