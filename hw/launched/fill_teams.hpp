#pragma once

#include <map>
#include <vector>

#include "hw/launched/copy_engine.hpp"

namespace tpusim {

/// Fills that consecutive seats share. Once every seat of a team has room for one, each asks for
/// its own part, and all receive everything.
class FillTeams : private CopyListener {
public:
    struct Member {
        CopyEngine* copies = nullptr;
        CopyListener* listener = nullptr;
        Count tag = 0;
    };

    /// Returns the bytes that this seat will ask for.
    Bytes join(Count seat, Count share, const Member& member, const MemoryExtent& extent,
               Bytes entry, Cycles now);

private:
    using Members = std::vector<Member>;
    struct Team {
        /// Fills that some of its seats have reached, oldest first.
        Ring<Handle> gathering;
        /// By seat: how many of those it has joined.
        std::vector<Count> joined;
    };

    void copy_done(Count tag, const Delay& delay, Cycles now) override;

    /// By first seat and size.
    std::map<std::pair<Count, Count>, Team> teams_;
    Pool<Members> fills_;
};

}  // namespace tpusim
