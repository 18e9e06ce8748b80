#pragma once

#include <set>
#include <string>

#include "workloads/graph/workload.hpp"
#include "workloads/huggingface/model_config.hpp"
#include "workloads/split/plan.hpp"

namespace tpusim::hf {

/// One way through a stack of layers.
struct Pass {
    /// Starts the names of its calls, where a workload has several passes.
    std::string prefix;
    /// The sequences of one micro-batch of one replica, and of them all.
    Count batch = 1;
    Count whole_batch = 1;
    Split split;
    /// Of each sequence; 1 in a decode step.
    Count tokens = 1;
    /// The decode steps that it stands for, or 0. The first has a context of `context`.
    Count steps = 0;
    Count context = 0;
    /// An encoder's tokens see each other, and keep no cache.
    bool causal = true;
    bool fp8_cache = false;
    /// For cross-attention: the encoder's tokens, and its result if this workload computes it.
    Count source_length = 0;
    std::optional<TensorId> source;
    std::string routing;
    Count seed = 1;
    /// For its collectives. The algorithm and the protocol pin only the all-reduces.
    std::string library;
    std::string algorithm;
    std::string protocol;

    [[nodiscard]] bool decodes() const { return steps > 0; }
    [[nodiscard]] Count rows() const { return checked_mul(batch, tokens); }
};

inline std::string norm_kernel(NormKind kind) {
    return kind == NormKind::rms ? "rmsnorm" : "layernorm";
}

/// Adds the calls of one pass to a workload, and says in `plan` how they are part of the whole
/// model's. Its tensors are matrices with a row for each token.
class PassWriter {
public:
    PassWriter(Workload& workload, SplitPlan& plan, Pass pass)
        : workload_(workload), plan_(plan), pass_(std::move(pass)) {}

    [[nodiscard]] const Pass& pass() const { return pass_; }
    void set_source(TensorId source) { pass_.source = source; }
    /// Later calls share this line of the report, and run at this place in each step.
    void enter(const std::string& block, const LayerPlace& place);

    [[nodiscard]] Count height(TensorId x) const { return workload_.tensors[x].shape.front(); }
    [[nodiscard]] Count width(TensorId x) const { return workload_.tensors[x].shape.back(); }
    TensorId input(const std::string& name, Shape shape);
    /// It gains the block's name, line and repeats. Its operator is its name, unless it has one.
    TensorId call(CallRequest request);
    Call& last_call() { return workload_.calls.back(); }

    struct Linear {
        Count n = 0;
        bool bias = false;
        bool quantised = false;
        std::string activation = "none";
    };
    TensorId linear(const std::string& name, TensorId x, const Linear& linear);
    /// A chip has some of the outputs, which replace `linear.n`.
    TensorId linear_to(const HeldAxis& outputs, const std::string& name, TensorId x, Linear linear);
    /// `x` has some of the inputs, so the result is partial.
    TensorId linear_from(const HeldAxis& inputs, const std::string& name, TensorId x,
                         const Linear& linear);
    TensorId norm(NormKind kind, const std::string& name, TensorId x);
    TensorId combine(const std::string& kernel, const std::string& name, TensorId x, TensorId z);

    /// This chip's sequences, with `each` rows or elements for each.
    [[nodiscard]] HeldAxis sequences(Count each) const;
    /// An input is this part of the whole's of the same name.
    Shard& shard(TensorId input, std::vector<HeldAxis> axes);
    /// The same for an operand of the last call, if it has that one.
    void shard_operand(const std::string& operand, std::vector<HeldAxis> axes);
    /// A result must equal the whole's for this chip's sequences. `name` is the whole's call, where
    /// that has another.
    TensorId as_in_whole(TensorId x, const std::string& name = "");
    void set_routes(const std::string& name, std::function<std::vector<Count>()> routes);

    TensorId collective(const std::string& kernel, TensorId x, Count group, Count stride,
                        Dims dims = {});
    /// Says that each chip of the tensor group has one term of a sum.
    TensorId partial(TensorId x);
    /// The sum of a partial tensor's terms; any other is its own.
    TensorId total(TensorId x);
    /// Partial if both are.
    TensorId add(const std::string& name, TensorId x, TensorId z);

    // These move data only where the compiler cannot make them views.
    TensorId reshape(TensorId x, const Shape& shape);
    TensorId slice(TensorId x, std::size_t axis, Count first, Count count);
    TensorId columns(TensorId x, Count first, Count count) { return slice(x, 1, first, count); }
    TensorId concat(TensorId first, TensorId second, Count axis);
    TensorId expand(TensorId x, const Shape& shape);
    /// Of a tensor of three axes.
    TensorId swap_leading_axes(TensorId x);

private:
    TensorId rearrange(CallRequest request);

    Workload& workload_;
    SplitPlan& plan_;
    Pass pass_;
    std::set<TensorId> partial_;
    std::string block_;
    Count repeats_ = 1;
    Count rearrangements_ = 0;
    Count collectives_ = 0;
};

}  // namespace tpusim::hf
