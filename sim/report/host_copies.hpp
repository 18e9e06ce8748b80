#pragma once

#include <string>

#include "isa/program/program.hpp"

namespace tpusim {

/// The bytes that the host takes out of memory between stages to put them in another order, which
/// no figure prices. They count as often as the stage that follows them.
Bytes unpriced_bytes(const Program& program);
/// For the end of a headline. Empty where there are none.
std::string unpriced_remark(const Program& program);

}  // namespace tpusim
