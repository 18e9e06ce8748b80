#pragma once

#include <initializer_list>

#include "isa/base/random.hpp"

namespace tpusim::probes {

template <typename Value>
Value pick(Random& random, std::initializer_list<Value> choices) {
    return choices.begin()[random.between(0, std::ssize(choices) - 1)];
}

}  // namespace tpusim::probes
