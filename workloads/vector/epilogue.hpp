#pragma once

#include "workloads/gemm/lower.hpp"
#include "workloads/vector/fusion.hpp"

namespace tpusim {

/// Adds a bias and a residual to each tile of a GEMM and applies an activation, on the cluster's
/// vector core. As much of the tile as fits is drained at once, which frees the accumulator.
class FusedEpilogue final : public Epilogue {
public:
    /// `fused` must be that of the problems that it is given.
    FusedEpilogue(const Machine& machine, NumberFormat result, Fusion fusion,
                  GemmProblem::Fused fused);

    [[nodiscard]] std::string name() const override;
    [[nodiscard]] bool fits(Extent subtiles) const override;
    [[nodiscard]] Count most_parts() const override;
    void setup(Nest& nest, const GemmProblem& problem, const GemmOperands& operands,
               Extent subtiles) const override;
    void finish(Nest& nest, const GemmProblem& problem, const GemmOperands& operands,
                const ResultTile& tile) const override;
    [[nodiscard]] Grid sum_parts(const GemmProblem& problem, const GemmOperands& operands,
                                 Count parts) const override;

private:
    /// The sub-tiles that one run finishes, and where it keeps them in L1.
    struct Piece;
    struct Slice;

    [[nodiscard]] Count words(Count subtiles, NumberFormat format) const;
    [[nodiscard]] Piece piece(Extent subtiles, Count parts, Count held_rows) const;
    [[nodiscard]] bool holds(const Piece& piece) const;
    [[nodiscard]] std::optional<Piece> piece_of_tile(Extent tile) const;
    void fetch(Code& code, const Piece& piece) const;
    void write_slice(Code& code, const Piece& piece, const Slice& slice) const;
    void write_work(Code& code, const Piece& piece) const;
    void describe_walks(Nest& nest, const GemmOperands& operands, const Piece& piece) const;

    const Machine& machine_;
    /// What the cluster hands over, and what reaches memory.
    NumberFormat drained_;
    NumberFormat result_;
    Fusion fusion_;
    GemmProblem::Fused fused_;
    /// The most words of code for a register's worth of one part.
    Count slice_words_ = 0;
};

/// A GEMM with all that a call of `linear` or `conv` fuses into it.
class FusedGemm {
public:
    FusedGemm(Compilation& compilation, GemmJob job, const Fusion& fusion);

    [[nodiscard]] std::optional<Cycles> price(std::optional<Cycles> limit) const {
        return price_gemm(compilation_, job(), limit);
    }
    void lower() const { lower_gemm(compilation_, job()); }

private:
    [[nodiscard]] GemmJob job() const;

    Compilation& compilation_;
    GemmJob job_;
    std::optional<FusedEpilogue> epilogue_;
};

}  // namespace tpusim
