#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "isa/base/count.hpp"

// The part of Python that Timeloop's and AccelForge's files compute with, in values and in
// templates. Refusals here have no place; the caller adds it.
namespace tpusim::mapping::expression {

class Value {
public:
    enum class Kind : std::uint8_t {
        none,
        boolean,
        integer,
        real,
        text,
        list,
        map,
        /// AccelForge's set of tensors.
        tensors,
        /// What has no value, which is an error only once something needs it.
        unknown,
    };

    static Value of_truth(bool truth);
    static Value of_integer(Count integer);
    static Value of_real(double real);
    // These refuse a value that is too large or too deep.
    static Value of_text(std::string text);
    static Value of_list(std::vector<Value> items);
    static Value of_map(std::vector<std::string> keys, std::vector<Value> items);
    /// A bit for each member, and the list of every tensor's bits per value.
    static Value of_tensors(std::uint64_t members, const Value& widths);
    /// It equals the text `written`, since YAML does not tell a word from an expression.
    static Value of_unknown(std::string why, std::string written = "");

    [[nodiscard]] Kind kind() const { return kind_; }
    [[nodiscard]] bool is_whole() const { return kind_ == Kind::integer || kind_ == Kind::boolean; }
    [[nodiscard]] bool is_number() const { return is_whole() || kind_ == Kind::real; }
    /// About the work of walking through it.
    [[nodiscard]] std::size_t weight() const { return weight_; }

    // Each refuses a value of another kind, and an unknown one with its cause.
    [[nodiscard]] bool truth() const;
    [[nodiscard]] Count integer() const;
    [[nodiscard]] double real() const;
    [[nodiscard]] const std::string& text() const;
    /// A list's elements, or a map's values.
    [[nodiscard]] const std::vector<Value>& items() const;
    [[nodiscard]] const std::vector<std::string>& keys() const;
    [[nodiscard]] std::uint64_t members() const;
    /// What `for` runs over: a list's elements, or a map's keys.
    [[nodiscard]] std::vector<Value> elements() const;
    /// As Python prints it.
    [[nodiscard]] std::string printed() const;
    [[nodiscard]] bool equals(const Value& other) const;
    [[noreturn]] void refuse_as(std::string_view wanted) const;

    /// Of a map; null where it has no such key.
    [[nodiscard]] const Value* find(std::string_view key) const;
    /// Of a set: other members of the same tensors, and the bits per value of its one member.
    [[nodiscard]] Value with_members(std::uint64_t members) const;
    [[nodiscard]] Value width() const;

private:
    struct Parts {
        std::vector<std::string> keys;
        std::vector<Value> items;
    };

    Kind kind_ = Kind::none;
    int depth_ = 0;
    std::size_t weight_ = 1;
    Count integer_ = 0;
    double real_ = 0;
    std::string text_;
    std::string why_;
    std::shared_ptr<const Parts> parts_;
};

/// A binary operator, a comparison, or `in`.
Value apply_operator(std::string_view sign, const Value& left, const Value& right);
/// `-`, `+`, `~` or `not`.
Value apply_prefix(std::string_view sign, const Value& operand);
/// `whole[key]` and `whole.key`.
Value member_of(const Value& whole, const Value& key);

}  // namespace tpusim::mapping::expression
