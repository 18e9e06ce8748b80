#include "workloads/models/load.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "isa/base/context.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "workloads/compile.hpp"
#include "workloads/huggingface/transformer.hpp"
#include "workloads/language/syntax.hpp"
#include "workloads/language/tile_kernel.hpp"
#include "workloads/models/chain.hpp"
#include "workloads/models/topology.hpp"
#include "workloads/onnx/array_file.hpp"
#include "workloads/onnx/read_onnx.hpp"
#include "workloads/split/share.hpp"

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

/// Its ending counts too, so that a damaged model is refused as one.
bool is_onnx_file(const std::string& path) {
    if (lowercase(path).ends_with(".onnx")) return true;
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) return false;
    std::string start(2, '\0');
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
    return onnx::looks_like_onnx(start);
}

Workload load_onnx(const std::string& path, const Dims& dims, const Settings& settings,
                   const ModelData& data) {
    onnx::ReadOptions options{.dims = dims, .settings = settings, .with_values = data.embedded};
    for (const auto& [name, file] : data.inputs) options.inputs[name] = onnx::read_array(file);
    for (const auto& [name, array] : data.arrays) {
        options.inputs[name] = {.shape = array.shape,
                                .load = [values = array.values] { return *values; }};
    }
    std::string bytes = read_file(path);
    if (bytes.starts_with("version https://git-lfs")) {
        refuse("{}: is a Git LFS pointer, and no model; fetch the model with 'git lfs pull'", path);
    }
    Workload workload = refusing_at([&] { return path; },
                                    [&] {
                                        const onnx::Model model =
                                            onnx::decode_model(std::exchange(bytes, {}), path);
                                        return onnx::read_onnx(model, options);
                                    });
    workload.name = std::filesystem::path(path).stem().string();
    return workload;
}

/// A workload file may have a dim of its own called `tp`, so its reader must say that it has none.
bool rejects_split_dim(std::string_view complaint) {
    return std::ranges::any_of(split_dims(), [&](const DimDeclaration& dim) {
        return complaint.find(fmt::format("--dim {}:", dim.name)) != std::string_view::npos ||
               complaint.find(fmt::format("no dim '{}'", dim.name)) != std::string_view::npos;
    });
}

Workload load_whole(const std::string& kernel_or_path, const Dims& dims, const Settings& settings,
                    const ModelData& data) {
    if (find_kernel(kernel_or_path) == nullptr && is_onnx_file(kernel_or_path)) {
        return load_onnx(kernel_or_path, dims, settings, data);
    }
    if (!data.inputs.empty()) refuse("--input: only an ONNX model takes inputs; leave it out");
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
    if (language::looks_like_kernel(text) ||
        lowercase(kernel_or_path).ends_with(language::kKernelSuffix)) {
        return language::lone_workload(language::kernel_from_text(text, kernel_or_path), dims,
                                       settings);
    }
    const std::string name = path.stem().string();
    if (looks_like_model_config(text)) {
        const Json file = hf::parse_python_json(text, kernel_or_path);
        return refusing_at(
            [&] { return kernel_or_path; },
            [&] { return hf::transformer(hf::read_model_config(file), dims, settings); });
    }
    if (!settings.empty()) {
        refuse("--option {}: only a kernel or a config.json takes options; leave it out",
               excerpt(settings.begin()->first));
    }
    if (looks_like_chain(text) || trim(text).starts_with('{'))
        return read_chain(Yaml::parse(text, kernel_or_path), name, dims, path.parent_path());
    return read_topology(Csv::parse(text, kernel_or_path), name, dims);
}

}  // namespace

Workload load_workload(const std::string& kernel_or_path, const Dims& dims,
                       const Settings& settings, const ModelData& data) {
    Workload workload;
    try {
        workload = load_whole(kernel_or_path, dims, settings, data);
    } catch (const InputError& error) {
        if (!rejects_split_dim(error.what())) throw;
        refuse(
            "{}\n  A split is chosen for only a config.json. Any other model is data-parallel over "
            "chips.count, and a lone kernel runs whole on each chip.",
            error.what());
    }
    // An input from a file has the whole batch.
    if (workload.splitter || find_kernel(kernel_or_path) != nullptr || !data.inputs.empty())
        return workload;
    workload.splitter = batch_splitter(
        dims, [=](const Dims& part) { return load_whole(kernel_or_path, part, settings, data); });
    return workload;
}

}  // namespace tpusim
