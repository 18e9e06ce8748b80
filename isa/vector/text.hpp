#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tpusim {

/// The word of one instruction, or the two of a `vseti`. `line` holds no comment. Throws
/// InputError, which names no place.
std::vector<std::uint32_t> assemble_vector_line(std::string_view line);

/// A line for each instruction, which assembles to exactly its words. A word with stray bits
/// becomes a `.word`.
std::vector<std::string> disassemble_vector_code(std::span<const std::uint32_t> code);

}  // namespace tpusim
