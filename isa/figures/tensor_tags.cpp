#include "isa/figures/tensor_tags.hpp"

#include <algorithm>

#include "isa/base/error.hpp"

#include "isa/program/meshes.hpp"

namespace tpusim {
namespace {

constexpr auto kFirstNamedTag = static_cast<std::size_t>(TensorTag::first_named);

/// Null for an instruction that sends no results out.
const Destination* destination_of(const Operation& operation) {
    if (const auto* drain = std::get_if<Drain>(&operation)) {
        return drain->fused ? nullptr : &drain->to;
    }
    const auto* gemm = std::get_if<Gemm>(&operation);
    return gemm != nullptr && gemm->emit ? &*gemm->emit : nullptr;
}

}  // namespace

TensorTags::TensorTags(const Program& program) {
    for (const Tensor& tensor : program.tensors) {
        spans_.push_back({tensor.address, checked_add(tensor.address, tensor.size.count()),
                          static_cast<TensorTag>(kFirstNamedTag + spans_.size())});
    }
    // A shard lies in its mesh where the whole tensor does in mesh 0.
    const auto on_mesh_0 = [](const Span& span) { return interlink::mesh_of(span.begin) == 0; };
    if (std::ranges::any_of(program.stages, has_scripts) &&
        std::ranges::all_of(spans_, on_mesh_0)) {
        for (const Span& span : std::vector(spans_)) {
            for (Count mesh = 1; mesh < interlink::kMostMeshes; ++mesh) {
                const Count offset = interlink::on_mesh(mesh, 0);
                spans_.push_back({span.begin | offset, checked_add(span.end, offset), span.tag});
            }
        }
    }
    std::ranges::stable_sort(spans_, {}, &Span::begin);
}

TensorTag TensorTags::at(Count address, TensorTag role) const {
    const auto after = std::ranges::upper_bound(spans_, address, {}, &Span::begin);
    return after != spans_.begin() && address < after[-1].end ? after[-1].tag : role;
}

std::vector<OperandTags> TensorTags::of(const Stage& stage) const {
    std::vector<OperandTags> tags;
    OperandTags filled;
    std::size_t undrained = 0;
    for_each_instruction(stage, [&](const Instruction& instruction) {
        if (const auto* fill = std::get_if<Fill>(&instruction.operation)) {
            (fill->side == Side::a ? filled.a : filled.b) =
                at(fill->from.address.constant(), OperandTags().of(fill->side));
        }
        tags.push_back(filled);
        const Destination* destination = destination_of(instruction.operation);
        if (destination == nullptr) return;
        const auto* window = std::get_if<Window>(destination);
        const TensorTag result =
            window != nullptr ? at(window->address.constant(), filled.result) : filled.result;
        for (; undrained < tags.size(); ++undrained) tags[undrained].result = result;
    });
    return tags;
}

std::string_view name(TensorTag tag, const Program& program) {
    constexpr std::array<std::string_view, kFirstNamedTag> kRoles = {"(side A)", "(side B)",
                                                                     "(result)", "(vector)"};
    const auto index = static_cast<std::size_t>(tag);
    if (index < kFirstNamedTag) return kRoles[index];
    return program.tensors[index - kFirstNamedTag].name;
}

std::optional<Storage> shared_level(const Machine& machine) {
    switch (machine.store_kind) {
        case StoreKind::staging: return Storage::staging;
        case StoreKind::l2: return Storage::l2;
        case StoreKind::scratchpad: return Storage::scratchpad;
        case StoreKind::none: return std::nullopt;
    }
    unknown_kind();
}

Storage memory_level(Count address, const Machine& machine) {
    if (address < kOnChipBase && !machine.has_cache()) return Storage::gmem;
    return shared_level(machine).value_or(Storage::gmem);
}

Accesses& accesses_of(Buffer buffer, AccessCounts& counts) {
    if (buffer == Buffer::accumulator) return counts.of(TensorTag::result)[Storage::accumulator];
    return counts.of(buffer == Buffer::l1_a ? TensorTag::side_a : TensorTag::side_b)[Storage::l1];
}

}  // namespace tpusim
