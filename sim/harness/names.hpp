#pragma once

#include <string>

#include "isa/program/program.hpp"

namespace tpusim {

/// What a report calls a stage: its name, with its layer where the name does not say it.
std::string stage_title(const Program& program, std::size_t stage);

/// The tensor that a fill reads, or that a sweep or a drain makes. Empty where it has no name.
std::string tensor_of(const Program& program, std::size_t stage, int instruction);

}  // namespace tpusim
