#include "isa/check/interlink_checks.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/program/meshes.hpp"

namespace tpusim::checks {
namespace {

/// The mesh that they name: 0 where addresses name none.
Count named_mesh(Interval addresses, const Machine& machine) {
    return interlink::is_linked(machine) && addresses.least >= 0
               ? interlink::mesh_of(addresses.least)
               : 0;
}

void addresses_exist_on(Count mesh, std::string_view field, Interval addresses,
                        const Machine& machine) {
    const Count base = interlink::on_mesh(mesh, 0);
    addresses_exist(mesh == 0 ? std::string(field) : fmt::format("on mesh {}, {}", mesh, field),
                    {addresses.least - base, addresses.greatest - base}, machine);
}

void cell_is_port(std::string_view field, Coord cell, const Machine& machine) {
    if (machine.layout.at(cell) == Cell::port) return;
    refuse("{} {} is no memory port; {} is one", field, to_string(cell),
           to_string(machine.layout.ports().front()));
}

/// The first and the last byte of one side of a move.
Interval moved_addresses(std::string_view field, const Affine& start,
                         Count MoveWords::Dimension::*stride, const MoveWords& move,
                         const CheckContext& context) {
    // The mover sums its strides in 32 bits, with a sign.
    constexpr Count kReach = Count{1} << 31;
    const Count word = kWordBytes.count();
    Interval offsets;
    bool aligned = context.space.greatest_remainder({start}, word) == 0;
    for (const MoveWords::Dimension& dimension : move.dimensions) {
        aligned = aligned && dimension.*stride % word == 0;
        Count& edge = dimension.*stride < 0 ? offsets.least : offsets.greatest;
        edge = checked_add(edge, checked_mul(dimension.*stride, dimension.size - 1));
    }
    if (!aligned) refuse("{} is off a word; keep it and its strides to multiples of 32", field);
    if (offsets.least < -kReach || offsets.greatest >= kReach) {
        refuse("the strides of {} reach over 2 GiB, the mover's limit; use several moves", field);
    }
    const Interval starts = context.space.range(start);
    return {checked_add(starts.least, offsets.least),
            checked_add(starts.greatest, offsets.greatest + word - 1)};
}

void check_far_move(Count mesh, Interval to, const CheckContext& context) {
    other_mesh("to", mesh, context);
    if (to.least >= kStagingBase) {
        refuse(
            "a move does not arrive in another mesh's staging store; move it to that mesh's gmem, "
            "and on from there");
    }
    addresses_exist_on(mesh, "to", to, context.machine);
    if (interlink::local_address(to.greatest) >= interlink::kRemoteMoveReach.count()) {
        refuse("a move reaches only the first {} of another mesh; move the data down",
               binary_size(interlink::kRemoteMoveReach));
    }
}

}  // namespace

void host_addresses_exist(std::string_view field, Interval addresses, const Machine& machine) {
    const Count mesh = named_mesh(addresses, machine);
    if (addresses.least >= 0) interlink::require_mesh(field, mesh, machine);
    addresses_exist_on(mesh, field, addresses, machine);
}

void own_addresses_exist(std::string_view field, Interval addresses, const CheckContext& context) {
    const Count mesh = named_mesh(addresses, context.machine);
    if (addresses.least < 0 || mesh == context.mesh.value_or(0)) {
        return addresses_exist_on(mesh, field, addresses, context.machine);
    }
    if (!context.mesh) {
        refuse(
            "{} is at {:#x}, whose bits 37:36 name a mesh; clear them, as outside a mesh's block "
            "an address means the running mesh's own memory",
            field, addresses.least);
    }
    refuse(
        "{} is at {:#x}, in mesh {}, and this is mesh {}. Nothing reads another mesh, and a drain "
        "writes one only by its far_port; this mesh's own address is {:#x}",
        field, addresses.least, mesh, *context.mesh,
        interlink::on_mesh(*context.mesh, addresses.least));
}

void far_addresses_exist(std::string_view field, const Window& window, Interval addresses,
                         const CheckContext& context) {
    const Count mesh = named_mesh(addresses, context.machine);
    other_mesh(fmt::format("with far_port, {}", field), mesh, context);
    if (window.far_port) cell_is_port("far_port", *window.far_port, context.machine);
    addresses_exist_on(mesh, field, addresses, context.machine);
}

void check_meshes(const Stage& stage, const Machine& machine) {
    const Count meshes = interlink::mesh_count(machine);
    if (interlink::is_linked(machine) && machine.gmem.size > interlink::kMostGmem) {
        refuse("it needs over {} of gmem, the most that a linked mesh addresses; make it smaller",
               binary_size(interlink::kMostGmem));
    }
    if (!has_scripts(stage)) {
        between("the first of chips", stage.chips.first, 0, meshes - 1);
        between("the count of chips", stage.chips.count, 0, meshes - stage.chips.first);
        return;
    }
    if (!std::get<Round>(stage.work).steps.empty()) {
        refuse("it has steps both inside and outside meshes' blocks; put each in a mesh's block");
    }
    if (stage.chips != ChipRange{}) refuse("its blocks say which meshes run it; drop chips");
    const std::vector<Count> named = meshes_of(stage, machine);
    for (const Count mesh : named) {
        interlink::require_mesh("a block", mesh, machine);
        if (std::ranges::count(named, mesh) > 1) refuse("mesh {} has two blocks; join them", mesh);
    }
}

void check_route(const Transfer& transfer, const CheckContext& context) {
    if (!transfer.mesh) {
        if (transfer.via) refuse("via is the way out to another mesh; add mesh=N, or drop it");
        return;
    }
    other_mesh("the send", *transfer.mesh, context);
    if (transfer.via) cell_is_port("via", *transfer.via, context.machine);
    if (transfer.signal && !transfer.acknowledge) {
        refuse(
            "receipts stay in the receiver's mesh, so they cannot go to the sender; add "
            "acknowledge={} for that mesh's dispatcher",
            to_string(context.machine.layout.dispatcher()));
    }
}

void other_mesh(std::string_view field, Count mesh, const CheckContext& context) {
    if (interlink::mesh_count(context.machine) == 1) {
        refuse("{} needs another mesh, and {} has one; set interlink.chain, as to [0, 1]", field,
               context.machine.name);
    }
    interlink::require_mesh(field, mesh, context.machine);
    if (!context.mesh) {
        refuse("{} uses the interlink, which only a mesh's block of a round may; put it in one",
               field);
    }
    if (mesh == *context.mesh) {
        refuse("{} names mesh {}, its own, and the switch drops such packets; name another", field,
               mesh);
    }
}

void check(const MoveWords& move, const CheckContext& context) {
    constexpr Count kLargestSize = 0xffff;
    between("the number of dimensions", std::ssize(move.dimensions), 1, interlink::kMoveDimensions);
    Bytes moved = kWordBytes;
    for (const MoveWords::Dimension& dimension : move.dimensions) {
        between("size", dimension.size, 1, kLargestSize);
        moved = moved * dimension.size;
    }
    context.in_scope("from", move.from);
    context.in_scope("to", move.to);
    if (context.space.empty()) return;
    using Dimension = MoveWords::Dimension;
    own_addresses_exist("from",
                        moved_addresses("from", move.from, &Dimension::from_stride, move, context),
                        context);
    const Interval to = moved_addresses("to", move.to, &Dimension::to_stride, move, context);
    const Count mesh = named_mesh(to, context.machine);
    if (context.mesh && to.least >= 0 && mesh != *context.mesh) {
        check_far_move(mesh, to, context);
    } else {
        own_addresses_exist("to", to, context);
    }
    if (moved > context.machine.gmem.size) {
        refuse("it moves {}, more than gmem holds; check the sizes", binary_size(moved));
    }
}

}  // namespace tpusim::checks
