#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "workloads/huggingface/expression.hpp"

namespace tpusim::hf {

struct Formula {
    std::string text;
    Expression value;
};

/// Says `message` of a config for which `condition` holds in any layer.
struct Remark {
    Formula condition;
    std::string message;
};

/// What the keys of one `model_type` mean: an entry of families.yaml, over those that it extends.
struct Family {
    std::string name;
    /// For keys that a config leaves out.
    std::map<std::string, Json> defaults;
    /// Another name that a config may give a key.
    std::map<std::string, std::string> aliases;
    /// Names for parts of formulas.
    std::map<std::string, Formula> let;
    /// The members of ModelConfig.
    std::map<std::string, Formula> fields;
    std::vector<Remark> refusals;
    std::vector<Remark> notes;
    /// Keys that change no size and no work. A `*` at either end stands for any text.
    std::vector<std::string> ignored;
    /// For a model of text and images: the family of a `text_config` that names none.
    std::string text_family;
};

std::optional<Family> find_family(const std::string& model_type);
/// The family whose classes have this name, as `DeepseekV3ForCausalLM` is `deepseek_v3`'s.
std::optional<Family> family_of_class(const std::string& class_name);
/// An entry that a config brings itself. It extends `base` unless it says otherwise.
Family own_family(const Json& entry, const std::string& name, const std::string& base);
std::vector<std::string> family_names();

/// The text of families.yaml, which the build embeds.
std::string_view families_text();

}  // namespace tpusim::hf
