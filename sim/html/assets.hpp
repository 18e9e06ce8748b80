#pragma once

#include <string_view>
#include <vector>

namespace tpusim::html {

struct Asset {
    /// Its path under sim/html/assets.
    std::string_view name;
    std::string_view text;
};

/// In order of name.
const std::vector<Asset>& assets();

}  // namespace tpusim::html
