#pragma once

#include <functional>
#include <span>

#include "analytic/kohakutpu/sequencer.hpp"

namespace tpusim::kohakutpu {

/// Prices the plans of instruction streams that share ports, to their ends or until `enough` holds.
/// A port serves in order of arrival, so the instruction stream whose next task starts first goes
/// first. With `reads`, which may be null, it also stops once that has given up.
void price_together(std::span<Sequencer* const> group, ReadOrder* reads,
                    const std::function<bool()>& enough = {});

/// When the group next does anything; infinite if it has ended, or waits for the interlink.
double next_start(std::span<Sequencer* const> group, const ReadOrder* reads);
/// One turn of price_together(), for what starts by `limit`. Returns false if there is none.
bool price_next(std::span<Sequencer* const> group, ReadOrder* reads, double limit);

}  // namespace tpusim::kohakutpu
