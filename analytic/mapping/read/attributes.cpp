#include "analytic/mapping/read/attributes.hpp"

#include <cmath>
#include <limits>

#include "analytic/mapping/read/fields.hpp"
#include "isa/base/context.hpp"

namespace tpusim::mapping {
namespace {

using expression::Value;

constexpr std::size_t kMostAttributes = 1000;

Value value_of_scalar(const std::string& text, const Scope& scope) {
    if (const auto whole = parse_integer(text)) return Value::of_integer(*whole);
    if (const auto real = parse_real(text)) return Value::of_real(*real);
    if (lowercase(text) == "inf" || lowercase(text) == ".inf") {
        return Value::of_real(std::numeric_limits<double>::infinity());
    }
    try {
        Value value = scope.evaluate(expression::parse(text, expression::Dialect::python));
        if (value.kind() != Value::Kind::unknown) return value;
        // A word stands for itself, and a name for the word that it was given.
        if (const Value* named = scope.find(text)) return *named;
        value.refuse_as("a value");
    } catch (const InputError& error) {
        return Value::of_unknown(error.what(), text);
    }
}

Value value_of_yaml(const Yaml& yaml, const Scope& scope) {
    if (yaml.kind == Yaml::Kind::null) return {};
    if (yaml.kind == Yaml::Kind::scalar) return value_of_scalar(yaml.text, scope);
    std::vector<Value> items;
    items.reserve(yaml.items.size());
    for (const Yaml& item : yaml.items) items.push_back(value_of_yaml(item, scope));
    return yaml.kind == Yaml::Kind::list ? Value::of_list(std::move(items))
                                         : Value::of_map(yaml.keys, std::move(items));
}

bool same_key(std::string_view a, std::string_view b, bool keeps_case) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), [&](char x, char y) {
        const auto plain = [&](char letter) {
            if (letter == '-') return '_';
            return keeps_case ? letter
                              : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
        };
        return plain(x) == plain(y);
    });
}

template <typename Work>
auto refusing_in(const Attribute& attribute, const Work& work) {
    return refusing_at(
        [&] { return fmt::format("{}: {}", attribute.written.place, excerpt(attribute.key)); },
        work);
}

}  // namespace

Count Attribute::count(Count least) const {
    const double number = real();
    // Dividing decimals may miss a whole number by a rounding error.
    const double nearest = std::round(number);
    const bool is_whole =
        value.is_whole() || (std::abs(number - nearest) <= 1e-15 * nearest && nearest < 0x1p63);
    if (!is_whole || nearest < static_cast<double>(least)) {
        refuse("{}: {}: expected a whole number from {} to 2^63, found '{}'", written.place,
               excerpt(key), least, value.printed());
    }
    return value.is_whole() ? value.integer() : static_cast<Count>(nearest);
}

double Attribute::real() const {
    return refusing_in(*this, [&] { return value.real(); });
}

std::optional<double> Attribute::rate() const {
    constexpr double kSlowest = 1e-6;
    if (is_infinite()) return std::nullopt;
    if (real() < kSlowest)
        refuse("{}: {} is {}; use {} or more", written.place, key, real(), kSlowest);
    return real();
}

double Attribute::amount() const {
    constexpr double kMost = 1e18;
    if (real() < 0 || real() > kMost)
        refuse("{}: {} is {}; use 0 to {}", written.place, key, real(), kMost);
    return real();
}

bool Attribute::truth() const {
    if (find_name({"true", "yes", "on", "false", "no", "off"}, written.text))
        return written.boolean(key);
    return refusing_in(*this, [&] { return value.truth(); });
}

bool Attribute::is_infinite() const { return real() == std::numeric_limits<double>::infinity(); }

Attribute attribute_of(const std::string& key, const Yaml& written, const Scope& scope) {
    Attribute attribute{key, written};
    attribute.value = refusing_in(attribute, [&] { return value_of_yaml(written, scope); });
    return attribute;
}

Attributes::Attributes(const Yaml& map, const Scope& outer, const std::vector<std::string>& only) {
    if (map.kind == Yaml::Kind::null) return;
    if (map.kind != Yaml::Kind::map) refuse("{}: expected keys with values here", map.place);
    if (map.keys.size() > kMostAttributes)
        refuse("{}: this has over {} keys, the limit", map.place, kMostAttributes);
    Scope scope = outer.inner();
    for (std::size_t i = 0; i < map.keys.size(); ++i) {
        if (!only.empty() && !find_name(only, map.keys[i])) continue;
        all_.push_back(attribute_of(map.keys[i], map.items[i], scope));
        scope.set(map.keys[i], all_.back().value);
    }
    // One may refer to a later one.
    constexpr int kMostPasses = 8;
    bool has_grown = true;
    for (int pass = 0; has_grown && pass < kMostPasses; ++pass) {
        has_grown = false;
        for (Attribute& attribute : all_) {
            if (attribute.value.kind() != Value::Kind::unknown) continue;
            attribute.value = value_of_scalar(attribute.written.text, scope);
            scope.set(attribute.key, attribute.value);
            has_grown = has_grown || attribute.value.kind() != Value::Kind::unknown;
        }
    }
}

void Attributes::inherit(const Attributes& other) {
    for (const Attribute& attribute : other.all_) {
        if (find(attribute.key) != nullptr) continue;
        if (all_.size() == kMostAttributes) {
            refuse("{}: over {} attributes are inherited, the limit", attribute.written.place,
                   kMostAttributes);
        }
        all_.push_back(attribute);
    }
}

void Attributes::define_in(Scope& scope) const {
    for (const Attribute& attribute : all_) scope.set(attribute.key, attribute.value);
}

Value Attributes::as_map() const {
    std::vector<std::string> keys;
    std::vector<Value> values;
    for (const Attribute& attribute : all_) {
        keys.push_back(attribute.key);
        values.push_back(attribute.value);
    }
    return Value::of_map(std::move(keys), std::move(values));
}

const Attribute* Attributes::find(std::string_view key) const {
    const Attribute* found = nullptr;
    for (const Attribute& attribute : all_) {
        if (attribute.value.kind() == Value::Kind::none) continue;
        if (attribute.key == key) return &attribute;
        if (found == nullptr && same_key(attribute.key, key, keeps_case)) found = &attribute;
    }
    return found;
}

const Attribute* Attributes::find_any(const std::vector<std::string_view>& keys) const {
    for (const std::string_view key : keys) {
        if (const Attribute* attribute = find(key)) return attribute;
    }
    return nullptr;
}

std::optional<Count> Attributes::count(std::string_view key) const {
    const Attribute* attribute = find(key);
    return attribute != nullptr ? std::optional(attribute->count()) : std::nullopt;
}

std::optional<double> Attributes::rate(std::string_view key) const {
    const Attribute* attribute = find(key);
    return attribute != nullptr ? attribute->rate() : std::nullopt;
}

double Attributes::amount(std::string_view key, double otherwise) const {
    const Attribute* attribute = find(key);
    return attribute != nullptr ? attribute->amount() : otherwise;
}

void Attributes::require_usual(std::string_view key, double usual, std::string_view feature) const {
    const Attribute* attribute = find(key);
    if (attribute == nullptr || attribute->real() == usual) return;
    refuse_unsupported(attribute->written, fmt::format("{}: {}", key, feature), "remove it");
}

}  // namespace tpusim::mapping
