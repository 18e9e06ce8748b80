#include "isa/check/exchange_checks.hpp"

#include <algorithm>
#include <map>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/check/check_context.hpp"
#include "isa/formats/assembly.hpp"
#include "isa/formats/schema.hpp"
#include "isa/program/exchange_plan.hpp"

namespace tpusim::checks {
namespace {

/// What some instructions do to one signal. All chips do the same, so each is sent as many signals
/// as it sends.
struct SignalBalance {
    /// Raised less taken.
    Count net = 0;
    /// The lowest that this is along the way.
    Count lowest = 0;

    void then(const SignalBalance& next) {
        lowest = std::min(lowest, checked_add(net, next.lowest));
        net = checked_add(net, next.net);
    }
    [[nodiscard]] SignalBalance repeated(Count trips) const {
        if (trips <= 0) return {};
        return {checked_mul(net, trips),
                checked_add(lowest, checked_mul(std::min<Count>(net, 0), trips - 1))};
    }
};
using SignalBalances = std::map<Count, SignalBalance>;

bool can_be_summed(NumberFormat format) { return is_elementwise(format); }

class ExchangeChecker {
public:
    ExchangeChecker(const Stage& stage, const Machine& machine)
        : stage_(stage),
          exchange_(std::get<Exchange>(stage.work)),
          machine_(machine),
          network_(machine),
          context_{machine} {}

    void run() {
        if (machine_.core().placed_units) {
            refuse("{} has no links for an exchange; use a round on its meshes", machine_.name);
        }
        format_exists(exchange_.format, number_formats(can_be_summed), "those that can be summed");
        check_axes();
        check_protocol();
        Count next = kViewBase;
        for (const ExchangeView& view : exchange_.views) {
            refusing_at([&] { return fmt::format("the view at {:#x}", view.address); },
                        [&] { check_view(view, next); });
            next = checked_add(view.address, view.size.count());
        }
        for (const auto& [signal, balance] : walk(exchange_.body)) {
            if (balance.lowest >= 0) continue;
            refuse(
                "it would deadlock, as it waits for {} more of signal {} than it has sent by then; "
                "send before you wait, or lower the count",
                -balance.lowest, signal);
        }
    }

private:
    void check_axes() {
        const Count chips = machine_.chips.count;
        if (exchange_.axes.empty()) refuse("it has no axis; give one, as in (rank={})", chips);
        context_.space.enter(1);
        Count span = 1;
        for (const ChipAxis& axis : exchange_.axes) {
            at_least("axis " + excerpt(axis.index), axis.size, 1);
            if (axis.stride < 1 || axis.stride % span != 0) {
                refuse(
                    "axis {} has a stride of {}; make it a multiple of {}, which the axes before "
                    "it span",
                    excerpt(axis.index), axis.stride, span);
            }
            span = checked_mul(axis.size, axis.stride);
            group_ *= axis.size;
            context_.space.enter(axis.size);
            if (axis.size > 1) span_ = span;
        }
        const Count end = stage_.chips.first + stage_.chips.size(chips);
        if (round_up(end, span_) > chips) {
            refuse(
                "its groups span {0} chips each, and {1} has {2}; set chips.count to {3}, or "
                "compile it again",
                span_, machine_.name, chips, round_up(end, span_));
        }
        whole_groups_ = stage_.chips.first % span_ == 0 && end % span_ == 0;
    }

    void check_protocol() const {
        const Protocol protocol = exchange_.protocol;
        if (!has_protocol(machine_.chips, protocol)) {
            refuse("{} lacks the {} protocol; use fenced, or set exchange.{}", machine_.name,
                   schema::kWords<Protocol>.at(static_cast<std::size_t>(protocol)),
                   protocol == Protocol::direct ? "direct_buffer" : "flagged_payload");
        }
        const Count node = network_.node_size();
        if (protocol == Protocol::direct && node < machine_.chips.count && node % span_ != 0) {
            refuse("the direct protocol stays within a node of {} chips; use fenced", node);
        }
    }

