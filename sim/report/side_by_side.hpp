#pragma once

#include <string>
#include <vector>

#include "isa/io/json.hpp"
#include "sim/report/slowdown.hpp"

namespace tpusim {

/// One thing that two runs differ in, before it is simulated: a config key or the program.
struct Change {
    std::string what;
    std::string first;
    std::string second;
};

std::string side_by_side_text(const Findings& first, const Findings& second,
                              const std::vector<Change>& changes,
                              const std::optional<Slowdown>& slowdown);
Json side_by_side_json(const Findings& first, const Findings& second,
                       const std::vector<Change>& changes, const std::optional<Slowdown>& slowdown);

}  // namespace tpusim
