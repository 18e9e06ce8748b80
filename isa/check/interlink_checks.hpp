#pragma once

#include "isa/check/check_context.hpp"

// What a program may ask of KohakuTPU's other meshes, and of its movers.

namespace tpusim::checks {

/// As addresses_exist(), for the host, whose addresses may name any mesh of the machine.
void host_addresses_exist(std::string_view field, Interval addresses, const Machine& machine);
/// The same for a unit or a mover, which reaches its own mesh's memory alone.
void own_addresses_exist(std::string_view field, Interval addresses, const CheckContext& context);
/// The same for a drain to a `far_port`.
void far_addresses_exist(std::string_view field, const Window& window, Interval addresses,
                         const CheckContext& context);

/// The meshes that a stage says it runs on.
void check_meshes(const Stage& stage, const Machine& machine);
/// A transfer's `mesh` and `via`.
void check_route(const Transfer& transfer, const CheckContext& context);
/// `field` names a mesh that is reached over the interlink.
void other_mesh(std::string_view field, Count mesh, const CheckContext& context);
void check(const MoveWords& move, const CheckContext& context);

}  // namespace tpusim::checks
