#include "isa/base/text.hpp"
#include "workloads/attention/attention.hpp"
#include "workloads/collectives/kernels.hpp"
#include "workloads/conv/conv_kernel.hpp"
#include "workloads/experts/dispatch.hpp"
#include "workloads/experts/experts.hpp"
#include "workloads/gemm/gemm_kernel.hpp"
#include "workloads/gemm/matmul.hpp"
#include "workloads/graph/kernel.hpp"
#include "workloads/pool/kernels.hpp"
#include "workloads/relayout/route.hpp"
#include "workloads/shapes/kernels.hpp"
#include "workloads/vector/kernels.hpp"

namespace tpusim {

const std::vector<Kernel>& kernels() {
    static const std::vector<Kernel> all = [] {
        std::vector<Kernel> list;
        list.push_back(with_batch_broadcast(gemm_kernel()));
        list.push_back(matmul_kernel());
        for (const auto family :
             {conv_kernels, pool_kernels, layer_kernels, elementwise_kernels, row_kernels,
              transformer_norm_kernels, shape_kernels, attention_kernels}) {
            for (Kernel& kernel : family()) list.push_back(std::move(kernel));
        }
        list.insert(list.end(), {batch_norm_kernel(), lrn_kernel(), resize_kernel()});
        list.push_back(experts_kernel());
        for (Kernel& kernel : dispatch_kernels()) list.push_back(std::move(kernel));
        list.push_back(embedding_kernel());
        list.push_back(relayout_kernel());
        for (Kernel& kernel : collective_kernels()) list.push_back(std::move(kernel));
        return list;
    }();
    return all;
}

const Kernel* find_kernel(std::string_view name) {
    for (const Kernel& kernel : kernels()) {
        if (kernel.name == lowercase(name)) return &kernel;
    }
    return nullptr;
}

std::vector<std::string> kernel_names() {
    std::vector<std::string> names;
    for (const Kernel& kernel : kernels()) names.push_back(kernel.name);
    return names;
}

}  // namespace tpusim
