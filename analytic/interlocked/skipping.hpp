#pragma once

#include <cmath>

#include "analytic/interlocked/plan.hpp"
#include "isa/base/real.hpp"

namespace tpusim {

/// What to do with a core's clocks between two of the trips that are worked out.
struct Mark {
    enum class Kind : std::uint8_t {
        /// These three frame the trips in which a loop's pace is measured.
        begin_measuring,
        measured_trip,
        end_measuring,
        /// Notes the clocks, for the next of the two below that has no other note.
        note,
        extrapolate,
        repeat_in_step
    };
    Kind kind = Kind::note;
    /// How many times over to repeat what has happened since the note.
    double times = 0;
    /// How many instructions had been worked out when the loop began.
    Count entered = 0;
};

/// Calls `trip` for each trip of a loop that must be worked out, and `mark` between them. It goes
/// on until the pace has settled, measures that, and skips to the last few trips.
template <typename OnMark, typename Trip>
void skip_through(double mean_trips, Rhythm rhythm, Count entered, const OnMark& mark,
                  const Trip& trip) {
    // Past this many instructions, each further loop is taken as a multiple of its second trip.
    constexpr Count kMostWorkedOut = 20'000;
    using enum Mark::Kind;
    if (entered > kMostWorkedOut && mean_trips > 2 && !rhythm.only_fills) {
        // The first trip takes up the waits that what came before the loop has left.
        trip(0);
        mark(Mark{note});
        trip(1);
        mark(Mark{repeat_in_step, mean_trips - 2});
        return;
    }
    const auto trips = static_cast<Count>(std::ceil(mean_trips));
    const Count settled = rhythm.span + 1;
    const Count measured = settled + rhythm.span;
    const Count skipped = (trips - measured - rhythm.closing) / rhythm.period * rhythm.period;
    Count next = 0;
    if (skipped > 0) {
        mark(Mark{begin_measuring});
        while (next < measured) {
            if (next == settled) mark(Mark{note});
            mark(Mark{measured_trip});
            trip(next++);
        }
        mark(Mark{end_measuring});
        mark(Mark{extrapolate, real(skipped) / real(rhythm.span), entered});
        next += skipped;
    }
    if (real(trips) == mean_trips) {
        while (next < trips) trip(next++);
        return;
    }
    while (next < trips - 1) trip(next++);
    mark(Mark{note});
    trip(next);
    mark(Mark{extrapolate, mean_trips - real(trips), entered});
}

}  // namespace tpusim
