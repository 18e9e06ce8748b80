#pragma once

#include <deque>

#include "analytic/network/network_model.hpp"
#include "analytic/network/traffic_map.hpp"

namespace tpusim {

/// A mesh or a torus for packets. docs/network.md has the derivations.
class PacketModel final : public NetworkModel {
public:
    explicit PacketModel(const Machine& machine);

    [[nodiscard]] NetworkCost cost(const NetworkLoad& load) const override;
    [[nodiscard]] Count link_transfers(const Survey& survey, const Site& site, const Access& access,
                                       Count requests) const override;
    [[nodiscard]] bool is_fair() const override { return false; }
    [[nodiscard]] std::string_view shared_link_name() const override { return "busiest link"; }

private:
    [[nodiscard]] const TrafficMap& map_of(const TrafficMap::Pattern& pattern) const;
    [[nodiscard]] double lanes_of(const NetworkLoad& load) const {
        return load.writes ? lanes_ : response_lanes_;
    }
    [[nodiscard]] double data_flits(double request, Count share) const;
    [[nodiscard]] double with_blocking(double cycles, double flits, const NetworkLoad& load,
                                       const TrafficMap& map) const;

    const Machine& machine_;
    const TileNetwork& tiles_;
    /// The virtual channels of a link that one packet can choose from.
    double lanes_;
    double response_lanes_;
    /// The cycles that each flit of a lone packet takes, as its credits allow.
    double flit_cycles_;
    /// The rate of a core's link, over what `cost.cluster_bandwidth` says that it delivers.
    double derating_;
    /// A stage asks about a few patterns many times.
    mutable std::deque<TrafficMap> known_;
};

}  // namespace tpusim
