#include "workloads/gemm/matmul.hpp"

#include <algorithm>

#include "workloads/gemm/gemm_kernel.hpp"
#include "workloads/gemm/lower.hpp"
#include "workloads/graph/binder.hpp"

namespace tpusim {
namespace {

/// One operand of a product.
struct Factor {
    std::string operand;
    /// The dim that the result keeps: m or n.
    std::string kept;
    /// Whether k is its last axis, as a GEMM reads it.
    bool k_last = true;
};

bool is_set(const Call& call, const std::string& setting) {
    const auto found = call.settings.find(setting);
    return found != call.settings.end() && found->second == "yes";
}

std::array<Factor, 2> factors_of_product(const Call& call) {
    const std::string& second = call.kernel->inputs[1].name;
    return {{{"a", "m", !is_set(call, "transpose_a")},
             {second, "n", second == "w" || is_set(call, "transpose_b")}}};
}

Shape batch_axes(const Shape& shape) {
    return shape.size() < 2 ? Shape{} : Shape(shape.begin(), shape.end() - 2);
}

Shape with_matrix(Shape batch, Count rows, Count columns) {
    batch.insert(batch.end(), {rows, columns});
    return batch;
}

Shape batch_of(const Call& call) {
    Shape batch;
    for (const auto& given : call.shapes) batch = broadcast(batch, batch_axes(given.second));
    return batch;
}

/// The leading axes of A are more rows where W has none, and A lies row by row.
bool folds_batch(const Call& call) {
    const std::array<Factor, 2> factors = factors_of_product(call);
    const auto w = call.shapes.find(factors[1].operand);
    return w != call.shapes.end() && w->second.size() < 3 && factors[0].k_last;
}

/// A gemm's dims are those of the GEMM that runs, so that folded rows count in m.
Shape product_shape(CallBinder& binder) {
    const std::array<Factor, 2> factors = factors_of_product(binder.call());
    const bool is_gemm = factors[1].operand == "w";
    const bool folds = is_gemm && folds_batch(binder.call());
    Shape batch = batch_of(binder.call());
    for (const Factor& factor : factors) {
        const Shape* shape = binder.shape(factor.operand);
        if (shape == nullptr) continue;
        const std::string source = binder.source(factor.operand);
        const Count last = shape->empty() ? 1 : shape->back();
        const Count before = shape->size() < 2 ? 1 : shape->end()[-2];
        const bool k_last = factor.k_last || shape->size() < 2;
        const Count folded = folds && factor.kept == "m" ? element_count(batch) : 1;
        binder.bind("k", k_last ? last : before, source);
        binder.bind(factor.kept, checked_mul(folded, k_last ? before : last), source);
        if (is_gemm || !batch.empty())
            binder.bind("batch", folds ? 1 : element_count(batch), source);
    }
    if (binder.call().shapes.size() == 2 && batch.empty()) binder.bind("batch", 1, "in the inputs");
    if (batch.empty() && binder.dim("batch") > 1) batch = {binder.dim("batch")};
    const Count m = binder.dim("m") / (folds ? element_count(batch) : 1);
    Shape result = batch;
    for (const Factor& factor : factors) {
        const Count kept = factor.kept == "m" ? m : binder.dim("n");
        const Count k = binder.dim("k");
        const Shape& shape =
            binder.supply(factor.operand, factor.k_last ? with_matrix(batch, kept, k)
                                                        : with_matrix(batch, k, kept));
        // As in NumPy, a vector's missing axis is missing from the result too.
        if (is_gemm || shape.size() > 1) result.push_back(kept);
    }
    return result;
}

/// The batch of plain GEMMs that gives a call's result.
class PlainProduct {
public:
    explicit PlainProduct(const Call& call)
        : call_(call), factors_(factors_of_product(call)), batch_(batch_of(call)) {
        // The innermost axes of the batch that W lacks become rows of A.
        const Shape w = batch_axes(call.shapes.at(factors_[1].operand));
        const auto last = std::find_if(w.rbegin(), w.rend(), [](Count size) { return size > 1; });
        const std::ptrdiff_t folded = last == w.rend() ? std::ssize(batch_) : last - w.rbegin();
        w_batch_ = batch_;
        std::fill(w_batch_.end() - folded, w_batch_.end(), 1);
    }

