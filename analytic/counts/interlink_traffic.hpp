#pragma once

#include <optional>

#include "analytic/counts/floor.hpp"
#include "analytic/counts/survey.hpp"
#include "isa/figures/figures.hpp"
#include "isa/figures/tensor_tags.hpp"

// What crosses KohakuTPU's interlink, and what its movers copy.

namespace tpusim {

/// A packet holds a link for this long besides its beats.
constexpr Count kPacketOverhead = 2;

/// What goes to one other mesh, before it is counted once for each link.
struct FarTraffic {
    Count mesh = 0;
    Count packets = 0;
    Count beats = 0;
};

/// The memory port of another mesh that a site writes to.
std::optional<Coord> far_port_of(const Site& site);
/// Of all its executions.
std::vector<FarTraffic> far_traffic_of(const Site& site, const Machine& machine);

// The moves below have constant addresses.

Count words_of(const MoveWords& move);
/// The mesh that a move of `mesh` writes to. Only the addresses of a script name one.
Count destination_mesh(const MoveWords& move, Count mesh, const Machine& machine, bool scripted);
/// Adds its bytes to the counters of the mesh that reads them, and of the one that they land in.
void count_move(const MoveWords& move, bool remote, Counters& source, Counters& destination,
                const Machine& machine);
void count_accesses(const MoveWords& move, const TensorTags& tags, const Machine& machine,
                    AccessCounts& counts);
void add_to_footprint(const MoveWords& move, Footprint& footprint);
/// No host gets past it sooner.
Floor floor_of(const MoveWords& move, bool remote, const Machine& machine);

}  // namespace tpusim
