#pragma once

#include <string>
#include <vector>

#include "analytic/mapping/check/faults.hpp"

namespace tpusim::mapping {

struct Fix {
    std::string advice;
    /// With the fix made. What it added has no place.
    Study study;
};

/// Ways to remove `fault`, the least disruptive first. They may leave or cause other faults.
std::vector<Fix> propose_fixes(const Study& study, const Fault& fault);

}  // namespace tpusim::mapping
