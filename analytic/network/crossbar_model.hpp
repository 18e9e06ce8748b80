#pragma once

#include "analytic/network/network_model.hpp"

namespace tpusim {

/// A link for each core, and one for each group that pairs of cores are dealt to in turn.
class CrossbarModel final : public NetworkModel {
public:
    explicit CrossbarModel(const Machine& machine);

    [[nodiscard]] NetworkCost cost(const NetworkLoad& load) const override;
    [[nodiscard]] Count link_transfers(const Survey& survey, const Site& site, const Access& access,
                                       Count requests) const override;
    [[nodiscard]] bool is_fair() const override { return true; }
    [[nodiscard]] std::string_view shared_link_name() const override { return "group link"; }

private:
    [[nodiscard]] double cores_in_busiest_group(double cores) const;
    /// How many groups the team that begins at core `first` is dealt to.
    [[nodiscard]] Count groups_of_team(Count first, TeamShape team) const;
    /// The links that a flit of data crosses, summed over a site's executions.
    [[nodiscard]] Count data_links(const Survey& survey, const Site& site) const;

    Count groups_;
    double round_trip_;
    double cluster_bandwidth_;
    double group_bandwidth_;
};

}  // namespace tpusim
