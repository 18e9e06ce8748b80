#include "analytic/mapping/read/fields.hpp"

#include <array>

namespace tpusim::mapping {
namespace {

struct Unsupported {
    /// Part of a key.
    std::string_view sign;
    std::string_view feature;
    std::string_view fix;
};

constexpr std::string_view kDenseFix = "remove it to get the dense counts";
constexpr std::string_view kLinkFix = "remove it, and every child is fed by its parent";
constexpr std::array kUnsupported = {
    Unsupported{"spars", "sparsity", kDenseFix},
    Unsupported{"densit", "sparsity", kDenseFix},
    Unsupported{"link", "forwarding over neighbour links", kLinkFix},
    Unsupported{"neighbo", "forwarding over neighbour links", kLinkFix},
    Unsupported{"network", "a network model", "remove it, and transfers cost nothing"},
    Unsupported{"no_multicast", "switching off multicast", "remove it"},
    Unsupported{"no_reduction", "switching off spatial reduction", "remove it"},
    Unsupported{"no_temporal_reuse", "switching off reuse", "remove it"},
    Unsupported{"no_reuse", "switching off reuse", "remove it"},
    Unsupported{"no_coalesce", "switching off reuse", "remove it"},
    Unsupported{"rmw_first", "reading zeros at one level",
                "--no-first-read-elision reads them at all"},
    Unsupported{"consumption_scale", "a bandwidth for each tensor", "remove it"},
    Unsupported{"values_per_action", "an access size for each tensor", "give bits_per_action"},
    Unsupported{"overbook", "overbooking", "remove it"},
    Unsupported{"initial_tile", "a first tile of another shape", "only the last may be shorter"},
};

}  // namespace

std::string plain_key(std::string_view key) {
    std::string plain = lowercase(key);
    std::replace(plain.begin(), plain.end(), '-', '_');
    return plain;
}

void refuse_unsupported(const Yaml& value, std::string_view feature, std::string_view fix) {
    refuse("{}: {} is not supported; {}", value.place, feature, fix);
}

bool check_feature(const std::string& key, const Yaml& value) {
    for (const Unsupported& entry : kUnsupported) {
        if (plain_key(key).find(entry.sign) == std::string::npos) continue;
        if (asks_for_nothing(value)) return true;
        refuse_unsupported(value, fmt::format("{}: {}", excerpt(key), entry.feature), entry.fix);
    }
    return false;
}

Fields::Fields(const Yaml& map, const std::vector<std::string>& known,
               const std::vector<std::string>& ignored)
    : map_(map) {
    if (map.kind != Yaml::Kind::map) map.allow_only(known);
    for (std::size_t i = 0; i < map.keys.size(); ++i) {
        const std::string key = plain_key(map.keys[i]);
        const auto matches = [&](const std::string& other) { return plain_key(other) == key; };
        if (find(key) != &map.items[i]) {
            refuse("{}: {} is given twice; keep one", map.items[i].place, excerpt(map.keys[i]));
        }
        if (std::any_of(known.begin(), known.end(), matches)) continue;
        if (std::any_of(ignored.begin(), ignored.end(), matches)) continue;
        if (check_feature(key, map.items[i])) continue;
        refuse("{}: {}: unknown key; {}", map.items[i].place, excerpt(map.keys[i]),
               suggest(map.keys[i], known));
    }
}

const Yaml* Fields::find(std::string_view key) const {
    const std::string wanted = plain_key(key);
    for (std::size_t i = 0; i < map_.keys.size(); ++i) {
        if (plain_key(map_.keys[i]) == wanted) return &map_.items[i];
    }
    return nullptr;
}

const Yaml& Fields::operator[](std::string_view key) const {
    const Yaml* value = find(key);
    return value != nullptr ? *value : map_[key];
}

const std::vector<Yaml>& Fields::list(std::string_view key) const {
    static const std::vector<Yaml> kNone;
    const Yaml* value = find(key);
    return value != nullptr ? value->list(key) : kNone;
}

bool asks_for_nothing(const Yaml& value) {
    if (value.kind == Yaml::Kind::scalar) return lowercase(value.text) == "false";
    for (std::size_t i = 0; i < value.items.size(); ++i) {
        const bool is_version = value.kind == Yaml::Kind::map && value.keys[i] == "version";
        if (!is_version && !asks_for_nothing(value.items[i])) return false;
    }
    return true;
}

std::vector<const Yaml*> flattened(const Yaml& list, std::string_view what) {
    std::vector<const Yaml*> items;
    for (const Yaml& item : list.list(what)) {
        const std::vector<const Yaml*> inner =
            item.kind == Yaml::Kind::list ? flattened(item, what) : std::vector{&item};
        items.insert(items.end(), inner.begin(), inner.end());
    }
    return items;
}

const std::string& name_in(const Yaml& value, std::string_view what) {
    const std::string& name = value.scalar(what);
    if (name.empty() || excerpt(name) != name) {
        refuse("{}: {}: '{}' is no name; use 1 to 60 printable characters", value.place, what,
               excerpt(name));
    }
    return name;
}

std::optional<std::size_t> find_name(const std::vector<std::string>& names, std::string_view name) {
    auto at = std::find(names.begin(), names.end(), name);
    if (at == names.end()) {
        at = std::find_if(names.begin(), names.end(), [&](const std::string& other) {
            return lowercase(other) == lowercase(name);
        });
    }
    if (at == names.end()) return std::nullopt;
    return at - names.begin();
}

}  // namespace tpusim::mapping
