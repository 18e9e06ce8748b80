#pragma once

#include "isa/base/error.hpp"

namespace tpusim {

/// Runs `work`. If it refuses, the message gains "`place()`: " in front; `place` runs only then.
template <typename Place, typename Work>
auto refusing_at(const Place& place, const Work& work) {
    try {
        return work();
    } catch (const InputError& error) {
        refuse("{}: {}", place(), error.what());
    }
}

}  // namespace tpusim
