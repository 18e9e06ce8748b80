#include "workloads/mapping/reference.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace tpusim::lowering {
namespace {

struct ReferenceLoop {
    Count bound = 1;
    /// By Operand.
    std::array<Count, kOperands.size()> strides{};
};

/// Returns the sum of the squares of the products.
double add_products(std::span<const ReferenceLoop> loops, const double* a, const double* b,
                    double* result) {
    const auto& [bound, strides] = loops.front();
    double squares = 0;
    for (Count i = 0; i < bound; ++i) {
        const double* x = a + i * strides[kA];
        const double* y = b + i * strides[kB];
        double* sum = result + i * strides[kResult];
        if (loops.size() > 1) {
            squares += add_products(loops.subspan(1), x, y, sum);
        } else {
            const double product = *x * *y;
            *sum += product;
            squares += product * product;
        }
    }
    return squares;
}

}  // namespace

Reference reference_of(const mapping::Problem& problem, const Contraction& contraction,
                       const Values& a, const Values& b) {
    std::vector<ReferenceLoop> loops(problem.dimensions.size());
    Count results = 1;
    for (const Operand operand : kOperands) {
        const std::vector<Count> strides =
            dimension_strides(problem.tensors[contraction.tensors[operand]], problem);
        for (std::size_t i = 0; i < loops.size(); ++i) {
            loops[i].bound = problem.dimensions[i].bound;
            loops[i].strides[operand] = strides[i];
            if (operand == kResult && strides[i] != 0) results *= loops[i].bound;
        }
    }
    std::erase_if(loops, [](const ReferenceLoop& loop) { return loop.bound == 1; });
    if (loops.empty()) loops.emplace_back();
    std::ranges::sort(loops, std::greater<>(),
                      [](const ReferenceLoop& loop) { return std::ranges::max(loop.strides); });
    Reference reference{.values = Values(results)};
    const double squares = add_products(loops, a.data(), b.data(), reference.values.data());
    reference.scale = std::sqrt(squares / static_cast<double>(results));
    return reference;
}

}  // namespace tpusim::lowering
