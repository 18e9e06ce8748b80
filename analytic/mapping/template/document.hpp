#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "isa/io/yaml.hpp"

namespace tpusim::mapping {

/// A template's variables. Each is a Python literal, or else a word.
using TemplateVariables = std::map<std::string, std::string>;

/// Where the files that a document includes come from.
struct IncludedFiles {
    /// The paths that exist and match a pattern, sorted.
    std::function<std::vector<std::string>(const std::string&)> matching;
    std::function<std::string(const std::string&)> read;

    static IncludedFiles on_disk();
};

/// YAML as Timeloop's front end and AccelForge load it: rendered if it is a Jinja template, with
/// its includes and `<<<` merges made. Places are those in the files as they were written.
Yaml parse_document(std::string_view text, const std::string& path,
                    const TemplateVariables& variables = {},
                    const IncludedFiles& files = IncludedFiles::on_disk());
Yaml load_document(const std::string& path, const TemplateVariables& variables = {});

}  // namespace tpusim::mapping
