#pragma once

#include <vector>

#include "isa/program/team.hpp"

namespace tpusim {

/// What crosses each link of a packet network in a round, in which every busy core makes one
/// request. Addresses spread evenly over the memories, and requests over the planes that take them.
class TrafficMap {
public:
    struct Pattern {
        bool writes = false;
        /// How many are busy, from core 0 on.
        Count cores = 0;
        /// The cores that receive each read.
        TeamShape team;
        /// The memories are banks on the cores' tiles. A core reads them all, and writes its own.
        bool at_cores = false;
        bool operator==(const Pattern&) const = default;
    };
    struct Packets {
        double with_data = 0;
        /// Requests of reads, or acknowledgements of writes.
        double without = 0;
    };

    TrafficMap(const Machine& machine, const Pattern& pattern);

    [[nodiscard]] const Pattern& pattern() const { return pattern_; }
    /// How many carry it.
    [[nodiscard]] Count planes() const { return planes_; }
    [[nodiscard]] bool only_on_write_planes() const { return only_on_write_planes_; }
    /// These two are for packets of data that have `flits` each.
    [[nodiscard]] std::size_t busiest_link(double flits) const;
    [[nodiscard]] double flits_on(std::size_t link, double flits) const {
        return links_[link].with_data * flits + links_[link].without * TileNetwork::kControlFlits;
    }
    /// Summed over all links.
    [[nodiscard]] Packets total() const { return total_; }
    /// The packets of data that a mean one merges with on its way, where either turns.
    [[nodiscard]] double rivals() const { return rivals_; }
    /// The same along the one row or column that has most, for each packet on the busiest link and
    /// as a share of those. It is over 1 where several links in a line are nearly as busy.
    [[nodiscard]] double rivals_in_line() const {
        return most_on_link_ > 0 ? meetings_in_line_ / (most_on_link_ * most_on_link_) : 0;
    }
    /// The packets of data that the busiest tile sends into one plane.
    [[nodiscard]] double most_sent() const { return most_sent_; }
    /// Of the busy core that is furthest from the memories, since a stage waits for it.
    [[nodiscard]] double round_trip_hops() const { return round_trip_hops_; }

private:
    void add_plane(const TileNetwork& tiles, int plane);
    void consider_busiest(std::size_t link);

    Pattern pattern_;
    Count planes_ = 0;
    bool only_on_write_planes_ = false;
    /// By plane, tile and port.
    std::vector<Packets> links_;
    /// Those that are the busiest for some length of packet.
    std::vector<std::size_t> candidates_;
    Packets total_;
    double rivals_ = 0;
    double meetings_in_line_ = 0;
    double most_on_link_ = 0;
    double most_sent_ = 0;
    double round_trip_hops_ = 0;
};

}  // namespace tpusim
