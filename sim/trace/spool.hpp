#pragma once

#include <functional>
#include <vector>

#include "sim/trace/temporary_file.hpp"
#include "sim/trace/timeline.hpp"

namespace tpusim::trace {

/// Holds a stage's spans until its end is known. Memory keeps one block for each track, and the
/// rest waits in a temporary file.
class Spool {
public:
    using Visit = std::function<void(int track, const Span&)>;

    /// A track's spans must come in order, and not overlap.
    void add(int track, const Span& span);
    /// The same, but a span joins a like one that it touches, and yields to one that it overlaps.
    void extend(int track, Span span);
    /// Visits the spans in order of their starts, cut off at `end`, and forgets them.
    void drain(Cycles end, const Visit& visit);

private:
    struct Track {
        /// Where its full blocks lie in the file.
        std::vector<Count> blocks;
        std::vector<Span> latest;
    };
    class Reader;

    std::vector<Track> tracks_;
    TemporaryFile file_;
};

}  // namespace tpusim::trace
