#pragma once

#include <limits>
#include <string_view>
#include <vector>

#include "isa/machine/machine.hpp"
#include "isa/program/instruction.hpp"
#include "sim/trace/timeline.hpp"

namespace tpusim::trace {

struct UnitHandle {
    UnitKind kind = UnitKind::cluster;
    /// As --trace-units takes it: "c3".
    std::string name;
};
/// In the order that the simulator numbers the units.
std::vector<UnitHandle> unit_handles(const Machine& machine);

/// The part of a run that a timeline shows: by default, all of it.
class Selection {
public:
    /// "1000..5000", with either end left open. Refuses anything else.
    void limit_cycles(std::string_view text);
    /// "c0..3,v1", "c" for all clusters, "1.2" for a mesh's cell, or "m3" for a mesh. Refuses
    /// anything else.
    void limit_units(std::string_view text, const Machine& machine);

    [[nodiscard]] Cycles from() const { return from_; }
    [[nodiscard]] Cycles to() const { return to_; }
    /// What no unit owns is always shown.
    [[nodiscard]] bool shows(int unit) const { return unit < 0 || units_.empty() || units_[unit]; }
    /// Cuts `span` to the window, and says whether any of it is left.
    bool clip(Span& span) const {
        span.from = std::max(span.from, from_);
        span.to = std::min(span.to, to_);
        return span.from < span.to;
    }

private:
    Cycles from_;
    Cycles to_{std::numeric_limits<Count>::max()};
    std::vector<bool> units_;
};

}  // namespace tpusim::trace
