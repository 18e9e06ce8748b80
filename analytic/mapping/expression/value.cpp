#include "analytic/mapping/expression/value.hpp"

#include <algorithm>
#include <bit>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::mapping::expression {
namespace {

constexpr std::size_t kHeaviestValue = 100'000;
constexpr int kDeepestValue = 80;
constexpr std::size_t kLettersPerWeight = 16;

std::string printed_in_list(const Value& value) {
    return value.kind() == Value::Kind::text ? fmt::format("'{}'", value.text()) : value.printed();
}

}  // namespace

Value Value::of_truth(bool truth) {
    Value value = of_integer(truth ? 1 : 0);
    value.kind_ = Kind::boolean;
    return value;
}

Value Value::of_integer(Count integer) {
    Value value;
    value.kind_ = Kind::integer;
    value.integer_ = integer;
    return value;
}

Value Value::of_real(double real) {
    Value value;
    value.kind_ = Kind::real;
    value.real_ = real;
    return value;
}

Value Value::of_text(std::string text) {
    Value value;
    value.kind_ = Kind::text;
    value.weight_ += text.size() / kLettersPerWeight;
    if (value.weight_ > kHeaviestValue) refuse("a text grows past 1.6 MB, the limit");
    value.text_ = std::move(text);
    return value;
}

Value Value::of_list(std::vector<Value> items) {
    Value value = of_map({}, std::move(items));
    value.kind_ = Kind::list;
    return value;
}

Value Value::of_map(std::vector<std::string> keys, std::vector<Value> items) {
    Value value;
    value.kind_ = Kind::map;
    for (const std::string& key : keys) value.weight_ += key.size() / kLettersPerWeight;
    for (const Value& item : items) {
        value.weight_ += item.weight_;
        value.depth_ = std::max(value.depth_, item.depth_ + 1);
    }
    if (value.weight_ > kHeaviestValue || value.depth_ > kDeepestValue) {
        refuse("a list or map grows past {} values or {} levels, the limits",
               grouped(kHeaviestValue), kDeepestValue);
    }
    value.parts_ = std::make_shared<const Parts>(Parts{std::move(keys), std::move(items)});
    return value;
}

Value Value::of_tensors(std::uint64_t members, const Value& widths) {
    const std::size_t absent = 64 - widths.items().size();
    Value value;
    value.kind_ = Kind::tensors;
    value.parts_ = widths.parts_;
    value.integer_ = static_cast<Count>(absent == 64 ? 0 : members << absent >> absent);
    return value;
}

Value Value::of_unknown(std::string why, std::string written) {
    Value value = of_text(std::move(written));
    value.kind_ = Kind::unknown;
    value.why_ = std::move(why);
    return value;
}

void Value::refuse_as(std::string_view wanted) const {
    if (kind_ == Kind::unknown) refuse("{}", why_);
    const std::string found = kind_ == Kind::list      ? "a list"
                              : kind_ == Kind::map     ? "a map"
                              : kind_ == Kind::tensors ? "a set of tensors"
                                                       : excerpt(printed_in_list(*this));
    refuse("expected {}, found {}", wanted, found);
}

bool Value::truth() const {
    switch (kind_) {
        case Kind::none: return false;
        case Kind::boolean:
        case Kind::integer:
        case Kind::tensors: return integer_ != 0;
        case Kind::real: return real_ != 0;
        case Kind::text: return !text_.empty();
        case Kind::list:
        case Kind::map: return !parts_->items.empty();
        case Kind::unknown: break;
    }
    refuse_as("a condition");
}

Count Value::integer() const {
    if (is_whole()) return integer_;
    if (kind_ != Kind::real || !(real_ > -0x1p63 && real_ < 0x1p63) ||
        static_cast<double>(static_cast<Count>(real_)) != real_) {
        refuse_as("a whole number under 2^63");
    }
    return static_cast<Count>(real_);
}

double Value::real() const {
    if (!is_number()) refuse_as("a number");
    return is_whole() ? static_cast<double>(integer_) : real_;
}

const std::string& Value::text() const {
    if (kind_ != Kind::text) refuse_as("a text");
    return text_;
}

const std::vector<Value>& Value::items() const {
    if (kind_ != Kind::list && kind_ != Kind::map) refuse_as("a list");
    return parts_->items;
}

const std::vector<std::string>& Value::keys() const {
    if (kind_ != Kind::map) refuse_as("a map");
    return parts_->keys;
}

std::uint64_t Value::members() const {
    if (kind_ != Kind::tensors) refuse_as("a set of tensors");
    return static_cast<std::uint64_t>(integer_);
}

std::vector<Value> Value::elements() const {
    if (kind_ != Kind::map) return items();
    std::vector<Value> names;
    names.reserve(keys().size());
    for (const std::string& key : keys()) names.push_back(of_text(key));
    return names;
}

std::string Value::printed() const {
    switch (kind_) {
        case Kind::none: return "None";
        case Kind::boolean: return integer_ != 0 ? "True" : "False";
        case Kind::integer: return std::to_string(integer_);
        case Kind::real: {
            const std::string digits = fmt::format("{}", real_);
            return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
        }
        case Kind::text: return text_;
        case Kind::list:
        case Kind::map: break;
        case Kind::tensors:
        case Kind::unknown: refuse_as("something to print");
    }
    std::vector<std::string> pieces;
    for (const Value& item : items()) {
        pieces.push_back(kind_ == Kind::list ? printed_in_list(item)
                                             : fmt::format("'{}': {}", keys()[pieces.size()],
                                                           printed_in_list(item)));
    }
    return kind_ == Kind::list ? fmt::format("[{}]", join(pieces, ", "))
                               : fmt::format("{{{}}}", join(pieces, ", "));
}

bool Value::equals(const Value& other) const {
    const auto is_word = [](const Value& value) {
        return value.kind_ == Kind::text || (value.kind_ == Kind::unknown && !value.text_.empty());
    };
    if (is_word(*this) && is_word(other)) return text_ == other.text_;
    if (kind_ == Kind::unknown) refuse_as("something to compare");
    if (other.kind_ == Kind::unknown) other.refuse_as("something to compare");
    if (is_whole() && other.is_whole()) return integer_ == other.integer_;
    if (is_number() && other.is_number()) return real() == other.real();
    if (kind_ != other.kind_) return false;
    if (kind_ != Kind::list && kind_ != Kind::map) return integer_ == other.integer_;
    if (items().size() != other.items().size()) return false;
    for (std::size_t i = 0; i < items().size(); ++i) {
        const Value* partner = kind_ == Kind::map ? other.find(keys()[i]) : &other.items()[i];
        if (partner == nullptr || !items()[i].equals(*partner)) return false;
    }
    return true;
}

const Value* Value::find(std::string_view key) const {
    const auto found = std::find(keys().rbegin(), keys().rend(), key);
    return found == keys().rend() ? nullptr : &items()[keys().rend() - found - 1];
}

Value Value::with_members(std::uint64_t members) const {
    Value widths = *this;
    widths.kind_ = Kind::list;
    return of_tensors(members, widths);
}

Value Value::width() const {
    if (std::popcount(members()) != 1) {
        refuse("bits_per_value needs a set of one tensor, and this has {}",
               std::popcount(members()));
    }
    return parts_->items[std::countr_zero(members())];
}

}  // namespace tpusim::mapping::expression
