#pragma once

#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

/// The most sub-tiles that one round can drain into another mesh's memory at any latency: their
/// flits must fit in that mesh's queues, or its port cannot send acknowledgements.
Count most_far_drained_subtiles(const Machine& machine);

/// For a compiler, after check_program(). Refuses drains to other meshes that go wrong or not as
/// the timing falls, which check_program() leaves to the simulator:
///  - a cluster that starts one before the last sender of its mesh has been awaited;
///  - a burst whose last packet is a single flit;
///  - more than most_far_drained_subtiles() into one mesh in a round;
///  - a fill or a move that reads what is drained there in the same round.
/// It does not follow vector code. Its time grows with the trip counts of scripts.
void check_remote_drains(const Program& program, const Machine& machine);

}  // namespace tpusim
