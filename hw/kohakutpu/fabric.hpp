#pragma once

#include <array>
#include <vector>

#include "hw/kohakutpu/interlink/far_writes.hpp"
#include "hw/network/flit/mesh.hpp"
#include "hw/program/instruction_stream.hpp"
#include "hw/stats/context.hpp"
#include "isa/number/mxfp7.hpp"
#include "isa/program/meshes.hpp"

namespace tpusim {

/// What is written to an endpoint's queue in one cycle can be taken this much later.
constexpr Cycles kQueueCycles{3};
/// A queue's output stages hold this many beyond its depth.
constexpr Count kQueueStages = 2;

using Word = std::array<std::uint8_t, kWordBytes.count()>;

struct ReadRequest {
    static constexpr int kMostReceivers = 4;

    Count address = 0;
    /// A stream of this many entries, four flits each; 0 asks for a single word.
    Count entries = 0;
    bool quantise = false;
    Side side = Side::a;
    /// The requester comes first.
    std::array<Endpoint, kMostReceivers> receivers{};
    int receiver_count = 1;
    std::uint16_t tag = 0;

    /// For the receivers' stall accounting: when it reached the port, and when the port took it up.
    Cycles arrived;
    Cycles served;
    /// Receivers that have finished with this record; the last releases it.
    int finished = 0;
};

/// Opens a write or a transfer.
struct BurstHeader {
    /// A byte of memory, or a word of the receiver's buffer.
    Count address = 0;
    Count words = 0;
    Buffer buffer = Buffer::l1_a;
    bool signal = false;
    Endpoint acknowledge{};
    /// The mesh that it came from over the interlink. Its data flits have that as their `record`.
    Handle far_sender = kNoHandle;
};

/// How a burst's flits get to their receiver.
struct BurstRoute {
    Endpoint receiver{};
    /// Where that is in another mesh: which, and the port by which they leave this one.
    std::optional<Count> far_mesh;
    Endpoint exit{};
};

/// What a FlitKind::remote stands for: this flit of that mesh.
struct RemoteFlit {
    Flit flit;
    Count mesh = 0;
};

/// One mesh of a machine, and what its flits carry. A flit's `record` is in `instructions` for an
/// instruction, in `requests` for a read's request and responses, and in `headers` for a header.
/// Its `data` is in `words`, except that the last flit of a stream's entry names all of it in
/// `entries`. Whoever takes a flit releases these.
class Fabric {
public:
    Fabric(Context& shared, Count mesh_number, interlink::FarWrites& writes);

    /// `part` with the mesh in front, where the machine has several.
    [[nodiscard]] std::string name(const std::string& part) const {
        return interlink::name_on_mesh(context.machine, number, part);
    }
    /// The mesh that the stage's addresses name when they mean this one.
    [[nodiscard]] Count addressed_as() const { return has_scripts(*context.stage) ? number : 0; }
    /// Where such an address lies in the whole machine's memory.
    [[nodiscard]] Count own_address(Count address) const {
        return address | interlink::on_mesh(number, 0);
    }
    /// The flit as its sender puts it on the mesh.
    Flit routed(Flit flit, const BurstRoute& route) {
        flit.to = route.receiver;
        if (!route.far_mesh) return flit;
        return {.to = route.exit,
                .kind = FlitKind::remote,
                .record = remote_flits.add({flit, *route.far_mesh})};
    }
    /// Tells the observer, if there is one.
    void show(HostEvent event) const;

    /// The record of a read, once one receiver has had all of it.
    void finish_read(Handle request) {
        if (++requests[request].finished == requests[request].receiver_count) {
            requests.release(request);
        }
    }
    /// How long a flit takes between two endpoints, unloaded.
    [[nodiscard]] Cycles transit(Coord from, Coord to) const {
        return context.machine.noc.hop_cycles * (context.machine.layout.router_hops(from, to) + 1);
    }

    Context& context;
    Count number;
    /// Shared by all the meshes.
    interlink::FarWrites& far_writes;
    Mesh mesh;
    Pool<Issued> instructions;
    Pool<ReadRequest> requests;
    Pool<BurstHeader> headers;
    Pool<RemoteFlit> remote_flits;
    Pool<Word> words;
    Pool<Mx7Entry> entries;
    /// By Endpoint: bursts sent there in a grid, whose receipts the dispatcher has yet to see.
    std::vector<Count> receipts_due;

private:
    void show(const Flit& flit, LinkEnd from, LinkEnd to, Cycles at);
};

}  // namespace tpusim
