#include "sim/compile/saved_outputs.hpp"

#include <algorithm>

#include "hw/standalone/simulate.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "sim/cli/distinct_paths.hpp"
#include "workloads/build/seeded_data.hpp"
#include "workloads/build/stored_values.hpp"
#include "workloads/onnx/array_file.hpp"
#include "workloads/onnx/axes.hpp"

namespace tpusim {

Option save_option() {
    return {"save", "NAME=FILE", "write an ONNX model's output to a .npy file; repeatable", true};
}

SavedOutputs::SavedOutputs(const Arguments& arguments, const Compiled& compiled)
    : program_(compiled.program) {
    std::vector<std::string> names;
    for (const auto& [output, place] : compiled.outputs) names.push_back(lowercase(output.name));
    for (const auto& [name, path] : named_paths(arguments, "save")) {
        if (names.empty()) refuse("--save: only an ONNX model has outputs; name the model itself");
        if (arguments.has("timing-only")) refuse("--save needs values; leave out --timing-only");
        if (path == "-")
            refuse("--save {}: standard output holds the report; name a file", excerpt(name));
        const auto found = std::ranges::find(names, name);
        if (found == names.end()) {
            refuse("--save {}: the model has no such output; {}", excerpt(name),
                   suggest(name, names));
        }
        const auto& [output, place] = compiled.outputs[found - names.begin()];
        if (!place && !output.values)
            refuse("--save {}: no kernel writes that output", excerpt(name));
        outputs_.emplace_back(output, place);
        files_.emplace_back(path);
    }
}

void SavedOutputs::write(const Machine& machine) {
    if (outputs_.empty()) return;
    const std::vector<Values> values = output_values(
        outputs_,
        simulate(without_checks(program_), machine, {.read_back = output_ranges(outputs_)}));
    auto file = files_.begin();
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
        (file++)->write(onnx::npy_bytes(outputs_[i].first.shape, values[i]));
    }
    for (OutputFile& each : files_) each.commit();
}

std::vector<Tensor> output_ranges(const PlacedOutputs& outputs) {
    std::vector<Tensor> ranges;
    for (const auto& [output, place] : outputs) {
        if (place) ranges.push_back({output.name, place->address, place->size()});
    }
    return ranges;
}

std::vector<Values> output_values(const PlacedOutputs& outputs, const Simulation& run) {
    std::vector<Values> values;
    auto bytes = run.read_back.begin();
    for (const auto& [output, place] : outputs) {
        values.push_back(place ? onnx::strided_values(unpacked_values(*bytes++, *place),
                                                      output.sizes, output.strides)
                               : *output.values);
    }
    return values;
}

}  // namespace tpusim
