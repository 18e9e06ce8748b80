#pragma once

namespace tpusim::credits {

/// The relative cost of a byte on each path; the staging store (S) costs 1. M is gmem.
struct Rates {
    /// Only the ratios of the widths matter.
    double staging_width = 4;
    double gmem_width = 2;
    double link_width = 1;
    /// How many times dearer M is out of order.
    double locality_penalty = 15;

    [[nodiscard]] static constexpr double staging() { return 1; }
    [[nodiscard]] constexpr double sequential() const { return staging_width / gmem_width; }
    [[nodiscard]] constexpr double out_of_order() const { return sequential() * locality_penalty; }
    [[nodiscard]] constexpr double hop() const { return staging_width / link_width; }

    /// Refuses a width that is not positive, and a penalty below 1.
    void check() const;
};

}  // namespace tpusim::credits
