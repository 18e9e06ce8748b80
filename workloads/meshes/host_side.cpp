#include "workloads/meshes/host_side.hpp"

#include <algorithm>
#include <span>

#include "isa/base/text.hpp"
#include "isa/check/remote_drains.hpp"
#include "isa/program/meshes.hpp"

namespace tpusim {
namespace {

HostCopy as_host_copy(const Move& move, Count from_mesh, Count to_mesh) {
    std::vector<Move::Loop> loops = move.in_walking_order(credits::Side::scatter).loops;
    HostCopy copy{interlink::on_mesh(from_mesh, move.from), interlink::on_mesh(to_mesh, move.to),
                  kWordBytes.count()};
    auto outer = loops.begin();
    if (outer != loops.end() && outer->from_stride == copy.piece_bytes &&
        outer->to_stride == copy.piece_bytes) {
        copy.piece_bytes *= outer++->size;
    }
    copy.dimensions.assign(loops.rbegin(), std::make_reverse_iterator(outer));
    return copy;
}

void for_each_piece(std::span<const HostCopy::Dimension> dimensions, Count from, Count to,
                    const std::function<void(Count, Count)>& visit) {
    if (dimensions.empty()) return visit(from, to);
    const HostCopy::Dimension& outer = dimensions.front();
    for (Count i = 0; i < outer.size; ++i) {
        for_each_piece(dimensions.subspan(1), from + i * outer.from_stride,
                       to + i * outer.to_stride, visit);
    }
}

/// The writes that give another mesh its part of what `input` gives the first.
void add_upload(const HostStep& upload, const HostWrite& input, std::vector<HostStep>& writes) {
    const auto& copy = std::get<HostCopy>(upload.action);
    const Count first = interlink::local_address(copy.from) - input.address;
    if (first < 0 || first >= std::ssize(input.bytes)) return;
    for_each_piece(copy.dimensions, first, copy.to, [&](Count from, Count to) {
        const auto at = [&](Count offset) {
            return input.bytes.begin() + std::min(offset, std::ssize(input.bytes));
        };
        if (at(from) == input.bytes.end()) return;
        writes.push_back(
            {upload.after_stages, HostWrite{to, {at(from), at(from + copy.piece_bytes)}}});
    });
}

void make_uploads(Compiled& compiled) {
    std::vector<HostStep>& host = compiled.program.host;
    std::vector<HostStep> writes;
    for (const HostStep& step : host) {
        const auto* input = std::get_if<HostWrite>(&step.action);
        if (input == nullptr || step.after_stages > 0) continue;
        for (const HostStep& upload : compiled.uploads) add_upload(upload, *input, writes);
    }
    host.insert(host.end(), std::make_move_iterator(writes.begin()),
                std::make_move_iterator(writes.end()));
    std::ranges::stable_sort(host, {}, &HostStep::after_stages);
}

/// Where the chain lacks mesh 0, an address with no mesh's number is the first mesh's.
void name_home_mesh(Compiled& compiled, Count home) {
    const auto name = [&](Count& address) {
        if (interlink::mesh_of(address) == 0) address = interlink::on_mesh(home, address);
    };
    for (HostStep& step : compiled.program.host) {
        if (auto* write = std::get_if<HostWrite>(&step.action)) name(write->address);
        if (auto* expect = std::get_if<HostExpect>(&step.action)) name(expect->address);
        if (auto* copy = std::get_if<HostCopy>(&step.action)) {
            name(copy->from);
            name(copy->to);
        }
    }
    for (auto& [output, stored] : compiled.outputs) {
        if (stored) name(stored->address);
    }
}

void note_lone_stages(Program& program, const Machine& machine) {
    const Count meshes = interlink::mesh_count(machine);
    const auto lone = std::ranges::count_if(
        program.stages, [&](const Stage& stage) { return meshes_of(stage, machine).size() == 1; });
    if (meshes == 1 || lone == 0) return;
    const std::string which =
        lone == std::ssize(program.stages)
            ? "it runs"
            : fmt::format("{} of its {} stages run{}", grouped(lone),
                          grouped(std::ssize(program.stages)), lone == 1 ? "s" : "");
    program.notes.push_back(fmt::format(
        "{} on one of the {} meshes; only GEMMs, and a relayout with the dim meshes, are sharded",
        which, meshes));
}

}  // namespace

bool is_supplied(const Compilation& compilation, const Stored& stored) {
    const auto holds_it = [&](const Stored& copy) {
        return copy.address <= stored.address &&
               stored.address < copy.address + copy.size().count();
    };
    bool supplied = false;
    for (const TensorState& tensor : compilation.tensors()) {
        if (std::ranges::none_of(tensor.copies, holds_it)) continue;
        // A result may have taken an input's place.
        if (tensor.logical.computed) return false;
        supplied = true;
    }
    return supplied;
}

bool is_left_for_host(const Compilation& compilation, TensorId id) {
    return compilation.at_last_call() && id == compilation.call().output &&
           compilation.readers(id) == 0;
}

void upload_part(Compilation& compilation, Count position, const Move& part) {
    const std::vector<Count>& chain = compilation.machine().interlink.chain;
    if (part.bytes() > 0_B) compilation.upload(as_host_copy(part, chain.front(), chain[position]));
}

void download_part(Compilation& compilation, Count position, const Move& part) {
    const std::vector<Count>& chain = compilation.machine().interlink.chain;
    if (part.bytes() > 0_B)
        compilation.add_host_step(as_host_copy(part, chain[position], chain.front()));
}

void finish_for_meshes(Compiled& compiled, Bytes span, const Machine& machine) {
    if (!interlink::is_linked(machine)) return;
    if (span > interlink::kMostGmem) {
        refuse(
            "the program spans {}, and a linked mesh addresses {}; use smaller dims, or one mesh "
            "with --set interlink.chain=0",
            binary_size(span), binary_size(interlink::kMostGmem));
    }
    check_remote_drains(compiled.program, machine);
    make_uploads(compiled);
    name_home_mesh(compiled, machine.interlink.chain.front());
    note_lone_stages(compiled.program, machine);
}

}  // namespace tpusim
