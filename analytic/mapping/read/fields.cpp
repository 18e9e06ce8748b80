#include "analytic/mapping/read/fields.hpp"

#include <array>
#include <limits>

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
    Unsupported{"metadata", "sparsity", kDenseFix},
    Unsupported{"compress", "sparsity", kDenseFix},
    Unsupported{"link", "forwarding over neighbour links", kLinkFix},
    Unsupported{"neighbo", "forwarding over neighbour links", kLinkFix},
    Unsupported{"network", "a network model", "remove it, and transfers cost nothing"},
    Unsupported{"no_multicast", "switching off multicast", "remove it"},
    Unsupported{"no_reduction", "switching off spatial reduction", "remove it"},
    Unsupported{"no_temporal_reuse", "switching off reuse", "remove it"},
    Unsupported{"overbook", "overbooking", "remove it"},
    Unsupported{"initial_tile", "a first tile of another shape", "only the last may be shorter"},
};

void refuse_known_feature(const std::string& key, const Yaml& value) {
    for (const Unsupported& entry : kUnsupported) {
        if (key.find(entry.sign) == std::string::npos) continue;
        refuse_unsupported(value, fmt::format("{}: {}", excerpt(key), entry.feature), entry.fix);
    }
    if (key == "ert" || key == "art") {
        refuse_unsupported(value, "an Accelergy table", "give each level a vector-access-energy");
    }
}

}  // namespace

std::string plain_key(std::string_view key) {
    std::string plain = lowercase(key);
    std::replace(plain.begin(), plain.end(), '-', '_');
    return plain;
}

void refuse_unsupported(const Yaml& value, std::string_view feature, std::string_view fix) {
    refuse("{}: {} is not supported; {}", value.place, feature, fix);
}

void refuse_key(const std::string& key, const Yaml& value, const std::vector<std::string>& known) {
    refuse_known_feature(plain_key(key), value);
    refuse("{}: {}: unknown key; {}", value.place, excerpt(key), suggest(key, known));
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
        refuse_key(map.keys[i], map.items[i], known);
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

const std::string& Fields::key_of(const Yaml& member) const {
    return map_.keys[&member - map_.items.data()];
}

const std::vector<Yaml>& Fields::list(std::string_view key) const {
    static const std::vector<Yaml> kNone;
    const Yaml* value = find(key);
    return value != nullptr ? value->list(key) : kNone;
}

std::optional<Count> Fields::positive(std::string_view key) const {
    const Yaml* value = find(key);
    if (value == nullptr) return std::nullopt;
    return positive_count(*value, key);
}

std::optional<double> Fields::rate(std::string_view key) const {
    constexpr double kSlowest = 1e-6;
    const Yaml* value = find(key);
    if (value == nullptr || is_infinite(*value)) return std::nullopt;
    const double rate = value->real(key);
    if (rate < kSlowest) refuse("{}: {} is {}; use {} or more", value->place, key, rate, kSlowest);
    return rate;
}

double Fields::energy(std::string_view key) const {
    constexpr double kMost = 1e18;
    const Yaml* value = find(key);
    const double energy = value != nullptr ? value->real(key) : 0;
    if (value != nullptr && (energy < 0 || energy > kMost)) {
        refuse("{}: {} is {}; use 0 to {}", value->place, key, energy, kMost);
    }
    return energy;
}

Count positive_count(const Yaml& value, std::string_view what) {
    Count product = 1;
    for (const std::string_view piece : split(value.scalar(what), '*')) {
        const auto factor = parse_integer(piece);
        if (!factor || *factor < 1 || *factor > std::numeric_limits<Count>::max() / product) {
            refuse("{}: {}: expected a whole number from 1 to 2^63, found '{}'", value.place, what,
                   excerpt(value.text));
        }
        product *= *factor;
    }
    return product;
}

bool is_infinite(const Yaml& value) {
    const std::string word = lowercase(value.text);
    return word == "inf" || word == ".inf";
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
