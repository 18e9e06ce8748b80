#pragma once

#include <span>

#include "analytic/kohakutpu/sequencer.hpp"

namespace tpusim::kohakutpu {

/// `leader` has just ended a trip of its innermost loop, which has settled. If the streams that
/// share its ports are in settled loops too, or have nothing to do for a while, this multiplies
/// out as many trips of each as pass before any of them does something else.
void skip_steady_trips(Sequencer& leader, std::span<Sequencer* const> group);

/// The same, only for a loop that uses nothing which other streams use.
void skip_private_trips(Sequencer& sequencer);

}  // namespace tpusim::kohakutpu
