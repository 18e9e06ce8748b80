#include "analytic/interlocked/channel_loads.hpp"

#include <algorithm>
#include <numeric>

#include "isa/base/real.hpp"
#include "isa/machine/interleave.hpp"

namespace tpusim {
namespace {

constexpr Count kMostBlocks = 60'000;

/// The bytes that reach each channel.
class ChannelLoads {
public:
    /// `budget` is how many more windows and blocks may be listed.
    ChannelLoads(const Machine& machine, Count& budget)
        : block_(machine.request_block().count()),
          interleave_(machine.request_block(), machine.gmem.channels),
          loads_(machine.gmem.channels),
          budget_(budget) {}

    void add(const Site& site, const Access& access) {
        indices_.assign(site.nest.trips.size(), 0);
        add_points(site.nest, access, 0, real(site.copies) / real(site.share));
    }

    [[nodiscard]] double crowding() const {
        const double all = std::reduce(loads_.begin(), loads_.end());
        return all > 0 ? std::ranges::max(loads_) * real(std::ssize(loads_)) / all : 1;
    }

private:
    void add_points(const IndexNest& nest, const Access& access, std::size_t level, double times) {
        if (level == nest.trips.size())
            return add_runs(access, 0, access.address.at(indices_), times);
        const auto uses = [&](const Affine& value) { return value.coefficient(level) != 0; };
        const Count trips = nest.trips[level].at(indices_);
        const bool alike = !uses(access.address) && std::ranges::none_of(nest.trips, uses);
        const Count listed = alike ? std::min<Count>(trips, 1) : trips;
        for (Count i = 0; i < listed && (alike || --budget_ > 0); ++i) {
            indices_[level] = i;
            add_points(nest, access, level + 1, alike ? times * real(trips) : times);
        }
    }

    void add_runs(const Access& access, std::size_t axis, Count address, double times) {
        if (axis < access.axes.size()) {
            for (Count i = 0; i < access.axes[axis].size && budget_ > 0; ++i)
                add_runs(access, axis + 1, address + i * access.axes[axis].stride, times);
            return;
        }
        for (const Count end = address + access.run.count(); --budget_ > 0;) {
            const Count next = std::min(end, (address / block_ + 1) * block_);
            loads_[interleave_.locate(address).target] += times * real(next - address);
            if ((address = next) == end) return;
        }
    }

    Count block_;
    Interleave interleave_;
    std::vector<double> loads_;
    std::vector<Count> indices_;
    Count& budget_;
};

}  // namespace

std::optional<ChannelCrowding> count_channel_crowding(const Survey& survey,
                                                      const Machine& machine) {
    if (machine.gmem.channels == 1) return ChannelCrowding{};
    Count budget = kMostBlocks;
    ChannelLoads reads(machine, budget);
    ChannelLoads writes(machine, budget);
    for (const Site& site : survey.sites) {
        for (const Access& access : site.accesses) {
            if (site.executions > 0 && !access.on_chip())
                (access.writes ? writes : reads).add(site, access);
        }
    }
    if (budget <= 0) return std::nullopt;
    return ChannelCrowding{reads.crowding(), writes.crowding()};
}

}  // namespace tpusim
