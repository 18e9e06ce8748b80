#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tpusim {

/// White space and missing padding are accepted. Refuses any other stray character.
std::vector<std::uint8_t> decode_base64(std::string_view text);
std::string encode_base64(std::span<const std::uint8_t> bytes);

}  // namespace tpusim
