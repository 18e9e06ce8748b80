#pragma once

#include <vector>

#include "isa/figures/figures.hpp"
#include "isa/machine/chip_network.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

constexpr Count kMostSignals = 256;

inline bool is_exchange(const Stage& stage) { return std::holds_alternative<Exchange>(stage.work); }
bool has_protocol(const Chips& chips, Protocol protocol);
/// The view that an address lies in; null for an address of memory.
const ExchangeView* view_at(const Exchange& exchange, Count address);

/// What a model adds up over the chips that it follows, in cycles and bytes.
struct ExchangeTally {
    struct Site {
        Count executions = 0;
        Count moved = 0;
        /// The time that the leading chip spends on it.
        double cycles = 0;
    };
    /// By instruction id, of the leading chip.
    std::vector<Site> sites;
    /// By ExchangePlan::place_of().
    std::vector<double> busy;
    /// By port, over all the chips. Those of the two memories are the reads alone.
    std::vector<Count> bytes;
    /// By memory port.
    std::array<Count, 2> written{};
    Count messages = 0;
};

/// What both models know of an exchange before they time it: which chips stand for the rest, who
/// a message goes to, and each port's rate.
class ExchangePlan {
public:
    /// The stage must hold an Exchange that has passed the checker. Both must outlive it.
    ExchangePlan(const Stage& stage, const Machine& machine, bool all_chips = false);

    [[nodiscard]] const Exchange& exchange() const { return exchange_; }
    [[nodiscard]] const ChipNetwork& network() const { return network_; }
    [[nodiscard]] const Chips& chips() const { return machine_.chips; }
    [[nodiscard]] double signal_cycles() const {
        return chips().costs(exchange_.protocol).signal.real();
    }
    /// What comes between the launches and the first instruction.
    [[nodiscard]] Cycles setup() const;
    /// From a local sum's last write until the next instruction.
    [[nodiscard]] double sum_latency(int memory_port) const;
    /// One more than the highest that it names.
    [[nodiscard]] Count signals() const { return signals_; }

    /// Chip c does what chip `c % period()` does, at the same times, so only those are followed.
    [[nodiscard]] Count period() const { return period_; }
    /// Those of them that run the text. The first is the leading chip.
    [[nodiscard]] const std::vector<Count>& runners() const { return runners_; }
    [[nodiscard]] std::size_t place_of(Count chip, int port) const {
        return chip % period_ * network_.ports().size() + port;
    }

    /// With the chip's own on each axis, and room for the loops'.
    [[nodiscard]] std::vector<Count> indices_of(Count chip) const;
    [[nodiscard]] Count peer_of(Count chip, const ChipSend& send, Indices indices) const;
    [[nodiscard]] Count rank_of(Count chip) const;
    /// The chip that has this index on one axis, and is like `chip` on the others.
    [[nodiscard]] Count along(Count chip, Count axis, Count index) const;
    /// The port to the switch that joins an axis. The next one comes back.
    [[nodiscard]] int switch_port(Count axis) const;
    [[nodiscard]] int memory_port(const Place& place) const;

    /// Cycles that a port is held for each byte of data.
    [[nodiscard]] double pace(int port) const { return paces_[port]; }
    /// The same for a multicast or a sum in the switch.
    [[nodiscard]] double switch_pace() const;

    [[nodiscard]] ExchangeTally empty_tally() const;
    /// Those of a mean chip of the runners. A resource's are its busiest chip's.
    [[nodiscard]] StageFigures figures(const ExchangeTally& tally, Cycles cycles) const;

private:
    [[nodiscard]] Count find_period() const;

    const Stage& stage_;
    const Exchange& exchange_;
    const Machine& machine_;
    ChipNetwork network_;
    Count period_;
    Count signals_ = 0;
    std::vector<Count> runners_;
    std::vector<double> paces_;
};

}  // namespace tpusim
