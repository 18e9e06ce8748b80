#include "workloads/huggingface/family.hpp"

#include <algorithm>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/io/yaml.hpp"

namespace tpusim::hf {
namespace {

/// The entry that gives every field its usual value. No config names it.
constexpr std::string_view kRootFamily = "transformer";

const Yaml& family_table() {
    static const Yaml table = Yaml::parse(families_text(), "families.yaml");
    return table;
}

Json default_value(const Yaml& value, const std::string& key) {
    if (value.kind == Yaml::Kind::null) return {};
    const std::string& text = value.scalar(key);
    if (text == "true" || text == "false") return text == "true";
    const std::optional<double> number = parse_real(text);
    return number ? Json(*number) : Json(text);
}

Formula formula_of(const std::string& text, const std::string& what) {
    return {text,
            refusing_at([&] { return excerpt(what); }, [&] { return parse_expression(text); })};
}

void for_each_entry(const Yaml& family, const char* section,
                    const std::function<void(const std::string&, const Yaml&)>& visit) {
    const Yaml* map = family.find(section);
    if (map == nullptr) return;
    if (map->kind != Yaml::Kind::map) refuse("{} must be a map of names to values", section);
    for (std::size_t i = 0; i < map->keys.size(); ++i) visit(map->keys[i], map->items[i]);
}

void apply_entry(const Yaml& entry, const std::string& base, Family& family) {
    entry.allow_only(
        {"extends", "text", "defaults", "aliases", "let", "fields", "refuse", "note", "ignore"});
    const bool is_root = &entry == family_table().find(kRootFamily);
    if (!is_root) {
        const Yaml* named = entry.find("extends");
        const std::string& parent = named == nullptr ? base : named->scalar("extends");
        const Yaml* extended = family_table().find(parent);
        if (extended == nullptr) {
            refuse("extends: there is no family '{}'; {}", excerpt(parent),
                   suggest(parent, family_names()));
        }
        apply_entry(*extended, std::string(kRootFamily), family);
    }
    if (const Yaml* text = entry.find("text")) family.text_family = text->scalar("text");
    for_each_entry(entry, "defaults", [&](const std::string& key, const Yaml& value) {
        family.defaults[key] = default_value(value, key);
    });
    for_each_entry(entry, "aliases", [&](const std::string& key, const Yaml& value) {
        family.aliases[key] = value.scalar(key);
    });
    for_each_entry(entry, "let", [&](const std::string& key, const Yaml& value) {
        family.let[key] = formula_of(value.scalar(key), key);
    });
    for_each_entry(entry, "fields", [&](const std::string& key, const Yaml& value) {
        if (!is_root && !family.fields.contains(key)) {
            std::vector<std::string> known;
            known.reserve(family.fields.size());
            for (const auto& field : family.fields) known.push_back(field.first);
            refuse("a model has no field '{}'; {}", excerpt(key), suggest(key, known));
        }
        family.fields[key] = formula_of(value.scalar(key), key);
    });
    for_each_entry(entry, "refuse", [&](const std::string& condition, const Yaml& message) {
        family.refusals.push_back({formula_of(condition, condition), message.scalar(condition)});
    });
    for_each_entry(entry, "note", [&](const std::string& condition, const Yaml& message) {
        family.notes.push_back({formula_of(condition, condition), message.scalar(condition)});
    });
    if (const Yaml* keys = entry.find("ignore")) {
        for (const Yaml& key : keys->list("ignore")) family.ignored.push_back(key.scalar("a key"));
    }
}

}  // namespace

std::optional<Family> find_family(const std::string& model_type) {
    const Yaml* entry = family_table().find(model_type);
    if (entry == nullptr || model_type == kRootFamily) return std::nullopt;
    Family family{model_type};
    apply_entry(*entry, std::string(kRootFamily), family);
    return family;
}

std::optional<Family> family_of_class(const std::string& class_name) {
    const std::string stem = lowercase(class_name.substr(0, class_name.rfind("For")));
    for (const std::string& name : family_names()) {
        std::string letters = name;
        std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-'; });
        if (letters == stem) return find_family(name);
    }
    return std::nullopt;
}

Family own_family(const Json& entry, const std::string& name, const std::string& base) {
    Family family{name};
    apply_entry(Yaml::parse(entry.compact(), "tpusim"),
                base.empty() ? std::string(kRootFamily) : base, family);
    return family;
}

std::vector<std::string> family_names() {
    std::vector<std::string> names = family_table().keys;
    std::erase(names, kRootFamily);
    return names;
}

}  // namespace tpusim::hf