    [[nodiscard]] GemmProblem problem() const {
        const Count batch = element_count(w_batch_);
        return {batch, call_.product({"batch", "m"}) / batch, call_.dim("n"), call_.dim("k")};
    }

    [[nodiscard]] const std::string& operand(std::size_t side) const {
        return factors_[side].operand;
    }

    [[nodiscard]] Shape shape(std::size_t side) const {
        const GemmProblem plain = problem();
        return {plain.batch, side == 0 ? plain.m : plain.n, plain.k};
    }

    /// From an operand to shape(). Nothing where it lies so already.
    [[nodiscard]] std::optional<HostCopy> arranging(std::size_t side) const {
        const Shape& given = call_.shapes.at(operand(side));
        const Count k = call_.dim("k");
        const Count kept = element_count(given) / element_count(batch_axes(given)) / k;
        const Shape wanted = with_matrix(side == 0 ? batch_ : w_batch_, kept, k);
        const bool k_last = factors_[side].k_last || kept == 1 || k == 1;
        if (k_last && element_count(wanted) == element_count(given)) return {};
        HostCopy copy = expanding(with_matrix(batch_axes(given), kept, k), wanted);
        if (!k_last) {
            copy.dimensions.end()[-2].from_stride = 1;
            copy.dimensions.back().from_stride = kept;
        }
        return copy;
    }

private:
    const Call& call_;
    std::array<Factor, 2> factors_;
    Shape batch_;
    Shape w_batch_;
};

void lower_product(Compilation& compilation, const Call& call) {
    const PlainProduct product(call);
    const auto arranged = [&](std::size_t side) {
        const TensorId id = call.inputs.at(product.operand(side));
        const std::optional<HostCopy> copy = product.arranging(side);
        return copy ? compilation.gathered(id, "for_" + call.name, product.shape(side), {*copy})
                    : id;
    };
    lower_gemm(
        compilation,
        {.problem = product.problem(), .a = arranged(0), .w = arranged(1), .c = call.output});
}

Reference product_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    const PlainProduct product(call);
    std::array<Values, 2> arranged;
    InputValues plain;
    for (std::size_t side = 0; side < 2; ++side) {
        const Values* values = inputs.at(product.operand(side));
        if (const std::optional<HostCopy> copy = product.arranging(side)) {
            arranged[side].resize(element_count(product.shape(side)));
            gather_values({*copy}, *values, arranged[side]);
            values = &arranged[side];
        }
        plain[side == 0 ? "a" : "w"] = values;
    }
    const GemmProblem problem = product.problem();
    const Call gemm{
        .dims = {{"batch", problem.batch}, {"m", problem.m}, {"n", problem.n}, {"k", problem.k}}};
    return gemm_kernel().reference(gemm, plain, machine);
}

}  // namespace

Kernel with_batch_broadcast(Kernel gemm) {
    gemm.settings.push_back({"transpose_a", {"no", "yes"}});
    gemm.shape = product_shape;
    gemm.lower = lower_product;
    gemm.reference = product_reference;
    return gemm;
}

Kernel matmul_kernel() {
    Kernel kernel = with_batch_broadcast(gemm_kernel());
    kernel.name = "matmul";
    kernel.summary = "c[...,m,n] = a[...,m,k] b[...,k,n], whose leading axes broadcast";
    kernel.settings.push_back({"transpose_b", {"no", "yes"}});
    kernel.inputs[1] = {"b", {"batch", "k", "n"}, {"k"}};
    kernel.multiplied = {"a", "b"};
    return kernel;
}

}  // namespace tpusim
