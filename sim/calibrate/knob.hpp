#pragma once

#include <string>
#include <string_view>

#include "isa/machine/config.hpp"
#include "isa/machine/parameters.hpp"
#include "sim/calibrate/robust_fit.hpp"

namespace tpusim::calibrate {

/// A config key to be fitted. Its values are in the unit that the config wrote it in.
class Knob {
public:
    /// `request` is "KEY" or "KEY=LOW..HIGH". A time that may be 0 is searched in steps of
    /// `small_time` or more.
    Knob(std::string_view request, const Config& config, const Machine& machine, Cycles small_time);

    [[nodiscard]] const Parameter& declared() const { return *declared_; }
    [[nodiscard]] const std::string& unit() const { return unit_; }
    [[nodiscard]] const Unknown& unknown() const { return unknown_; }

    [[nodiscard]] double value(double position) const;
    /// As a config would say it.
    [[nodiscard]] std::string text(double position) const;
    /// A deviation of the position, as one of the value.
    [[nodiscard]] double spread(double position, double deviation) const;

private:
    void choose_unit(std::string_view written, const Machine& machine);
    void set_bounds(std::string_view range, double start, const Machine& machine);

    const Parameter* declared_;
    std::string unit_;
    /// Base units in one of `unit_`.
    double scale_ = 1;
    /// A position is the logarithm of the value in base units plus this.
    double shift_ = 0;
    Unknown unknown_;
};

}  // namespace tpusim::calibrate
