#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "isa/check/range.hpp"
#include "isa/vector/instruction.hpp"
#include "workloads/build/tensor_layout.hpp"
#include "workloads/language/syntax.hpp"

// A kernel with its dims bound: values that are each assigned once, in a tree of loops. Its Affines
// count positions as a program's do. Its places point into the KernelText.

namespace tpusim::language {

using ValueId = std::size_t;
/// A loop, or else the instance itself.
using ScopeId = std::size_t;
constexpr ScopeId kInstance = 0;

/// What binding has to know of the machine.
struct Target {
    /// The part of a tile that a chunk of a register holds. A register is a column of chunks.
    Extent chunk{1, vec::kChunk};
    /// Tiles are padded to multiples of this, and slices start at them.
    Extent granule{1, vec::kChunk};
    bool transposed_operands = true;
    bool fp32_lanes = true;
    /// Whether a later kernel reads the output, and so needs finite values in its padding.
    bool output_is_read = false;

    [[nodiscard]] Extent whole_granules(Extent shape) const {
        return {round_up(shape.rows, granule.rows), round_up(shape.columns, granule.columns)};
    }
    /// A side of 1 stays so, since it is broadcast.
    [[nodiscard]] Extent padded(Extent shape) const {
        const Extent whole = whole_granules(shape);
        return {shape.rows == 1 ? 1 : whole.rows, shape.columns == 1 ? 1 : whole.columns};
    }
};

/// Whole numbers: the one at a row and a column is `start + per_row * row + per_column * column`.
struct IndexTile {
    Affine start;
    Count per_row = 0;
    Count per_column = 0;

    [[nodiscard]] bool is_uniform() const { return per_row == 0 && per_column == 0; }
    /// Over so many rows, and the columns from `first_column` on, where `start` has that range.
    [[nodiscard]] Interval range(Interval starts, Extent extent, Count first_column = 0) const;
    bool operator==(const IndexTile&) const = default;
};

/// A tile of a tensor. A side of size 1 lies along no axis.
struct TensorSlice {
    std::size_t tensor = 0;
    /// For each factor of its shape, with the greatest that each comes to.
    std::vector<Affine> starts;
    std::vector<Count> last_starts;
    std::optional<std::size_t> row_axis;
    std::optional<std::size_t> column_axis;
    Extent size;

    [[nodiscard]] TensorSlice transposed() const;
    [[nodiscard]] bool depends_on(std::size_t position) const;
    bool operator==(const TensorSlice&) const = default;
};

struct ProductOperand {
    ValueId value = 0;
    /// The vector core writes it to the cluster. Otherwise it is a load, which the cluster fills.
    bool fed = false;
    /// It lies with k down its rows.
    bool transposed = false;
    Extent size;
};

struct Product {
    ProductOperand a;
    ProductOperand b;
    Count m = 1;
    Count n = 1;
    Count k = 1;
    /// It is added once for each trip of the loops from here up to the scope of its sum.
    ScopeId scope = kInstance;
    std::string_view place;
};

enum class Op : std::uint8_t {
    constant,
    /// `indices.start`, in every element.
    index,
    /// Each element's row, and its column within its chunk.
    row_ramp,
    lane_ramp,
    /// `number` times the first column of each chunk.
    chunk_start,
    load,
    /// `opcode` of its operands.
    lanes,
    /// The third operand where `opcode` holds of the first two, and else the fourth.
    pick,
    /// What `opcode` makes of a row's chunks, lane by lane.
    fold,
    /// Each chunk turned by `number` lanes.
    rotate,
    /// Of `products`, in the cluster's accumulator.
    sum,
    /// A variable as a trip of its loop starts, and after the last.
    carried,
    result,
};

struct TileValue {
    Op op = Op::constant;
    vec::Opcode opcode = vec::Opcode::mov;
    /// Padded. Along a side of 1 it is broadcast, and with one column it takes one register.
    Extent shape;
    std::vector<ValueId> operands;
    double number = 0;
    /// A pick that has these is a mask: its comparison holds where they are below zero, over
    /// `mask_extent`. An index has the range of its start.
    std::optional<IndexTile> indices;
    Extent mask_extent;
    Interval range;
    TensorSlice slice;
    std::vector<Product> products;
    std::size_t carry = 0;
    /// The innermost loop that it depends on.
    ScopeId scope = kInstance;
    /// It follows from constants and indices, so each run that needs it works it out anew.
    bool recomputed = false;
    std::string_view place;
};

struct Carry {
    ScopeId loop = kInstance;
    ValueId initial = 0;
    ValueId carried = 0;
    ValueId next = 0;
    ValueId result = 0;
};

struct TileScope {
    std::string name;
    ScopeId parent = kInstance;
    /// The position of its index, and how many loops it is within, itself included.
    std::size_t position = 0;
    std::size_t depth = 0;
    Affine trips = 1;
    std::string_view place;
};

struct TileStore {
    TensorSlice slice;
    ValueId value = 0;
    ScopeId scope = kInstance;
    std::string_view place;
};

struct GridIndex {
    std::string name;
    Count size = 1;
    std::optional<Count> share;
    std::string_view place;
};

struct TileProgram {
    const KernelText* text = nullptr;
    Target target;
    /// The factors of each of the text's tensors.
    std::vector<Shape> tensors;
    /// Indices of size 1 are left out.
    std::vector<GridIndex> grid;
    std::vector<TileScope> scopes{1};
    /// Each comes after its operands.
    std::vector<TileValue> values;
    std::vector<Carry> carries;
    std::vector<TileStore> stores;
    /// By value: whether a store depends on it.
    std::vector<bool> live;

    [[nodiscard]] bool is_live(const Carry& carry) const {
        return live[carry.carried] || live[carry.result];
    }
    /// The loop in `outer` that holds `inner`, or is it.
    [[nodiscard]] ScopeId child_towards(ScopeId outer, ScopeId inner) const;
    /// How many times a scope runs, in all instances.
    [[nodiscard]] Count executions(ScopeId scope) const;
    /// The multiply-adds of its products, less those of tiles' parts that lie past a tensor's end.
    [[nodiscard]] Count macs() const;
    /// The multiply-adds of the whole tiles.
    [[nodiscard]] Count tile_macs() const;
};

/// Refuses a mistake in the kernel, at its place.
TileProgram bind_kernel(const KernelText& text, const Dims& dims, const Target& target);

/// Finds what is live, joins sums of products, and fuses multiplications into additions.
void simplify(TileProgram& program);

/// `value` with each index replaced by what `indices` has at its position.
Affine substituted(const Affine& value, const std::vector<Affine>& indices);
/// Absent unless every coefficient is a multiple of `divisor`. The constant is rounded down.
std::optional<Affine> floor_quotient(const Affine& value, Count divisor);
bool is_multiple(const Affine& value, Count divisor);

}  // namespace tpusim::language
