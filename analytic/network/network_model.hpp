#pragma once

#include <memory>
#include <string_view>

#include "analytic/counts/survey.hpp"
#include "isa/program/team.hpp"

namespace tpusim {

/// What each busy core asks of the network in one pass over an access.
struct NetworkLoad {
    bool writes = false;
    /// The bytes that it asks for or sends, in all and in a mean request.
    double asked = 0;
    double request = 0;
    /// The cores that receive each read.
    TeamShape team;
    /// How many cores are busy, from core 0 on. It may be a mean.
    double cores = 1;
    bool on_chip = false;
};

inline TeamShape team_of(const Site& site) {
    const auto* fill = site.as<Fill>();
    return {site.share, fill != nullptr ? fill->share_stride : 1};
}

/// What that costs one core, in cycles.
struct NetworkCost {
    /// How long the pass holds the core's own link, and the busiest link that it shares, counting
    /// the turns of the other cores there.
    double own_link = 0;
    double shared_link = 0;
    /// How long a pass of reads holds the link that is busiest with writes, or the reverse.
    double opposite_link = 0;
    /// How long one request's data takes over the narrowest link of its path.
    double serialisation = 0;
    /// A request's round trip through the switches, unloaded.
    double round_trip = 0;
    /// Reads that take planes which are kept for writes compete with those, and not with other
    /// reads.
    bool among_writes = false;
};

/// The resources of the network of interlocked cores, with the `cost.*` keys applied.
class NetworkModel {
public:
    virtual ~NetworkModel() = default;

    [[nodiscard]] virtual NetworkCost cost(const NetworkLoad& load) const = 0;
    /// The flits of 32 bytes that all executions of an access send, once for each link crossed.
    /// `requests` is how many requests those executions make.
    [[nodiscard]] virtual Count link_transfers(const Survey& survey, const Site& site,
                                               const Access& access, Count requests) const = 0;
    /// Whether it serves the cores in turn. If not, it favours those near the memories.
    [[nodiscard]] virtual bool is_fair() const = 0;
    /// What reports call a link that cores share.
    [[nodiscard]] virtual std::string_view shared_link_name() const = 0;
};

/// `machine` must outlive it.
std::unique_ptr<NetworkModel> make_network_model(const Machine& machine);

}  // namespace tpusim
