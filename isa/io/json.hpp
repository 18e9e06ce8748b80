#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "isa/base/count.hpp"

namespace tpusim {

/// A JSON value. Members keep their order, and numbers keep their digits, however many.
class Json {
public:
    enum class Kind : std::uint8_t { null, boolean, number, string, array, object };

    Json() = default;
    Json(bool value) : kind_(Kind::boolean), text_(value ? "true" : "false") {}
    template <std::integral Integer>
    Json(Integer value) : kind_(Kind::number), text_(std::to_string(value)) {}
    template <typename Tag>
    Json(Quantity<Tag> value) : Json(value.count()) {}
    /// A value that is not finite becomes null.
    Json(double value);
    Json(std::string text) : kind_(Kind::string), text_(std::move(text)) {}
    Json(std::string_view text) : Json(std::string(text)) {}
    Json(const char* text) : Json(std::string(text)) {}

    static Json array() { return {Kind::array, {}}; }
    static Json object() { return {Kind::object, {}}; }
    /// `source` names the text in messages.
    static Json parse(std::string_view text, const std::string& source);

    [[nodiscard]] Kind kind() const { return kind_; }
    [[nodiscard]] bool is_null() const { return kind_ == Kind::null; }
    /// A string's characters, or a number's or a boolean's spelling.
    [[nodiscard]] const std::string& text() const { return text_; }
    /// These two refuse a value of another kind.
    [[nodiscard]] Count integer() const;
    [[nodiscard]] double real() const;

    /// An array's elements, or an object's values in the order of keys().
    [[nodiscard]] const std::vector<Json>& items() const { return items_; }
    [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }
    [[nodiscard]] const Json* find(std::string_view key) const;
    /// These two refuse what is missing.
    const Json& operator[](std::string_view key) const;
    [[nodiscard]] const Json& at(std::size_t index) const;

    /// Adds or replaces a member; returns this object, so calls chain.
    Json& set(std::string_view key, Json value);
    Json& push(Json value);

    /// Indented, with a closing newline.
    [[nodiscard]] std::string pretty() const;
    /// On one line, with no newline.
    [[nodiscard]] std::string compact() const;

private:
    friend class JsonBuilder;
    Json(Kind kind, std::string text) : kind_(kind), text_(std::move(text)) {}

    Kind kind_ = Kind::null;
    std::string text_;
    std::vector<std::string> keys_;
    std::vector<Json> items_;
};

}  // namespace tpusim
