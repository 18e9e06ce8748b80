#pragma once

#include <array>
#include <vector>

#include "workloads/gemm/search.hpp"

namespace tpusim {

/// The tilings of one GEMM that meet the pins, in three levels. A tile has *arrangements*: its
/// split, who shares each fill, and what stays in L1. An arrangement has the choices below.
class TilingSpace {
public:
    /// Refuses a pinned tile that is not made of whole blocks.
    TilingSpace(const GemmProblem& problem, const Machine& machine, const GemmPins& pins,
                const Epilogue* epilogue);

    /// In sub-tiles.
    [[nodiscard]] std::vector<Extent> tiles() const;
    /// They have no step yet, and may not fit.
    [[nodiscard]] std::vector<GemmTiling> arrangements(Extent tile, bool grids_only) const;
    /// Whether only grids of cores are to be priced, if any fits.
    [[nodiscard]] bool needs_grid() const;

    struct Fitted {
        GemmTiling tiling;
        /// Why the machine cannot run it with any step.
        std::optional<std::string> objection;
    };
    /// An arrangement with ordinary choices, and a step that is long or short as that of `like` is.
    [[nodiscard]] Fitted fitted(GemmTiling tiling, const GemmTiling* like) const;

    /// Why the smallest tile does not fit, for where nothing does.
    [[nodiscard]] std::string refusal() const;

    enum class Choice : std::uint8_t { order, step, units, buffers };
    static constexpr std::array kChoices = {Choice::order, Choice::step, Choice::units,
                                            Choice::buffers};
    /// The tilings that fit, and differ from this one in one choice.
    [[nodiscard]] std::vector<GemmTiling> vary(const GemmTiling& tiling, Choice choice) const;

private:
    [[nodiscard]] GemmCounts counts_of(GemmTiling tiling) const;
    [[nodiscard]] bool may_turn(const GemmTiling& tiling) const;
    [[nodiscard]] std::vector<Count> tile_sides(Count size, Count span,
                                                std::optional<Count> pin) const;
    [[nodiscard]] std::vector<Count> splits(const GemmTiling& tiling) const;
    [[nodiscard]] std::vector<Extent> teams(const GemmCounts& counts) const;
    [[nodiscard]] Count resident_strip(const GemmTiling& tiling) const;
    [[nodiscard]] std::vector<Count> bands(const GemmTiling& tiling) const;
    [[nodiscard]] Count units_under_power_limit(const GemmTiling& tiling) const;
    [[nodiscard]] bool operands_exceed_cache() const;
    [[nodiscard]] Count line_entries() const;
    [[nodiscard]] Bytes slice_bytes(const GemmTiling& tiling) const;
    [[nodiscard]] Count ordinary_step(const GemmTiling& tiling) const;
    [[nodiscard]] std::vector<Count> steps(const GemmTiling& tiling) const;
    [[nodiscard]] GemmTiling pinned(GemmTiling tiling) const;
    [[nodiscard]] GemmTiling with_step(GemmTiling tiling, Count step) const;
    [[nodiscard]] std::optional<std::string> objection(const GemmTiling& tiling) const;

    const GemmProblem& problem_;
    const Machine& machine_;
    const GemmPins& pins_;
    const Epilogue* epilogue_;
    Count k_entries_;
    Extent grid_;
};

}  // namespace tpusim
