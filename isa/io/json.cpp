#include "isa/io/json.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/base/utf8.hpp"

namespace tpusim {

/// Receives the parser's events.
class JsonBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonBuilder> {
public:
    static constexpr std::size_t kDeepest = 64;
    static constexpr Count kMostValues = 4'000'000;

    bool Null() { return add({}); }
    bool Bool(bool value) { return add(value); }
    bool RawNumber(const char* text, rapidjson::SizeType size, bool /*copy*/) {
        return add({Json::Kind::number, {text, size}});
    }
    bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
        return add(with_stray_bytes_restored({text, size}));
    }
    bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
        open_.back().keys_.push_back(with_stray_bytes_restored({text, size}));
        return true;
    }
    bool StartObject() { return open(Json::object()); }
    bool StartArray() { return open(Json::array()); }
    bool EndObject(rapidjson::SizeType /*members*/) { return keys_differ() && close(); }
    bool EndArray(rapidjson::SizeType /*elements*/) { return close(); }

    Json take() { return std::move(root_); }
    /// Why it stopped the parser.
    [[nodiscard]] const std::string& objection() const { return objection_; }

private:
    bool object_to(std::string reason) {
        objection_ = std::move(reason);
        return false;
    }
    /// Readers disagree on which of two like keys counts.
    bool keys_differ() {
        std::vector<std::string_view> keys(open_.back().keys_.begin(), open_.back().keys_.end());
        std::sort(keys.begin(), keys.end());
        const auto twice = std::adjacent_find(keys.begin(), keys.end());
        return twice == keys.end() ||
               object_to(fmt::format("the object that ends here has \"{}\" twice; keep one",
                                     excerpt(*twice)));
    }
    bool add(Json value) {
        if (++values_ > kMostValues) {
            return object_to(
                fmt::format("JSON has over {} values, the limit", grouped(kMostValues)));
        }
        if (open_.empty()) {
            root_ = std::move(value);
        } else {
            open_.back().items_.push_back(std::move(value));
        }
        return true;
    }
    bool open(Json container) {
        open_.push_back(std::move(container));
        return open_.size() <= kDeepest ||
               object_to(fmt::format("JSON nests deeper than {} levels, the limit", kDeepest));
    }
    bool close() {
        Json container = std::move(open_.back());
        open_.pop_back();
        return add(std::move(container));
    }

    std::vector<Json> open_;
    Json root_;
    Count values_ = 0;
    std::string objection_;
};

namespace {

template <typename Writer>
void write_value(const Json& value, Writer& writer) {
    const auto size = [](const std::string& text) {
        return static_cast<rapidjson::SizeType>(text.size());
    };
    const auto write_text = [&](const std::string& bytes) {
        if (std::ranges::all_of(bytes, [](char byte) { return (byte & 0x80) == 0; }))
            return writer.String(bytes.data(), size(bytes));
        const std::string text = with_stray_bytes_escaped(bytes);
        return writer.String(text.data(), size(text));
    };
    switch (value.kind()) {
        case Json::Kind::null: writer.Null(); break;
        case Json::Kind::boolean:
        case Json::Kind::number:
            writer.RawValue(value.text().data(), value.text().size(), rapidjson::kNumberType);
            break;
        case Json::Kind::string: write_text(value.text()); break;
        case Json::Kind::array:
            writer.StartArray();
            for (const Json& item : value.items()) write_value(item, writer);
            writer.EndArray();
            break;
        case Json::Kind::object:
            writer.StartObject();
            for (std::size_t i = 0; i < value.keys().size(); ++i) {
                write_text(value.keys()[i]);
                write_value(value.items()[i], writer);
            }
            writer.EndObject();
            break;
    }
}

}  // namespace

Json::Json(double value) {
    if (!std::isfinite(value)) return;
    kind_ = Kind::number;
    text_ = fmt::format("{}", value);
}

Json Json::parse(std::string_view text, const std::string& source) {
    JsonBuilder builder;
    rapidjson::MemoryStream stream(text.data(), text.size());
    rapidjson::Reader reader;
    const rapidjson::ParseResult result =
        reader.Parse<rapidjson::kParseNumbersAsStringsFlag>(stream, builder);
    if (!result.IsError()) return builder.take();
    const std::string_view before = text.substr(0, result.Offset());
    const auto line = std::count(before.begin(), before.end(), '\n') + 1;
    if (result.Code() == rapidjson::kParseErrorTermination) {
        refuse("{}:{}: {}", source, line, builder.objection());
    }
    refuse("{}:{}: not valid JSON at byte {}: {} Check that the file is whole.", source, line,
           result.Offset(), rapidjson::GetParseError_En(result.Code()));
}

Count Json::integer() const {
    const auto value = kind_ == Kind::number ? parse_integer(text_) : std::nullopt;
    if (!value) refuse("expected a whole number, found {}", excerpt(compact()));
    return *value;
}

double Json::real() const {
    const auto value = kind_ == Kind::number ? parse_real(text_) : std::nullopt;
    if (!value) refuse("expected a number, found {}", excerpt(compact()));
    return *value;
}

const Json* Json::find(std::string_view key) const {
    const auto at = std::find(keys_.begin(), keys_.end(), key);
    return at == keys_.end() ? nullptr : &items_[at - keys_.begin()];
}

const Json& Json::operator[](std::string_view key) const {
    const Json* member = find(key);
    if (member == nullptr) refuse("\"{}\" is missing from {}", key, excerpt(compact()));
    return *member;
}

const Json& Json::at(std::size_t index) const {
    if (index >= items_.size()) {
        refuse("expected at least {} elements in {}", index + 1, excerpt(compact()));
    }
    return items_[index];
}

Json& Json::set(std::string_view key, Json value) {
    kind_ = Kind::object;
    const auto at = std::find(keys_.begin(), keys_.end(), key);
    if (at != keys_.end()) {
        items_[at - keys_.begin()] = std::move(value);
    } else {
        keys_.emplace_back(key);
        items_.push_back(std::move(value));
    }
    return *this;
}

Json& Json::push(Json value) {
    kind_ = Kind::array;
    items_.push_back(std::move(value));
    return *this;
}

std::string Json::pretty() const {
    rapidjson::StringBuffer buffer;
    rapidjson::PrettyWriter<rapidjson::StringBuffer> writer(buffer);
    writer.SetIndent(' ', 2);
    write_value(*this, writer);
    return std::string(buffer.GetString(), buffer.GetSize()) + "\n";
}

std::string Json::compact() const {
    rapidjson::StringBuffer buffer;
    rapidjson::Writer<rapidjson::StringBuffer> writer(buffer);
    write_value(*this, writer);
    return {buffer.GetString(), buffer.GetSize()};
}

}  // namespace tpusim
