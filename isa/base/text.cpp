#include "isa/base/text.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

namespace tpusim {
namespace {

constexpr std::string_view kSpace = " \t\r\n\f\v";

/// Three or four significant digits, without trailing zeros.
std::string short_real(double value) {
    return value >= 1000 ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
}

}  // namespace

std::string lowercase(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return lower;
}

std::string_view trim(std::string_view text) {
    const std::size_t first = text.find_first_not_of(kSpace);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    while (true) {
        const std::size_t end = text.find(separator);
        pieces.push_back(text.substr(0, end));
        if (end == std::string_view::npos) return pieces;
        text.remove_prefix(end + 1);
    }
}

std::vector<std::string_view> words(std::string_view text) {
    std::vector<std::string_view> found;
    for (text = trim(text); !text.empty(); text = trim(text.substr(found.back().size()))) {
        found.push_back(text.substr(0, text.find_first_of(kSpace)));
    }
    return found;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
    std::string joined;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
        if (i > 0) joined += separator;
        joined += pieces[i];
    }
    return joined;
}

std::string printable(std::string_view text) {
    std::string shown;
    for (const char letter : text) {
        const auto code = static_cast<unsigned char>(letter);
        if (code < 0x20 || code == 0x7f) {
            shown += fmt::format("\\x{:02x}", code);
        } else {
            shown += letter;
        }
    }
    return shown;
}

std::string excerpt(std::string_view text) {
    std::size_t length = 60;
    if (text.size() <= length) return printable(text);
    // Never cut inside a character of UTF-8.
    while (length > 0 && (static_cast<unsigned char>(text[length]) & 0xc0U) == 0x80) --length;
    return printable(text.substr(0, length)) + "...";
}

std::optional<Count> parse_integer(std::string_view text) {
    text = trim(text);
    std::string digits;
    if (text.starts_with('-')) digits = "-";
    if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
    const bool hex = text.starts_with("0x") || text.starts_with("0X");
    if (hex) text.remove_prefix(2);
    if (text.starts_with('-') || text.starts_with('_')) return std::nullopt;
    for (const char digit : text) {
        if (digit != '_') digits += digit;
    }
    Count value = 0;
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, value, hex ? 16 : 10);
    if (error != std::errc() || stop != end) return std::nullopt;
    return value;
}

std::optional<double> parse_real(std::string_view text) {
    text = trim(text);
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    double value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
    return value;
}

std::string grouped(Count value) {
    std::string text = std::to_string(value);
    const std::size_t sign = value < 0 ? 1 : 0;
    for (std::size_t at = text.size(); at > sign + 3; at -= 3) text.insert(at - 3, ",");
    return text;
}

std::string binary_size(Bytes size) {
    constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
    double value = size.real();
    std::size_t unit = 0;
    for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
    return fmt::format("{} {}", short_real(value), kUnits[unit]);
}

std::string duration_text(double nanoseconds) {
    constexpr std::array kUnits = {"ns", "us", "ms", "s"};
    double value = nanoseconds;
    std::size_t unit = 0;
    for (; value >= 1000 && unit + 1 < kUnits.size(); ++unit) value /= 1000;
    return fmt::format("{} {}", short_real(value), kUnits[unit]);
}

std::string to_string(Coord cell) { return fmt::format("({},{})", cell.x, cell.y); }

}  // namespace tpusim
