#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "isa/base/error.hpp"
#include "isa/io/file.hpp"
#include "isa/machine/config.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/cli.hpp"
#include "workloads/onnx/array_file.hpp"
#include "workloads/onnx/axes.hpp"
#include "workloads/onnx/import.hpp"
#include "workloads/onnx/read_onnx.hpp"

// ONNX's own cases, and the models of tests/data/onnx, through the kernels' references. That holds
// the reader to the precision of fp32, which no machine's formats have.

namespace tpusim::test {
namespace {

const std::filesystem::path kOnnxCases = "/usr/share/libonnx-testdata/data";

const std::vector<const char*> kCasesLeftOut = {
    // The reader leaves quantising out.
    "dynamicquantize",
    // These store bf16 as integers, an optional, and doubles beyond the range of fp32.
    "BFLOAT16", "identity_opt", "operator_add",
    // Their corners are those of a fractional size. ONNX Runtime takes the whole one, as the reader
    // does.
    "downsample_scales_linear_align_corners", "downsample_scales_cubic_align_corners"};

std::map<std::string, Values> reference_outputs(const Workload& workload) {
    std::map<std::string, Values> tensors;
    for (const LogicalTensor& tensor : workload.tensors) {
        if (tensor.values) tensors[tensor.name] = *tensor.values;
    }
    for (const Call& call : workload.calls) {
        InputValues inputs;
        for (const auto& [operand, id] : call.inputs)
            inputs[operand] = &tensors.at(workload.tensors[id].name);
        tensors[workload.tensors[call.output].name] =
            call.kernel->reference(call, inputs, fuzz::machines().back()).values;
    }
    std::map<std::string, Values> outputs;
    for (const ModelOutput& output : workload.outputs) {
        outputs[output.name] = output.values ? *output.values
                                             : onnx::strided_values(tensors.at(output.tensor),
                                                                    output.sizes, output.strides);
    }
    return outputs;
}

bool matches_stored(const Values& found, const onnx::Array& stored, double share) {
    const Values wanted = stored.load();
    return std::ranges::equal(found, wanted, [&](double a, double b) {
        return a == b || (std::isnan(a) && std::isnan(b)) ||
               std::abs(a - b) <= share * std::max(1.0, std::abs(b));
    });
}

struct StoredCase {
    onnx::Model model;
    onnx::ReadOptions options{.with_values = true};
    std::vector<onnx::Array> outputs;

    explicit StoredCase(const std::filesystem::path& folder)
        : model(onnx::decode_model(read_file(folder / "model.onnx"), "")) {
        const auto stored = [&](const char* kind, std::size_t number) {
            return onnx::read_array(folder / "test_data_set_0" /
                                    fmt::format("{}_{}.pb", kind, number));
        };
        for (const onnx::Declaration& input : model.graph.inputs) {
            if (model.graph.initialisers.contains(input.name)) continue;
            onnx::Array array = stored("input", options.inputs.size());
            options.inputs[input.name] = std::move(array);
        }
        while (outputs.size() < model.graph.outputs.size())
            outputs.push_back(stored("output", outputs.size()));
    }

    /// With its inputs as constants, where the host then works out every output.
    std::optional<bool> agrees_on_host(double share) const {
        onnx::Model constant = model;
        for (const auto& [name, array] : options.inputs) constant.graph.initialisers[name] = array;
        onnx::Imported imported = onnx::import_model(constant, {}, {}, options.most_evaluated);
        if (!imported.unsupported.empty()) return std::nullopt;
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            const onnx::OpId id = imported.outputs[i].second;
            if (!imported.graph[id].known) return std::nullopt;
            if (imported.graph[id].shape != outputs[i].shape ||
                !matches_stored(*imported.graph.values(id), outputs[i], share))
                return false;
        }
        return true;
    }

    bool agrees_in_kernels(double share) const {
        const Workload workload = onnx::read_onnx(model, options);
        const std::map<std::string, Values> found = reference_outputs(workload);
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            const ModelOutput& output = workload.outputs[i];
            if (output.shape != outputs[i].shape ||
                !matches_stored(found.at(output.name), outputs[i], share))
                return false;
        }
        return true;
    }
};

}  // namespace

TEST_CASE("onnx: ONNX's own cases give their stored outputs, or are refused" *
          NeedsData("onnx_data", std::filesystem::exists(kOnnxCases))) {
    int on_host = 0;
    int in_kernels = 0;
    for (const char* suite : {"node", "pytorch-converted", "pytorch-operator", "simple"}) {
        for (const auto& folder : std::filesystem::directory_iterator(kOnnxCases / suite)) {
            const std::string name = folder.path().filename();
            CAPTURE(name);
            const auto mentions = [&](const char* word) {
                return name.find(word) != std::string::npos;
            };
            if (std::ranges::any_of(kCasesLeftOut, mentions)) continue;
            // The windows' stored outputs take pi as 3.1415.
            const bool coarse = mentions("FLOAT16") || mentions("float16") || mentions("window");
            const double share = coarse ? 1e-3 : 2e-5;
            std::optional<StoredCase> stored;
            if (!fuzz::accepts([&] { stored.emplace(folder.path()); })) continue;
            fuzz::accepts([&] {
                const std::optional<bool> right = stored->agrees_on_host(share);
                CHECK(right.value_or(true));
                on_host += right ? 1 : 0;
            });
            fuzz::accepts([&] {
                const bool right = stored->agrees_in_kernels(share);
                CHECK(right);
                ++in_kernels;
            });
        }
    }
    CHECK(on_host >= 546);
    CHECK(in_kernels >= 557);
}

TEST_CASE("onnx: a CNN and two transformers are read as ONNX Runtime reads them") {
    for (const std::string name : {"cnn", "encoder", "decoder"}) {
        const std::string stem = source_path("tests/data/onnx/" + name);
        const auto stored = [&](const std::string& tensor) {
            return onnx::read_array(fmt::format("{}.{}.npy", stem, tensor));
        };
        const onnx::Model model = onnx::decode_model(read_file(stem + ".onnx"), stem + ".onnx");
        onnx::ReadOptions options{.with_values = true};
        for (const onnx::Declaration& input : model.graph.inputs)
            options.inputs[input.name] = stored(input.name);
        for (const auto& output : reference_outputs(onnx::read_onnx(model, options))) {
            INFO(name, " ", output.first);
            CHECK(matches_stored(output.second, stored(output.first), 2e-5));
        }
    }
}

}  // namespace tpusim::test
