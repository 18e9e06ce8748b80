#include "workloads/onnx/read_onnx.hpp"

#include "isa/base/error.hpp"
#include "workloads/onnx/emit.hpp"
#include "workloads/onnx/rewrite.hpp"

namespace tpusim::onnx {

bool looks_like_onnx(std::string_view start) {
    // Writers put the version of the format first: field 1, a small number.
    return start.size() >= 2 && start[0] == '\x08' && start[1] > 0;
}

Workload read_onnx(const Model& model, const ReadOptions& options) {
    const Kernel declared{.name = "an ONNX model",
                          .settings = {{"unsupported", {"refuse", "skip"}}}};
    const bool skips = bound_settings(declared, options.settings).at("unsupported") == "skip";
    Imported imported = import_model(model, options.dims, options.inputs, options.most_evaluated);
    recognise_functions(imported);
    recognise_attention(imported);
    fold_into_weights(imported);
    lower_to_kernels(imported);
    if (!imported.unsupported.empty()) {
        if (!skips) {
            refuse(
                "these operators are not supported: {}.\n  Add --option unsupported=skip to time "
                "the rest without them",
                imported.unsupported.text());
        }
        imported.notes.push_back(
            "skipped, so their time is left out and later values are not the model's: " +
            imported.unsupported.text());
    }
    Workload workload = emit_calls(imported, options.with_values);
    if (workload.calls.empty())
        refuse("no output of it needs any work on the machine; check that the export is whole");
    workload.file_macs = imported.macs;
    return workload;
}

}  // namespace tpusim::onnx
