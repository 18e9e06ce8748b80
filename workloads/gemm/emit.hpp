#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workloads/build/nest.hpp"
#include "workloads/gemm/tiling.hpp"

namespace tpusim {

struct GemmOperands {
    Stored a;
    Stored w;
    Stored c;
    /// Where interlocked cores split k: a copy of C in fp32 for each part, one below another.
    std::optional<Stored> partials;
    /// What an epilogue reads. The bias stands in each row of one row of sub-tiles, for each
    /// matrix. The residual's elements are placed as C's. The mask is one column of sub-tiles, and
    /// a row of C that has zeros there is written as zeros.
    std::optional<Stored> bias;
    std::optional<Stored> residual;
    std::optional<Stored> mask;
};

/// A finished tile of C, still in the accumulator.
struct ResultTile {
    Place from;
    /// In sub-tiles, which lie row by row.
    Extent subtiles;
    /// Its matrix, and the row and the column there of its first sub-tile.
    Affine batch;
    Affine row;
    Affine column;
    /// The Drain::shift that takes the sums to C's scale.
    Count shift = 0;
};

/// Work on each tile of C on its way to memory, by the vector core paired with the cluster. The
/// search calls it for every candidate, so it must change nothing but the nest.
class Epilogue {
public:
    virtual ~Epilogue() = default;
    /// Two that have one name suit the same tilings of a problem.
    [[nodiscard]] virtual std::string name() const = 0;
    /// Whether it can take tiles of so many sub-tiles.
    [[nodiscard]] virtual bool fits(Extent subtiles) const = 0;
    /// The most parts of a split k that sum_parts() takes.
    [[nodiscard]] virtual Count most_parts() const = 0;
    /// Adds what runs once on each unit.
    virtual void setup(Nest& nest, const GemmProblem& problem, const GemmOperands& operands,
                       Extent subtiles) const = 0;
    /// Adds what drains the tile and writes it to C.
    virtual void finish(Nest& nest, const GemmProblem& problem, const GemmOperands& operands,
                        const ResultTile& tile) const = 0;
    /// Where k is split, the stage that sums the parts does the work instead.
    [[nodiscard]] virtual Grid sum_parts(const GemmProblem& problem, const GemmOperands& operands,
                                         Count parts) const = 0;
};

/// Columns of blocks, each of which is one run of `matrix.rows` rows or more. It has no axes yet.
TensorLayout strip_layout(Extent matrix, Extent block);

/// The layouts and formats that suit a tiling, at address 0.
GemmOperands gemm_operands(const GemmProblem& problem, const GemmTiling& tiling,
                           const Machine& machine);

/// Whether the GEMM can read `stored` as it lies, where it would have asked for `wanted`.
bool reads_in_place(const Stored& stored, const Stored& wanted, const GemmProblem& problem,
                    const GemmTiling& tiling, const Machine& machine);

/// The stages of a tiling that has no misfit.
std::vector<Stage> gemm_stages(const GemmProblem& problem, const GemmTiling& tiling,
                               const GemmOperands& operands, const Machine& machine,
                               const Epilogue* epilogue);

/// What a GEMM's clusters do before other units add to their tiles, and after.
enum class GemmPhase : std::uint8_t { both, sweeps, results };
/// For a tiling with no split, and a cluster for each tile.
Grid gemm_phase(const GemmProblem& problem, const GemmTiling& tiling, const GemmOperands& operands,
                const Machine& machine, const Epilogue* epilogue, GemmPhase phase);

}  // namespace tpusim
