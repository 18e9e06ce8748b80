#pragma once

#include <map>
#include <span>

#include "analytic/counts/interlink_traffic.hpp"
#include "analytic/kohakutpu/links/chain_round.hpp"
#include "analytic/predict.hpp"

namespace tpusim::kohakutpu {

/// For how long packets hold each direction of each link, without credits.
class LinkLoads {
public:
    explicit LinkLoads(const Machine& machine) : machine_(&machine) {}

    void add(Count from, const FarTraffic& traffic);
    /// By the meshes at its two ends.
    [[nodiscard]] const std::map<std::pair<Count, Count>, Cycles>& busy() const { return busy_; }
    /// The same, with bursts of flits counted twice: a packer holds a burst while it collects it,
    /// and again while the link carries it.
    [[nodiscard]] const std::map<std::pair<Count, Count>, Cycles>& held() const { return held_; }

private:
    const Machine* machine_;
    std::map<std::pair<Count, Count>, Cycles> busy_;
    std::map<std::pair<Count, Count>, Cycles> held_;
};

/// The figures of the whole chain, from those of its meshes. Their instructions, and the `distinct`
/// bytes of `verdict`, follow one another. Sets the bottleneck and the warnings too.
StageFigures chain_totals(std::span<const MeshPart> parts, const LinkLoads& links,
                          const Machine& machine, StageVerdict& verdict);

}  // namespace tpusim::kohakutpu
