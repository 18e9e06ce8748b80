#include "hw/standalone/replay/movers.hpp"

#include "isa/base/error.hpp"
#include "isa/base/random.hpp"
#include "isa/base/text.hpp"

namespace tpusim {

Movers::Movers(ReplayFabric& fabric, const std::vector<EngineList>& lists)
    : Module("movers", fabric.calendar),
      fabric_(fabric),
      tiles_(fabric.machine.tiles),
      paths_(tiles_) {
    for (const EngineList& list : lists) {
        post(0_cy, static_cast<Handle>(engines_.size()));
        engines_.push_back({.list = &list});
    }
}

void Movers::receive(Handle number, Cycles now) {
    Engine& engine = engines_[number];
    switch (engine.phase) {
        case Phase::issuing: return take_line(number, now);
        case Phase::reserving:
            engine.figures.reserving += now - engine.phase_began;
            return send(engine, now);
        case Phase::sending: pass_on_path(engine, now); return take_line(number, now);
        case Phase::waiting: return end_wait(number, now);
        case Phase::finished: return;
    }
}

void Movers::take_line(Handle number, Cycles now) {
    Engine& engine = engines_[number];
    const TransferLine* line = engine.line();
    engine.phase = Phase::issuing;
    if (line != nullptr) {
        const Cycles due = due_at(engine);
        if (due > now) return post(due, number);
        if (line->op != TransferOp::wait) return issue(number, now);
    }
    engine.phase = Phase::waiting;
    engine.phase_began = now;
    if (engine.outstanding == 0) post(std::max(now, engine.settled_at), number);
}

Cycles Movers::due_at(const Engine& engine) const {
    const TransferLine& line = *engine.line();
    if (line.gap && engine.issued == 0_B) return engine.line_issued_at + *line.gap;
    const bool new_peer = line.op != TransferOp::wait && engine.peer && line.peer != *engine.peer;
    const TileNetwork::Mover& mover = tiles_.mover;
    return engine.packet_issued_at +
           (line.op == TransferOp::read ? mover.read_issue_cycles : mover.issue_cycles) +
           (new_peer ? mover.new_peer_cycles : 0_cy);
}

void Movers::end_wait(Handle number, Cycles now) {
    Engine& engine = engines_[number];
    engine.figures.waiting += now - engine.phase_began;
    engine.figures.cycles = engine.line_issued_at = engine.packet_issued_at = now;
    if (engine.line() == nullptr) {
        engine.phase = Phase::finished;
        return;
    }
    ++engine.next_line;
    take_line(number, now);
}

void Movers::issue(Handle number, Cycles now) {
    Engine& engine = engines_[number];
    const TransferLine& line = *engine.line();
    const Bytes size = std::min(tiles_.mover.packet, line.size - engine.issued);
    const std::uint64_t ties = mix_bits(number + engine.packets++);
    engine.exchange = fabric_.exchanges.add({.engine = static_cast<int>(number),
                                             .source = engine.list->tile,
                                             .line = &line,
                                             .size = size,
                                             .tie_backward = {(ties & 1U) != 0, (ties & 2U) != 0}});
    ++engine.outstanding;
    engine.peer = line.peer;
    if (engine.issued == 0_B) engine.line_issued_at = now;
    engine.packet_issued_at = now;
    engine.issued += size;
    if (engine.issued == line.size) {
        engine.issued = 0_B;
        ++engine.next_line;
    }

    if (!is_multicast(line.op)) return send(engine, now);
    engine.tree = &paths_.tree(engine.list->tile, line);
    engine.linked = line.op == TransferOp::multicast_linked;
    if (engine.holds_path || tiles_.mover.reservation_cycles == 0_cy) return send(engine, now);
    engine.phase = Phase::reserving;
    engine.phase_began = now;
    if (!reserve_path(number, now)) blocked_.push_back(number);
}

bool Movers::reserve_path(Handle number, Cycles now) {
    Engine& engine = engines_[number];
    engine.holds_path = paths_.reserve(*engine.tree);
    if (engine.holds_path) post(now + tiles_.mover.reservation_cycles * engine.tree->depth, number);
    return engine.holds_path;
}

void Movers::send(Engine& engine, Cycles now) {
    engine.phase = Phase::sending;
    Transaction& exchange = fabric_.exchanges[engine.exchange];
    RouterPlane& routers = fabric_.planes[exchange.line->plane];
    TilePacket packet{.source = exchange.source, .payload = engine.exchange};
    if (!is_multicast(exchange.line->op)) {
        packet.destination = exchange.line->peer.first;
        packet.flits =
            exchange.reads() ? TileNetwork::kControlFlits : tiles_.packet_flits(exchange.size);
        packet.tie_backward = exchange.tie_backward;
        return routers.send(packet, now);
    }
    const Bytes longest = tiles_.longest_multicast(fabric_.machine.noc.buffer_flits);
    exchange.answers_left = engine.tree->receivers;
    exchange.pieces = ceil_div(exchange.size.count(), longest.count());
    if (exchange.pieces > 1) exchange.pieces_arrived.resize(tiles_.grid.tiles());
    packet.multicast = &engine.tree->tiles;
    for (Bytes begin; begin < exchange.size; begin += longest) {
        packet.flits = tiles_.packet_flits(std::min(longest, exchange.size - begin));
        routers.send(packet, now);
    }
}

void Movers::departs(Handle handle, Cycles at) {
    Transaction& exchange = fabric_.exchanges[handle];
    if (++exchange.pieces_departed == exchange.pieces)
        post(at, static_cast<Handle>(exchange.engine));
}

/// A linked multicast leaves its path to the engine's next packet, if that takes the same one.
void Movers::pass_on_path(Engine& engine, Cycles now) {
    if (!engine.holds_path) return;
    const TransferLine* next = engine.line();
    if (engine.linked && next != nullptr && is_multicast(next->op) &&
        &paths_.tree(engine.list->tile, *next) == engine.tree) {
        return;
    }
    paths_.release(*engine.tree);
    engine.holds_path = false;
    std::erase_if(blocked_, [&](Handle other) { return reserve_path(other, now); });
}

void Movers::answered(Handle handle, Cycles now) {
    Transaction& exchange = fabric_.exchanges[handle];
    if (--exchange.answers_left > 0) return;
    const auto number = static_cast<Handle>(exchange.engine);
    fabric_.exchanges.release(handle);
    Engine& engine = engines_[number];
    engine.settled_at = now + tiles_.mover.latency;
    if (--engine.outstanding == 0 && engine.phase == Phase::waiting) {
        post(engine.settled_at, number);
    }
}

std::vector<EngineFigures> Movers::figures() const {
    std::vector<EngineFigures> found;
    for (const Engine& engine : engines_) {
        if (engine.phase != Phase::finished) {
            throw MachineFault(fmt::format("deadlock: engine {} of {} never finished its list",
                                           engine.list->engine, to_string(engine.list->tile)));
        }
        found.push_back(engine.figures);
    }
    return found;
}

}  // namespace tpusim
