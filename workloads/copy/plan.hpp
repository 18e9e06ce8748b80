#pragma once

#include <string>

#include "workloads/build/compilation.hpp"

namespace tpusim {

struct StoredPart {
    Stored stored;
    Gather gather;
};

/// Whether the vector cores copy tensors of this format between any two layouts. In-order cores
/// take only the moves of relayout/.
bool copies_on_device(const Machine& machine, NumberFormat format);

/// Adds stages that gather elements into `target`, which must hold zeros. They write nothing else
/// there but zeros. `name` is the tensor's, for the stages. Gives false, and adds nothing, where
/// the vector cores cannot.
bool copy_on_device(Compilation& compilation, const std::string& name,
                    const std::vector<StoredPart>& parts, const Stored& target);

}  // namespace tpusim
