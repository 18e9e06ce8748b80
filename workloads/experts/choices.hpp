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

/// The experts' results in the order of Routing's slots, for `ranks` choices of each token from
/// `first_rank` on.
struct ChoiceResults {
    /// Room for `slots` of them from `first_slot` on. Those of other chips' experts stay zero.
    ChoiceResults(Compilation& compilation, const std::string& name, Count first_slot, Count slots,
                  NumberFormat format);

    Count first_rank;
    Count ranks;
    Stored stored;
    /// The slot in its first row.
    Count origin;
};

/// Adds the stage that writes the call's result. Where it has been added for other chips already,
/// the result lies where theirs does.
void sum_choices(Compilation& compilation, const Call& call, const ChoiceWeights& weights,
                 const ChoiceResults& chosen_results);

/// The weight of each token's choice of each rank, by slot.
Values exact_choice_weights(const Call& call, const Values& logits);

}  // namespace tpusim
