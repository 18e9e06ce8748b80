// The members of Compilation that decide which tensors live on the chip.

#include <algorithm>
#include <limits>

#include "workloads/build/compilation.hpp"

namespace tpusim {
namespace {

constexpr Count kAfterAllCalls = std::numeric_limits<Count>::max();

}  // namespace

void Compilation::place_tensors() {
    for (TensorState& tensor : tensors_) tensor.last_call = kAfterAllCalls;
    for (const Call& call : workload_.calls) {
        for (const auto& [operand, id] : call.inputs) {
            TensorState& tensor = tensors_[id];
            if (tensor.logical.result) continue;
            tensor.last_call = &call - workload_.calls.data();
            tensor.intermediate = tensor.logical.computed && machine_.scratchpad.size > 0_B;
        }
    }
    std::vector<std::string> names;
    for (const LogicalTensor& tensor : workload_.tensors) names.push_back(lowercase(tensor.name));
    for (const std::string& name : options_.on_chip) {
        if (machine_.addressed_store_size() == 0_B) {
            refuse("--place {}=chip: {} has no scratchpad or staging store; {}", excerpt(name),
                   machine_.name,
                   machine_.has_cache() ? "use --set l2.warm=true, or --set store.kind=scratchpad"
                                        : "give it one");
        }
        const auto found = std::ranges::find(names, lowercase(name));
        if (found == names.end())
            refuse("--place {}: no tensor has that name; {}", excerpt(name), suggest(name, names));
        TensorState& tensor = tensors_[found - names.begin()];
        tensor.placed = true;
        tensor.last_call = kAfterAllCalls;
    }
}

TensorId Compilation::add_tensor(LogicalTensor logical, Count last_call) {
    TensorState& tensor = tensors_.emplace_back(TensorState{std::move(logical)});
    tensor.last_call = last_call;
    tensor.intermediate = tensor.logical.computed && machine_.scratchpad.size > 0_B;
    return tensors_.size() - 1;
}

void Compilation::alias(TensorId id, const Stored& stored) {
    if (tensors_[id].placed && stored.address < kOnChipBase) {
        refuse("--place: tensor {} is its input, unmoved, and that is in gmem; place the input too",
               excerpt(tensors_[id].logical.name));
    }
    tensors_[id].copies.push_back(stored);
    chip_.keep(stored.address, tensors_[id].last_call);
}

bool Compilation::on_chip(TensorId id, NumberFormat format) const {
    const TensorState& tensor = tensors_[id];
    if (!tensor.copies.empty()) return tensor.copies[0].address >= kOnChipBase;
    if (!tensor.intermediate) return tensor.placed;
    const Bytes size = element_bytes(format) * tensor.logical.elements();
    return tensor.placed || chip_.has_unused(size) || chip_.reusable(size, format, call_number());
}

std::optional<Count> Compilation::allocate_on_chip(const TensorState& tensor,
                                                   const std::string& name, const Stored& stored,
                                                   Bytes spare, bool zeroed) {
    if (!tensor.placed && !tensor.intermediate) return std::nullopt;
    const Bytes size = stored.size() + spare;
    std::vector<Tensor>& named = compiled_.program.tensors;
    // A buffer of its own keeps a tensor's accesses under its own name, while there is room to
    // spare.
    const bool crowded =
        !chip_.has_unused(size + Bytes(machine_.addressed_store_size().count() / 2));
    if (const auto reused = chip_.reusable(size, stored.format, call_number());
        reused && crowded && !zeroed) {
        chip_.keep(*reused, tensor.last_call);
        Tensor& shared = *std::ranges::find(named, *reused, &Tensor::address);
        if (!shared.name.ends_with(".and_later")) shared.name += ".and_later";
        shared.size = std::max(shared.size, stored.size());
        return reused;
    }
    const std::optional<Count> address = chip_.allocate(size);
    if (address) {
        chip_.track({*address, size, stored.format, tensor.last_call});
        named.push_back({name, *address, stored.size()});
    } else if (tensor.placed) {
        refuse(
            "--place: tensor {} takes {}, which does not fit what is left of the {} of {}; raise "
            "{}.size, or leave it in gmem",
            excerpt(name), binary_size(size), binary_size(machine_.addressed_store_size()),
            machine_.name, tpusim::name(machine_.store_kind));
    } else {
        note("the scratchpad is too small for some tensors between kernels, which go through gmem");
    }
    return address;
}

}  // namespace tpusim
