#pragma once

#include <array>
#include <deque>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "analytic/kohakutpu/links/arrivals.hpp"
#include "analytic/kohakutpu/links/mover_clock.hpp"

namespace tpusim::kohakutpu {

/// The recurrence over the order of packets on the interlink. A packet starts on a link at the
/// latest of: its being ready, the link's being free, and the credits for its beats being back.
/// Once the same senders have kept on for a while, their rates are multiplied out.
///
/// Meshes are named by their positions in the chain.
class PacketOrder {
public:
    /// One fabric for each mesh. They must outlive it.
    explicit PacketOrder(std::span<Fabric* const> fabrics);

    [[nodiscard]] Packer& packer(Count mesh) { return ends_[mesh].packer; }
    /// A host takes one step at a time, so each waits for the one before to be done.
    void move(Count from, Count to, MoverClock mover);
    void move_within(Count mesh, const MoverWrites& writes) {
        ends_[mesh].arrivals.share_dram(writes);
    }
    void ring(Count from, Count to, double start);
    /// When the host's move or ring was done; nothing until that is known.
    [[nodiscard]] std::optional<double> step_done(Count mesh) const { return ends_[mesh].done; }
    /// Those of its last move to another mesh.
    [[nodiscard]] MoverReads::Span mover_reads(Count mesh) const { return ends_[mesh].reads; }
    [[nodiscard]] const std::vector<double>& doorbells(Count mesh, Count from) const {
        return ends_[mesh].arrivals.doorbells(from);
    }

    /// Infinite where nothing is under way.
    [[nodiscard]] double next_time() const { return next_turn().time; }
    /// Takes the turn at next_time(). Nothing else starts or changes before `quiet_until`.
    void advance(double quiet_until);

private:
    static constexpr double kNever = std::numeric_limits<double>::infinity();
    /// Up the chain, and down it.
    static constexpr std::size_t kDirections = 2;

    enum class Kind : std::uint8_t { word, flits, ring };
    struct Packet {
        Kind kind = Kind::word;
        Count from = 0;
        Count to = 0;
        Count beats = 1;
        /// When it can go on.
        double ready = kNever;
        FlitPacket flits;
    };

    /// One class of one direction of a link: its credits, and the queue at its far end.
    struct Channel {
        struct Return {
            double time;
            Count beats;
        };
        Count credits = 0;
        std::deque<Return> returns;
        std::deque<Packet> queue;

        /// Infinite if the packets that hold them have not left the queue yet.
        [[nodiscard]] double credited(Count beats) const;
        void spend(Count beats);
    };
    struct Link {
        double free = 0;
        /// For packets that end at the neighbour, and for those that it passes on.
        Channel ending;
        Channel passing;
        /// While credits for the other direction go over it.
        double credits_from = 0;
        double credits_until = 0;
    };

    struct End {
        End(Fabric& fabric, Count credits);

        Packer packer;
        Arrivals arrivals;
        std::array<Link, kDirections> out;
        /// Its own packets leave one at a time, whichever way they go.
        double own_free = 0;
        std::size_t last_side = 0;

        /// The host's ring, or the next word of its move.
        std::optional<Packet> step;
        std::optional<MoverClock> mover;
        std::optional<double> done;
        MoverReads::Span reads;

        /// As they were when the measuring of the rates began.
        Count words_before = 0;
        Count bursts_before = 0;
    };

    enum class Action : std::uint8_t { collect, send, pass_on, take };
    struct Turn {
        double time = kNever;
        Action action = Action::collect;
        Count mesh = 0;
        std::size_t direction = 0;
    };

    [[nodiscard]] Turn next_turn() const;
    /// The link that brings a mesh the packets going in a direction; null at the chain's end.
    [[nodiscard]] const Link* link_into(Count mesh, std::size_t direction) const;
    [[nodiscard]] Link& link_into(Count mesh, std::size_t direction);
    [[nodiscard]] std::optional<Packet> own_packet(Count mesh) const;
    [[nodiscard]] double start_on_link(Count mesh, const Packet& packet) const;
    double put_on_link(Count mesh, Packet packet, double time);
    void return_credits(Count mesh, std::size_t direction, Channel& channel, double left);
    void send_own(Count mesh, double time);
    void take(Count mesh, std::size_t direction, double time);
    void multiply_out(double now, double quiet_until);
    void shift_links(double cycles);

    const Machine* machine_;
    std::deque<End> ends_;
    /// The packets that have been sent since the senders last changed.
    Count settling_ = 0;
    double measured_from_ = 0;
};

}  // namespace tpusim::kohakutpu
