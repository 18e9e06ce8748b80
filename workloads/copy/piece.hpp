#pragma once

#include "workloads/copy/tiles.hpp"

namespace tpusim {

/// The tiles of a box that a vector core holds at once. Each operand is read or written in the
/// order of its own memory, so that requests are long, and the tiles change their order in L1.
class CopyPiece {
public:
    /// Takes up to `most_tiles` out of `loops`, which keep the rest. With two `buffers`, one piece
    /// arrives during the work on another.
    CopyPiece(TileBox tiles, std::vector<BoxLoop>& loops, Count most_tiles, Count buffers,
              const Machine& machine);

    [[nodiscard]] bool fits() const;
    [[nodiscard]] Count tiles() const { return CopyBox{{}, loops_}.trips(); }
    /// An operand's memory has the descriptor of its number.
    void describe_walks(Nest& nest) const;
    /// Sets the predicates.
    void prepare(Code& code) const;
    void fill(Code& code, Count buffer) const;
    /// Ends with the drain.
    void work(Code& code, Count buffer) const;

private:
    /// An operand of the piece.
    struct Held {
        Strides memory;
        /// In L1: the words of one buffer, the step of each of `loops_`, and that of a transposed
        /// tile's chunks.
        Count words = 0;
        std::vector<Count> steps;
        Count chunk_step = 0;
        Count first_word = 0;
        /// Over the tiles of one register.
        Strides in_l1;
        int descriptor = 0;
    };

    void arrange();
    [[nodiscard]] Held held_operand(std::size_t operand) const;
    /// Takes a factor of the operand's innermost loop that has one which fits.
    bool grow_along(std::size_t operand, std::vector<BoxLoop>& loops, Count most_tiles);
    [[nodiscard]] int l1_descriptor(const Strides& walk);
    [[nodiscard]] Count word_of(std::size_t operand, Count buffer) const;
    [[nodiscard]] bool has_spread() const;
    void set_predicate(Code& code, int predicate,
                       const std::function<bool(Count lane)>& holds) const;
    void work_on_register(Code& code, Count buffer, Count number) const;
    void transpose(Code& code, Count buffer) const;

    TileBox tiles_;
    Count buffers_;
    const Machine& machine_;
    /// The target's innermost first. A register holds the first `register_loops_` of them.
    std::vector<BoxLoop> loops_;
    std::size_t register_loops_ = 0;
    Count register_tiles_ = 1;
    std::vector<Held> held_;
    /// The walks of the descriptors after the operands' own.
    std::vector<Strides> l1_walks_;
    int mask_descriptor_ = 0;
    int dense_descriptor_ = 0;
    /// The drain can send the words as the fill left them.
    bool untouched_ = false;
    Count words_ = 0;
};

}  // namespace tpusim
