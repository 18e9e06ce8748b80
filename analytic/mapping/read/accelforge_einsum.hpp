#pragma once

#include <string_view>
#include <vector>

#include "analytic/mapping/read/attributes.hpp"
#include "analytic/mapping/read/sections.hpp"
#include "analytic/mapping/study.hpp"

namespace tpusim::mapping {

bool is_identifier(std::string_view text);

/// A workload's Einsum, with a name and tensor_accesses also where it is written as
/// `Z[m] = A[m, k] * B[k]`. Refuses a workload of several.
Yaml sole_einsum(const Yaml& workload);

/// Each tensor, the sets such as All and Inputs, and the renames such as `weight`.
void define_tensor_sets(const Sections& sections, const Problem& problem, Scope& scope);

/// A bit for each tensor in a set such as `All - Outputs`.
std::uint64_t members_of(const Yaml& set, const Scope& sets);

/// Reads `{All: 8, Outputs: 32}`, where the narrowest set wins. A tensor in no set gets 0.
std::vector<Count> widths_in(const Yaml& bits, const Problem& problem, const Scope& sets);

}  // namespace tpusim::mapping
