#pragma once

#include <string>
#include <string_view>

#include "isa/io/file.hpp"
#include "sim/trace/timeline.hpp"

namespace tpusim::trace {

/// Perfetto shows a process as a group of tracks, and each of its threads as a track.
struct TrackId {
    int group = 0;
    int track = 0;
};

/// Writes the Trace Event Format, with a microsecond for each cycle: Perfetto rounds to whole
/// nanoseconds, which would merge the cycles of a fast clock. `details` is a JSON object.
class EventFile {
public:
    EventFile(const std::string& path, std::string_view details);

    /// Groups are listed in the order of their making, and a group's tracks by rank.
    int add_group(std::string_view name);
    TrackId add_track(int group, std::string_view name, std::size_t rank);

    /// Slices of one track must not overlap.
    void slice(TrackId track, std::string_view name, const Span& span, std::string_view details);
    void mark(TrackId track, std::string_view name, Cycles at, std::string_view details);
    void rate(int group, std::string_view name, Cycles at, double bytes_per_cycle);
    void commit();

private:
    void write(const std::string& members);

    OutputFile file_;
    /// Groups and tracks share one range of numbers, as processes and threads do.
    int last_number_ = 0;
    bool empty_ = true;
};

}  // namespace tpusim::trace