    void check_view(const ExchangeView& view, Count least_address) const {
        constexpr Count kMostDimensions = 8;
        if (view.address < least_address) {
            refuse("views stand in order from {:#x} up, and may not overlap; move it to {:#x}",
                   kViewBase, least_address);
        }
        between("the number of dimensions", std::ssize(view.dimensions), 0, kMostDimensions);
        at_least("run", view.run.count(), 1);
        Bytes held = view.run;
        for (const ExchangeView::Dimension& dimension : view.dimensions) {
            at_least("a dimension's size", dimension.size, 1);
            at_least("a dimension's stride", dimension.stride, 0);
            held = held * dimension.size;
        }
        between("size", view.size.count(), 1, held.count());
        // The outer dimensions reach only as far as `size` does.
        Count runs = ceil_div(view.size.count(), view.run.count());
        Count last = checked_add(view.of, std::min(view.run, view.size).count() - 1);
        for (auto dimension = view.dimensions.rbegin(); dimension != view.dimensions.rend();
             ++dimension) {
            last = checked_add(last,
                               checked_mul(std::min(runs, dimension->size) - 1, dimension->stride));
            runs = ceil_div(runs, dimension->size);
        }
        addresses_exist("of", {view.of, last}, machine_);
    }

    SignalBalances walk(const ExchangeBody& body) {
        SignalBalances balances;
        for (const ExchangeNode& node : body) {
            const SignalBalances part =
                std::visit([&](const auto& content) { return walk(content); }, node.content);
            for (const auto& [signal, balance] : part) balances[signal].then(balance);
        }
        return balances;
    }

    SignalBalances walk(const ExchangeLoop& loop) {
        context_.space.enter(loop.trips);
        SignalBalances balances = walk(loop.body);
        context_.space.leave();
        for (auto& [signal, balance] : balances) balance = balance.repeated(loop.trips);
        return balances;
    }

    SignalBalances walk(const ExchangeInstruction& instruction) {
        try {
            return std::visit([&](const auto& kind) { return check(kind); }, instruction.operation);
        } catch (const InputError& error) {
            refuse("{} {}: {}\n  {}", instruction.line > 0 ? "line" : "instruction",
                   instruction.line > 0 ? instruction.line : instruction.id,
                   instruction_text(stage_, instruction.id), error.what());
        }
    }

    static SignalBalances changing(Count signal, Count by) {
        between("signal", signal, 0, kMostSignals - 1);
        return {{signal, {by, std::min<Count>(by, 0)}}};
    }

    SignalBalances check(const ChipSend& send) const {
        if (send.peer.size() > exchange_.axes.size()) {
            refuse("peer has {} offsets for {} axes; give one for each", send.peer.size(),
                   exchange_.axes.size());
        }
        for (const Affine& offset : send.peer) {
            context_.in_scope("peer", offset);
            for (std::size_t axis = 0; axis < exchange_.axes.size(); ++axis) {
                if (offset.coefficient(kFirstGridIndex + axis) == 0) continue;
                refuse("peer is a distance, which is the same on every chip; take {} out of it",
                       excerpt(exchange_.axes[axis].index));
            }
        }
        if (exchange_.protocol == Protocol::direct && send.size > machine_.chips.direct_buffer) {
            refuse(
                "the direct protocol takes at most {}; use fenced, or raise "
                "exchange.direct_buffer",
                binary_size(machine_.chips.direct_buffer));
        }
        at_least("peer_stride", send.peer_stride, 0);
        in_memory("from", send.from, send.size, checked_mul(send.peer_stride, group_ - 1));
        in_memory("to", send.to, send.size);
        if (send.plus) {
            in_memory("plus", *send.plus, send.size);
            whole_elements(send.size);
        }
        return changing(send.signal, 1);
    }

    SignalBalances check(const SwitchMulticast& multicast) const {
        in_switch(multicast);
        return changing(multicast.signal, exchange_.axes[multicast.axis].size);
    }

