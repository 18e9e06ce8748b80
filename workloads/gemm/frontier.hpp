#pragma once

#include <array>
#include <limits>
#include <optional>
#include <vector>

#include "workloads/gemm/bound.hpp"
#include "workloads/gemm/space.hpp"

namespace tpusim {

/// The arrangements that a search has yet to price, in the order of their promise. An arrangement
/// is expected to be as far over its bound as the nearest one that has been priced, and the less
/// so, the further away that is. So the model itself says where the bound is too hopeful.
class Frontier {
public:
    /// `space` and `bound` must outlive it.
    Frontier(const TilingSpace& space, const GemmBound& bound, bool grids_only);

    struct Arrangement {
        GemmTiling tiling;
        /// In cycles.
        double bound = 0;
    };
    /// Removes the most promising of those whose bound is under `cycles`.
    std::optional<Arrangement> take(double cycles);
    /// Removes the one of those that is most like `tiling`.
    std::optional<Arrangement> take_nearest(const GemmTiling& tiling, double cycles);
    /// Takes in what one of them was priced at.
    void learn(const Arrangement& arrangement, double cycles);

private:
    /// The logarithms of the sizes by which arrangements differ.
    using Position = std::array<float, 8>;
    struct Known {
        Position position;
        /// Cycles over its bound.
        double excess;
    };
    struct Open {
        Arrangement arrangement;
        Position position;
        /// To the nearest that is known, and that one's excess.
        float distance = std::numeric_limits<float>::infinity();
        double excess = 0;

        void meet(const Known& known);
    };

    static Position position_of(const GemmTiling& tiling);
    static float distance_between(const Position& one, const Position& other);
    [[nodiscard]] double expected(const Open& open) const;
    void open_next_tile();
    Arrangement remove(std::size_t index);

    const TilingSpace& space_;
    const GemmBound& bound_;
    bool grids_only_;
    /// Those whose arrangements are not yet listed, with the least bound last.
    std::vector<std::pair<double, Extent>> tiles_;
    std::vector<Open> open_;
    std::vector<Known> known_;
    double least_excess_ = 0;
};

}  // namespace tpusim
