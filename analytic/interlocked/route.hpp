#pragma once

#include <array>

#include "analytic/interlocked/memory_use.hpp"
#include "analytic/memory/dram_model.hpp"
#include "analytic/memory/store_model.hpp"
#include "analytic/network/network_model.hpp"

namespace tpusim {

/// What a request can queue for. Each link is one resource in each direction.
enum class Shared : std::uint8_t {
    link_in,
    link_out,
    network_in,
    network_out,
    banks,
    channels,
    misses,
    reads_in_flight,
    writes_in_flight
};
constexpr std::size_t kSharedCount = 9;

template <typename Value>
struct ByShared : std::array<Value, kSharedCount> {
    using std::array<Value, kSharedCount>::operator[];
    Value& operator[](Shared which) { return (*this)[static_cast<std::size_t>(which)]; }
    Value operator[](Shared which) const { return (*this)[static_cast<std::size_t>(which)]; }
};

/// How far apart a pass leaves the first core and the last, in cycles.
struct Parting {
    /// Where they ask for it at the same time.
    double first = 0;
    /// Where they are apart already: by how much it multiplies that, and up to what.
    double gain = 0;
    double widest = 0;
};

/// How much longer than its turn the core that routers favour least waits on the busiest link.
struct Unfairness {
    /// With no later reads to overtake it, and with plenty.
    double least = 0;
    double most = 0;
};

/// What one pass over an access costs a core, in cycles, while the others do the like.
struct Route {
    bool writes = false;
    /// Whether it takes the links that writes do.
    bool outward = false;
    /// The bytes that the busiest core of its team asks for, in all and in a mean request.
    double asked = 0;
    double request = 0;
    /// How many requests it waits for, those of its team included.
    double requests = 1;
    /// As AccessUse::leader.
    int leader = -1;
    bool relayed = false;
    /// The share of the other cores' lead that it can use. A team asks when its last core does.
    double lead_used = 1;
    bool through_store = false;
    /// How long it holds each resource, counting the turns of the cores that share it.
    ByShared<double> holds{};
    /// From a resource's last turn until the data or the acknowledgement has arrived.
    ByShared<double> after{};

    /// One request's round trip with nothing else running, and parts of that.
    double least = 0;
    double to_first_byte = 0;
    double in_hops = 0;
    double in_memory = 0;
    double in_channel = 0;
    DramCost dram;
    /// The share of the requests for a full controller that wait in routers, in the way of others.
    double backed_up = 0;
    /// The share of its requests that wait for the DRAM, and how much longer each then takes.
    double delayed = 0;
    double miss = 0;
    /// The chance that its last request waits for the DRAM, and what that adds to the mean's time.
    double exposed = 0;
    double overdue = 0;
    /// These two are as in Misses.
    double stray = 0;
    double swing = 0;
    /// The share of a write that is done before it pushes any dirty line out.
    double clean = 0;
    /// The part of its hold on the channels that goes on dirty lines, which may leave only late in
    /// the phase.
    double pushes = 0;

    /// How long a whole block holds its bank and its channel, and how many cores ask for it.
    double block_in_bank = 0;
    double block_in_channel = 0;
    double askers = 1;
    /// How long the last of them waits for the others at one bank, or with no store at one channel.
    double herd = 0;
    /// How many consecutive blocks it names, and for how many trips the next one carries them on.
    double blocks_in_run = 0;
    double trips_in_run = 1;

    // add_queueing() sets the rest.
    /// At banks and channels: a request's mean wait, and that of a pass's slowest.
    double mean_wait = 0;
    double wait = 0;
    /// With a relay: how much later than the mean channel the busiest has the worst core's data.
    double late = 0;
    /// The time of one trip of its loop once that has settled, where it is known; or else 0.
    double steady_pace = 0;
    /// Where misses that fall by chance slow its loop: the least time from one pass to the next.
    double paced = 0;
    Parting parting;
    Unfairness unfairness;
    /// For a full window of requests: how long the busiest resource needs for it, and how long it
    /// stays in flight.
    double burst = 0;
    double residence = 0;
    /// How late its data may come before its loop runs out of buffers.
    double slack = 0;
    Shared busiest = Shared::link_in;
    bool saturated = false;
};

/// Prices a request's way through the machine's network, shared store and DRAM.
class RoutePricer {
public:
    explicit RoutePricer(const Machine& machine);

    /// `cores` may be a mean.
    [[nodiscard]] Route route(const Site& site, const Access& access, const AccessUse& use,
                              const Misses& misses, double cores) const;

    [[nodiscard]] const NetworkModel& network() const { return *network_; }
    [[nodiscard]] const StoreModel& store() const { return store_; }
    [[nodiscard]] const DramModel& dram() const { return dram_; }

private:
    struct Demand {
        const Misses& misses;
        /// By the mean core of a team.
        double asked;
        Count share;
        double cores;
        bool through_store;
        /// Each core writes to a bank of its own, and the idle cores' banks do not help.
        bool own_bank;
    };
    void add_memory_holds(Route& route, const Demand& demand) const;

    const Machine& machine_;
    std::unique_ptr<NetworkModel> network_;
    StoreModel store_;
    DramModel dram_;
    double hit_latency_;
    double straggle_;
    double usual_hops_;
};

}  // namespace tpusim
