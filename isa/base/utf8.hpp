#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tpusim {

void append_utf8(std::string& text, std::uint32_t code);

/// Valid UTF-8 of any bytes. A byte that is no part of a character becomes one of the private
/// characters U+F780 to U+F7FF, so that a path which was stored can be opened again.
std::string with_stray_bytes_escaped(std::string_view bytes);
std::string with_stray_bytes_restored(std::string_view text);

}  // namespace tpusim
