#pragma once

#include <vector>

#include "hw/network/flit/router.hpp"

namespace tpusim {

/// Grants the outputs of all a mesh's routers. Which input asks or wins is as good as random, so it
/// takes a cycle's inputs together, in passes that do not branch on that.
class SwitchAllocator final : public Module {
public:
    SwitchAllocator(Calendar& calendar, const Machine::Noc& design, Count routers);

    /// If `asks`, the input's first flit asks for its output in cycle `at`, within a hop from now.
    void give_turn(Router::Input& input, Cycles at, bool asks) {
        const std::size_t slot = at.count() & (turns_.size() / 2 - 1);
        Router::Input*& first = turns_[2 * slot + static_cast<std::size_t>(asks)];
        const std::array<Router::Input*, 2> next = {input.next, first};
        input.next = next[static_cast<std::size_t>(asks)];
        first = &input;
        if (!stepping_ && asks) wake_at(at);
    }

    /// A rotating priority is at north in cycle `origin`.
    void align_priority(Cycles origin) { origin_ = origin; }

private:
    Cycles step(Cycles now) override;
    Router::Input*& first_at(Cycles cycle) {
        return turns_[2 * (cycle.count() & (turns_.size() / 2 - 1)) + 1];
    }
    std::size_t gather_requests(Cycles now);

    bool rotates_;
    Cycles origin_;
    bool stepping_ = false;
    /// Two lists for each cycle of a hop: one that nobody reads, and the inputs whose turn it is.
    std::vector<Router::Input*> turns_;
    std::vector<Router::Input*> asking_;
    /// The winners whose flits leave the mesh, and those whose flits go to another router.
    std::vector<Router::Input*> leaving_;
    std::vector<Router::Input*> passing_;
};

}  // namespace tpusim
