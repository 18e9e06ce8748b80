#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <string>

#include "isa/base/error.hpp"
#include "isa/formats/schema.hpp"

namespace tpusim {

/// Reads the body of a prog.bin, as BinaryEncoder writes it. It trusts no count in the file.
class BinaryDecoder {
public:
    explicit BinaryDecoder(std::string_view bytes) : bytes_(bytes) {}

    void whole(Program& program) {
        read(program);
        demand(at_ == bytes_.size(), "bytes follow the program");
        Count stages_run = 0;
        for (const HostStep& step : program.host) {
            demand(
                stages_run <= step.after_stages && step.after_stages <= std::ssize(program.stages),
                "the host's steps are out of order");
            stages_run = step.after_stages;
        }
    }

private:
    void demand(bool sound, std::string_view problem) const {
        if (sound) return;
        refuse("it is malformed at byte {} of its body: {}; compile it again", at_, problem);
    }

    std::uint64_t natural(std::uint64_t most = std::numeric_limits<std::uint64_t>::max()) {
        std::uint64_t value = 0;
        for (unsigned shift = 0;; shift += 7) {
            demand(at_ < bytes_.size(), "it ends within the program");
            const std::uint64_t byte = static_cast<std::uint8_t>(bytes_[at_++]);
            demand(shift < 63 || byte <= 1, "a number has over 64 bits");
            value |= (byte & 0x7fU) << shift;
            if (byte < 0x80) break;
        }
        demand(value <= most, "a number is out of its range");
        return value;
    }

    /// Every element takes a byte or more.
    std::size_t length() {
        const std::uint64_t size = natural();
        demand(size <= bytes_.size() - at_, "a list is longer than the file");
        return size;
    }

    std::string_view run_of_bytes() {
        const std::size_t size = length();
        at_ += size;
        return bytes_.substr(at_ - size, size);
    }

    void read(Count& value) {
        const std::uint64_t folded = natural();
        value = schema::limit_number(static_cast<Count>(folded >> 1U ^ (0 - (folded & 1U))));
    }
    void read(std::uint32_t& word) { word = static_cast<std::uint32_t>(natural(0xffffffffU)); }
    void read(bool& value) { value = natural(1) == 1; }
    void read(double& value) {
        value = std::bit_cast<double>(natural());
        demand(std::isfinite(value), "a real number is not finite");
    }
    void read(Bytes& size) { size = Bytes(next<Count>()); }
    void read(Coord& cell) {
        const auto x = next<Count>();
        const auto y = next<Count>();
        cell = {static_cast<int>(x), static_cast<int>(y)};
        demand(cell.x == x && cell.y == y, "a unit is outside any layout");
    }
    void read(std::string& text) { text = run_of_bytes(); }
    void read(std::vector<std::uint8_t>& data) {
        const std::string_view run = run_of_bytes();
        const auto* first = reinterpret_cast<const std::uint8_t*>(run.data());
        data.assign(first, first + run.size());
    }
    void read(Affine& value) {
        value = next<Count>();
        const std::size_t indices = natural(schema::kMostIndices);
        for (std::size_t i = 0; i < indices; ++i) value = value + Affine::index(i) * next<Count>();
    }
    void read(Place& place) {
        read(place.base);
        read(place.turn);
        read(place.depth);
        read(place.pitch);
        demand(place.depth >= 1, "a ring has no buffers");
    }
    void read(NumberFormat& format) {
        format = static_cast<NumberFormat>(natural(kFormatTable.size() - 1));
    }
    void read(Instruction& instruction) { read(instruction.operation); }
    void read(ExchangeInstruction& instruction) { read(instruction.operation); }
    void read(ExchangeNode& node) { read(node.content); }
    void read(Node& node) { read(node.content); }

    /// A grid's dimensions come before its bodies, and stay in scope to the end of the stage.
    template <typename T>
    void count_indices(int step) {
        if constexpr (std::is_same_v<T, Stage>) indices_ = kFirstGridIndex;
        if constexpr (std::is_same_v<T, Loop> || std::is_same_v<T, StepLoop> ||
                      std::is_same_v<T, ExchangeLoop>)
            indices_ += step;
        if constexpr (std::is_same_v<T, GridDimension> || std::is_same_v<T, ChipAxis>)
            indices_ += step > 0 ? 1 : 0;
        schema::limit_indices(indices_);
    }

    template <typename T>
    T next() {
        T value{};
        read(value);
        return value;
    }

    template <typename Enum>
    requires std::is_enum_v<Enum>
    void read(Enum& value) { value = static_cast<Enum>(natural(schema::kWords<Enum>.size() - 1)); }

    template <typename T>
    void read(std::optional<T>& value) {
        read(value.emplace());
    }

    template <typename T>
    void read(std::vector<T>& list) {
        const std::size_t size = length();
        if constexpr (!std::is_integral_v<T>) schema::limit_statements(statements_ += size);
        list.reserve(size);
        for (std::size_t i = 0; i < size; ++i) read(list.emplace_back());
    }

    template <typename... Kinds>
    void read(std::variant<Kinds...>& choice) {
        const std::uint64_t chosen = natural(sizeof...(Kinds) - 1);
        std::uint64_t position = 0;
        ((position++ == chosen ? read(choice.template emplace<Kinds>()) : void()), ...);
    }

    template <schema::IsRecord T>
    void read(T& record) {
        count_indices<T>(+1);
        std::uint64_t present = natural();
        schema::for_each_member<T>([&](const auto& member) {
            if ((present & 1U) != 0) read(record.*member.pointer);
            present >>= 1U;
        });
        demand(present == 0, "a record has a field that its version lacks");
        count_indices<T>(-1);
    }

    std::string_view bytes_;
    std::size_t at_ = 0;
    std::size_t indices_ = 0;
    std::size_t statements_ = 0;
};

}  // namespace tpusim
