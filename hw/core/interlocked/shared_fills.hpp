#pragma once

#include <array>
#include <map>
#include <vector>

#include "hw/core/interlocked/copy_engine.hpp"
#include "isa/program/team.hpp"

namespace tpusim {

class TeamListener {
public:
    virtual ~TeamListener() = default;
    /// The last core has joined. It may be called from within the listener's own join().
    virtual void team_ready(Cycles now) = 0;
};

/// Fills that a team of cores shares. Once every core of the team has room for one, each asks for
/// its own part, and all receive everything. With a relay, a team has one fill of each side under
/// way, which lasts at least as long as a sender would need to pass it on.
class SharedFills final : public Module, private CopyListener {
public:
    explicit SharedFills(Context& context);

    struct Member {
        CopyEngine* copies = nullptr;
        CopyListener* listener = nullptr;
        Count tag = 0;
        TeamListener* cluster = nullptr;
    };

    /// A core joins one fill at a time. Returns the bytes that it will ask for.
    Bytes join(Count core, const Fill& fill, const Member& member, const MemoryExtent& extent,
               Cycles now);

private:
    using Members = std::vector<Member>;
    /// The fills that wait for a relay, after the one that it is passing on.
    using Sender = Ring<Handle>;
    struct Team {
        Members members;
        Count joined = 0;
        /// By side of L1.
        std::array<Sender, 2> senders;
    };
    /// A core's place in a team.
    struct Seat {
        TeamShape shape;
        Count first_core = 0;
        Count rank = 0;
        Team* team = nullptr;
        /// Of its last fill, and the bytes of that which it asked for.
        Count entries = 0;
        Bytes entry;
        Bytes part;
    };
    struct OpenFill {
        Count first_core = 0;
        TeamShape shape;
        MemoryExtent extent;
        Bytes entry;
        Count entries = 1;
        /// Null with no relay.
        Sender* sender = nullptr;
        Cycles relayed;
        Delay delay;
    };

    void start(Handle handle, Cycles now);
    void copy_done(Count tag, const Delay& delay, Cycles now) override;
    /// The fill that `handle` names is done.
    void receive(Handle handle, Cycles now) override;

    const Machine& machine_;
    Relay relay_;
    /// By first core and shape.
    std::map<std::pair<Count, TeamShape>, Team> teams_;
    /// By core and side of L1: where it last joined, which spares most look-ups.
    std::vector<std::array<Seat, 2>> last_seats_;
    Pool<OpenFill> fills_;
    /// By a fill's handle, apart from it so that their storage is used again.
    std::vector<Members> members_;
};

}  // namespace tpusim
