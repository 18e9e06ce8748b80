#include "analytic/interlocked/channel_loads.hpp"

#include <algorithm>
#include <numeric>

#include "isa/base/real.hpp"

namespace tpusim {
namespace {

constexpr Count kMostBlocks = 60'000;

/// The bytes that reach each channel, over all the executions of some accesses.
class StageLoads {
public:
    /// `budget` is how many more windows and blocks may be listed.
    StageLoads(const Machine& machine, Count& budget)
        : block_(machine.request_block().count()), bytes_(machine), budget_(budget) {}

    void add(const Site& site, const Access& access) {
        indices_.assign(site.nest.trips.size(), 0);
        add_points(site.nest, access, 0, real(site.copies) / real(site.share));
    }

    [[nodiscard]] double crowding() const {
        const double mean = bytes_.mean();
        return mean > 0 ? std::ranges::max(bytes_.by_channel()) / mean : 1;
    }

private:
    void add_points(const IndexNest& nest, const Access& access, std::size_t level, double times) {
        if (level == nest.trips.size()) {
            const double blocks = real(access.runs()) * real(access.run.count() / block_ + 1);
            budget_ -= checked_round(std::min(blocks, real(kMostBlocks)));
            if (budget_ > 0) bytes_.add(access, access.address.at(indices_), times);
            return;
        }
        const auto uses = [&](const Affine& value) { return value.coefficient(level) != 0; };
        const Count trips = nest.trips[level].at(indices_);
        const bool alike = !uses(access.address) && std::ranges::none_of(nest.trips, uses);
        const Count listed = alike ? std::min<Count>(trips, 1) : trips;
        for (Count i = 0; i < listed && (alike || --budget_ > 0); ++i) {
            indices_[level] = i;
            add_points(nest, access, level + 1, alike ? times * real(trips) : times);
        }
    }

    Count block_;
    ChannelBytes bytes_;
    std::vector<Count> indices_;
    Count& budget_;
};

}  // namespace

ChannelBytes::ChannelBytes(const Machine& machine)
    : block_(machine.request_block().count()),
      interleave_(machine.request_block(), machine.gmem.channels),
      bytes_(machine.gmem.channels) {}

void ChannelBytes::add(const Access& access, Count address, double times, std::size_t axis) {
    if (axis < access.axes.size()) {
        for (Count i = 0; i < access.axes[axis].size; ++i)
            add(access, address + i * access.axes[axis].stride, times, axis + 1);
        return;
    }
    const Count stripe = block_ * std::ssize(bytes_);
    for (const Count end = address + access.run.count(); address < end;) {
        // A whole stripe has a block on each channel.
        if (end - address >= stripe && address % stripe == 0) {
            const Count stripes = (end - address) / stripe;
            for (double& bytes : bytes_) bytes += times * real(stripes * block_);
            address += stripes * stripe;
            continue;
        }
        const Count next = std::min(end, (address | (block_ - 1)) + 1);
        bytes_[interleave_.locate(address).target] += times * real(next - address);
        address = next;
    }
}

double ChannelBytes::mean() const {
    return std::reduce(bytes_.begin(), bytes_.end()) / real(std::ssize(bytes_));
}

std::optional<ChannelCrowding> count_channel_crowding(const Survey& survey,
                                                      const Machine& machine) {
    if (machine.gmem.channels == 1) return ChannelCrowding{};
    Count budget = kMostBlocks;
    StageLoads reads(machine, budget);
    StageLoads writes(machine, budget);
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
