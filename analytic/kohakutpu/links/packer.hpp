#pragma once

#include <deque>
#include <limits>
#include <optional>

#include "analytic/kohakutpu/fabric.hpp"

namespace tpusim::kohakutpu {

/// What one instruction sends to another mesh, or what it sends in the skipped trips of a loop.
struct FarStream {
    Unit* sender = nullptr;
    FlitStream flits;
    FarEnd end;
    /// The port by which it leaves, and when its first flit is there.
    Coord via;
    double arrival = 0;
    /// It is sent so many times, this far apart.
    Count copies = 1;
    double period = 0;
};

/// Flits of one burst that the packer has collected.
struct FlitPacket {
    const FarStream* stream = nullptr;
    Count flits = 0;
    bool ends_burst = false;
    /// When its first beat could be on the link.
    double ready = 0;
};

/// A mesh's one packer collects a burst, or as much of it as a packet takes, and takes no more
/// until that packet has left. So it serves the streams one after another.
class Packer {
public:
    explicit Packer(const Rates& rates) : rates_(&rates) {}

    /// When it has taken all of the stream, it sets the unit's progress.
    void queue(Unit& unit, const FlitStream& stream, double first_flit);
    /// The unit's last `streams` make a trip of a loop, of which `times` more take `cycles`.
    void repeat(Unit& unit, double streams, double times, double cycles);
    /// A burst from another mesh reaches one of this mesh's ports at `arrival`, which takes it in
    /// at `taken`. It comes over the same link of the router as the flits for the packer.
    void note_arriving_write(Coord port, double arrival, double taken, double flits);

    /// When it starts on its next packet; infinite if it holds one or has no stream.
    [[nodiscard]] double next_time() const;
    /// Returns whether that packet is the first or the last of its stream.
    bool collect();
    [[nodiscard]] const std::optional<FlitPacket>& packet() const { return packet_; }
    /// The packet's first beat is on the link at `time`.
    void release(double time);

    /// Null if it has none.
    [[nodiscard]] const FarStream* stream() const;
    /// Of that stream.
    [[nodiscard]] Count bursts_taken() const { return bursts_; }
    [[nodiscard]] Count bursts_left() const;
    /// Accounts for so many more bursts, as taking `cycles`.
    void skip(Count bursts, double cycles);

private:
    struct ArrivingWrite {
        Coord port;
        double arrival;
        double taken;
        double flits;
    };

    [[nodiscard]] Count flits_of_burst() const;
    /// When a flit of the present burst would reach the port, if nothing pushed back.
    [[nodiscard]] double arrival_of(Count flit) const;
    double behind_arriving_writes(Coord port, double start, double closed, double flits);
    void finish_stream();

    const Rates* rates_;
    /// All that it has been given; packets point into them.
    std::deque<FarStream> streams_;
    std::size_t current_ = 0;
    Count bursts_ = 0;
    /// Of the present burst.
    Count flits_ = 0;
    double began_ = 0;
    double closed_ = 0;
    double free_ = 0;
    std::optional<FlitPacket> packet_;
    std::deque<ArrivingWrite> arriving_;
};

}  // namespace tpusim::kohakutpu
