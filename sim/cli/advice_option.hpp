#pragma once

#include <cstdint>

#include "isa/machine/config.hpp"
#include "sim/cli/options.hpp"
#include "sim/harness/findings.hpp"

namespace tpusim {

/// The --advice flag.
Option advice_option();

enum class AdviceKind : std::uint8_t { same, recompile, none };
AdviceKind advice_kind(const Arguments& arguments);

/// Gives the findings the advice that the flag asks for. `config` resolves to their machine.
void advise_as_asked(Findings& findings, const Config& config, const Arguments& arguments);

}  // namespace tpusim
