#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isa/io/json.hpp"
#include "isa/number/format.hpp"

namespace tpusim::hf {

/// Which matrices of a layer the checkpoint holds in its narrow format.
struct QuantisedParts {
    bool qkv = false;
    bool output = false;
    bool mlp = false;
    bool shared = false;
    bool experts = false;
    bool operator==(const QuantisedParts&) const = default;
};

/// A config's `quantization_config`. The embedding, the routers and the head are never narrow.
struct Quantisation {
    /// As the checkpoint calls it, such as "mxfp4"; empty where there is none.
    std::string name;
    /// The nearest of tpusim's formats.
    NumberFormat format = NumberFormat::bf16;
    /// Of a weight, with its share of the scales.
    double bits = 0;
    /// Whether the inputs of those matrices are narrowed too.
    bool activations = false;
    bool fp8_cache = false;

    /// The parts that stay wide, in some layers or in all.
    struct Exemption {
        /// The layer's number; empty for all. With `prefix`, any that starts with these digits.
        std::string layer;
        bool prefix = false;
        QuantisedParts parts;
        /// It names the whole MLP, which in most families holds the experts.
        bool whole_mlp = false;
    };
    std::vector<Exemption> exemptions;

    [[nodiscard]] QuantisedParts parts_of_layer(Count layer, bool experts_in_mlp) const;
};

/// A scheme that it cannot follow gives no quantisation, and a note.
Quantisation read_quantisation(const Json& scheme, std::vector<std::string>& notes);

}  // namespace tpusim::hf
