#pragma once

#include <string>
#include <vector>

#include "isa/base/text.hpp"
#include "isa/formats/schema.hpp"
#include "isa/formats/text/expression.hpp"

namespace tpusim {

/// Spells the records of schema.hpp as FieldReader reads them.
class FieldWriter {
public:
    explicit FieldWriter(const Scope& scope) : scope_(scope) {}

    /// Each field that is to be shown, after a space.
    template <typename T>
    [[nodiscard]] std::string fields(const T& record) const {
        std::string line;
        schema::for_each_member<T>([&]<typename Member>(const Member& member) {
            using enum schema::Show;
            if constexpr (Member::show != apart) {
                if (Member::show == unless_default && schema::is_default(record, member)) return;
                const auto& value = record.*member.pointer;
                if (is_absent(value)) return;
                line.append(" ").append(member.name);
                if constexpr (Member::show == address) {
                    line.append("=").append(place_text(as_place(value), scope_, true));
                } else if constexpr (!std::is_same_v<decltype(value), const bool&>) {
                    line.append("=").append(text(value));
                }
            }
        });
        return line;
    }

    template <typename T>
    [[nodiscard]] std::string statement(const T& record) const {
        return std::string(schema::kRecord<T>.keyword) + fields(record);
    }

private:
    template <typename T>
    static bool is_absent(const T& value) {
        if constexpr (std::is_same_v<T, std::optional<Place>>) return !value;
        return false;
    }
    template <typename T>
    static Place as_place(const T& value) {
        if constexpr (std::is_same_v<T, std::optional<Place>>) {
            return value.value_or(Place{});
        } else {
            return Place{value};
        }
    }

    static std::string text(Count value) { return std::to_string(value); }
    static std::string text(Bytes value) { return text(value.count()); }
    static std::string text(Coord cell) { return to_string(cell); }
    static std::string text(NumberFormat format) { return std::string(name(format)); }
    static std::string text(const std::string& value) { return name_text(value); }
    static std::string text(double value);
    static std::string text(const std::vector<std::uint8_t>& data);
    [[nodiscard]] std::string text(const Affine& value) const { return affine_text(value, scope_); }
    [[nodiscard]] std::string text(const Place& value) const { return place_text(value, scope_); }
    [[nodiscard]] std::string text(const Window& window) const;
    [[nodiscard]] std::string text(const Destination& destination) const;
    [[nodiscard]] std::string text(const HostCopy::Dimension& dimension) const;
    [[nodiscard]] std::string text(const MoveWords::Dimension& dimension) const;
    [[nodiscard]] std::string text(const ExchangeView::Dimension& dimension) const;
    [[nodiscard]] std::string text(const ChipRange& chips) const;

    template <typename Enum>
    requires std::is_enum_v<Enum>
    static std::string text(Enum value) {
        return std::string(schema::kWords<Enum>.at(static_cast<std::size_t>(value)));
    }

    template <typename T>
    [[nodiscard]] std::string text(const std::optional<T>& value) const {
        return value ? text(*value) : "";
    }

    template <typename T>
    [[nodiscard]] std::string text(const std::vector<T>& list) const {
        std::vector<std::string> items;
        items.reserve(list.size());
        for (const T& item : list) items.push_back(text(item));
        return "[" + join(items, ", ") + "]";
    }

    const Scope& scope_;
};

}  // namespace tpusim
