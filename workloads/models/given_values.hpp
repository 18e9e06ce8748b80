#pragma once

#include <map>
#include <memory>
#include <string>

#include "workloads/graph/workload.hpp"

namespace tpusim {

struct GivenArray {
    Shape shape;
    std::shared_ptr<const Values> values;
};
/// By the input's name, in any letter case.
using GivenArrays = std::map<std::string, GivenArray>;

/// Sets the values of tensors that the host supplies, and notes those that are left to be seeded.
/// Refuses an unknown name and another shape.
void give_values(Workload& workload, const GivenArrays& arrays);

/// For a workload whose reader names no outputs: the results that no call reads.
std::vector<ModelOutput> unread_results(const Workload& workload);

}  // namespace tpusim
