#pragma once

#include "workloads/huggingface/pass_writer.hpp"

namespace tpusim::hf {

/// Layers that are alike, by their numbers.
using LayerGroup = std::vector<Count>;

/// Writes an encoder or a decoder: its input, its layers and its head, in that order.
class StackWriter {
public:
    /// `layers` are the model's own or its encoder's. Unless it `writes_all`, the first runs, and
    /// then one of each kind for all its like.
    StackWriter(Workload& workload, SplitPlan& plan, const ModelConfig& model,
                const std::vector<LayerConfig>& layers, bool writes_all, Pass pass);

    /// A decoder whose stage is not the encoder's last is sent the encoder's result first.
    void embed(InputKind input);
    void add_layers();
    /// The result of the last layer, after the final norm.
    TensorId finish();
    void add_head(TensorId x);

private:
    using Block = TensorId (*)(PassWriter&, const ModelConfig&, const LayerConfig&, TensorId);

    [[nodiscard]] Count stage_of_layer(Count layer) const;
    [[nodiscard]] LayerPlace place_of(std::map<Count, Count> runs) const;
    /// From each pipeline stage from `first` to before `end`, to the one after it.
    void hand_over(Count first, Count end, bool with_stream);
    /// The chips of a tensor group each hold some rows of a table that `is_shared`.
    TensorId look_up(const std::string& name, Count rows, Count width, bool is_shared);
    TensorId logits_of(TensorId x);
    TensorId embed_image();
    TensorId embed_audio();
    void enter(const LayerGroup& group, const std::string& block);
    /// Its MLP stands for those of `mlps`, and is left out where that is empty.
    void add_layer(const LayerGroup& group, const LayerGroup& mlps);
    void add_block(Block block, const LayerConfig& layer);
    TensorId norm(const std::string& name, TensorId x) {
        return writer_.as_in_whole(writer_.norm(model_.norm, name, x));
    }
    /// The norm of the residual stream, which takes in what is pending in the same kernel.
    TensorId norm_of_stream();
    void add_pending();

    PassWriter writer_;
    const ModelConfig& model_;
    const std::vector<LayerConfig>& layers_;
    /// Of the first of them, among all the model's.
    Count first_layer_;
    bool writes_all_;
    TensorId stream_ = 0;
    /// A block's result that is yet to be added to the stream.
    std::optional<TensorId> pending_;
};

}  // namespace tpusim::hf
