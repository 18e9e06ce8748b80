#include <algorithm>

#include "workloads/attention/operands.hpp"
#include "workloads/gemm/lower.hpp"
#include "workloads/vector/lower.hpp"

namespace tpusim {
namespace {

/// The axes of a row-major tensor, in another order. Of the last, only `kept` elements are taken.
TensorId reordered(Compilation& compilation, TensorId source, const std::string& suffix,
                   Shape shape, const std::vector<std::size_t>& order, Count kept) {
    Shape strides(shape.size(), 1);
    for (std::size_t i = shape.size() - 1; i > 0; --i) strides[i - 1] = strides[i] * shape[i];
    shape.back() = kept;
    HostCopy copy;
    Shape result;
    Count stride = 1;
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
        copy.dimensions.insert(copy.dimensions.begin(), {shape[*axis], strides[*axis], stride});
        result.insert(result.begin(), shape[*axis]);
        stride *= shape[*axis];
    }
    return compilation.gathered(source, suffix, result, {copy});
}

/// A row of the bias for each row of the scores.
TensorId bias_of_scores(Compilation& compilation, const Attention& attention) {
    const Attention::Bias& bias = attention.bias.value();
    HostCopy copy{.dimensions = {{attention.keys, 1, 1}}};
    Count from = attention.keys;
    Count to = attention.keys;
    for (const auto& [held, wanted] :
         {std::pair(bias.rows, attention.queries), std::pair(bias.heads, attention.heads()),
          std::pair(bias.batch, attention.batch)}) {
        copy.dimensions.insert(copy.dimensions.begin(), {wanted, held == 1 ? 0 : from, to});
        from = checked_mul(from, held);
        to = checked_mul(to, wanted);
    }
    if (from == to) return bias.tensor;
    return compilation.gathered(bias.tensor, "rows", {to / attention.keys, attention.keys}, {copy});
}

/// A softmax of the first of `inputs`, once it has been scaled and capped and the others added.
std::vector<RowSweep> weighing_sweeps(const Attention& attention, std::size_t inputs) {
    if (attention.softcap == 0 && !attention.bias)
        return softmax_sweeps(attention.gain, inputs > 1);
    std::vector<RowSweep> sweeps = softmax_sweeps(1, false);
    for (RowSweep& sweep : sweeps) {
        sweep.visit = [attention, inputs, visit = sweep.visit](const Slice& slice) {
            const auto load = [&](int, std::size_t) {
                slice.load(0, 0);
                scale_and_cap(slice.code, attention.gain, attention.softcap);
                for (std::size_t added = 1; added < inputs; ++added) {
                    slice.load(1, added);
                    slice.code.apply(vec::Opcode::add, 0, vec::v(0), vec::v(1));
                }
            };
            visit({slice.code, load, slice.store});
        };
    }
    return sweeps;
}

/// A band is one head's queries, so that every band adds the same mask.
void weigh_scores(Compilation& compilation, const Attention& attention, TensorId scores,
                  TensorId weights, Extent matrix) {
    // Within fp16's range.
    constexpr Count kHiddenScore = -60000;
    const NumberFormat format = compilation.result_format();
    require_vector_format(compilation.machine(), format);
    const TensorLayout layout = word_rows(matrix, format);
    const Count pitch = (element_bytes(format) * layout.block.columns).count();
    RowJob job{matrix.rows, matrix.columns, attention.queries};
    const auto view = [&](const Stored& stored) {
        return RowView{stored.address, format, pitch * attention.queries, pitch};
    };
    job.inputs = {view(compilation.read(scores, layout, format))};
    if (attention.hides_keys()) {
        const Stored mask =
            compilation.constant("hidden", word_rows({attention.queries, attention.keys}, format),
                                 format, [&](Count query, Count key) {
                                     const Attention::Visible span = attention.visible(query);
                                     return key < span.first || key > span.last ? kHiddenScore : 0;
                                 });
        job.inputs.push_back({mask.address, format, 0, pitch});
    }
    if (attention.bias) {
        job.inputs.push_back(
            view(compilation.read(bias_of_scores(compilation, attention), layout, format)));
    }
    const Bytes spare = Bytes(job.inputs.front().band_stride) * job.spare_bands();
    job.outputs = {view(compilation.write(weights, layout, format, spare))};
    job.sweeps = weighing_sweeps(attention, job.inputs.size());
    compilation.add_stage(row_stage(job, compilation.machine()), "softmax");
}

}  // namespace

void lower_staged_attention(Compilation& compilation, const Attention& attention) {
    const Count size = attention.head_size;
    const Count matrices = checked_mul(attention.batch, attention.kv_heads);
    // The heads of a group lie one below another, so their keys and values are read once.
    const Count rows = checked_mul(attention.group, attention.queries);
    const Shape q_shape = {attention.batch, attention.queries, attention.kv_heads, attention.group,
                           size};
    const Shape kv_shape = {attention.batch, attention.keys, attention.kv_heads, size};
    Shape v_shape = kv_shape;
    if (!attention.latent) v_shape.back() = attention.value_size;
    const TensorId scores = compilation.temporary("scores", {matrices, rows, attention.keys});
    const TensorId weights = compilation.temporary("weights", {matrices, rows, attention.keys});
    lower_gemm(compilation,
               {.problem = {matrices, rows, attention.keys, size},
                .a = reordered(compilation, attention.q, "heads", q_shape, {0, 2, 3, 1, 4}, size),
                .w = reordered(compilation, attention.k, "heads", kv_shape, {0, 2, 1, 3}, size),
                .c = scores,
                .part = "scores",
                .quantises = false,
                .has_weights = false});
    // A score is rounded on its way through memory, and that of the heaviest key is about this.
    constexpr double kLargestScore = 3.5;
    compilation.add_error(kLargestScore * attention.score_size() *
                          rounding_error(compilation.machine()));
    // Where no query sees fewer keys than another, no weight is much above the mean.
    constexpr double kHeaviestWeight = 64;
    constexpr double kTypicalWeight = 1.6;
    const auto keys = static_cast<double>(attention.keys);
    compilation.set_range(
        weights,
        attention.hides_keys() || attention.bias ? 1 : std::min(1.0, kHeaviestWeight / keys),
        kTypicalWeight / keys);
    weigh_scores(compilation, attention, scores, weights,
                 {checked_mul(matrices, rows), attention.keys});
    const auto by_token = [&](Count pitch) {
        return std::vector<Axis>{{attention.batch, attention.kv_heads * pitch, 0},
                                 {attention.queries, 1, 0},
                                 {attention.kv_heads, pitch, 0},
                                 {attention.group, attention.queries, 0},
                                 {attention.value_size, 0, 1}};
    };
    lower_gemm(compilation, {.problem = {matrices, rows, attention.value_size, attention.keys},
                             .a = weights,
                             .w = reordered(compilation, attention.v, "columns", v_shape,
                                            {0, 2, 3, 1}, attention.value_size),
                             .c = attention.output,
                             .c_axes = by_token,
                             .part = "values",
                             .quantises = false,
                             .has_weights = false});
}

}  // namespace tpusim
