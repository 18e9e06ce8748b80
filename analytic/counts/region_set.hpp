#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "analytic/counts/region.hpp"

namespace tpusim {

/// Distinct regions, in which those near another are found without a look at them all.
class RegionSet {
public:
    RegionSet() = default;
    explicit RegionSet(const std::vector<Region>& regions);

    /// Returns its position in all(), where it may have been already.
    std::size_t add(const Region& region);
    [[nodiscard]] const std::vector<Region>& all() const { return regions_; }
    /// The rising positions of those that span part of `region`.
    [[nodiscard]] std::vector<std::size_t> near(const Region& region) const;
    /// What `some` has in common with the set.
    [[nodiscard]] DistinctBounds common_extent(const std::vector<Region>& some) const;

private:
    std::vector<Region> regions_;
    /// Positions, by the bits in a region's length and then by its start. Empty while there are
    /// few.
    std::multimap<std::pair<int, Count>, std::size_t> index_;
    std::uint64_t lengths_ = 0;
};

}  // namespace tpusim
