#pragma once

#include <array>

#include "analytic/counts/survey.hpp"

namespace tpusim {

/// Waves that meet the memory alike: the first, those that are still bringing in an operand which
/// later ones reuse, the rest, and the last, which may be part empty.
constexpr std::size_t kPhaseCount = 4;

template <typename Value>
using ByPhase = std::array<Value, kPhaseCount>;

struct Phase {
    /// 0 where the stage is too short to have it.
    Count waves = 0;
    Count instances = 0;
};

/// How many instances run before the outermost dimension first moves on, if an address ignores it;
/// or else 0.
Count instances_before_reuse(const Grid& grid, const Affine& address);

ByPhase<Phase> phases_of(const Survey& survey);

/// The instances that a core runs in one phase, or `most` of them at even steps.
std::vector<Count> sample_instances(const Survey& survey, const ByPhase<Phase>& phases,
                                    std::size_t phase, Count core, Count most);

/// Sets the grid's indices to those of an instance.
void place_instance(const Grid& grid, Count instance, std::vector<Count>& indices);

}  // namespace tpusim
