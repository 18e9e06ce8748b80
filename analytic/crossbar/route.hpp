#pragma once

#include <array>

#include "analytic/crossbar/cache.hpp"

namespace tpusim {

/// What a request can queue for. Each link is one resource in each direction.
enum class Shared : std::uint8_t {
    link_in,
    link_out,
    group_in,
    group_out,
    slices,
    channels,
    reads_in_flight,
    writes_in_flight
};
constexpr std::size_t kSharedCount = 8;

template <typename Value>
struct ByShared : std::array<Value, kSharedCount> {
    using std::array<Value, kSharedCount>::operator[];
    Value& operator[](Shared which) { return (*this)[static_cast<std::size_t>(which)]; }
    Value operator[](Shared which) const { return (*this)[static_cast<std::size_t>(which)]; }
};

/// What one pass over an access costs a seat, in cycles, while the others do the like.
struct Route {
    /// How long it holds each resource, counting the turns of the seats that share it.
    ByShared<double> holds{};
    /// From a resource's last turn until the data or the acknowledgement has arrived.
    ByShared<double> after{};
    /// No pass takes less.
    double least = 0;
    /// The unloaded round trip.
    double latency = 0;
    /// How long before the last acknowledgement a write's last byte was sent, at the latest.
    double window = 0;
    /// The share of the bytes in flight that it takes.
    double window_share = 0;
};

/// The machine's rates and latencies, with the `cost.*` keys applied.
class Router {
public:
    explicit Router(const Machine& machine);

    /// `seats` may be a mean.
    [[nodiscard]] Route route(const Site& site, const Access& access,
                              const AccessUse& use, const Misses& misses, double seats) const;

    [[nodiscard]] double l2_bandwidth() const { return l2_bandwidth_; }
    [[nodiscard]] double gmem_bandwidth() const { return gmem_bandwidth_; }

private:
    [[nodiscard]] double seats_in_busiest_group(double seats) const;

    const Machine& machine_;
    double hit_latency_;
    double miss_latency_;
    double cluster_bandwidth_;
    double group_bandwidth_;
    double l2_bandwidth_;
    double gmem_bandwidth_;
};

}  // namespace tpusim
