#pragma once

#include <queue>
#include <tuple>
#include <vector>

#include "hw/chips/exchange_values.hpp"
#include "hw/engine/ring.hpp"
#include "hw/stats/observer.hpp"
#include "isa/program/exchange_plan.hpp"

namespace tpusim {

/// What one instruction moves.
struct ChipMessage {
    enum class Kind : std::uint8_t { send, multicast, reduce, sum };
    struct Read {
        int port = 0;
        Count times = 0;
    };

    Kind kind = Kind::send;
    int instruction = 0;
    /// How many its chip has started before it.
    Count number = 0;
    Count source = 0;
    Count target = 0;
    /// Of a multicast.
    Count axis = 0;
    Bytes size;
    std::array<Read, 2> reads{};
    /// The times that its bytes cross its first port.
    Count crossings = 1;
    std::vector<ChipHop> route;
    int written_port = 0;
    Count signal = 0;

    /// With values: what it sums when it starts to leave, and where that goes.
    std::vector<ExchangeValues::Source> sources;
    Count to = 0;
    ExchangeValues::Data data;

    Bytes sent;
    Count landings_left = 1;
};

/// The links, switches and memories of the chips, which messages pass in pieces. Each port serves
/// pieces in the order that their heads arrive, and passes a head on without waiting for the tail.
/// Times are cycles with their fractions, from the start of the stage.
class ChipFabric {
public:
    class Client {
    public:
        virtual ~Client() = default;
        virtual void resume(Count chip, double now) = 0;
        virtual void landed(Count chip, const ChipMessage& message, double now) = 0;
    };

    /// `values` and `observer` may be null.
    ChipFabric(const ExchangePlan& plan, Client& client, ExchangeTally& tally,
               const ExchangeValues* values, Observer* observer);

    /// It leaves after the earlier messages of its first port.
    void start(ChipMessage message, double now);
    /// `number` is that of the chip's next message.
    void resume_at(Count chip, Count number, double time);

    [[nodiscard]] bool idle() const { return events_.empty(); }
    [[nodiscard]] double next_time() const { return events_.top().time; }
    void serve_next();

private:
    enum class Step : std::uint8_t { land, cross, leave, resume };
    struct Event {
        double time = 0;
        /// Events of one time are served in an order that does not depend on the chip, so that
        /// chips which do the same thing keep in step.
        Count number = 0;
        Count offset = 0;
        Step step = Step::resume;
        int hop = 0;
        Count chip = 0;

        Handle message = kNoHandle;
        Bytes size;
        /// When the piece's last byte arrives.
        double tail = 0;

        bool operator<(const Event& other) const {
            return std::tie(other.time, other.number, other.offset, other.step, other.hop,
                            other.chip) < std::tie(time, number, offset, step, hop, chip);
        }
    };
    struct Service {
        double from = 0;
        double to = 0;
    };

    Service hold(ChipHop at, double now, Bytes size, double pace);
    Service carry(ChipHop at, const ChipMessage& message, double now, Bytes size);
    void show(Count chip, std::string_view resource, const ChipMessage& message, Service service,
              Bytes size) const;
    void leave(const Event& event);
    void pass_on(Event piece, ChipHop from, Service service);
    void cross(Event piece);
    void land(const Event& event);

    const ExchangePlan& plan_;
    Client& client_;
    ExchangeTally& tally_;
    const ExchangeValues* values_;
    Observer* observer_;

    std::priority_queue<Event> events_;
    Pool<ChipMessage> messages_;
    struct Port {
        double free_at = 0;
        /// When the last piece of the chip's own has left by it.
        double left_at = 0;
        Handle last_waiting = kNoHandle;
    };
    /// By ExchangePlan::place_of().
    std::vector<Port> ports_;
    /// By message: the one that waits behind it for their first port.
    std::vector<Handle> behind_;
};

}  // namespace tpusim
