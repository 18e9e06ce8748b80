#pragma once

#include <bit>
#include <string>

#include "isa/formats/schema.hpp"

namespace tpusim {

/// Writes the body of a prog.bin. BinaryDecoder mirrors it.
class BinaryEncoder {
public:
    explicit BinaryEncoder(std::string& bytes) : bytes_(bytes) {}

    /// A mask of the fields that are not at their default, then those fields.
    template <schema::IsRecord T>
    void write(const T& record) {
        std::uint64_t present = 0;
        unsigned position = 0;
        schema::for_each_member<T>([&](const auto& member) {
            present |= std::uint64_t{!schema::is_default(record, member)} << position++;
        });
        natural(present);
        schema::for_each_member<T>([&](const auto& member) {
            if ((present & 1U) != 0) write(record.*member.pointer);
            present >>= 1U;
        });
    }

private:
    /// Seven bits a byte, lowest first; the top bit says that more follow.
    void natural(std::uint64_t value) {
        for (; value >= 0x80; value >>= 7U) bytes_ += static_cast<char>(value | 0x80U);
        bytes_ += static_cast<char>(value);
    }

    /// The sign goes in the lowest bit, so that small negative numbers are short too.
    void write(Count value) {
        natural(static_cast<std::uint64_t>(value) << 1U ^ static_cast<std::uint64_t>(value >> 63));
    }
    void write(std::uint32_t word) { natural(word); }
    void write(bool value) { natural(value ? 1 : 0); }
    void write(double value) { natural(std::bit_cast<std::uint64_t>(value)); }
    void write(Bytes size) { write(size.count()); }
    void write(Coord cell) {
        write(Count{cell.x});
        write(Count{cell.y});
    }
    void write(const std::string& text) {
        natural(text.size());
        bytes_ += text;
    }
    void write(const std::vector<std::uint8_t>& data) {
        natural(data.size());
        bytes_.append(reinterpret_cast<const char*>(data.data()), data.size());
    }
    void write(const Affine& value) {
        write(value.constant());
        write(value.coefficients());
    }
    void write(const Place& place) {
        write(place.base);
        write(place.turn);
        write(place.depth);
        write(place.pitch);
    }
    void write(const ExchangeNode& node) { write(node.content); }
    void write(const ExchangeInstruction& instruction) { write(instruction.operation); }
    void write(const Node& node) { write(node.content); }
    void write(const Instruction& instruction) { write(instruction.operation); }

    template <typename Enum>
    requires std::is_enum_v<Enum>
    void write(Enum value) { natural(static_cast<std::uint64_t>(value)); }

    /// Its record's mask says whether it is there.
    template <typename T>
    void write(const std::optional<T>& value) {
        if (value) write(*value);
    }

    template <typename T>
    void write(const std::vector<T>& list) {
        natural(list.size());
        for (const T& item : list) write(item);
    }

    template <typename... Kinds>
    void write(const std::variant<Kinds...>& choice) {
        natural(choice.index());
        std::visit([this](const auto& kind) { this->write(kind); }, choice);
    }

    std::string& bytes_;
};

}  // namespace tpusim
