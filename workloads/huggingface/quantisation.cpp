#include "workloads/huggingface/quantisation.hpp"

#include <algorithm>

#include "isa/base/text.hpp"
#include "workloads/huggingface/expression.hpp"

namespace tpusim::hf {
namespace {

const Json& member_or_null(const Json& object, std::string_view key) {
    static const Json null;
    const Json* member = object.find(key);
    return member == nullptr ? null : *member;
}

std::string word_at(const Json& object, std::string_view key) {
    return lowercase(member_or_null(object, key).text());
}

double number_at(const Json& object, std::string_view key, double otherwise) {
    return parse_real(member_or_null(object, key).text()).value_or(otherwise);
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(
        parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

Quantisation fp8_scheme(bool activations) { return {"fp8", NumberFormat::fp8, 8, activations}; }

/// E2M1 with a scale of one byte for each group.
Quantisation fp4_scheme(double group, bool activations) {
    return {group == 16 ? "nvfp4" : "mxfp4", NumberFormat::nvfp4, 4 + 8 / group, activations};
}

/// Integers with a 16-bit scale for each group, or for each row where `group` is not positive.
std::optional<Quantisation> integer_scheme(double bits, double group, bool activations) {
    const double stored = bits + (group > 0 ? 16 / group : 0);
    if (bits == 8) return Quantisation{"int8", NumberFormat::int8, stored, activations};
    if (bits == 4) return Quantisation{"int4", NumberFormat::bfp4, stored, false};
    return std::nullopt;
}

/// The form of compressed-tensors and of NVIDIA's Model Optimizer.
std::optional<Quantisation> grouped_scheme(const Json& groups) {
    if (groups.items().size() != 1) return std::nullopt;
    const Json& group = groups.at(0);
    const std::vector<Json>& targets = member_or_null(group, "targets").items();
    if (std::ranges::any_of(targets, [](const Json& one) { return one.text() != "Linear"; })) {
        return std::nullopt;
    }
    const Json& weights = member_or_null(group, "weights");
    const double bits = number_at(weights, "num_bits", 0);
    const double size = number_at(weights, "group_size", 0);
    const bool activations =
        number_at(member_or_null(group, "input_activations"), "num_bits", 0) == bits;
    if (word_at(weights, "type") != "float") return integer_scheme(bits, size, activations);
    if (bits == 8) return fp8_scheme(activations);
    if (bits == 4 && size > 0) return fp4_scheme(size, activations);
    return std::nullopt;
}

std::optional<Quantisation> scheme_of(const Json& scheme) {
    // The usual groups of each method.
    constexpr double kIntegerGroup = 128;
    constexpr double kBitsAndBytesGroup = 64;
    const std::string method = word_at(scheme, "quant_method");
    const std::string algorithm = word_at(scheme, "quant_algo");
    if (algorithm == "mixed_precision") return std::nullopt;
    if (const Json* groups = scheme.find("config_groups")) return grouped_scheme(*groups);
    if (method == "fp8" || method == "fbgemm_fp8" || algorithm == "fp8") return fp8_scheme(true);
    if (algorithm == "nvfp4") return fp4_scheme(16, true);
    if (method == "mxfp4") return fp4_scheme(32, false);
    if (method == "awq" || method == "gptq") {
        return integer_scheme(number_at(scheme, "bits", 4),
                              number_at(scheme, "group_size", kIntegerGroup), false);
    }
    if (method != "bitsandbytes") return std::nullopt;
    return is_true(member_or_null(scheme, "load_in_4bit"))
               ? integer_scheme(4, kBitsAndBytesGroup, false)
               : integer_scheme(8, 0, true);
}

/// From a module's name, a glob or a regular expression, by the words in it.
Quantisation::Exemption exemption_of(std::string pattern) {
    constexpr std::string_view kLayers = "layers.";
    std::erase(pattern, '\\');
    Quantisation::Exemption exemption;
    if (mentions(pattern, {"vis", "audio", "mtp", "norm", "index", "bias"})) return exemption;
    if (const std::size_t at = pattern.find(kLayers); at != std::string::npos) {
        pattern.erase(0, at + kLayers.size());
        exemption.layer = pattern.substr(0, pattern.find_first_not_of("0123456789"));
        pattern.erase(0, exemption.layer.size());
        exemption.prefix = pattern.starts_with('*');
        if (pattern.find_first_not_of(".*") == std::string::npos) {
            exemption.parts = {true, true, true, true, true};
        }
    }
    pattern.erase(pattern.find_last_not_of(".*$") + 1);
    QuantisedParts& parts = exemption.parts;
    if (mentions(pattern, {"attn", "attention"})) {
        parts.output = !mentions(pattern, {"_proj"}) || mentions(pattern, {"o_proj", "out_proj"});
        parts.qkv = !mentions(pattern, {"o_proj", "out_proj"});
    } else if (mentions(pattern, {"shared_expert"})) {
        parts.shared = !pattern.ends_with("_gate");
    } else if (mentions(pattern, {"experts"})) {
        parts.experts = true;
    } else if (pattern.ends_with("mlp") || pattern.ends_with("feed_forward")) {
        parts.mlp = parts.shared = exemption.whole_mlp = true;
    } else if (mentions(pattern, {"mlp", "feed_forward"}) && mentions(pattern, {"_proj"})) {
        parts.mlp = true;
    }
    return exemption;
}

}  // namespace

QuantisedParts Quantisation::parts_of_layer(Count layer, bool experts_in_mlp) const {
    if (name.empty()) return {};
    const std::string number = std::to_string(layer);
    QuantisedParts parts{true, true, true, true, true};
    for (const Exemption& exemption : exemptions) {
        const bool any_ending = exemption.prefix || exemption.layer.empty();
        if (any_ending ? !number.starts_with(exemption.layer) : number != exemption.layer) continue;
        if (exemption.whole_mlp && experts_in_mlp) parts.experts = false;
        for (const auto part : {&QuantisedParts::qkv, &QuantisedParts::output, &QuantisedParts::mlp,
                                &QuantisedParts::shared, &QuantisedParts::experts}) {
            parts.*part = parts.*part && !(exemption.parts.*part);
        }
    }
    return parts;
}

Quantisation read_quantisation(const Json& scheme, std::vector<std::string>& notes) {
    std::optional<Quantisation> found = scheme_of(scheme);
    if (!found) {
        notes.emplace_back(
            "its quantization_config mixes formats or has an unknown one, and is not modelled: "
            "weights follow --dtype and --weights");
        return {};
    }
    // Checkpoints of this method narrow only their experts.
    if (word_at(scheme, "quant_method") == "mxfp4") {
        found->exemptions.push_back({.parts = {true, true, true, true, false}});
    }
    for (const char* key : {"modules_to_not_convert", "ignore", "ignored_layers", "exclude_modules",
                            "llm_int8_skip_modules"}) {
        for (const Json& pattern : member_or_null(scheme, key).items()) {
            found->exemptions.push_back(exemption_of(lowercase(pattern.text())));
        }
    }
    found->fp8_cache = number_at(member_or_null(scheme, "kv_cache_scheme"), "num_bits", 0) == 8 ||
                       word_at(scheme, "kv_cache_scheme") == "fp8" ||
                       word_at(scheme, "kv_cache_quant_algo") == "fp8";
    return *found;
}

}  // namespace tpusim::hf
