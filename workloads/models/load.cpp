#include "workloads/models/load.hpp"

#include <algorithm>
#include <filesystem>

#include "isa/base/context.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "workloads/compile.hpp"
#include "workloads/huggingface/transformer.hpp"
#include "workloads/models/chain.hpp"
#include "workloads/models/topology.hpp"

namespace tpusim {
namespace {

/// Whether a line starts with one of a workload file's keys.
bool looks_like_chain(std::string_view text) {
    const std::vector<std::string_view> lines = split(text, '\n');
    return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
        const std::string key = lowercase(trim(line.substr(0, line.find(':'))));
        return line.find(':') != std::string_view::npos &&
               (key == "stages" || key == "tensors" || key == "dims" || key == "- kernel");
    });
}

/// A workload file may be in braces too, and a model's config may mention stages.
bool looks_like_model_config(std::string_view text) {
    const auto holds = [&](std::string_view word) {
        return text.find(word) != std::string_view::npos;
    };
    return holds("\"model_type\":") || (trim(text).starts_with('{') && !holds("stages"));
}

}  // namespace

Workload load_workload(const std::string& kernel_or_path, const Dims& dims,
                       const Settings& settings) {
    if (find_kernel(kernel_or_path) != nullptr) return lone_kernel(kernel_or_path, dims, settings);
    const std::filesystem::path path(kernel_or_path);
    std::error_code ignored;
    if (!std::filesystem::exists(path, ignored) && !path.has_extension() &&
        !path.has_parent_path()) {
        refuse("{}: no such kernel or file; {}", excerpt(kernel_or_path),
               suggest(kernel_or_path, kernel_names()));
    }
    const std::string text = read_small_text(kernel_or_path);
    if (trim(text).empty()) {
        refuse("{}: is empty; give a workload file, a topology or a config.json", kernel_or_path);
    }
    const std::string name = path.stem().string();
    if (looks_like_model_config(text)) {
        const Json file = hf::parse_python_json(text, kernel_or_path);
        return refusing_at([&] { return kernel_or_path; },
                           [&] { return hf::transformer(hf::read_model_config(file), dims, settings); });
    }
    if (!settings.empty()) {
        refuse("--option {}: only a kernel or a config.json takes options; leave it out",
               excerpt(settings.begin()->first));
    }
    if (looks_like_chain(text) || trim(text).starts_with('{'))
        return read_chain(Yaml::parse(text, kernel_or_path), name, dims);
    return read_topology(Csv::parse(text, kernel_or_path), name, dims);
}

}  // namespace tpusim
