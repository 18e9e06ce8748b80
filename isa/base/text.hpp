#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/base/count.hpp"

namespace tpusim {

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);
/// The pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The runs of characters between white space.
std::vector<std::string_view> words(std::string_view text);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
/// User's text made safe for a terminal: control characters are escaped.
std::string printable(std::string_view text);
/// The same, shortened for a message.
std::string excerpt(std::string_view text);

/// The whole of `text` as a decimal or 0x integer; `_` may group digits.
std::optional<Count> parse_integer(std::string_view text);
/// The whole of `text` as a finite real number.
std::optional<double> parse_real(std::string_view text);

/// 1234567 as "1,234,567".
std::string grouped(Count value);
inline std::string grouped(Cycles value) { return grouped(value.count()); }
/// "512 B", "12.5 MiB".
std::string binary_size(Bytes size);
/// "353 ns", "1.52 ms".
std::string duration_text(double nanoseconds);
/// "(0,1)".
std::string to_string(Coord cell);

}  // namespace tpusim
