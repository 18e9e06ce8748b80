#pragma once

#include "workloads/vector/column_view.hpp"

// The stages of a mixture of experts that work token by token.

namespace tpusim {

/// The weights of each token's choices, before they are divided by their sum. The weight of rank j
/// fills the chunk in row `j * pitch + token`.
struct ChoiceWeights {
    Stored stored;
    Count pitch = 0;
};

/// Adds the stage that finds each token's `top_k` largest logits, and takes their exponentials.
ChoiceWeights weigh_choices(Compilation& compilation, const Call& call);

/// Adds the stage that writes the call's result. `slots` has the experts' results in the order of
/// Routing's slots, for the first `ranks` choices of each token.
void sum_choices(Compilation& compilation, const Call& call, const ChoiceWeights& weights,
                 const Stored& slots, Count ranks);

}  // namespace tpusim
