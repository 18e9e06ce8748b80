#pragma once

#include <optional>
#include <vector>

#include "workloads/build/compilation.hpp"

namespace tpusim {

/// `attention_prefill`, `attention_decode`, and latent attention in its absorbed form.
std::vector<Kernel> attention_kernels();
/// `rotary` and `cache_append`.
Kernel rotary_kernel();
Kernel cache_append_kernel();

/// The most queries or keys of a GPU's flash tile, as FlashAttention takes.
constexpr Count kTallestTile = 128;
/// The same on any machine. A mask counts a tile's chunks in bf16, which is exact up to 256.
constexpr Count kMostTileKeys = 4096;

/// A call of attention. Each row of q, k, v and the output is one token, with its heads side by
/// side.
struct Attention {
    explicit Attention(const Call& call);

    /// The keys that a query sees, both ends included.
    struct Visible {
        Count first;
        Count last;
    };
    /// What is added to the scores. Each size is 1 where one entry serves all.
    struct Bias {
        TensorId tensor;
        Count batch;
        Count heads;
        Count rows;
    };

    Count batch;
    /// Of one sequence. The queries are those of its last tokens.
    Count queries;
    Count keys;
    Count kv_heads;
    /// The query heads that share one KV head.
    Count group;
    Count head_size;
    Count value_size;
    bool causal;
    /// Each is 0 where it hides no key.
    Count window = 0;
    Count chunk = 0;
    /// A value is the start of its key, and `v` is `k`.
    bool latent;
    bool fp8_cache;
    /// What the scores are multiplied by.
    double gain;
    /// A score s becomes `softcap tanh(s / softcap)`; 0 is none.
    double softcap;
    TensorId q;
    TensorId k;
    TensorId v;
    TensorId output;
    std::optional<Bias> bias;

    [[nodiscard]] Count heads() const { return checked_mul(kv_heads, group); }
    [[nodiscard]] bool hides_keys() const { return causal || window > 0 || chunk > 0; }
    /// How large a score is on inputs of size 1, or 1 if it is less.
    [[nodiscard]] double score_size() const;
    /// Under a causal mask, `last` goes on past the keys for the padding after the last query.
    [[nodiscard]] Visible visible(Count query) const;
    /// The pairs of a query and a key that it sees, in one head of one sequence.
    [[nodiscard]] Count pairs() const;
};

/// The columns of the blocks that hold a head of this size.
inline Count head_pitch(Count size, const Machine& machine) {
    return round_up(size, machine.cluster.subtile);
}

Reference attention_reference(const Call& call, const InputValues& inputs, const Machine& machine);

/// These keep the scores on the chip. They give false, and add nothing, where no tile fits.
bool lower_flash_prefill(Compilation& compilation, const Attention& attention);
bool lower_flash_decode(Compilation& compilation, const Attention& attention);
/// Two GEMMs and a softmax, through memory.
void lower_staged_attention(Compilation& compilation, const Attention& attention);

}  // namespace tpusim
