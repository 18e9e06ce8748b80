#pragma once

#include <functional>
#include <optional>

#include "workloads/attention/attention.hpp"
#include "workloads/vector/code.hpp"

namespace tpusim {

/// A tile of queries against one block of keys after another, on an interlocked cluster and its
/// vector core. A register holds 16 columns of every query, so the running maximum, sum and output
/// stay in registers; of a wide output, the rest waits in the vector L1. The array sweeps the next
/// block's scores and the last block's weights while the vector core works on this one.
class FlashTile {
public:
    /// The descriptors that the caller points at memory.
    enum Descriptor : std::uint8_t { kRead, kWritten };

    /// A mask has a word for each query, with the last column that it sees. With `both_ends`, a
    /// second such table follows, with the last column before those that it sees; any step may then
    /// have a mask, which runs of their own apply.
    enum class Masks : std::uint8_t { none, first_step, both_ends };
    struct Mask {
        /// Among those of all masks.
        Affine word;
        bool hides_later = true;
        bool hides_earlier = false;
    };

    struct Shape {
        Count queries = 1;
        /// A block is `cluster.subtile` square.
        Count key_blocks = 1;
        Masks masks = Masks::none;
        /// The output is fp32, and is followed by the base-2 logarithm of each query's total
        /// weight.
        bool partial = false;
        /// The queries are heads of one token. The output goes chunk by chunk, and not in blocks.
        bool gathered = false;
        /// Gathered queries may be those of several KV heads, whose keys lie side by side. A query
        /// is then zero in the other heads' columns, and drops their products.
        Count kv_heads = 1;
        /// The words of all tiles' queries, where hold_queries() brings them at the start.
        Count held_words = 0;
        /// The tile works out one of so many parts of the values' columns.
        Count value_parts = 1;
        /// Latent keys stay in L1 to serve as values, in this many buffers. Their values are cut
        /// into segments of columns, and each is filled anew as soon as it has been swept.
        Count key_buffers = 2;
        Count segments = 1;
    };

    FlashTile(const Compilation& compilation, const Attention& attention, Shape shape);

    [[nodiscard]] bool fits(Count mask_words) const;
    /// Whether the output needs more registers than there are, at 16 columns each.
    [[nodiscard]] bool is_wide() const;
    [[nodiscard]] bool gathers_blocks() const;
    [[nodiscard]] NumberFormat format() const { return format_; }
    [[nodiscard]] NumberFormat cache_format() const { return cache_format_; }
    [[nodiscard]] const Shape& shape() const { return shape_; }
    [[nodiscard]] Count query_blocks() const { return gm_; }
    [[nodiscard]] Count head_blocks() const { return db_; }
    /// Those of the tile's part of a value.
    [[nodiscard]] Count value_blocks() const { return vb_; }
    [[nodiscard]] Count block_chunks() const { return block_chunks_; }
    [[nodiscard]] Count block_words() const { return edge_ * block_chunks_; }
    [[nodiscard]] Count held_word() const { return held_word_; }

    /// So many blocks of columns, from this one on, of the tile's queries or of a step's keys.
    using Columns = std::function<Window(Count first, Count blocks)>;

    /// Adds what runs once on each unit. A query's word of a mask is `mask_step` after the last.
    void setup(Nest& nest, const std::optional<Stored>& masks, Count mask_step) const;
    /// Either brings the queries to side A: fills, or the vector core, along kRead. That walks them
    /// chunk by chunk, or else block by block, with the heads that fill the last block.
    void fill_queries(Nest& nest, const Columns& from) const;
    void gather_queries(Nest& nest) const;
    /// In the setup, reads every query along kRead, head by head, ahead of any key. A later read
    /// would queue behind the keys in flight. kRead then walks L1, from held_word() on.
    void hold_queries(Nest& nest) const;

