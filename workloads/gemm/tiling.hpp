#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workloads/build/tensor_layout.hpp"

namespace tpusim {

/// `batch` times C[m,n] = A[m,k] W[n,k]^T.
struct GemmProblem {
    Count batch = 1;
    Count m = 1;
    Count n = 1;
    Count k = 1;
    /// In memory.
    NumberFormat a_format = NumberFormat::fp16;
    NumberFormat w_format = NumberFormat::fp16;
    NumberFormat c_format = NumberFormat::fp16;
    /// An implicit convolution sums one product for each tap. A tap reads A from this many rows
    /// further down, against the next k columns of W, padded to whole entries. Empty otherwise.
    std::vector<Count> taps;
    /// With taps, the rows of each matrix of A.
    Count image_rows = 0;
    /// An operand is already in memory, so padding its k would take a copy.
    bool has_computed_operand = false;
    /// Which tensors are in the scratchpad or the staging store.
    struct OnChip {
        bool a = false;
        bool w = false;
        bool c = false;
        bool residual = false;
        [[nodiscard]] bool operand(Side side) const { return side == Side::a ? a : w; }
        bool operator==(const OnChip&) const = default;
    } on_chip;
    /// With taps, where A is already in memory: the rows from one strip of its columns to the next,
    /// and from one matrix to the next. Otherwise the host packs it.
    Count strip_rows = 0;
    Count matrix_rows = 0;
    /// Above 0, C lies in strips of at least so many rows, with its matrices side by side. That
    /// takes an epilogue.
    Count c_strip_rows = 0;
    /// What its epilogue reads.
    struct Fused {
        bool bias = false;
        bool residual = false;
        bool mask = false;
        bool operator==(const Fused&) const = default;
    } fused;
    bool operator==(const GemmProblem&) const = default;
};

/// A tap's entries lie along k at a stride, which only a strided window can fill together.
inline bool steps_by_one_entry(const GemmProblem& problem, const Machine& machine) {
    return !problem.taps.empty() && !machine.core().strided_windows;
}

/// Every choice that shapes a GEMM's program. The tiles of operand `inner` are the ones that
/// neighbouring instances differ in; they have a tile of the other, outer, operand in common.
struct GemmTiling {
    /// A tile of C in sub-tiles, and a step along k in entries.
    Count gm = 1;
    Count gn = 1;
    Count nk = 1;
    /// The steps that L1 holds at once.
    Count buffers = 2;
    /// The units that share the k of one tile.
    Count split = 1;
    Side inner = Side::a;
    /// The inner tiles that are walked before the next outer one; 0 is all.
    Count band = 0;
    /// The neighbouring instances that read their outer tile once between them.
    Count multicast = 1;
    /// Above 0, an instance keeps its inner tile in L1, all of k, for this many outer tiles.
    Count resident = 0;
    /// The most clusters to use; 0 is all.
    Count units = 0;
    /// The instances, one from each of so many teams, that read their inner tile once between them.
    /// With `multicast` they make a grid of cores, which shares along its rows and its columns.
    Count cross = 1;

    /// The cores that must run together.
    [[nodiscard]] Count block() const { return checked_mul(multicast, cross); }
    /// How many read each fill of one side once between them.
    [[nodiscard]] Count sharers(Side side) const { return side == inner ? cross : multicast; }
    bool operator==(const GemmTiling&) const = default;
};

/// The counts that follow from a tiling.
struct GemmCounts {
    GemmCounts(const GemmProblem& problem, const GemmTiling& tiling, const Machine& machine);

    /// Tiles of one C, padded to whole bands, teams and strips.
    Count inner_tiles;
    Count outer_tiles;
    Count band;
    /// The outer tiles of one instance.
    Count strip;
    Extent tiles;
    /// Entries of k in one split of one tap: whole steps, then a shorter one.
    Count k_entries;
    Count whole_steps;
    Count last_entries;
    Count taps;
    Count instances;
    Count cores;

    /// Of one tile, over all taps.
    [[nodiscard]] Count steps() const { return taps * (whole_steps + (last_entries > 0 ? 1 : 0)); }
};

/// With an epilogue, only the clusters that have a vector core to pair with.
Count usable_clusters(const Machine& machine, bool has_epilogue);

/// One side's buffers in L1, in entries.
struct L1Ring {
    Count depth = 1;
    Count pitch = 0;
};
L1Ring l1_ring(Side side, const GemmProblem& problem, const GemmTiling& tiling,
               const Machine& machine);

/// The format that the array multiplies.
NumberFormat array_format(const GemmProblem& problem, const Machine& machine);
/// An entry of one side in L1.
Bytes held_entry_bytes(Side side, const GemmProblem& problem, const Machine& machine);

/// On in-order cores, teams of `size` clusters that have a memory port in common, one after
/// another.
std::vector<Coord> teams_by_port(const Machine& machine, Count size);

/// Why the machine cannot run this tiling; nothing where it can.
std::optional<std::string> misfit(const GemmProblem& problem, const GemmTiling& tiling,
                                  const Machine& machine);

/// The flags of `tpusim compile` that pin this tiling.
std::string tiling_flags(const GemmTiling& tiling, const Machine& machine);

}  // namespace tpusim
