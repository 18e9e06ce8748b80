#include "workloads/models/chain.hpp"

#include <filesystem>
#include <limits>
#include <set>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/versions.hpp"
#include "workloads/language/tile_kernel.hpp"
#include "workloads/models/symbols.hpp"

namespace tpusim {
namespace {

using YamlEntries = std::vector<std::pair<std::string, const Yaml*>>;

/// The members of an optional map.
YamlEntries entries_under(const Yaml& parent, std::string_view key) {
    const Yaml* map = parent.find(key);
    if (map == nullptr || map->kind == Yaml::Kind::null) return {};
    if (map->kind != Yaml::Kind::map) {
        refuse("{}: {} must be a map, such as {{name: value}}", map->place, key);
    }
    YamlEntries entries;
    for (std::size_t i = 0; i < map->keys.size(); ++i)
        entries.emplace_back(map->keys[i], &map->items[i]);
    return entries;
}

std::string text_under(const Yaml& parent, std::string_view key, const std::string& otherwise) {
    const Yaml* value = parent.find(key);
    return value == nullptr ? otherwise : value->scalar(key);
}

class ChainReader {
public:
    ChainReader(const Yaml& file, const std::string& folder) : file_(file), folder_(folder) {
        file.allow_only({"version", "name", "dims", "tensors", "stages"});
        if (const Yaml* version = file.find("version");
            version && version->integer("version") != kWorkloadFormatVersion) {
            refuse("{}: this tpusim reads workloads of version {}; use a newer one", version->place,
                   kWorkloadFormatVersion);
        }
        if (file["stages"].list("stages").empty()) {
            refuse("{}: stages is empty; add one, such as {{kernel: gemm}}", file["stages"].place);
        }
    }

    Workload read(const std::string& name, const Dims& dims) {
        workload_.name = text_under(file_, "name", name);
        declare_symbols();
        symbols_.bind_given(dims);
        for (const auto& [symbol, size] : entries_under(file_, "dims")) {
            if (size->kind != Yaml::Kind::null && !dims.contains(lowercase(symbol))) {
                symbols_.bind(lowercase(symbol), symbols_.evaluate(*size, 0));
            }
        }
        for (const auto& [tensor, sizes] : entries_under(file_, "tensors")) {
            Shape shape;
            for (const Yaml& size : sizes->list("a shape"))
                shape.push_back(symbols_.evaluate(size));
            tensors_[tensor] = workload_.add_input(tensor, shape);
        }
        for (std::size_t i = 0; i < stages().size(); ++i) add_stage(stages()[i], stage_name(i));
        return std::move(workload_);
    }

private:
    [[nodiscard]] const std::vector<Yaml>& stages() const { return file_["stages"].items; }

    [[nodiscard]] std::string stage_name(std::size_t index) const {
        const Yaml& stage = stages()[index];
        stage.allow_only(
            {"name", "kernel", "inputs", "output", "dims", "options", "layer", "repeats"});
        const std::filesystem::path kernel = stage["kernel"].scalar("kernel");
        const std::string unnamed = fmt::format("{}{}", kernel.stem().string(), index + 1);
        const std::string name = text_under(stage, "name", text_under(stage, "output", unnamed));
        return name.empty() ? unnamed : name;
    }

    void declare_symbols() {
        for (const auto& [tensor, sizes] : entries_under(file_, "tensors")) {
            for (const Yaml& size : sizes->list("a shape")) {
                symbols_.declare(size, "tensor " + excerpt(tensor));
            }
        }
        for (std::size_t i = 0; i < stages().size(); ++i) {
            const std::string user = "stage " + excerpt(stage_name(i));
            for (const auto& entry : entries_under(stages()[i], "dims")) {
                symbols_.declare(*entry.second, user);
            }
            for (const auto& entry : entries_under(stages()[i], "options")) {
                if (entry.second->kind != Yaml::Kind::list) continue;
                for (const Yaml& item : entry.second->items) symbols_.declare(item, user);
            }
            if (const Yaml* repeats = stages()[i].find("repeats")) symbols_.declare(*repeats, user);
        }
        for (const auto& [symbol, size] : entries_under(file_, "dims")) {
            symbols_.declare(lowercase(symbol), "dims");
            if (size->kind != Yaml::Kind::null) symbols_.declare(*size, "dims");
        }
    }