    struct Steps {
        /// The very first step is always here.
        std::vector<Mask> leading;
        Affine unmasked;
        std::vector<Mask> trailing;
        /// How many steps the unit has taken before, or 0.
        Affine turn;
        std::function<Columns(const Affine& step)> keys;
        std::function<Window(const Affine& step)> values;
        /// Where the first query's bias lies, and the bytes to the next query's, which may be 0.
        std::function<Affine(const Affine& step)> bias;
        Count bias_stride = 0;
        Count mask_step = 1;
    };
    /// Ends by writing the output along kWritten, from address `to`.
    void attend(Nest& nest, const Steps& steps, const Affine& to) const;

private:
    /// kMask also walks a bias in L1. kFeed also walks one in memory, and the spilled output.
    enum OwnDescriptor : std::uint8_t {
        kMask = kWritten + 1,
        kScores,
        kProducts,
        kWeights,
        kOutput,
        kFeed
    };
    static constexpr NumberFormat kWide = NumberFormat::fp32;
    /// A chunk of fp32. One of a 16-bit format is a word.
    static constexpr Count kWideWords = 2;

    /// Columns of the keys that are filled and swept together.
    struct Segment {
        Count first;
        Count blocks;
    };
    [[nodiscard]] std::vector<Segment> segments() const;
    [[nodiscard]] Bytes l1_bytes(Count weight_buffers) const;
    /// Of the vector L1.
    [[nodiscard]] Count query_words() const;
    [[nodiscard]] Count output_words() const;
    void lay_out_vector_l1();

    [[nodiscard]] Place weights_place(const Affine& turn, Count unit) const;
    [[nodiscard]] Place keys_place(const Affine& turn, Count first_block) const;
    [[nodiscard]] Place values_place(const Affine& turn) const;
    void fill_keys(Nest& nest, const Steps& steps, const Affine& step) const;
    void fill_values(Nest& nest, const Steps& steps, const Affine& step) const;
    void add_sweep(Nest& nest, Gemm gemm) const;
    void sweep_scores(Nest& nest, const Affine& turn) const;
    void sweep_values(Nest& nest, const Affine& turn) const;
    void point_feed(Nest& nest, Count words, const Place& base) const;
    void run_softmax(Nest& nest, const Steps& steps, const Affine& step, Count pc,
                     const Mask* mask) const;
    void run_on_products(Nest& nest, Count pc) const;

    /// The L1 words of `chunks` chunks of every query, in rows of `blocks` blocks.
    [[nodiscard]] Strides column_walk(Count blocks, NumberFormat format, Count chunks = 1) const;
    [[nodiscard]] Strides own_products_walk() const;
    [[nodiscard]] Count column_word(Count chunk, NumberFormat format) const;

    /// The output is cut into slices of `packed_` chunks, each of which takes a register or spills.
    static Count output_registers();
    [[nodiscard]] Count slices() const { return value_chunks_ / packed_; }
    [[nodiscard]] Count slice_words() const { return packed_ * shape_.queries * kWideWords; }
    [[nodiscard]] Count spilled_word(Count slice) const;
    void write_code();
    Count start_run(Count chunks = 1);
    void write_clearing();
    Count write_adjustment();
    Count write_hiding(bool earlier);
    Count write_softmax(bool first);
    void write_accumulation();
    Count write_finish();
    Count write_gather();
    Count write_block_gather();

    const Machine& machine_;
    const Attention& attention_;
    Shape shape_;
    NumberFormat format_;
    NumberFormat cache_format_;
    bool takes_heads_;
    /// Scores are scaled, capped and biased in a run of their own.
    bool adjusts_;
    bool keys_are_values_;
    Count edge_;
    Count block_chunks_;
    Count gm_;
    /// The blocks of one head's key and value, and of those of all the tile's KV heads.
    Count db_;
    Count vb_;
    Count wide_;
    Count values_wide_;
    /// The blocks of values that one sweep takes.
    Count swept_;
    Count value_chunks_;
    Count packed_ = 1;
    Count weight_buffers_ = 2;
    // In the vector core's L1, after the scores. Gathered queries and the output pass through the
    // products' words, and a bias through the weights'.
    Count products_word_ = 0;
    Count weights_word_ = 0;
    Count spill_word_ = 0;
    Count held_word_ = 0;
    Count mask_word_ = 0;
    Code code_;
    struct Entries {
        Count clear, adjust, hide_later, hide_earlier, first, later, accumulate, finish, gather,
            hold;
        /// For each segment and each row of blocks.
        std::vector<Count> feeds;
    } entries_{};
};

}  // namespace tpusim
