#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "isa/program/program.hpp"

namespace tpusim {

/// The version that encode_program() writes. decode_program() reads this one and all before it.
constexpr std::uint32_t kProgramFormatVersion = 1;

/// The bytes of a prog.bin (docs/programs.md).
std::string encode_program(const Program& program);
/// `source` names the bytes in messages.
Program decode_program(std::string_view bytes, const std::string& source);

/// Whether `bytes` start as a prog.bin does.
bool is_binary_program(std::string_view bytes);

}  // namespace tpusim
