#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "isa/number/format.hpp"
#include "isa/program/operand.hpp"

// A cluster works on two kinds of block, both row-major and contiguous in memory. An *entry* of
// an operand is `cluster.subtile` rows by `cluster.entry_depth` elements of k. A *sub-tile* of
// the result is `cluster.subtile` square. A *word* is 32 bytes.

namespace tpusim {

constexpr Bytes kWordBytes{32};

enum class Side : std::uint8_t { a, b };

/// Blocks in memory, as runs of `run` contiguous blocks that start `stride` bytes apart.
/// A `run` of 0 is one run of all the blocks.
struct Window {
    Affine address;
    Count run = 0;
    Count stride = 0;
    /// Sends a drain over the interlink, to this memory port of the mesh that `address` names.
    std::optional<Coord> far_port;
    bool operator==(const Window&) const = default;
};

/// Copies entries from memory into one side of L1.
struct Fill {
    Side side = Side::a;
    Window from;
    Count entries = 1;
    /// The format in memory. A memory port quantises fp16 to mxfp7 on the way.
    NumberFormat format = NumberFormat::fp16;
    /// In entries. Where L1 has banks, bank b starts at b * `cluster.l1_bank_entries`.
    Place to;
    /// In a grid: this many instances name the same window, and it is read once.
    Count share = 1;
    /// In a round: the other clusters that receive it. The first in reading order asks for it.
    std::vector<Coord> peers;
    /// How far apart the instances that share it are; 1 is consecutive.
    Count share_stride = 1;
    bool operator==(const Fill&) const = default;
};

/// The storage of another unit, numbered as on the wire. A vector core has only `l1_a`, its L1.
enum class Buffer : std::uint8_t { l1_a, l1_b, accumulator };

/// Words sent to another unit.
struct Transfer {
    /// Absent in a grid, where it is the vector core that the instance is paired with.
    std::optional<Coord> unit;
    Buffer buffer = Buffer::l1_a;
    /// In words. A sub-tile sent to an accumulator takes two, and is added to what is there.
    Place offset;
    /// The receiver signals each burst, to `acknowledge` or else to the sender.
    bool signal = false;
    std::optional<Coord> acknowledge;
    /// Sends it over the interlink. `unit` and `acknowledge` are then cells of this other mesh.
    std::optional<Count> mesh;
    /// The memory port by which it leaves the sender's mesh; absent is the sender's own port.
    std::optional<Coord> via;
    bool operator==(const Transfer&) const = default;
};

using Destination = std::variant<Window, Transfer>;

/// One sweep: sub-tile `into + g*gn + h` gains entry `a + g*nk + k` times entry `b + h*nk + k`
/// for every g < gm, h < gn and k < nk.
struct Gemm {
    Count gm = 1;
    Count gn = 1;
    Count nk = 1;
    /// The format in L1: of both sides, unless `b_format` is given.
    NumberFormat format = NumberFormat::mxfp7;
    Place a;
    Place b;
    Place into;
    /// Zero starts the sub-tiles afresh; anything else adds to them.
    Affine accumulate;
    /// The side lies with k down its rows: entry `k*gm + g` (or `k*gn + h`), itself transposed.
    bool a_transposed = false;
    bool b_transposed = false;
    /// The exponent that the mxfp7 accumulator takes off the product of two scales.
    Count anchor = 40;
    /// Sends each sub-tile on as its last step ends. A fused Drain then waits for them.
    std::optional<Destination> emit;
    /// The rows of side A, the rows of side B and the elements of k that are no padding; 0 is all.
    /// A systolic array spends no time on the rest.
    Count used_m = 0;
    Count used_n = 0;
    Count used_k = 0;
    std::optional<NumberFormat> b_format;

    [[nodiscard]] NumberFormat format_of(Side side) const {
        return side == Side::a ? format : b_format.value_or(format);
    }
    /// The format whose rate and accumulator the sweep has.
    [[nodiscard]] NumberFormat array_format() const {
        return wider_format(format, format_of(Side::b));
    }
    bool operator==(const Gemm&) const = default;
};

/// Rounds sub-tiles to `format` and sends them out.
struct Drain {
    Count subtiles = 1;
    Place from;
    NumberFormat format = NumberFormat::fp16;
    Destination to;
    bool fused = false;
    /// The sums are first divided by 2 to this power, which undoes the scales of whole tensors.
    Count shift = 0;
    bool operator==(const Drain&) const = default;
};

/// Loads a vector core's instruction memory: one IMEM envelope a word.
struct VectorCode {
    Count address = 0;
    std::vector<std::uint32_t> words;
    bool operator==(const VectorCode&) const = default;
};

/// A DESC envelope for a descriptor's base: a byte address in memory, or a word of an L1.
struct DescriptorBase {
    Count descriptor = 0;
    Place base;
    bool operator==(const DescriptorBase&) const = default;
};

/// A DESC envelope for one of a descriptor's four dimensions; 0 is the innermost.
struct DescriptorDimension {
    Count descriptor = 0;
    Count dimension = 0;
    Count stride = 0;
    Count bound = 1;
    bool operator==(const DescriptorDimension&) const = default;
};

/// A RUN envelope: executes vector code from `pc` to its halt. The rest is for a cluster with
/// interlocks, which orders the run against the drains and sweeps that touch the same storage.
struct VectorRun {
    Count pc = 0;
    /// The words of the vector L1 that the cluster's drains hand to this run.
    Place takes;
    Count taken_words = 0;
    /// The entries of the cluster's L1 that this run writes.
    Side fed_side = Side::a;
    Place feeds;
    Count fed_entries = 0;
    bool operator==(const VectorRun&) const = default;
};

using Operation =
    std::variant<Fill, Gemm, Drain, VectorCode, DescriptorBase, DescriptorDimension, VectorRun>;

enum class UnitKind : std::uint8_t { cluster, vector };

struct Instruction {
    Operation operation;
    /// Its position in its stage's text, from 0; see number_instructions().
    int id = 0;
    /// The line of assembly text that it was read from, or 0.
    int line = 0;

    [[nodiscard]] UnitKind unit() const {
        const bool matrix = std::holds_alternative<Fill>(operation) ||
                            std::holds_alternative<Gemm>(operation) ||
                            std::holds_alternative<Drain>(operation);
        return matrix ? UnitKind::cluster : UnitKind::vector;
    }
    bool operator==(const Instruction& other) const { return operation == other.operation; }
};

}  // namespace tpusim
