#include "analytic/counts/region_set.hpp"

#include <algorithm>
#include <bit>

namespace tpusim {
namespace {

/// A compiled stage has fewer, and a look at each is then quicker than an index.
constexpr std::size_t kMostUnindexed = 32;

}  // namespace

RegionSet::RegionSet(const std::vector<Region>& regions) {
    for (const Region& region : regions) add(region);
}

std::size_t RegionSet::add(const Region& region) {
    for (const std::size_t position : near(region)) {
        if (regions_[position] == region) return position;
    }
    regions_.push_back(region);
    while (regions_.size() > kMostUnindexed && index_.size() < regions_.size()) {
        const Region& next = regions_[index_.size()];
        const auto length = static_cast<std::uint64_t>(next.end() - next.begin());
        const auto bits = static_cast<int>(std::bit_width(length));
        lengths_ |= std::uint64_t{1} << bits;
        index_.emplace(std::pair(bits, next.begin()), index_.size());
    }
    return regions_.size() - 1;
}

std::vector<std::size_t> RegionSet::near(const Region& region) const {
    std::vector<std::size_t> found;
    const auto consider = [&](std::size_t position) {
        if (regions_[position].spans_part_of(region)) found.push_back(position);
    };
    if (index_.empty()) {
        for (std::size_t position = 0; position < regions_.size(); ++position) consider(position);
        return found;
    }
    for (std::uint64_t left = lengths_; left != 0; left &= left - 1) {
        const int bits = std::countr_zero(left);
        const auto longest = static_cast<Count>((std::uint64_t{1} << bits) - 1);
        const auto end = index_.lower_bound({bits, region.end()});
        auto entry = index_.lower_bound({bits, checked_sub(region.begin(), longest)});
        for (; entry != end; ++entry) consider(entry->second);
    }
    std::ranges::sort(found);
    return found;
}

DistinctBounds RegionSet::common_extent(const std::vector<Region>& some) const {
    std::vector<std::size_t> positions;
    for (const Region& region : some) {
        for (const std::size_t position : near(region)) positions.push_back(position);
    }
    if (positions.empty()) return {};
    std::ranges::sort(positions);
    positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
    std::vector<Region> both;
    both.reserve(positions.size() + some.size());
    for (const std::size_t position : positions) both.push_back(regions_[position]);
    const DistinctBounds ours = extent_of(some);
    const DistinctBounds theirs = extent_of(both);
    both.insert(both.end(), some.begin(), some.end());
    const DistinctBounds either = extent_of(std::move(both));
    return {std::max<Count>(0, ours.least + theirs.least - either.most),
            std::min({ours.most, theirs.most, ours.most + theirs.most - either.least})};
}

}  // namespace tpusim
