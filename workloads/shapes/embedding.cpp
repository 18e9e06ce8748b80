#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/random.hpp"
#include "workloads/build/compilation.hpp"
#include "workloads/graph/binder.hpp"
#include "workloads/shapes/kernels.hpp"
#include "workloads/vector/lower.hpp"

namespace tpusim {
namespace {

Shape embedded_shape(CallBinder& binder) {
    binder.bind_as_declared();
    Shape shape = binder.supply("ids", {binder.dim("tokens")});
    shape.push_back(binder.dim("width"));
    return shape;
}

/// The table's rows for these ids. A negative one counts from the end.
Gather rows_named(const Call& call, const Values& ids) {
    const Count vocabulary = call.dim("vocabulary");
    const Count width = call.dim("width");
    Gather gather;
    gather.reserve(ids.size());
    for (const double id : ids) {
        const auto limit = static_cast<double>(vocabulary);
        if (id != std::round(id) || id < -limit || id >= limit) {
            refuse("id {} names no row of the table; use ids from 0 to {}", id, vocabulary - 1);
        }
        const Count row = (static_cast<Count>(id) + vocabulary) % vocabulary;
        gather.push_back(
            {.from = row * width, .to = std::ssize(gather) * width, .dimensions = {{width, 1, 1}}});
    }
    return gather;
}

Values spread_ids(const Call& call) {
    Values ids(call.dim("tokens"));
    for (std::size_t i = 0; i < ids.size(); ++i) {
        ids[i] = static_cast<double>(mix_bits(i + 1) %
                                     static_cast<std::uint64_t>(call.dim("vocabulary")));
    }
    return ids;
}

/// No address of a program depends on data. So the host lays the rows that the ids name side by
/// side, and the device reads and writes them, which are the bytes that a lookup moves.
void lower_embedding(Compilation& compilation, const Call& call) {
    const TensorId ids = call.inputs.at("ids");
    const TensorId table = call.inputs.at("table");
    const bool checked = compilation.options().data_seed.has_value();
    if (checked && compilation.written(ids)) {
        refuse("its ids are computed, and no address can depend on data; leave out --data");
    }
    if (compilation.written(table)) {
        refuse("its table is computed, and no address can depend on data; use slice and concat");
    }
    if (checked && !compilation.tensors()[ids].logical.values) {
        compilation.set_values(ids, spread_ids(call));
    }
    const TensorId rows = compilation.gathered(
        table, "rows", call.output_shape,
        checked ? rows_named(call, *compilation.tensors()[ids].logical.values) : Gather{});
    lower_elements(compilation, {.matrix = {call.dim("tokens"), call.dim("width")},
                                 .inputs = {rows},
                                 .outputs = {call.output},
                                 .sweeps = {element_sweep(function_named("copy"))}});
}

Reference embedding_reference(const Call& call, const InputValues& inputs, const Machine&) {
    Reference reference{Values(element_count(call.output_shape))};
    gather_values(rows_named(call, *inputs.at("ids")), *inputs.at("table"), reference.values);
    return reference;
}

}  // namespace

Kernel embedding_kernel() {
    return {.name = "embedding",
            .summary = "y[..., width] = the rows of table[vocabulary, width] that ids[...] name",
            .dims = {{"tokens"}, {"vocabulary"}, {"width"}},
            .inputs = {{"table", {"vocabulary", "width"}}, {"ids", {"tokens"}}},
            .output = {"y", {"tokens", "width"}},
            .lower = lower_embedding,
            .reference = embedding_reference,
            .shape = embedded_shape};
}

}  // namespace tpusim
