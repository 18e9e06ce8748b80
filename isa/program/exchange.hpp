#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "isa/machine/chips.hpp"
#include "isa/number/format.hpp"
#include "isa/program/operand.hpp"

// What chips do together. Every chip runs the same text, and names the others by how far they are
// from itself. Each Place here is a byte address.

namespace tpusim {

/// Chips that are numbered one after another.
struct ChipRange {
    Count first = 0;
    /// 0 is all the rest.
    Count count = 0;

    [[nodiscard]] Count size(Count chips) const { return count > 0 ? count : chips - first; }
    [[nodiscard]] bool holds(Count chip) const {
        return chip >= first && (count == 0 || chip - first < count);
    }
    bool operator==(const ChipRange&) const = default;
};

/// On chip c its index is `c / stride % size`. Chips that differ only along an exchange's axes
/// are a group, in which a chip's rank counts with the first axis fastest.
struct ChipAxis {
    std::string index;
    Count size = 1;
    Count stride = 1;
    bool operator==(const ChipAxis&) const = default;
};

/// Starts a message into another chip's memory, and goes on. It ends by raising `signal` there.
struct ChipSend {
    /// Added to the chip's own index on each axis, modulo the axis. Left-out axes add 0.
    std::vector<Affine> peer;
    Place from;
    Place to;
    Bytes size;
    /// It sends the sum of `from` and this.
    std::optional<Place> plus;
    /// Times the receiver's rank, this is added to `from`.
    Count peer_stride = 0;
    Count signal = 0;
    bool operator==(const ChipSend&) const = default;
};

/// One message, which the switch copies to every chip along an axis, the sender included.
struct SwitchMulticast {
    Count axis = 0;
    Place from;
    Place to;
    Bytes size;
    Count signal = 0;
    bool operator==(const SwitchMulticast&) const = default;
};

/// The switch sums `from` over the chips along an axis, into `to` of the chip that asks.
struct SwitchReduce {
    Count axis = 0;
    Place from;
    Place to;
    Bytes size;
    Count signal = 0;
    bool operator==(const SwitchReduce&) const = default;
};

/// Within the chip, `to` becomes the sum of `plus` and of `parts` ranges that are `stride` bytes
/// apart. One part alone is a copy. The next instruction waits for it.
struct LocalSum {
    Place from;
    Place to;
    Bytes size;
    Count parts = 1;
    Count stride = 0;
    std::optional<Place> plus;
    bool operator==(const LocalSum&) const = default;
};

/// Waits until a signal has been raised `count` more times.
struct SignalWait {
    Count signal = 0;
    Count count = 1;
    bool operator==(const SignalWait&) const = default;
};

using ExchangeOperation =
    std::variant<ChipSend, SwitchMulticast, SwitchReduce, LocalSum, SignalWait>;

/// Its `id` and `line` are as an Instruction's.
struct ExchangeInstruction {
    ExchangeOperation operation;
    int id = 0;
    int line = 0;
    bool operator==(const ExchangeInstruction& other) const { return operation == other.operation; }
};

struct ExchangeNode;
using ExchangeBody = std::vector<ExchangeNode>;

struct ExchangeLoop {
    std::string index;
    Count trips = 0;
    ExchangeBody body;
    bool operator==(const ExchangeLoop&) const;
};

struct ExchangeNode {
    std::variant<ExchangeInstruction, ExchangeLoop> content;
    bool operator==(const ExchangeNode&) const = default;
};

/// Addresses from here up are in an exchange's views.
constexpr Count kViewBase = Count{1} << 40;

/// Gives scattered runs of memory consecutive addresses, as a DMA's descriptor does, so that a
/// tensor travels without its padding. Past `size`, it reads as zero and drops what is written.
struct ExchangeView {
    struct Dimension {
        Count size = 1;
        Count stride = 0;
        bool operator==(const Dimension&) const = default;
    };
    Count address = 0;
    Bytes size;
    /// The first run in memory.
    Count of = 0;
    Bytes run;
    /// Outermost first.
    std::vector<Dimension> dimensions;
    bool operator==(const ExchangeView&) const = default;
};

/// A stage that ends when every chip has run the body and every message has landed. Its axes
/// stand where a grid's dimensions do (see Indices).
struct Exchange {
    std::vector<ChipAxis> axes;
    Protocol protocol = Protocol::fenced;
    /// Of the elements that it sums.
    NumberFormat format = NumberFormat::bf16;
    /// The host calls it through a library, where other stages are launched from a graph.
    bool called = false;
    /// By address. Each reaches to the next.
    std::vector<ExchangeView> views;
    ExchangeBody body;
    bool operator==(const Exchange&) const = default;
};

}  // namespace tpusim
