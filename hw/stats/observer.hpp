#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/figures/figures.hpp"
#include "isa/machine/tile_grid.hpp"

namespace tpusim {

/// The parts of a unit that can be busy at the same time.
enum class Engine : std::uint8_t { fill, sweep, drain, vector };

/// One end of a mesh link.
struct LinkEnd {
    Coord cell;
    bool router = false;
};

struct FlitCrossing {
    Cycles at;
    LinkEnd from;
    LinkEnd to;
    /// "inst", "rd_req", "wr_data" and so on.
    std::string_view kind;
    Coord source;
    Coord destination;
    int tag = 0;
    bool last = false;
    /// Of a request; -1 otherwise.
    Count address = -1;
    Count mesh = 0;
    /// Where a flit for another mesh goes there.
    std::optional<Coord> far_destination;
};

/// A packet or a credit on one link between meshes. It has a beat in each cycle from `at` on.
struct InterlinkCrossing {
    Cycles at;
    Count from = 0;
    Count to = 0;
    /// "link_flits", "link_write", "link_ring" or "link_credit".
    std::string_view kind;
    Count source = 0;
    Count destination = 0;
    Count beats = 1;
    /// Of a write; -1 otherwise.
    Count address = -1;
    int credit_class = 0;
    Count credits = 0;
};

/// What the host of a mesh does or hears.
struct HostEvent {
    Cycles at;
    Count mesh = 0;
    /// "kick", "retire", "move", "move_done", "ring" or "doorbell".
    std::string_view kind;
    /// Who retired, or who rang the doorbell.
    std::optional<Coord> unit;
    std::optional<Count> sender;
};

enum class CrossbarLevel : std::uint8_t { cluster, group, slice };

struct PacketCrossing {
    Cycles from;
    Cycles to;
    CrossbarLevel level = CrossbarLevel::cluster;
    Count index = 0;
    bool toward_memory = false;
    Bytes size;
};

/// Consecutive flits of one packet on a link of a packet network.
struct TileCrossing {
    Cycles from;
    Cycles to;
    int plane = 0;
    /// The link leaves this tile's router, or enters it from the tile.
    Coord tile;
    TilePort port = TilePort::inject;
    /// In whole flits, headers included.
    Bytes size;
};

struct DramBurst {
    bool write = false;
    /// The memory port, where units have them, and otherwise the channel. After the ports come the
    /// host's uploads, the mover, and the writes from other meshes.
    Count source = 0;
    Count address = 0;
    Count beats = 0;
    Cycles addressed;
    /// When its last beat crosses the interface.
    Cycles moved;
    /// A write's acknowledgement.
    Cycles acknowledged;
    Count mesh = 0;
};

/// A piece of a message on a link of the observed chip, or on its way from or to gmem.
struct ChipCrossing {
    Cycles from;
    Cycles to;
    /// "gmem read", "gmem write", or a link as in StageFigures::resources: "chip link x+".
    std::string_view resource;
    int instruction = 0;
    Bytes size;
};

/// Sees a simulation from inside. Times count from the start of the current stage. They arrive in
/// order for each unit and each link, but not overall, and those of a round's settling may lie
/// past its end.
class Observer {
public:
    virtual ~Observer() = default;

    /// `unit` in the calls below is a position in this list.
    virtual void run_begins(const std::vector<std::string>& /*units*/) {}
    virtual void stage_begins(Count /*stage*/) {}
    virtual void stage_ends(Cycles /*length*/) {}

    /// `instruction` is an Instruction::id, or -1.
    virtual void state(int /*unit*/, Cause /*cause*/, int /*instruction*/, Cycles /*from*/,
                       Cycles /*to*/) {}
    virtual void activity(int /*unit*/, Engine /*engine*/, int /*instruction*/, Cycles /*from*/,
                          Cycles /*to*/) {}

    virtual void host(const HostEvent& /*event*/) {}
    virtual void interlink(const InterlinkCrossing& /*crossing*/) {}
    virtual void flit(const FlitCrossing& /*crossing*/) {}
    virtual void packet(const PacketCrossing& /*crossing*/) {}
    /// A memory channel is asked for whole beats, from cycle `at` on. dram() follows its answer.
    virtual void dram_request(Count /*address*/, Bytes /*size*/, bool /*write*/, Cycles /*at*/) {}
    virtual void tile_link(const TileCrossing& /*crossing*/) {}
    virtual void chip_link(const ChipCrossing& /*crossing*/) {}
    virtual void dram(const DramBurst& /*burst*/) {}
};

}  // namespace tpusim
