#pragma once

#include "workloads/language/tile_program.hpp"
#include "workloads/vector/functions.hpp"

namespace tpusim::language {

/// Adds values to a program. It gives an equal one that exists already, folds constants, and puts
/// each value in the outermost loop that can have it.
class ValueBuilder {
public:
    explicit ValueBuilder(TileProgram& program);

    [[nodiscard]] const Target& target() const { return program_.target; }
    [[nodiscard]] const TileValue& operator[](ValueId id) const { return program_.values[id]; }
    [[nodiscard]] std::optional<double> constant_of(ValueId id) const;
    /// Over the grid and the loops that are open.
    [[nodiscard]] Interval range(const Affine& value) const;
    [[nodiscard]] ScopeId scope() const { return scope_; }
    [[nodiscard]] ScopeId inner_of(ScopeId a, ScopeId b) const;
    [[nodiscard]] std::string_view place() const { return place_; }
    void set_place(std::string_view place) { place_ = place; }

    /// These two give the new index.
    Affine open_grid(GridIndex index);
    Affine open_loop(const std::string& name, const Affine& trips);
    void close_loop();

    /// Adds it as it is, even where an equal one exists.
    ValueId append(TileValue value);
    ValueId constant(double number);
    ValueId load(const TensorSlice& slice);
    ValueId indices(const IndexTile& tile, Extent shape);
    ValueId apply(vec::Opcode opcode, std::vector<ValueId> operands);
    ValueId scaled(ValueId x, double factor) {
        return apply(vec::Opcode::mul, {x, constant(factor)});
    }
    /// The instructions that the built-in kernels use for it.
    ValueId apply(const Function& function, ValueId x);
    ValueId pick(vec::Opcode comparison, ValueId a, ValueId b, ValueId x, ValueId y);
    /// `x` where `tile` is below zero, and else `y`.
    ValueId mask(const IndexTile& tile, Extent shape, ValueId x, ValueId y);
    /// `x` where `condition` is not zero, and else `y`.
    ValueId select(ValueId condition, ValueId x, ValueId y);
    /// `x` in the first `size` of its padded `shape`, and `filler` in the rest.
    ValueId clipped(ValueId x, Extent shape, Extent size, double filler);
    /// What `opcode` makes of the first `columns` of each row.
    ValueId reduce(vec::Opcode opcode, ValueId x, Count columns);
    /// For a load or a sum, which holds whole chunks: spreads its first row or column, where `size`
    /// has only one.
    ValueId broadcastable(ValueId x, Extent size);

private:
    ValueId intern(TileValue value);
    [[nodiscard]] ScopeId scope_of(const Affine& value) const;
    /// The part of `tile` that is alike in every chunk of a row.
    ValueId within_chunk(const IndexTile& tile, Count rows);
    ValueId chunk_start(Count factor, Count columns);
    ValueId rotate(ValueId x, Count lanes);
    /// The picks of a small tree whose leaves are constants; absent for any other value.
    [[nodiscard]] std::optional<int> picks_in(ValueId id, int most) const;

    TileProgram& program_;
    IndexSpace space_;
    ScopeId scope_ = kInstance;
    std::string_view place_;
};

}  // namespace tpusim::language
