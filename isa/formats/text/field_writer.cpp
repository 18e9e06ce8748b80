#include "isa/formats/text/field_writer.hpp"

#include <fmt/format.h>

#include "isa/formats/base64.hpp"

namespace tpusim {

std::string FieldWriter::text(double value) { return fmt::format("{}", value); }

std::string FieldWriter::text(const std::vector<std::uint8_t>& data) {
    constexpr std::size_t kLineLength = 92;
    const std::string encoded = encode_base64(data);
    std::string lines = "base64(";
    for (std::size_t at = 0; at < encoded.size(); at += kLineLength) {
        lines.append("\n    \"").append(encoded, at, kLineLength).append("\"");
    }
    return lines + ")";
}

std::string FieldWriter::text(const Window& window) const {
    std::string address = address_text(window.address, scope_);
    const std::string shape = fields(window);
    if (shape.empty()) return address;
    return fmt::format("{}({}{})", schema::kRecord<Window>.keyword, address, shape);
}

std::string FieldWriter::text(const Destination& destination) const {
    if (const auto* window = std::get_if<Window>(&destination)) return text(*window);
    return fmt::format("{}({})", schema::kRecord<Transfer>.keyword,
                       trim(fields(std::get<Transfer>(destination))));
}

std::string FieldWriter::text(const HostCopy::Dimension& dimension) const {
    return fmt::format("({})", trim(fields(dimension)));
}

std::string FieldWriter::text(const MoveWords::Dimension& dimension) const {
    return fmt::format("({})", trim(fields(dimension)));
}

std::string FieldWriter::text(const ExchangeView::Dimension& dimension) const {
    return fmt::format("({})", trim(fields(dimension)));
}

std::string FieldWriter::text(const ChipRange& chips) const {
    return chips.count == 1 ? text(chips.first) : fmt::format("({})", trim(fields(chips)));
}

}  // namespace tpusim
