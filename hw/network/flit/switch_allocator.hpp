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
        Turns& turns = turns_at(at);
        if (turns.end == turns.room_end) turns.grow();
        *turns.end = &input;
        turns.end += static_cast<std::size_t>(asks);
        if (!stepping_ && asks) wake_at(at);
    }

    /// A rotating priority is at north in cycle `origin`.
    void align_priority(Cycles origin) { origin_ = origin; }

private:
    /// The inputs whose turn is in one cycle.
    struct Turns {
        [[gnu::noinline]] void grow();

        std::vector<Router::Input*> room;
        Router::Input** end = nullptr;
        Router::Input** room_end = nullptr;
    };

    Cycles step(Cycles now) override;
    Turns& turns_at(Cycles cycle) { return turns_[cycle.count() & cycle_mask_]; }
    std::size_t gather_requests(Cycles now);

    bool rotates_;
    Cycles origin_;
    bool stepping_ = false;
    /// For each cycle of a hop.
    std::vector<Turns> turns_;
    Count cycle_mask_;
    std::vector<Router::Input*> asking_;
    /// The winners whose flits leave the mesh, and those whose flits go to another router.
    std::vector<Router::Input*> leaving_;
    std::vector<Router::Input*> passing_;
};

}  // namespace tpusim
