#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "isa/io/json.hpp"
#include "sim/sweep/plan/axis.hpp"

namespace tpusim::sweep {

/// The version of a sweep's YAML file, and of every file in its folder.
constexpr int kSweepFormatVersion = 1;

constexpr double kMostSimulateSeconds = 1e7;

/// Values by canonical key.
using Point = std::map<std::string, std::string>;

/// A machine or a program that the sweep names.
struct Input {
    /// An absolute path, or the name of a bundled machine or a kernel.
    std::string location;
    /// Changes when its content does.
    std::string digest;
    bool operator==(const Input&) const = default;
};

/// All that decides a point's figures, and which points are simulated.
struct Plan {
    /// What an axis does not override.
    Point fixed;
    /// The last changes fastest.
    std::vector<Axis> axes;
    /// Compile for the fixed machine, whatever the point's is.
    bool compile_once = false;
    std::optional<Cycles> cycle_limit;
    /// By the names that they were given.
    std::map<std::string, Input> configs;
    std::map<std::string, Input> programs;
    std::string tpusim_version;

    // These may change between runs of one sweep.
    Count simulate = 3;
    /// Simulations that take longer, together, are dropped. Absent is no limit.
    std::optional<double> simulate_seconds = 10;
    std::string rank_by = "time_ns";

    /// Refuses over kMostPoints.
    [[nodiscard]] Count point_count() const;
    [[nodiscard]] Point point(Count index) const;
    /// Every value that a key takes.
    [[nodiscard]] std::vector<std::string> values_of(const std::string& key) const;
    /// Equal for two plans whose points have the same figures.
    [[nodiscard]] std::string identity() const;
    /// Reads the inputs for their digests.
    void take_fingerprints();
};

/// Which value of each axis a point takes.
std::vector<Count> coordinates(const std::vector<Axis>& axes, Count index);

/// What makes `other` a different sweep, in words; empty where it is the same.
std::string difference(const Plan& plan, const Plan& other);

Json plan_json(const Plan& plan);
Plan plan_from_json(const Json& json);

/// The first members of each file that a sweep stores.
Json format_header(std::string_view format);
/// Refuses JSON of another format or of a later version.
void require_format(const Json& json, std::string_view format);

}  // namespace tpusim::sweep
