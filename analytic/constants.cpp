#include "analytic/constants.hpp"

namespace tpusim {

std::vector<CostConstant> cost_constants(const Machine& machine) {
    std::vector<CostConstant> constants;
    for (const Parameter& declared : parameters()) {
        if (declared.key.starts_with("cost.") && declared.applies_to(machine)) {
            constants.push_back({&declared, declared.number(machine)});
        }
    }
    return constants;
}

}  // namespace tpusim
