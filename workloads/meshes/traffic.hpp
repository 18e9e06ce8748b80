#pragma once

#include <vector>

#include "workloads/relayout/move.hpp"

namespace tpusim {

/// Builds a round in which the meshes' movers copy words. Meshes are named by their positions in
/// the chain, and a Move's addresses are each mesh's own.
///
/// Each mesh rings those that it has written to, and awaits the rings of those that wrote to it. So
/// every word has landed when the round ends.
class MeshTraffic {
public:
    explicit MeshTraffic(const Machine& machine);

    /// `side` is the one that is out of order.
    void move(Count from, Count to, const Move& words, credits::Side side = credits::Side::scatter);
    /// From the first mesh to the same addresses in the rest of `meshes`. Each passes it on to the
    /// next, a piece at a time. Call it before move().
    void broadcast(Count address, Bytes size, Count meshes);

    [[nodiscard]] bool empty() const;
    Round finish();

private:
    void ring_last_receiver(Count from);

    std::vector<MeshScript> scripts_;
    /// By sender: the mesh that its last moves went to, until that has been rung.
    std::vector<std::optional<Count>> unrung_;
    /// By receiver.
    std::vector<std::vector<AwaitRing>> awaited_;
};

/// `bytes` in one run.
Move contiguous_move(Count from, Count to, Bytes bytes);

}  // namespace tpusim
