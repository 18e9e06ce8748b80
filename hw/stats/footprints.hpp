#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "isa/figures/figures.hpp"
#include "isa/machine/interlink.hpp"

namespace tpusim {

/// The distinct bytes that one stage touches at each level.
class Footprints {
public:
    /// A unit's own storage.
    enum class Store : std::uint8_t { l1_a, l1_b, accumulator, vector_l1 };

    void touch_memory(Count mesh, Count address, Bytes size);
    void touch(int unit, Store store, Bytes offset, Bytes size) {
        if (unit >= std::ssize(units_)) units_.resize(unit + 1);
        units_[unit][static_cast<std::size_t>(store)].add(offset, offset + size);
    }
    /// The levels that were touched, and a fresh start.
    std::vector<LevelFigures> take(const Machine& machine);

private:
    /// A bit for each word: memory is touched often, and in no order.
    class WordSet {
    public:
        void add(Count address, Bytes size);
        [[nodiscard]] Bytes size() const;

    private:
        using Page = std::array<std::uint64_t, 512>;
        std::vector<std::unique_ptr<Page>> pages_;
        Count words_ = 0;
    };

    /// Disjoint ranges in order: a unit uses a few buffers over and over.
    class RangeSet {
    public:
        void add(Bytes begin, Bytes end) {
            if (begin < latest_.first || end > latest_.second) insert(begin, end);
        }
        [[nodiscard]] Bytes size() const;

    private:
        void insert(Bytes begin, Bytes end);

        /// The range that last grew, which soon holds a whole ring of buffers.
        std::pair<Bytes, Bytes> latest_;
        std::vector<std::pair<Bytes, Bytes>> ranges_;
    };

    struct Memories {
        WordSet gmem;
        WordSet on_chip;
    };
    std::array<Memories, interlink::kMostMeshes> meshes_;
    std::vector<std::array<RangeSet, 4>> units_;
};

}  // namespace tpusim
