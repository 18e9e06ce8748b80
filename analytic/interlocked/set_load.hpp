#pragma once

#include "analytic/counts/survey.hpp"

namespace tpusim {

/// The part of a stage that runs in some stretch of time.
struct Stretch {
    /// Consecutive instances, and the share of its loops' trips that each goes through.
    double instances = 1;
    double trips = 1;
};

/// The lines that fall on one set of the L2.
class SetLoad {
public:
    /// `capacity` is the bytes of all the ways.
    SetLoad(double capacity, Count ways);

    /// Adds the `bytes` of lines that an access touches in a stretch. The share `growing` of them
    /// would grow with the stretch, where the rest are touched again and again.
    void add(double bytes, const Survey& survey, const Site& site, const Access& access,
             Stretch stretch, double growing = 1);
    /// The chance that one of the lines is still there when all have been touched.
    [[nodiscard]] double survival() const;

private:
    double ways_;
    /// The bytes of one way of all the sets.
    double way_;
    double mean_ = 0;
    double growing_ = 0;
    double variance_ = 0;
};

}  // namespace tpusim