    [[nodiscard]] TensorId tensor_named(const Yaml& name) const {
        const auto found = tensors_.find(name.scalar("a tensor's name"));
        if (found != tensors_.end()) return found->second;
        std::vector<std::string> names;
        names.reserve(tensors_.size());
        for (const auto& entry : tensors_) names.push_back(entry.first);
        refuse("{}: no tensor '{}' is declared under tensors or written by an earlier stage{}",
               name.place, excerpt(name.text),
               names.empty() ? "" : "; " + suggest(name.text, names));
    }

    [[nodiscard]] CallRequest request_of(const Yaml& stage, const std::string& name) const {
        CallRequest request{.kernel = stage["kernel"].text,
                            .name = name,
                            .output = text_under(stage, "output", name),
                            .layer = text_under(stage, "layer", "")};
        for (const auto& [operand, tensor] : entries_under(stage, "inputs")) {
            request.inputs[lowercase(operand)] = tensor_named(*tensor);
        }
        for (const auto& [dim, size] : entries_under(stage, "dims")) {
            if (!symbols_.open_symbol(*size))
                request.dims[lowercase(dim)] = symbols_.evaluate(*size, 0);
        }
        for (const auto& [option, value] : entries_under(stage, "options")) {
            if (value->kind != Yaml::Kind::list) {
                request.settings[lowercase(option)] = value->scalar(option);
                continue;
            }
            std::vector<Count>& list = request.lists[lowercase(option)];
            for (const Yaml& item : value->items) {
                list.push_back(symbols_.evaluate(item, std::numeric_limits<Count>::min()));
            }
        }
        if (const Yaml* repeats = stage.find("repeats"))
            request.repeats = symbols_.evaluate(*repeats);
        return request;
    }

    /// Where a stage's dims came from, such as " (k is depth, with --dim depth=96)".
    [[nodiscard]] std::string symbolic_dims(const Yaml& stage) const {
        std::vector<std::string> clauses;
        for (const auto& [dim, size] : entries_under(stage, "dims")) {
            const std::vector<std::string> values = symbols_.explain(*size);
            if (values.empty()) continue;
            clauses.push_back(fmt::format("{} is {}, with {}", excerpt(dim), excerpt(size->text),
                                          join(values, " and ")));
        }
        return clauses.empty() ? "" : " (" + join(clauses, "; ") + ")";
    }

    /// A kernel's name has no dot, so one that has is the path of a kernel in the tile language.
    void adopt_kernel(CallRequest& request) {
        if (request.kernel.find('.') == std::string::npos) return;
        workload_.own_kernels.push_back(language::load_kernel((folder_ / request.kernel).string()));
        request.kernel = workload_.own_kernels.back()->name;
    }

    void add_stage(const Yaml& stage, const std::string& name) {
        CallRequest request = request_of(stage, name);
        if (!stage_names_.insert(name).second) {
            refuse("{}: two stages are named {}; rename one", stage.place, excerpt(name));
        }
        if (tensors_.contains(request.output)) {
            refuse("{}: tensor {} exists already; give this stage's output a new name", stage.place,
                   excerpt(request.output));
        }
        try {
            adopt_kernel(request);
            tensors_[request.output] = workload_.add_call(request);
        } catch (const InputError& error) {
            refuse("{}: stage {}{}: {}", stage.place, excerpt(name), symbolic_dims(stage),
                   error.what());
        }
        learn_symbols(stage, workload_.calls.back());
        if (request.repeats > 1) {
            workload_.notes.push_back(fmt::format("{} runs once, and is counted {} times",
                                                  excerpt(name), request.repeats));
        }
    }

    /// A symbol with no value takes the one that the stage's tensors gave its dim.
    void learn_symbols(const Yaml& stage, const Call& call) {
        for (const auto& [dim, size] : entries_under(stage, "dims")) {
            const auto bound = call.dims.find(lowercase(dim));
            const std::optional<std::string> symbol = symbols_.open_symbol(*size);
            if (symbol && bound != call.dims.end()) symbols_.bind(*symbol, bound->second);
            if (bound == call.dims.end() || symbols_.evaluate(*size, 0) != bound->second) {
                refuse("{}: {} of {} cannot be {}; check the dim's name, and the inputs' shapes",
                       size->place, excerpt(dim), call.kernel->name, excerpt(size->text));
            }
        }
    }

    const Yaml& file_;
    std::filesystem::path folder_;
    Workload workload_;
    Symbols symbols_;
    std::map<std::string, TensorId> tensors_;
    std::set<std::string> stage_names_;
};

}  // namespace

Workload read_chain(const Yaml& file, const std::string& name, const Dims& dims,
                    const std::string& folder) {
    return ChainReader(file, folder).read(name, dims);
}

}  // namespace tpusim
