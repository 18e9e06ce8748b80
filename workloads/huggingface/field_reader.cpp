#include "workloads/huggingface/field_reader.hpp"

#include <algorithm>
#include <cmath>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"

namespace tpusim::hf {
namespace {

constexpr Count kLargestSize = Count{1} << 31;
constexpr int kDeepestFormula = 8;

/// In the order of each field's enum. Its formula may use them without quotes.
const std::vector<std::string>& words_of(const std::string& field) {
    static const std::vector<std::string> no_words;
    static const std::map<std::string, std::vector<std::string>> all = {
        {"kind", {"decoder", "encoder", "encoder_decoder"}},
        {"norm", {"rms", "layer"}},
        {"norm_place", {"before", "around", "output", "after"}},
        {"input", {"tokens", "image", "audio"}},
        {"position_bias", {"none", "alibi", "relative"}},
        {"head", {"none", "language", "sequence_classes", "token_classes"}},
        {"qk_norm", {"none", "shared", "each_head", "whole", "unweighted"}}};
    const auto found = all.find(field);
    return found == all.end() ? no_words : found->second;
}

bool key_matches(std::string_view pattern, std::string_view key) {
    const bool any_start = pattern.starts_with('*');
    if (any_start) pattern.remove_prefix(1);
    const bool any_end = pattern.ends_with('*');
    if (any_end) pattern.remove_suffix(1);
    if (any_start && any_end) return key.find(pattern) != std::string_view::npos;
    if (any_start) return key.ends_with(pattern);
    return any_end ? key.starts_with(pattern) : key == pattern;
}

}  // namespace

Json FieldReader::config_value(const std::string& key) {
    const Json* given = config_.find(key);
    read_.insert(key);
    if (const auto alias = family_.aliases.find(key); alias != family_.aliases.end()) {
        read_.insert(alias->second);
        if (given == nullptr) given = config_.find(alias->second);
    }
    if (given != nullptr) return *given;
    const auto preset = family_.defaults.find(key);
    if (preset == family_.defaults.end()) return {};
    if (preset->second.kind() == Json::Kind::number && key != "max_position_embeddings" &&
        !key.ends_with("_interval") && !key.ends_with("_pattern") && preset->second.real() > 1) {
        defaulted_.insert(fmt::format("{}={}", key, preset->second.text()));
    }
    return preset->second;
}

Json FieldReader::named(const std::string& name, const std::string& field) {
    constexpr std::string_view kFieldPrefix = "model.";
    if (std::ranges::count(words_of(field), name) > 0) return name;
    if (name == "i") return layer_;
    if (name == "encoder") return in_encoder_;
    if (name == "task") return task_;
    if (name == "task_class") return task_class_;
    if (name.starts_with(kFieldPrefix)) return value_of(name.substr(kFieldPrefix.size()));
    const auto part = family_.let.find(name);
    return part == family_.let.end() ? config_value(name) : evaluate(part->second, "");
}

Json FieldReader::evaluate(const Formula& formula, const std::string& field) {
    if (++depth_ > kDeepestFormula) refuse("its formulas refer to each other without end");
    const Names names = [&](const std::string& name) { return named(name, field); };
    Json value = depth_ > 1 ? formula.value(names)
                            : refusing_at([&] { return fmt::format("in {}", formula.text); },
                                          [&] { return formula.value(names); });
    --depth_;
    return value;
}

Json FieldReader::value_of(const std::string& field) {
    const auto formula = family_.fields.find(field);
    if (formula == family_.fields.end()) refuse("a model has no field '{}'", excerpt(field));
    return evaluate(formula->second, field);
}

void FieldReader::refuse_value(const std::string& field, const Json& value,
                               const std::string& wanted) const {
    const std::string& formula = family_.fields.at(field).text;
    const std::string what =
        formula.find(' ') == std::string::npos ? formula : fmt::format("{} ({})", field, formula);
    if (value.is_null()) refuse("{} is missing; add it", what);
    refuse("{} is {}; it must be {}", what, excerpt(value.compact()), wanted);
}

Count FieldReader::size(const std::string& field, Count least) {
    const Json value = value_of(field);
    const double number = parse_real(value.text()).value_or(-1);
    if (number != std::floor(number) || number < static_cast<double>(least) ||
        number > static_cast<double>(kLargestSize)) {
        refuse_value(field, value,
                     fmt::format("a whole number from {} to {}", least, grouped(kLargestSize)));
    }
    return static_cast<Count>(number);
}

double FieldReader::real(const std::string& field) {
    const Json value = value_of(field);
    const double number = parse_real(value.text()).value_or(-1);
    if (number < 0) refuse_value(field, value, "a number, 0 or more");
    return number;
}

bool FieldReader::flag(const std::string& field) {
    const Json value = value_of(field);
    if (value.kind() == Json::Kind::string || !value.items().empty()) {
        refuse_value(field, value, "true or false");
    }
    return is_true(value);
}

std::string FieldReader::text(const std::string& field) {
    const Json value = value_of(field);
    if (value.kind() != Json::Kind::string) refuse_value(field, value, "a name");
    return lowercase(value.text());
}

std::size_t FieldReader::choice_index(const std::string& field) {
    const Json value = value_of(field);
    const std::vector<std::string>& choices = words_of(field);
    const auto found = std::ranges::find(choices, value.text());
    if (found == choices.end()) refuse_value(field, value, "one of " + join(choices, ", "));
    return found - choices.begin();
}

std::vector<std::string> FieldReader::unread_keys() const {
    std::vector<std::string> unread;
    for (const std::string& key : config_.keys()) {
        const bool ignored = std::ranges::any_of(
            family_.ignored, [&](const std::string& pattern) { return key_matches(pattern, key); });
        if (ignored || read_.contains(key) || family_.defaults.contains(key)) continue;
        if (is_true(config_[key])) unread.push_back(excerpt(key));
    }
    return unread;
}

}  // namespace tpusim::hf
