#include "sim/calibrate/operations.hpp"

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/compile.hpp"

namespace tpusim::calibrate {

Workload workload_of_operation(std::string_view op, const ColumnReader& column) {
    const Kernel* kernel = find_kernel(op);
    if (kernel == nullptr)
        refuse("op '{}' is no kernel; {}", excerpt(op), suggest(op, kernel_names()));
    Dims dims;
    for (const DimDeclaration& dim : kernel->dims) {
        if (const std::optional<Count> value = column(dim.name)) dims[dim.name] = *value;
    }
    return lone_kernel(kernel->name, dims);
}

}  // namespace tpusim::calibrate
