#include "tests/fuzz/targets.hpp"
#include "workloads/onnx/array_file.hpp"
#include "workloads/onnx/read_onnx.hpp"

namespace tpusim::fuzz {

void onnx_file(std::string_view input) {
    accepts([&] {
        const onnx::Array array = onnx::parse_array(input);
        demand(std::ssize(array.load()) == onnx::elements_in(array.shape),
               "an array fills its shape");
    });
    accepts([&] {
        const onnx::Model model = onnx::decode_model(input, "");
        onnx::ReadOptions options{
            .settings = {{"unsupported", "skip"}}, .with_values = true, .most_evaluated = 1 << 20};
        for (const onnx::Declaration& tensor : model.graph.inputs) {
            for (const onnx::DeclaredSize& axis :
                 tensor.shape.value_or(std::vector<onnx::DeclaredSize>{})) {
                if (!axis.size) options.dims[axis.symbol] = 2;
            }
        }
        for (const LogicalTensor& tensor : onnx::read_onnx(model, options).tensors) {
            demand(!tensor.values || std::ssize(*tensor.values) == tensor.elements(),
                   "values fill their tensor");
        }
    });
}

}  // namespace tpusim::fuzz
