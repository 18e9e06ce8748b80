#pragma once

#include <string>
#include <vector>

#include "analytic/mapping/evaluate.hpp"

namespace tpusim::mapping {

/// How one figure of an Access comes about.
struct Derivation {
    /// "tile", "fills".
    std::string figure;
    Count value = 0;
    /// Lines that together make the value.
    std::vector<std::string> steps;
};

/// `result` is the evaluation of `study`, and `access` one of its rows.
std::vector<Derivation> explain(const Study& study, const Evaluation& result, const Access& access);

/// The loops and tiles as indented lines, outermost first.
std::vector<std::string> nest_lines(const Study& study);

}  // namespace tpusim::mapping
