#pragma once

#include <string>
#include <string_view>

#include "isa/program/program.hpp"

namespace tpusim {

/// Reads assembly text (docs/programs.md). `source` names the text in messages.
Program assemble(std::string_view text, const std::string& source);

/// Text that assembles to an equal program.
std::string disassemble(const Program& program);

/// The instruction with this id on one line, for reports and messages.
std::string instruction_text(const Stage& stage, int id);

}  // namespace tpusim
