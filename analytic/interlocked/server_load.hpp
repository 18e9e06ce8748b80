#pragma once

#include <algorithm>
#include <cmath>

#include "analytic/interlocked/flow.hpp"
#include "analytic/memory/order_statistics.hpp"
#include "isa/base/real.hpp"

namespace tpusim {

/// The work that one trip of all cores brings to one bank, or to one channel.
class ServerLoad {
public:
    /// Of n cores that ask for a line, n to the power `herding` come together.
    ServerLoad(const Flow& flow, Shared resource, Count servers, double herding)
        : flow_(flow), resource_(resource), servers_(real(servers)), herding_(herding) {
        for (const Route* route : flow.routes) mean_ += route->holds[resource];
    }

    [[nodiscard]] double mean() const { return mean_; }

    /// For each trip, over a stretch of `trips`.
    [[nodiscard]] double variance(double trips) const {
        if (is_followed()) return 0;
        double sum = 0;
        for (const Route* route : flow_.routes) {
            if (route->holds[resource_] == 0) continue;
            // Consecutive lines go to different servers, so a long run spreads evenly.
            const DramCost inside = resource_ == Shared::channels ? route->dram : DramCost{};
            const double evenness = 1 + 2 * run_of(*route, trips) / (servers_ * inside.queues);
            sum += route->holds[resource_] * lump_of(*route, trips) * inside.queues *
                   inside.slowest_run / evenness;
        }
        return sum;
    }

    /// How far the busiest server is over the mean after `trips`.
    [[nodiscard]] double excess(double trips) const {
        if (is_followed()) return 0;
        double most = std::min(greatest_normal(servers_) * std::sqrt(variance(trips) * trips),
                               mean_ * trips * (servers_ - 1));
        for (const Route* route : flow_.routes) {
            most = std::max(most, lump_of(*route, trips) - route->holds[resource_] * trips);
        }
        return most;
    }

private:
    [[nodiscard]] bool is_followed() const {
        return resource_ == Shared::channels && flow_.follows_channels;
    }

    static double run_of(const Route& route, double trips) {
        return route.blocks_in_run * std::clamp(trips, 1.0, route.trips_in_run);
    }

    /// The work that arrives at one server at one time.
    [[nodiscard]] double lump_of(const Route& route, double trips) const {
        const double block =
            resource_ == Shared::banks ? route.block_in_bank : route.block_in_channel;
        const double herd =
            herding_ == 0 || route.askers == 1 ? 1 : std::pow(route.askers, herding_);
        return block * std::min(run_of(route, trips), 1.0) * herd;
    }

    const Flow& flow_;
    Shared resource_;
    double servers_;
    double herding_;
    double mean_ = 0;
};

}  // namespace tpusim
