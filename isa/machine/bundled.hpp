#pragma once

#include <string_view>
#include <vector>

namespace tpusim {

/// A file of configs/, compiled in so that its name works from any folder.
struct BundledFile {
    /// Its path under configs/, without ".yaml".
    std::string_view name;
    std::string_view text;
};

const std::vector<BundledFile>& bundled_files();

}  // namespace tpusim
