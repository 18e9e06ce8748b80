#pragma once

#include <optional>
#include <string>

#include "isa/number/format.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

/// The format in which a checkpoint holds the weights of the calls that are marked `quantised`.
struct CheckpointFormat {
    /// As the checkpoint calls it.
    std::string name;
    /// The nearest of tpusim's formats.
    NumberFormat format = NumberFormat::fp8;
    /// Of a weight, with its share of the scales.
    double bits = 8;
    /// Whether those calls' inputs are narrowed too.
    bool activations = false;
};

/// A model's parameters, by what decides their format.
struct WeightCounts {
    /// Matrices that the checkpoint holds in its narrow format.
    Count quantised = 0;
    /// The other matrices that an array multiplies.
    Count matrices = 0;
    /// Tables, biases and norms.
    Count others = 0;

    [[nodiscard]] Count total() const {
        return checked_add(checked_add(quantised, matrices), others);
    }
};

/// What a reader knows of the whole model, of which a workload's calls show one pass.
struct ModelFacts {
    WeightCounts weights;
    /// Of `weights.matrices`: a head that is also the embedding's table.
    Count tied_weights = 0;
    Count active_parameters = 0;
    Count weight_macs_per_token = 0;
    /// Over all layers, for a token that is inside every window.
    Bytes kv_bytes_per_token;
    /// Of all the sequences at their longest.
    Bytes cache;
    std::optional<CheckpointFormat> checkpoint;
    /// `decode_stages` is the compiler's to fill in.
    Serving serving;
    /// Where there are decode steps, their calls' layers start with this.
    std::string decode_prefix;
};

}  // namespace tpusim
