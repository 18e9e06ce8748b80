#pragma once

#include <string_view>
#include <vector>

namespace tpusim {

/// A field of a run's JSON that is no counter or cause; isa/figures declares those.
struct FigureDefinition {
    std::string_view name;
    std::string_view unit;
    std::string_view meaning;
};

/// What both models give.
const std::vector<FigureDefinition>& shared_definitions();
const std::vector<FigureDefinition>& other_definitions();

}  // namespace tpusim
