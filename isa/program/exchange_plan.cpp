#include "isa/program/exchange_plan.hpp"

#include <algorithm>
#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "isa/formats/limits.hpp"

namespace tpusim {
namespace {

/// Whether the links look the same from every chip of an axis.
bool is_symmetric(const ChipAxis& axis, const ChipNetwork& network) {
    if (axis.size == 1) return true;
    const ChipDimension* dimension = network.dimension_holding(axis.size, axis.stride);
    if (dimension == nullptr) return false;
    switch (dimension->kind) {
        case ChipDimension::Kind::switched:
        case ChipDimension::Kind::nodes: return true;
        case ChipDimension::Kind::full:
        case ChipDimension::Kind::ring: return axis.size * axis.stride == dimension->end();
        case ChipDimension::Kind::line: return false;
    }
    unknown_kind();
}

}  // namespace

bool has_protocol(const Chips& chips, Protocol protocol) {
    switch (protocol) {
        case Protocol::fenced: return true;
        case Protocol::flagged: return chips.costs(protocol).payload > 0;
        case Protocol::direct: return chips.direct_buffer > 0_B;
    }
    unknown_kind();
}

const ExchangeView* view_at(const Exchange& exchange, Count address) {
    const auto after =
        std::ranges::upper_bound(exchange.views, address, {}, &ExchangeView::address);
    return after == exchange.views.begin() ? nullptr : &*std::prev(after);
}

ExchangePlan::ExchangePlan(const Stage& stage, const Machine& machine, bool all_chips)
    : stage_(stage),
      exchange_(std::get<Exchange>(stage.work)),
      machine_(machine),
      network_(machine),
      period_(all_chips ? machine.chips.count : find_period()) {
    for (Count chip = 0; chip < period_; ++chip) {
        if (period_ < chips().count || stage.chips.holds(chip)) runners_.push_back(chip);
    }
    for_each_instruction(exchange_, [&](const ExchangeInstruction& instruction) {
        std::visit(
            [&](const auto& operation) {
                if constexpr (requires { operation.signal; }) {
                    signals_ = std::max(signals_, operation.signal + 1);
                }
            },
            instruction.operation);
    });
    const Chips::ProtocolCosts& costs = chips().costs(exchange_.protocol);
    for (const ChipPort& port : network_.ports()) {
        const double payload = port.kind == ChipPort::Kind::inside ? 1 : costs.payload;
        paces_.push_back(port.bandwidth > 0 ? 1 / (port.bandwidth * port.efficiency * payload) : 0);
    }
    paces_[ChipNetwork::kSender] = costs.bandwidth > 0 ? 1 / costs.bandwidth : 0;
    // Its cores sum what they load, and are as many as that needs.
    if (exchange_.protocol == Protocol::direct) paces_[ChipNetwork::kCopyEngine] = 0;
}

Count ExchangePlan::find_period() const {
    const Count first = stage_.chips.first;
    const Count running = stage_.chips.size(chips().count);
    const auto is_whole = [&](Count block) { return first % block == 0 && running % block == 0; };
    const auto within = [&](Count block) {
        return std::ranges::all_of(exchange_.axes, [&](const ChipAxis& axis) {
            return axis.size == 1 || block % (axis.size * axis.stride) == 0;
        });
    };
    const bool symmetric = std::ranges::all_of(exchange_.axes, [&](const ChipAxis& axis) {
        return is_symmetric(axis, network_) && is_whole(axis.size * axis.stride);
    });
    if (symmetric) return 1;
    // No message leaves a block that holds whole groups and whole rings.
    for (const ChipDimension& dimension : network_.dimensions()) {
        if (within(dimension.end()) && is_whole(dimension.end())) return dimension.end();
    }
    return chips().count;
}

Cycles ExchangePlan::setup() const {
    return chips().costs(exchange_.protocol).setup + (exchange_.called ? chips().call : 0_cy) +
           (stage_.awaits_host ? machine_.dispatch.host_turnaround : 0_cy);
}

double ExchangePlan::sum_latency(int memory_port) const {
    return (memory_port == ChipNetwork::kGmem
                ? machine_.round_trip()
                : machine_.network_round_trip() + machine_.scratchpad.latency)
        .real();
}

std::vector<Count> ExchangePlan::indices_of(Count chip) const {
    std::vector<Count> indices(schema::kMostIndices);
    for (std::size_t i = 0; i < exchange_.axes.size(); ++i) {
        indices[kFirstGridIndex + i] = chip / exchange_.axes[i].stride % exchange_.axes[i].size;
    }
    return indices;
}

Count ExchangePlan::peer_of(Count chip, const ChipSend& send, Indices indices) const {
    for (std::size_t i = 0; i < send.peer.size(); ++i) {
        const ChipAxis& axis = exchange_.axes[i];
        const Count own = indices[kFirstGridIndex + i];
        const Count ahead = send.peer[i].at(indices) % axis.size + axis.size;
        chip += ((own + ahead) % axis.size - own) * axis.stride;
    }
    return chip;
}

Count ExchangePlan::rank_of(Count chip) const {
    Count rank = 0;
    for (auto axis = exchange_.axes.rbegin(); axis != exchange_.axes.rend(); ++axis) {
        rank = rank * axis->size + chip / axis->stride % axis->size;
    }
    return rank;
}

Count ExchangePlan::along(Count chip, Count axis, Count index) const {
    const ChipAxis& named = exchange_.axes[axis];
    return chip + (index - chip / named.stride % named.size) * named.stride;
}

int ExchangePlan::switch_port(Count axis) const {
    const ChipAxis& named = exchange_.axes[axis];
    return network_.dimension_holding(named.size, named.stride)->first_port;
}

int ExchangePlan::memory_port(const Place& place) const {
    static constexpr std::array<Count, schema::kMostIndices> kFirstTrip{};
    const Count address = place.at(kFirstTrip);
    const ExchangeView* view = view_at(exchange_, address);
    return (view != nullptr ? view->of : address) >= kOnChipBase ? ChipNetwork::kOnChip
                                                                 : ChipNetwork::kGmem;
}

double ExchangePlan::switch_pace() const {
    return 1 / (chips().link.bandwidth * chips().fabric_switch.efficiency *
                chips().costs(exchange_.protocol).payload);
}

ExchangeTally ExchangePlan::empty_tally() const {
    return {.sites = std::vector<ExchangeTally::Site>(instruction_count(stage_)),
            .busy = std::vector<double>(period_ * network_.ports().size()),
            .bytes = std::vector<Count>(network_.ports().size())};
}

StageFigures ExchangePlan::figures(const ExchangeTally& tally, Cycles cycles) const {
    const Count units = machine_.cluster_count() + machine_.vector_core_count();
    const Count runners = std::ssize(runners_);
    StageFigures figures{.cycles = cycles};
    figures.by_cause[Cause::communication] = cycles * units;
    figures.vector_by_cause[Cause::communication] = cycles * machine_.vector_core_count();
    Cycles uncharged = cycles;
    for (const ExchangeTally::Site& site : tally.sites) {
        InstructionFigures& entry = figures.instructions.emplace_back();
        const Cycles charged = std::min(uncharged, Cycles(checked_round(site.cycles)));
        uncharged -= charged;
        entry.executions = site.executions;
        entry.moved = Bytes(site.moved);
        entry.cycles[Cause::communication] = charged * units;
    }

    Counters& counters = figures.counters;
    for (int port = 0; port < std::ssize(network_.ports()); ++port) {
        const ChipPort& named = network_.ports()[port];
        if (named.kind == ChipPort::Kind::link_out) counters.chip_link_bytes += tally.bytes[port];
        if (named.kind == ChipPort::Kind::node_out) counters.node_link_bytes += tally.bytes[port];
        double busiest = 0;
        for (Count chip = 0; chip < period_; ++chip) {
            busiest = std::max(busiest, tally.busy[place_of(chip, port)]);
        }
        if (busiest == 0) continue;
        figures.resources.push_back({named.name, std::min(cycles, Cycles(checked_round(busiest)))});
    }
    counters.chip_link_bytes /= runners;
    counters.node_link_bytes /= runners;
    counters.chip_messages = tally.messages / runners;
    const Count gmem_read = tally.bytes[ChipNetwork::kGmem] / runners;
    const Count gmem_written = tally.written[ChipNetwork::kGmem] / runners;
    counters.exchange_read_bytes = gmem_read + tally.bytes[ChipNetwork::kOnChip] / runners;
    counters.exchange_write_bytes = gmem_written + tally.written[ChipNetwork::kOnChip] / runners;
    counters.gmem_read_bytes = round_up(gmem_read, machine_.gmem.beat.count());
    counters.gmem_write_bytes = round_up(gmem_written, machine_.gmem.beat.count());
    return figures;
}

}  // namespace tpusim
