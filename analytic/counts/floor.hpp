#pragma once

#include <vector>

#include "analytic/counts/footprint.hpp"
#include "analytic/counts/region_set.hpp"

namespace tpusim {

/// In cycles.
struct Floor {
    /// At the rates that the active units can reach.
    double active = 0;
    /// With every unit, at the datasheet's rates.
    double peak = 0;
};

/// The roofline of each stage in turn. It reads the machine's own figures and never a `cost.*`
/// key, so no calibration can lift it over a simulated time.
class Roofline {
public:
    explicit Roofline(const Machine& machine) : machine_(machine) {}

    Floor next(const Survey& survey, const Footprint& footprint);

private:
    [[nodiscard]] Floor compute(const Survey& survey) const;
    [[nodiscard]] Floor memory_floor(const Survey& survey, const Touched& gmem) const;
    [[nodiscard]] Floor through_ports(const Survey& survey, const Touched& gmem) const;
    [[nodiscard]] Floor through_copy_engines(const Survey& survey, const Touched& gmem) const;

    const Machine& machine_;
    /// What earlier stages may have left in the L2.
    RegionSet earlier_;
};

}  // namespace tpusim
