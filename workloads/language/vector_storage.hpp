#pragma once

#include <array>

#include "workloads/language/layouts.hpp"
#include "workloads/language/lifetimes.hpp"
#include "workloads/vector/code.hpp"

// A register holds one chunk of each of some *lines* of a tile, and a line is a chunk high. A run
// takes a tall tile in *bands* of as many lines as a register and L1 have room for.

namespace tpusim::language {

constexpr NumberFormat kHomeFormat = NumberFormat::fp32;
constexpr Count kHomeWords = 2;

/// What a descriptor is set to.
struct DescriptorUse {
    /// Innermost first, with no loop of one step.
    Strides strides;
    /// The words that its base moves by from one band to the next.
    Count band_step = 0;
    /// Its base is an address outside the vector L1, which is set for each use.
    bool points_outside = false;
    int descriptor = 0;
};

/// A tile in the vector L1, as rows of blocks. A row-major one has blocks of one chunk.
struct L1Tile {
    NumberFormat format = kHomeFormat;
    Count chunks = 1;
    /// In lines and chunks.
    Extent block;
    /// Its first line serves every line.
    bool one_line = false;
    Count word = 0;
    /// A home that stays in registers has no words.
    std::optional<int> first_register;
    DescriptorUse inside;
    /// For one that is filled or drained.
    std::optional<DescriptorUse> outside;
    /// In memory, from one band to the next.
    Count band_bytes = 0;
    /// A sink that takes the place of a source.
    bool in_place = false;

    [[nodiscard]] Count chunk_words() const { return vec::words_of(vec::kChunk, format); }
    [[nodiscard]] Count block_row_words() const {
        return checked_mul(chunks, block.rows) * chunk_words();
    }
    [[nodiscard]] Count block_rows(Count lines) const { return one_line ? 1 : lines / block.rows; }
    [[nodiscard]] Count word_of(Count chunk) const {
        return word +
               (chunk / block.columns * block.area() + chunk % block.columns) * chunk_words();
    }
};

/// Where one run finds and leaves its tiles.
struct RunFrame {
    Count lines = 1;
    Count bands = 1;
    /// The words that it needs only while it lasts.
    Count first = 0;
    Count words = 0;
    std::map<ValueId, L1Tile> sources;
    /// One for each of the run's.
    std::vector<L1Tile> sinks;
    /// Sources that come from memory. Each group of kFetchGroup has descriptors of its own.
    std::vector<ValueId> fetches;
    /// A bit for each register that holds a home meanwhile.
    unsigned held_registers = 0;
};
constexpr std::size_t kFetchGroup = 4;

class VectorStorage {
public:
    /// It keeps so many registers for passing use, and refuses what does not fit.
    VectorStorage(const TileProgram& program, const Schedule& schedule, const Lifetimes& lifetimes,
                  const TensorViews& views, const Machine& machine, int spare_registers);

    std::vector<RunFrame> frames;
    /// From word 0: a line with each lane's column, and then so many with each lane's row. Absent
    /// where no run needs either.
    std::optional<Count> ramp_lines;
    /// All that each descriptor is set to.
    std::array<std::vector<DescriptorUse>, vec::kDescriptors> descriptors;
};

/// Numbers the descriptors of the frames. Those of inner loops get descriptors to themselves.
void assign_descriptors(VectorStorage& storage, const TileProgram& program,
                        const Schedule& schedule);

/// The runs, those in the deepest loops first.
std::vector<std::size_t> runs_by_depth(const TileProgram& program, const Schedule& schedule);

}  // namespace tpusim::language
