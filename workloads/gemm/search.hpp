#pragma once

#include <optional>
#include <vector>

#include "workloads/gemm/emit.hpp"

namespace tpusim {

/// The dim along which KohakuTPU's meshes share a GEMM.
enum class ShardAxis : std::uint8_t { none, m, n, k };

/// The choices of GemmTiling that the search must leave as they are.
struct GemmPins {
    /// In elements.
    std::optional<Count> tile_m;
    std::optional<Count> tile_n;
    std::optional<Count> tile_k;
    std::optional<Count> buffers;
    std::optional<Count> split;
    std::optional<Side> inner;
    std::optional<Count> band;
    std::optional<Count> multicast;
    std::optional<Count> resident;
    std::optional<Count> units;
    std::optional<Count> cross;
    /// Prices every tiling that its lower bound does not rule out, however long that takes.
    bool exhaustive = false;
    std::optional<ShardAxis> shard;
    bool operator==(const GemmPins&) const = default;
};

struct GemmCandidate {
    GemmTiling tiling;
    Cycles predicted;
    /// This GEMM alone, with no data, as it was priced.
    Program program;
};

/// A GEMM alone, its operands laid out to suit a tiling that has no misfit.
Program gemm_program(const GemmProblem& problem, const GemmTiling& tiling, const Machine& machine,
                     const Epilogue* epilogue = nullptr);

/// Up to `count` tilings in order of predicted cycles. Refuses pins that no tiling meets, and a
/// problem of which none can be priced.
std::vector<GemmCandidate> search_gemm(const GemmProblem& problem, const Machine& machine,
                                       const GemmPins& pins = {}, Count count = 1,
                                       const Epilogue* epilogue = nullptr);

}  // namespace tpusim
