#pragma once

#include <memory>

#include "hw/memory/memory_channel.hpp"
#include "hw/standalone/replay/fabric.hpp"

namespace tpusim {

/// The far ends of transfers: the cores' L1s, and the DRAM channels. A tile
/// whose responses cannot leave takes no more requests, and those back up through the routers.
class TransferTargets final : public Module, private Requester {
public:
    explicit TransferTargets(ReplayFabric& fabric);

    /// As TileEndpoints::accept(), for a request.
    bool accept(const TilePacket& packet, Coord tile, Cycles now);
    /// A response will have left its tile by `at`.
    void departs(const TilePacket& packet, Cycles at);

private:
    struct TileChannels {
        std::vector<int> channels;
        std::size_t taken = 0;
    };

    /// Between a tile and one plane.
    struct Interface {
        /// Its full queue has refused a request.
        bool refused = false;
        double l1_free_at = 0;
    };

    bool read_l1(Handle interface, Bytes size, Cycles now);
    bool ask_dram(const TilePacket& packet, Coord tile, Cycles now);
    void answer(Handle handle, Coord tile, Cycles now);
    void response(Handle handle, Cycles now) override;
    void retry(int channel, Cycles now) override;
    void receive(Handle message, Cycles now) override;

    [[nodiscard]] Count response_flits(const Transaction& exchange) const {
        return exchange.reads() ? tiles_.packet_flits(exchange.size) : TileNetwork::kControlFlits;
    }
    [[nodiscard]] Handle interface_of(int plane, Coord tile) const {
        return static_cast<Handle>(plane * tiles_.grid.tiles() + tiles_.grid.index(tile));
    }

    ReplayFabric& fabric_;
    const TileNetwork& tiles_;
    RequestPool requests_;
    std::vector<std::unique_ptr<MemoryChannel>> channels_;
    /// A list names no addresses, so each channel goes through its own in order.
    std::vector<Count> next_address_;
    std::vector<TileChannels> by_tile_;
    /// By interface_of().
    std::vector<Interface> interfaces_;
    std::size_t retries_ = 0;
};

}  // namespace tpusim
