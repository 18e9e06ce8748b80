#pragma once

#include <array>
#include <cstdlib>
#include <string>

#include "isa/machine/machine.hpp"

// KohakuTPU's meshes: how they stand, how addresses name them, and the sizes of what joins them.

namespace tpusim::interlink {

/// The switch routes by this order, so a chain is a stretch of it.
constexpr std::array<Count, 4> kMeshOrder = {0, 1, 3, 2};
constexpr Count kMostMeshes = std::ssize(kMeshOrder);

/// Bits 37:36 of an address name the mesh, in gmem and in the staging store alike.
constexpr unsigned kMeshShift = 36;
constexpr Count kMeshBits = (kMostMeshes - 1) << kMeshShift;
constexpr Count mesh_of(Count address) { return (address & kMeshBits) >> kMeshShift; }
constexpr Count local_address(Count address) { return address & ~kMeshBits; }
constexpr Count on_mesh(Count mesh, Count address) {
    return local_address(address) | mesh << kMeshShift;
}
constexpr Bytes kMostGmem{Count{1} << kMeshShift};
/// A mover's write to another mesh keeps 32 bits of its address.
constexpr Bytes kRemoteMoveReach{Count{1} << 32};

/// False for mesh 0 alone, where no bits of an address name a mesh.
inline bool is_linked(const Machine& machine) {
    return machine.interlink.chain.size() > 1 || machine.interlink.chain.front() != 0;
}
inline Count mesh_count(const Machine& machine) { return std::ssize(machine.interlink.chain); }
bool has_mesh(const Machine& machine, Count mesh);
/// Refuses a mesh that the machine lacks, which `what` names.
void require_mesh(std::string_view what, Count mesh, const Machine& machine);
/// Where a mesh of the machine stands in its chain, from 0.
Count position_of(const Machine& machine, Count mesh);
inline Count hops(const Machine& machine, Count from, Count to) {
    return std::abs(position_of(machine, from) - position_of(machine, to));
}
/// `name` as it is on one mesh, and otherwise after "mesh 3 ".
std::string name_on_mesh(const Machine& machine, Count mesh, const std::string& name);
/// Of one direction of a link: "interlink 0>1".
std::string link_resource_name(Count from, Count to);
constexpr std::string_view kMoverResource = "mover";

/// A receiver returns what it owes in a class once that is this much, even with packets waiting.
constexpr Count kCreditBatch = 8;
/// Arriving writes that a mesh may have sent to its DRAM without an acknowledgement.
constexpr Count kLandingWrites = 8;

constexpr Count kMoveDimensions = 6;
/// The mover's runs of consecutive words end at this length, and at the end of a page.
constexpr Count kMoveRunWords = 128;
constexpr Bytes kMovePage{4096};
constexpr Count kMoveBufferWords = 512;
/// From the step before a move until it starts, while the host writes the mover's registers.
inline Cycles move_setup(Count dimensions) { return Cycles(9 + 12 * dimensions); }

/// The hosts of linked meshes see traffic, and no array. They start the next round once there has
/// been none for this long, even if a sweep is still running; see docs/interlink.md.
constexpr Cycles kSettleCycles{734};

/// The base of the descriptor of a `vdrain` to a unit.
struct SendBase {
    /// Of the receiver's buffer.
    Count word = 0;
    /// (0,0) is the sender.
    Coord acknowledge;
    Count mesh = 0;
    /// (0,0) stays in the mesh. Otherwise this unit of `mesh` receives it, and the `vdrain` names
    /// the memory port by which it leaves.
    Coord far_unit;

    static SendBase decode(Count base);
    [[nodiscard]] Count encode() const;
    [[nodiscard]] bool is_remote() const { return far_unit != Coord{}; }
};

}  // namespace tpusim::interlink
