#pragma once

#include "analytic/interlocked/prices.hpp"
#include "analytic/interlocked/timeline.hpp"

namespace tpusim {

/// Why a site's passes through memory took as long as they did, summed over those worked out.
struct Delays {
    /// What a mean request spent on each cause.
    double latency = 0;
    double noc = 0;
    double bandwidth = 0;
    /// Whole passes: the round trip, and what each resource added to it when it was the slowest.
    double unloaded = 0;
    ByShared<double> added{};
};

/// Fills that come later in the text than an access, and yet have been asked for before it.
struct Overtaking {
    /// That of the last of them; null where there is none.
    const Route* route = nullptr;
    double asked = 0;
    /// How long they hold each resource, when it will have served them, and when all have arrived.
    ByShared<double> held{};
    ByShared<double> served{};
    double arrived = 0;
};

/// Times one core's passes through memory. Each resource serves reads in order, and writes in
/// order, and is shared between the two by what each keeps in flight.
class Requests {
public:
    Requests(Timeline& timeline, const Stagger& stagger, Bytes window)
        : timeline_(timeline), stagger_(stagger), window_(window.real()) {}

    /// Adds a fill, which changes nothing on the timeline until its own turn comes.
    void overtake(Overtaking& overtaking, const Route& route, double asked);

    /// Returns when the last byte has arrived.
    double read(Lane lane, const Route& route, double asked, const Overtaking& overtaking,
                Delays& delays);

    struct Written {
        double sent = 0;
        double acknowledged = 0;
    };
    /// The first byte is ready at `began`, and the last at `ready`.
    Written write(const Route& route, double began, double ready, const Overtaking& overtaking,
                  Delays& delays);

    /// While a loop's pace is measured, a stream that runs on from an earlier trip is taken as
    /// even.
    void begin_measuring() { outer_even_until_.push_back(even_until_); }
    void begin_measured_trip() { even_until_ = last_break_; }
    void end_measuring() {
        even_until_ = outer_even_until_.back();
        outer_even_until_.pop_back();
    }

private:
    struct Passage {
        double arrived = 0;
        /// The same, but for the bytes in flight.
        double served = 0;
        /// Whether its last request had to wait for room in flight.
        bool held_back = false;
        Shared slowest = Shared::link_in;
    };

    /// A write needs `duration` to reach the store.
    Passage pass(Lane lane, const Route& route, double asked, double duration);
    void queue_behind(const Overtaking& overtaking, const Route& route, Passage& passage) const;
    void share_with(const Overtaking& overtaking, const Route& route, double began, double duration,
                    Passage& passage);
    /// When the other cores asked for the like.
    [[nodiscard]] double others_asked(double asked) const {
        return asked <= stagger_.opening ? 0 : asked - stagger_.lead;
    }
    /// These return when the resource has served it.
    double serve_read(Lane lane, Shared resource, const Route& route, double from);
    double serve_write(Shared resource, const Route& route, double from);
    [[nodiscard]] double lag(const Route& route, double until, double since) const;

    Timeline& timeline_;
    const Stagger& stagger_;
    /// A core's bytes in flight.
    double window_;
    double last_break_ = -1;
    double even_until_ = -1;
    std::vector<double> outer_even_until_;
};

}  // namespace tpusim
