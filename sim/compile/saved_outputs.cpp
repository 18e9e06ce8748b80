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
        saved_.emplace_back(output, place, path);
    }
}

void SavedOutputs::write(const Machine& machine) {
    if (saved_.empty()) return;
    SimulationOptions options;
    for (const Saved& each : saved_) {
        if (each.place)
            options.read_back.push_back(
                {each.output.name, each.place->address, each.place->size()});
    }
    const Simulation run = simulate(without_checks(program_), machine, options);
    auto bytes = run.read_back.begin();
    for (Saved& each : saved_) {
        const ModelOutput& output = each.output;
        const Values values = each.place
                                  ? onnx::strided_values(unpacked_values(*bytes++, *each.place),
                                                         output.sizes, output.strides)
                                  : *output.values;
        each.file.write(onnx::npy_bytes(output.shape, values));
    }
    for (Saved& each : saved_) each.file.commit();
}

}  // namespace tpusim
