#pragma once

#include "workloads/build/compilation.hpp"
#include "workloads/relayout/move.hpp"

// Every tensor has its home on the chain's first mesh. The host writes its inputs to the other
// meshes as it does to that one, and reads a workload's result where it lies.

namespace tpusim {

/// Whether the host supplies what lies there, so that no link need carry it.
bool is_supplied(const Compilation& compilation, const Stored& stored);
/// Whether the host is all that reads the tensor, once the program has ended.
bool is_left_for_host(const Compilation& compilation, TensorId id);

/// The host writes this part of an input to the mesh at a position, ahead of the next stage.
void upload_part(Compilation& compilation, Count position, const Move& part);
/// The host reads this part of the result from the mesh at a position, as if it were at home.
void download_part(Compilation& compilation, Count position, const Move& part);

/// The last step of compiling for linked meshes. Makes the uploads, has the host's steps name their
/// mesh, and notes what runs on one mesh only. `span` is the addresses that the program uses.
void finish_for_meshes(Compiled& compiled, Bytes span, const Machine& machine);

}  // namespace tpusim
