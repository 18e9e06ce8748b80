#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/schema.hpp"
#include "isa/formats/text/expression.hpp"

namespace tpusim {

/// Reads the `name=value` fields of assembly text into the records of schema.hpp.
class FieldReader {
public:
    FieldReader(Scanner& scanner, const Scope& scope) : scanner_(scanner), scope_(scope) {}

    /// Reads fields of any of these records while there are some, and returns their names.
    template <typename... Records>
    std::vector<std::string> fields(Records&... records) {
        std::vector<std::string> given;
        while (true) {
            scanner_.accept(',');
            const std::string key = lowercase(scanner_.word());
            if (key.empty()) return given;
            if (std::find(given.begin(), given.end(), key) != given.end()) {
                refuse("{} is given twice; keep one", key);
            }
            if (!(field(key, records) || ...)) {
                std::vector<std::string> known;
                (list_fields<Records>(known), ...);
                refuse("'{}' is no field here; {}", excerpt(key), suggest(key, known));
            }
            given.push_back(key);
        }
    }

    void read(Coord& cell);
    /// The format of the last data that was written as numbers, or fp16.
    [[nodiscard]] NumberFormat data_format() const { return data_format_; }

private:
    template <typename T>
    bool field(const std::string& key, T& record) {
        bool found = false;
        schema::for_each_member<T>([&]<typename Member>(const Member& member) {
            if constexpr (Member::show != schema::Show::apart) {
                if (member.name != key) return;
                found = true;
                refusing_at([&] { return key; }, [&] { assign(key, record.*member.pointer); });
            }
        });
        return found;
    }

    template <typename T>
    static void list_fields(std::vector<std::string>& names) {
        schema::for_each_member<T>([&](const auto& member) {
            if (member.show != schema::Show::apart) names.emplace_back(member.name);
        });
    }

    /// A switch with no value is on.
    template <typename Value>
    void assign(const std::string& key, Value& value) {
        if constexpr (std::is_same_v<Value, bool> || std::is_same_v<Value, Affine>) {
            if (scanner_.peek() != '=' && (std::is_same_v<Value, bool> || key == "accumulate")) {
                value = true;
                return;
            }
        }
        scanner_.expect('=');
        read(value);
    }

    void read(Count& value) { value = read_constant(scanner_, scope_); }
    void read(Bytes& value) { value = Bytes(read_constant(scanner_, scope_)); }
    void read(Affine& value) { value = read_affine(scanner_, scope_); }
    void read(Place& value) { value = read_place(scanner_, scope_); }
    void read(std::string& value) { value = scanner_.name(); }
    void read(bool& value);
    void read(double& value);
    void read(NumberFormat& value);
    void read(Window& window);
    void read(Destination& destination);
    void read(HostCopy::Dimension& dimension) { in_brackets(dimension); }
    void read(MoveWords::Dimension& dimension) { in_brackets(dimension); }
    void read(ExchangeView::Dimension& dimension) { in_brackets(dimension); }
    void read(ChipRange& chips);
    void read(std::vector<std::uint8_t>& data);

    template <typename Enum>
    requires std::is_enum_v<Enum>
    void read(Enum& value) {
        const auto& words = schema::kWords<Enum>;
        value = static_cast<Enum>(choice({words.begin(), words.end()}));
    }

    template <typename T>
    void read(std::optional<T>& value) {
        read(value.emplace());
    }

    /// A list of one needs no brackets.
    template <typename T>
    void read(std::vector<T>& list) {
        if (!scanner_.accept('[')) return read(list.emplace_back());
        while (!scanner_.accept(']')) {
            read(list.emplace_back());
            scanner_.accept(',');
        }
    }

    template <typename T>
    void in_brackets(T& record) {
        scanner_.expect('(');
        fields(record);
        scanner_.expect(')');
    }

    std::size_t choice(const std::vector<std::string>& words);
    void append_elements(std::vector<std::uint8_t>& data);

    Scanner& scanner_;
    const Scope& scope_;
    NumberFormat data_format_ = NumberFormat::fp16;
    Bytes repeated_;
};

}  // namespace tpusim
