#pragma once

#include <string>

#include "workloads/graph/workload.hpp"
#include "workloads/huggingface/model_config.hpp"

namespace tpusim::hf {

/// One way through a stack of layers.
struct Pass {
    /// Starts the names of its calls, where a workload has several passes.
    std::string prefix;
    Count batch = 1;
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

    [[nodiscard]] bool decodes() const { return steps > 0; }
    [[nodiscard]] Count rows() const { return checked_mul(batch, tokens); }
};

inline std::string norm_kernel(NormKind kind) {
    return kind == NormKind::rms ? "rmsnorm" : "layernorm";
}

/// Adds the calls of one pass to a workload. Its tensors are matrices with a row for each token.
class PassWriter {
public:
    PassWriter(Workload& workload, Pass pass) : workload_(workload), pass_(std::move(pass)) {}

    [[nodiscard]] const Pass& pass() const { return pass_; }
    /// Later calls share this line of the report, and count `repeats` times in each step.
    void enter(const std::string& block, Count repeats = 1);

    [[nodiscard]] Count width(TensorId x) const { return workload_.tensors[x].shape.back(); }
    TensorId input(const std::string& name, Shape shape);
    /// It gains the block's name, line and repeats. Its operator is its name, unless it has one.
    TensorId call(CallRequest request);

    struct Linear {
        Count n = 0;
        bool bias = false;
        bool quantised = false;
        std::string activation = "none";
    };
    TensorId linear(const std::string& name, TensorId x, const Linear& linear);
    TensorId norm(NormKind kind, const std::string& name, TensorId x);
    TensorId combine(const std::string& kernel, const std::string& name, TensorId x, TensorId z);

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
    Pass pass_;
    std::string block_;
    Count repeats_ = 1;
    Count rearrangements_ = 0;
};

}  // namespace tpusim::hf
