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

/// Parts the items of a flag that is repeated, since commas part the values of an axis.
constexpr char kItemSeparator = ';';
constexpr const char* kReplaceKey = "compile.replace";

/// The operators and the files in a value of kReplaceKey: "OP=FILE;OP=FILE", or "none".
std::vector<std::pair<std::string, std::string>> replacements_in(std::string_view value);

/// A machine, a program or a kernel's file that the sweep names.
struct Input {
    /// An absolute path, or the name of a bundled machine or a kernel.
    std::string location;
    /// Changes when its content does.
    std::string digest;
    bool operator==(const Input&) const = default;
};

/// One of several that each machine is scored on.
struct NamedWorkload {
    /// Its program, dims, options and compiler's choices, over the sweep's fixed ones.
    Point keys;
    double weight = 1;
};

/// A constraint, or with a name a derived column.
struct WrittenFormula {
    std::string name;
    std::string text;
    /// For messages: "sweep.yaml:7", "--constraint".
    std::string place;
};

/// All that decides a point's figures, and which points are simulated.
struct Plan {
    /// What an axis does not override.
    Point fixed;
    /// The last changes fastest.
    std::vector<Axis> axes;
    /// The values of the axis kWorkloadKey, where there is one.
    std::map<std::string, NamedWorkload> workloads;
    /// Whether each prediction also says which change would help most.
    bool advises = false;
    /// Compile for the fixed machine, whatever the point's is.
    bool compile_once = false;
    std::optional<Cycles> cycle_limit;
    /// By the names that they were given.
    std::map<std::string, Input> configs;
    std::map<std::string, Input> programs;
    /// The files that kReplaceKey names.
    std::map<std::string, Input> kernels;
    std::string tpusim_version;

    // These may change between runs of one sweep.
    Count simulate = 3;
    /// Simulations that take longer, together, are dropped. Absent is no limit.
    std::optional<double> simulate_seconds = 10;
    /// A figure, or an expression after "max:" or "min:".
    std::string rank_by = "time_ns";
    std::string rank_by_place = "rank_by";
    std::vector<WrittenFormula> derived;
    std::vector<WrittenFormula> constraints;
    /// The axes, besides that of `workloads`, along which points are scored together.
    std::vector<std::string> together;

    /// Refuses over kMostPoints.
    [[nodiscard]] Count point_count() const;
    /// Whether a bottleneck is the resource whose change helps most, as in the report of a run.
    /// That takes some 20 predictions a point, so a large sweep does it only if it `advises`.
    [[nodiscard]] bool tries_changes() const {
        constexpr Count kMostPointsTried = 256;
        return advises || point_count() <= kMostPointsTried;
    }
    /// A named workload gives way to its keys.
    [[nodiscard]] Point point(Count index) const;
    [[nodiscard]] std::optional<std::string> value_at(Count index, const std::string& key) const;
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

/// Refuses a plan whose config files have changed since this version of tpusim read them.
void require_same_configs(const Plan& plan);

Json point_json(const Point& point);
Json plan_json(const Plan& plan);
Plan plan_from_json(const Json& json);

/// The first members of each file that a sweep stores.
Json format_header(std::string_view format);
/// Refuses JSON of another format or of a later version.
void require_format(const Json& json, std::string_view format);

}  // namespace tpusim::sweep
