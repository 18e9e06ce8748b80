#pragma once

#include <span>

#include "workloads/huggingface/pass_writer.hpp"

namespace tpusim::hf {

/// Writes an encoder or a decoder: its input, its layers and its head, in that order.
class StackWriter {
public:
    StackWriter(Workload& workload, const ModelConfig& model, Pass pass)
        : writer_(workload, std::move(pass)), model_(model) {}

    void embed(InputKind input);
    /// Unless it writes `all`, the first layer runs, and then one of each kind for all its like.
    void add_layers(std::span<const LayerConfig> layers, bool all);
    /// The result of the last layer, after the final norm.
    TensorId finish();
    void add_head(TensorId x);

private:
    using Block = TensorId (*)(PassWriter&, const ModelConfig&, const LayerConfig&, TensorId);

    TensorId look_up(const std::string& name, Count rows, Count width);
    TensorId embed_image();
    TensorId embed_audio();
    void add_layer(const LayerConfig& layer, const std::string& name, Count repeats);
    void add_block(Block block, const LayerConfig& layer);
    TensorId norm(const std::string& name, TensorId x) {
        return writer_.norm(model_.norm, name, x);
    }
    /// The norm of the residual stream, which takes in what is pending in the same kernel.
    TensorId norm_of_stream();
    void add_pending();

    PassWriter writer_;
    const ModelConfig& model_;
    TensorId stream_ = 0;
    /// A block's result that is yet to be added to the stream.
    std::optional<TensorId> pending_;
};

}  // namespace tpusim::hf
