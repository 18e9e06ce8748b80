#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/io/yaml.hpp"

namespace tpusim::mapping {

/// Lower case, with `_` for `-`: versions of Timeloop spell the same key both ways.
std::string plain_key(std::string_view key);

[[noreturn]] void refuse_unsupported(const Yaml& value, std::string_view feature,
                                     std::string_view fix);
/// Refuses a key that asks for a feature that is not supported, and says whether it names one.
bool check_feature(const std::string& key, const Yaml& value);

/// The members of a YAML map, by plain_key. The map must outlive this.
class Fields {
public:
    /// Refuses a key that is neither `known` nor `ignored`, unless it turns a feature off.
    Fields(const Yaml& map, const std::vector<std::string>& known,
           const std::vector<std::string>& ignored = {});

    [[nodiscard]] const Yaml* find(std::string_view key) const;
    /// Refuses a key that is missing.
    const Yaml& operator[](std::string_view key) const;
    /// The elements of a list that may be missing.
    [[nodiscard]] const std::vector<Yaml>& list(std::string_view key) const;

private:
    const Yaml& map_;
};

/// Whether it is null or false, or holds only such values beside a version.
bool asks_for_nothing(const Yaml& value);
/// The elements of a list, with those of the lists inside it in their place.
std::vector<const Yaml*> flattened(const Yaml& list, std::string_view what);
/// A name, which must hold no control character.
const std::string& name_in(const Yaml& value, std::string_view what);

/// Where `name` is among `names`: as written, or else in any letter case.
std::optional<std::size_t> find_name(const std::vector<std::string>& names, std::string_view name);

template <typename Named>
std::vector<std::string> names_of(const std::vector<Named>& items) {
    std::vector<std::string> names;
    names.reserve(items.size());
    for (const Named& item : items) names.push_back(item.name);
    return names;
}

/// Refuses a name that no item has.
template <typename Named>
std::size_t index_of(const std::vector<Named>& items, std::string_view name, std::string_view what,
                     const std::string& place) {
    const std::vector<std::string> names = names_of(items);
    if (const auto index = find_name(names, name)) return *index;
    refuse("{}: {}: unknown {}; {}", place, excerpt(name), what, suggest(name, names));
}

template <typename Named>
std::size_t index_of(const std::vector<Named>& items, const Yaml& name, std::string_view what) {
    return index_of(items, name.scalar(what), what, name.place);
}

/// Refuses a name that is taken, and more items than any real design has.
template <typename Named>
Named& add_named(std::vector<Named>& items, Named item, std::string_view what,
                 const std::string& place) {
    constexpr std::size_t kMostNamed = 64;
    if (std::any_of(items.begin(), items.end(),
                    [&](const Named& other) { return other.name == item.name; })) {
        refuse("{}: another {} is called {}; rename one", place, what, item.name);
    }
    if (items.size() == kMostNamed) {
        refuse("{}: this is {} number {}, over the limit; use fewer", place, what, kMostNamed + 1);
    }
    return items.emplace_back(std::move(item));
}

}  // namespace tpusim::mapping
