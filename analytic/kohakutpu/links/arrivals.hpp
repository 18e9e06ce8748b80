#pragma once

#include <array>
#include <deque>
#include <map>
#include <vector>

#include "analytic/kohakutpu/links/mover_clock.hpp"
#include "analytic/kohakutpu/links/packer.hpp"
#include "isa/machine/interlink.hpp"

namespace tpusim::kohakutpu {

/// What a mesh does with the packets that end there, one at a time. Each function takes a packet
/// whose turn comes at `time`, and returns when its first beat leaves the link's queue.
class Arrivals {
public:
    Arrivals(Fabric& fabric, Packer& packer);

    double land_word(double time);
    /// From the mesh at this position of the chain.
    double count_ring(Count from, double time);
    double inject(const FlitPacket& packet, double time);

    /// The mesh's own mover writes its DRAM, and a word that meets a burst waits for its end. In
    /// order of time.
    void share_dram(const MoverWrites& writes);
    /// When that next starts or ends after `time`; infinite if it never does.
    [[nodiscard]] double next_change(double time) const;

    /// When the next packet's turn can come.
    [[nodiscard]] double free() const { return free_; }
    /// When each ring from a position has been counted.
    [[nodiscard]] const std::vector<double>& doorbells(Count from) const {
        return doorbells_[from];
    }

    /// Accounts for `bursts` more of a stream, which arrive over `cycles` from `time`.
    void skip_bursts(const FarStream& stream, Count bursts, double time, double cycles);
    /// Puts its own clocks off by `cycles`, in which `words` more land.
    void skip(Count words, double cycles);

private:
    /// Bursts that reach their receiver evenly, until `last`.
    struct Bursts {
        double count;
        double first;
        double last;
    };

    double behind_own_mover(double time);
    /// How far ahead of its receiver a stream can be, in the receiver's cycles.
    [[nodiscard]] double room_for(const FarStream& stream) const;
    [[nodiscard]] double transit_to(Coord cell) const;
    void hand_over(const FarStream& stream, const Bursts& bursts);
    void write(const FarStream& stream, const Bursts& bursts);

    Fabric* fabric_;
    Packer* packer_;
    double free_ = 0;
    /// A word's write, from its turn to its acknowledgement.
    double write_cycles_;
    double word_pace_;
    double last_word_;
    std::array<double, interlink::kLandingWrites> acknowledged_{};
    std::size_t oldest_write_ = 0;
    std::deque<MoverWrites> own_moves_;
    /// By reading order: when a receiver is done with the bursts that it has been sent.
    std::map<int, double> receivers_done_;
    std::array<std::vector<double>, interlink::kMostMeshes> doorbells_;
};

}  // namespace tpusim::kohakutpu
