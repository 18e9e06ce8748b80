#pragma once

#include <memory>

#include "hw/kernel/system.hpp"

namespace tpusim {

/// A crossbar machine.
std::unique_ptr<System> make_launched_system(Context& context);

}  // namespace tpusim
