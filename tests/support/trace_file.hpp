#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "isa/base/count.hpp"

namespace tpusim::test {

struct TraceSlice {
    std::string name;
    Count from = 0;
    Count to = 0;
    /// Of its instruction.
    std::string text;
    bool operator==(const TraceSlice&) const = default;
};

/// A --trace file in either format, with its tracks and counters named "group/name".
struct TraceFile {
    std::map<std::string, std::vector<TraceSlice>> tracks;
    std::map<std::string, std::vector<std::pair<Count, double>>> counters;
    /// What each mark says, by its name.
    std::map<std::string, std::string> marks;

    explicit TraceFile(const std::string& path);

    [[nodiscard]] const std::vector<TraceSlice>& stages(const std::string& track) const {
        return tracks.at("Stages (1 us is 1 cycle)/" + track);
    }
    /// Of the slices with this name that start in a window, on tracks whose names hold `part`.
    [[nodiscard]] std::vector<TraceSlice> find(std::string_view part, std::string_view name,
                                               Count from, Count to) const;
    void check_no_overlaps() const;
};

}  // namespace tpusim::test
