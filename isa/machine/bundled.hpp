#pragma once

#include <string_view>
#include <vector>

namespace tpusim {

struct Yaml;

/// A file of configs/, compiled in so that its name works from any folder.
struct BundledFile {
    /// Its path under configs/, without ".yaml".
    std::string_view name;
    std::string_view text;
};

const std::vector<BundledFile>& bundled_files();

/// Reads only the plain form that these files keep to: sections of keys, and flat lists. yaml-cpp
/// would take a sixth of a short run over them. A test holds the two to the same result.
Yaml parse_bundled(const BundledFile& file);

}  // namespace tpusim
