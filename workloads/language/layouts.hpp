#pragma once

#include <map>

#include "workloads/build/compilation.hpp"
#include "workloads/language/schedule.hpp"

namespace tpusim::language {

/// A tensor as one matrix in memory, for the slices that cut it along the same two axes.
struct TensorView {
    std::size_t tensor = 0;
    std::optional<std::size_t> row_axis;
    std::optional<std::size_t> column_axis;
    /// Its blocks have one row where it is row-major.
    Stored stored;
    /// For each factor: how far the padded tiles go, and how far a step moves in the matrix.
    Shape reach;
    std::vector<Axis> axes;
    /// A kernel has left it so.
    bool in_place = false;
    /// What is read past its ends reaches a result.
    bool needs_zeros = false;

    /// The row and the column of the matrix at which a slice starts.
    [[nodiscard]] std::pair<Affine, Affine> corner(const TensorSlice& slice) const;
    /// The bytes from one row of blocks to the next.
    [[nodiscard]] Count pitch() const;
    /// For the vector core.
    [[nodiscard]] Affine address(const TensorSlice& slice) const;
    /// For the cluster.
    [[nodiscard]] Window window(const TensorSlice& slice) const;
};

/// How a kernel's tensors lie in memory. They have addresses only after allocate().
class TensorViews {
public:
    /// Without `keeps_blocks`, a kernel with no dot works on row-major tensors, whatever its
    /// neighbours do. It refuses a slice that is out of line with a layout.
    TensorViews(const TileProgram& program, const Schedule& schedule,
                const Compilation& compilation, bool keeps_blocks);
    void allocate(Compilation& compilation);

    [[nodiscard]] const TensorView& of_load(ValueId load) const { return views_[loads_.at(load)]; }
    [[nodiscard]] const TensorView& of_ring(std::size_t ring) const {
        return views_[rings_.at(ring)];
    }
    [[nodiscard]] const TensorView& output() const { return views_[output_]; }
    /// Of the cluster's operands, where they are fed or come from memory alike.
    [[nodiscard]] NumberFormat operand_format() const { return operand_format_; }

private:
    struct Access;
    void choose_operand_format(const Schedule& schedule, const Compilation& compilation);
    [[nodiscard]] bool fits_blocks(const TensorSlice& slice, const Machine& machine) const;
    [[nodiscard]] std::vector<bool> values_that_mix_rows(const Schedule& schedule) const;
    [[nodiscard]] bool rows_follow_output(const TensorSlice& slice) const;
    std::size_t add(const Access& access);
    void add_output(const Schedule& schedule, const Compilation& compilation, bool keeps_blocks);
    void lay_out(TensorView& view) const;
    [[nodiscard]] TensorId id_of(std::size_t tensor, const Compilation& compilation) const;

    const TileProgram* program_;
    NumberFormat operand_format_;
    std::vector<TensorView> views_;
    std::map<ValueId, std::size_t> loads_;
    std::map<std::size_t, std::size_t> rings_;
    std::size_t output_ = 0;
};

}  // namespace tpusim::language