    SignalBalances check(const SwitchReduce& reduce) const {
        in_switch(reduce);
        whole_elements(reduce.size);
        return changing(reduce.signal, 1);
    }

    SignalBalances check(const LocalSum& sum) const {
        at_least("parts", sum.parts, 1);
        at_least("stride", sum.stride, 0);
        in_memory("from", sum.from, sum.size, checked_mul(sum.stride, sum.parts - 1));
        in_memory("to", sum.to, sum.size);
        if (sum.plus) in_memory("plus", *sum.plus, sum.size);
        if (sum.plus || sum.parts > 1) whole_elements(sum.size);
        return {};
    }

    SignalBalances check(const SignalWait& wait) const {
        needs_whole_groups();
        at_least("count", wait.count, 1);
        return changing(wait.signal, -wait.count);
    }

    template <typename Operation>
    void in_switch(const Operation& operation) const {
        needs_whole_groups();
        between("axis", operation.axis, 0, std::ssize(exchange_.axes) - 1);
        const ChipAxis& axis = exchange_.axes[operation.axis];
        const ChipDimension* dimension = network_.dimension_holding(axis.size, axis.stride);
        if (dimension == nullptr || dimension->kind != ChipDimension::Kind::switched) {
            refuse("no one switch joins the chips of axis {}; use send", excerpt(axis.index));
        }
        if (!machine_.chips.fabric_switch.reduces) {
            refuse("{}'s switch only forwards; use send, or set switch.reduces", machine_.name);
        }
        in_memory("from", operation.from, operation.size);
        in_memory("to", operation.to, operation.size);
    }

    void needs_whole_groups() const {
        if (whole_groups_) return;
        refuse(
            "only part of a group runs this stage, so it may only send and sum; make chips "
            "start and end at a multiple of {}",
            span_);
    }

    void whole_elements(Bytes size) const {
        if (size.count() % element_bytes(exchange_.format).count() == 0) return;
        refuse("{} bytes are no whole number of {} elements; check size and format", size.count(),
               name(exchange_.format));
    }

    /// `further` is how far past `place` it may also start.
    void in_memory(std::string_view field, const Place& place, Bytes size,
                   Count further = 0) const {
        between("size", size.count(), 0, kOnChipBase);
        context_.in_scope(field, place);
        if (context_.space.empty() || size == 0_B) return;
        const Interval starts = context_.space.range(place);
        const Interval reach{starts.least,
                             checked_add(starts.greatest, checked_add(further, size.count() - 1))};
        const ExchangeView* view = view_at(exchange_, reach.least);
        if (view == nullptr) return addresses_exist(field, reach, machine_);
        if (view == view_at(exchange_, reach.greatest)) return;
        refuse("{} runs from the view at {:#x} into the next; move the views apart", field,
               view->address);
    }

    const Stage& stage_;
    const Exchange& exchange_;
    const Machine& machine_;
    ChipNetwork network_;
    CheckContext context_;
    /// The chips of a group, and of the block of numbers that groups repeat in.
    Count group_ = 1;
    Count span_ = 1;
    bool whole_groups_ = true;
};

}  // namespace

void check_chip_range(const ChipRange& range, const Machine& machine) {
    at_least("chips' first", range.first, 0);
    at_least("chips' count", range.count, 0);
    const Count needed = checked_add(range.first, std::max<Count>(range.count, 1));
    if (needed <= machine.chips.count) return;
    refuse("it needs {} chips, and {} has {}; set chips.count", needed, machine.name,
           machine.chips.count);
}

void check_split(const Split& split, const Machine& machine) {
    for (const Count degree :
         {split.tensor, split.expert, split.pipeline, split.data, split.micro_batches}) {
        at_least("each degree", degree, 1);
    }
    check_chip_range({0, split.chips()}, machine);
}

void check_exchange(const Stage& stage, const Machine& machine) {
    ExchangeChecker(stage, machine).run();
}

}  // namespace tpusim::checks
