#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "isa/base/count.hpp"

namespace tpusim::sweep {

constexpr Count kMostPoints = 1'000'000;

// Besides the keys of a config, a sweep has these.
constexpr const char* kConfigKey = "config";
constexpr const char* kProgramKey = "program";
/// The axis of a sweep's named workloads.
constexpr const char* kWorkloadKey = "workload";
constexpr std::string_view kDimPrefix = "dim.";
constexpr std::string_view kOptionPrefix = "option.";
constexpr std::string_view kCompilePrefix = "compile.";

/// The flags of `tpusim compile` that may follow kCompilePrefix.
std::vector<std::string> compile_keys();
/// Whether a key means something only to a program that the sweep compiles.
bool is_compiler_key(std::string_view key);
bool is_machine_key(std::string_view key);
/// The key in its one spelling. Refuses an unknown one.
std::string canonical_key(std::string_view written);

/// One direction of the sweep's grid.
struct Axis {
    /// They all take the same value.
    std::vector<std::string> keys;
    /// As a config or a flag would have them.
    std::vector<std::string> values;
    /// Each value in `unit`; empty where the values are not all numbers of one kind.
    std::vector<double> numbers;
    std::string unit;

    /// The keys, joined by "+".
    [[nodiscard]] std::string name() const;
};

/// Each item is a value or a range: "1..8", "8..64:8 cycles", "1..64:x2 MiB". Numbers with no unit
/// take the last item's.
Axis make_axis(std::string_view name, const std::vector<std::string>& items);
/// The same, from items parted by commas.
Axis parse_axis(std::string_view name, std::string_view list);

}  // namespace tpusim::sweep
