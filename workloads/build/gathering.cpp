// The members of Compilation that make a tensor of other tensors' elements.

#include "workloads/build/compilation.hpp"
#include "workloads/build/relayout.hpp"

namespace tpusim {

TensorId Compilation::gathered(TensorId source, const std::string& suffix, Shape shape,
                               Gather gather) {
    const LogicalTensor original = tensors_[source].logical;
    const TensorId id = add_tensor(
        {original.name + "." + suffix, std::move(shape), original.computed}, call_number());
    tensors_[id].placed = tensors_[source].placed;
    set_range(id, tensors_[source].reach, tensors_[source].typical);
    if (original.computed) {
        gather_into(id, {{source, std::move(gather)}});
    } else {
        tensors_[id].source = source;
        tensors_[id].gather = std::move(gather);
    }
    return id;
}

void Compilation::assemble(const std::vector<GatherPart>& parts) {
    gather_into(call_->output, parts);
}

void Compilation::gather_into(TensorId id, const std::vector<GatherPart>& parts) {
    std::vector<Stored> sources;
    for (const GatherPart& part : parts) {
        const Count count = tensors_[part.source].logical.elements();
        const std::optional<Stored> from = written(part.source);
        sources.push_back(
            from ? *from
                 : read(part.source, TensorLayout::row_major({1, count}, count), result_format()));
    }
    const Count elements = tensors_[id].logical.elements();
    const Stored to =
        add_copy(id, TensorLayout::row_major({1, elements}, elements), sources[0].format, {}, true);
    for (std::size_t i = 0; i < parts.size(); ++i) {
        const std::string name = tensors_[parts[i].source].logical.name;
        gather_on_host(*this, name, sources[i], parts[i].gather, to.address);
    }
}

}  // namespace tpusim
