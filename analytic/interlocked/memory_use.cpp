#include "analytic/interlocked/memory_use.hpp"

#include <algorithm>
#include <cmath>

#include "analytic/counts/footprint.hpp"
#include "analytic/counts/traffic.hpp"
#include "analytic/interlocked/channel_loads.hpp"
#include "analytic/interlocked/reuse.hpp"
#include "analytic/memory/order_statistics.hpp"
#include "isa/base/real.hpp"

namespace tpusim {
namespace {

/// Accesses that keep to the same few blocks, and so load some banks or channels more than others.
struct HotSpot {
    Region region;
    bool on_chip = false;
    /// Of the bytes that they bring to a target: the standard deviation, and the most over the
    /// mean.
    double deviation = 0;
    double excess = 0;
};

/// How many cores of a wave name the same window.
double sharers_of(const Survey& survey, const Access& access) {
    const Count cores = survey.placement.cores;
    double windows = share_named_by(cores, *survey.grid, access);
    for (std::size_t i = 0; i < survey.grid->dimensions.size(); ++i) {
        if (access.address.coefficient(kFirstGridIndex + i) != 0)
            windows *= real(survey.grid->dimensions[i].size);
    }
    return real(cores) / std::max(1.0, windows);
}

class Crowding {
public:
    /// Returns the work of the access's busiest bank or channel over the mean, less 1.
    double add(const Site& site, const Access& access, double bytes, const Machine& machine) {
        Region region = region_of(site.nest, access);
        const double targets = targets_of(access.on_chip(), machine);
        const double blocks =
            std::ceil(real(extent_of(region).most) / machine.request_block().real()) / targets;
        auto spot = std::ranges::find_if(
            spots_, [&](const HotSpot& known) { return known.region.spans_part_of(region); });
        if (spot == spots_.end()) spot = spots_.insert(spot, {std::move(region), access.on_chip()});
        const double each_block = bytes / targets / blocks;
        const double with_one_more = blocks - std::floor(blocks);
        spot->deviation += each_block * std::sqrt(with_one_more * (1 - with_one_more));
        spot->excess += each_block * (std::ceil(blocks) - blocks);
        return std::ceil(blocks) / blocks - 1;
    }

    /// The share of those excesses that adds up. Different blocks mostly crowd different targets.
    [[nodiscard]] double coinciding(bool on_chip, const Machine& machine) const {
        double sum = 0;
        double most = 0;
        double variance = 0;
        for (const HotSpot& spot : spots_) {
            if (spot.on_chip != on_chip) continue;
            sum += spot.excess;
            most = std::max(most, spot.excess);
            variance += spot.deviation * spot.deviation;
        }
        const double likely = greatest_normal(targets_of(on_chip, machine)) * std::sqrt(variance);
        return sum > 0 ? std::clamp(likely, most, sum) / sum : 0;
    }

private:
    static double targets_of(bool on_chip, const Machine& machine) {
        return real(on_chip ? machine.store_banks() : machine.gmem.channels);
    }

    std::vector<HotSpot> spots_;
};

}  // namespace

MemoryUse uncached_use(const Survey& survey, bool follows_channels, const Machine& machine) {
    MemoryUse use;
    Crowding crowding;
    use.accesses.resize(survey.sites.size());
    for (const Site& site : survey.sites) {
        for (const Access& access : site.accesses) {
            AccessUse& each = use.accesses[site.instruction->id].emplace_back();
            const double delivered = access.bytes().real() * real(site.executions);
            if (delivered == 0) {
                each.request = machine.request_block().real();
                continue;
            }
            each.request = delivered / real(blocks_touched(site, access, machine.request_block()));
            Misses misses{.crowding =
                              crowding.add(site, access, delivered / real(site.share), machine)};
            if (!access.writes) misses.sharers = sharers_of(survey, access);
            if (!access.on_chip()) {
                const double moved = bytes_in_beats(site, access, machine).real();
                (access.writes ? use.written_back : use.fetched) += moved;
                (access.writes ? misses.written_back : misses.fetched) = moved / delivered;
                misses.delayed = access.writes ? 0 : 1;
            }
            each.fresh.front() = misses;
        }
    }
    const std::array coinciding = {crowding.coinciding(false, machine),
                                   crowding.coinciding(true, machine)};
    // A GEMM's tiles are whole blocks, each read as often as the next. Rows and triangles are not.
    std::optional<ChannelCrowding> counted;
    if (follows_channels) {
        counted.emplace();
    } else if (!survey.is_rectangular() || !survey.placement.uses_clusters) {
        counted = count_channel_crowding(survey, machine);
    }
    for (const Site& site : survey.sites) {
        for (std::size_t i = 0; i < site.accesses.size(); ++i) {
            const Access& access = site.accesses[i];
            AccessUse& each = use.accesses[site.instruction->id][i];
            Misses misses = each.fresh.front();
            misses.crowding = 1 + misses.crowding * coinciding[access.on_chip() ? 1 : 0];
            if (counted && !access.on_chip())
                misses.crowding = access.writes ? counted->writes : counted->reads;
            each.fresh.fill(misses);
            each.again.fill(misses);
        }
    }
    return use;
}

}  // namespace tpusim
