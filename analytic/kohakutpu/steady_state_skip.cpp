#include "analytic/kohakutpu/steady_state_skip.hpp"

#include <algorithm>
#include <cmath>

namespace tpusim::kohakutpu {
namespace {

constexpr std::array<UnitKind, 2> kUnitKinds = {UnitKind::cluster, UnitKind::vector};

/// After this many trips in which the others never settled, a stream skips without them.
constexpr int kLongestWait = 256;

/// A load on a port that no unevenness of the measured trips explains.
constexpr double kClearlyOverloaded = 1.1;

/// A stream that takes part in a skip, and the loop that it does so in.
struct SteadyLoop {
    Sequencer* sequencer;
    std::size_t depth;
    const Task* head;
    StreamTotals each;
    /// Its loop's last trip is always priced, so that the tail is.
    Count spare_trips;
    double period;
};

struct PortLoad {
    Port* port;
    double entries = 0;
    double words = 0;
};

/// The dispatcher runs ahead of the loop at its own pace, and the trip after the skip waits for it
/// if it is the slower. That does not hold where it has had to wait for the stream.
double period_of(const StreamTotals& each) {
    return std::max(each.ties > 0 ? each.time : each.time - each.starved, 0.0);
}

SteadyLoop steady_loop_at(Sequencer& sequencer, std::size_t depth, const MeanTrip& steady) {
    const OpenLoop& loop = sequencer.loops()[depth];
    return {&sequencer,  depth,     sequencer.head_of(loop),
            steady.each, loop.left, period_of(steady.each)};
}

bool needs_nobody(const StreamTotals& each) {
    return each.shared_fills == 0 &&
           each.entry_work[0] + each.entry_work[1] + each.word_work[0] + each.word_work[1] == 0;
}

/// The leader's own loop if the stream is in it; else its outermost whose trips are short enough.
std::optional<SteadyLoop> join(Sequencer& sequencer, const Task* leaders_head, double span) {
    std::optional<SteadyLoop> found;
    for (std::size_t depth = sequencer.loops().size(); depth-- > 0;) {
        const OpenLoop& loop = sequencer.loops()[depth];
        if (!loop.steady || loop.left == 0) continue;
        const SteadyLoop steady_loop = steady_loop_at(sequencer, depth, *loop.steady);
        if (steady_loop.head == leaders_head) return steady_loop;
        if (steady_loop.period > 0 && 2 * steady_loop.period <= span) found = steady_loop;
    }
    return found;
}

/// Finds who takes part, and returns for how long those who do not will stay quiet.
double gather(const SteadyLoop& leader, std::span<Sequencer* const> group,
              std::vector<SteadyLoop>& steady_loops) {
    const double now = leader.sequencer->timeline().totals().time;
    double span = leader.period * real(leader.spare_trips);
    double quiet = 0;
    // A shorter span may rule out a stream's outer loop, so choose again until it holds.
    for (double tried = 0; span != tried && span >= leader.period;) {
        tried = span;
        quiet = std::numeric_limits<double>::infinity();
        steady_loops.clear();
        for (Sequencer* sequencer : group) {
            if (sequencer->done()) continue;
            const std::optional<SteadyLoop> steady_loop = join(*sequencer, leader.head, tried);
            if (!steady_loop) {
                quiet = std::min(quiet, sequencer->ready() - now);
                span = std::min(span, quiet);
                continue;
            }
            steady_loops.push_back(*steady_loop);
            if (steady_loop->head != leader.head) {
                span = std::min(span, steady_loop->period * real(steady_loop->spare_trips));
            }
        }
    }
    return span >= leader.period ? quiet : 0;
}

/// Streams that share fills must skip the same trips of the same loop, or none.
bool teams_are_whole(std::span<Sequencer* const> group,
                     const std::vector<SteadyLoop>& steady_loops) {
    for (const SteadyLoop& steady_loop : steady_loops) {
        const Count team = steady_loop.sequencer->team();
        if (team < 0) return true;
        const auto members = std::ranges::count_if(group, [&](const Sequencer* sequencer) {
            return sequencer->team() == team && !sequencer->done();
        });
        const auto alike = std::ranges::count_if(steady_loops, [&](const SteadyLoop& other) {
            return other.sequencer->team() == team && other.head == steady_loop.head;
        });
        if (members != alike) return false;
    }
    return true;
}

/// Streams in one loop keep together, at the mean of their rates.
void even_out_periods(std::vector<SteadyLoop>& steady_loops) {
    std::vector<const Task*> evened;
    for (const SteadyLoop& first : steady_loops) {
        if (std::ranges::find(evened, first.head) != evened.end()) continue;
        evened.push_back(first.head);
        double streams = 0;
        double rate = 0;
        for (const SteadyLoop& steady_loop : steady_loops) {
            if (steady_loop.head != first.head) continue;
            streams += 1;
            rate += 1 / steady_loop.period;
        }
        for (SteadyLoop& steady_loop : steady_loops) {
            if (steady_loop.head == first.head) steady_loop.period = streams / rate;
        }
    }
}

/// The share of the time that the skipped loops keep each engine busy.
std::vector<PortLoad> port_loads(const std::vector<SteadyLoop>& steady_loops) {
    std::vector<PortLoad> loads;
    for (const SteadyLoop& steady_loop : steady_loops) {
        for (const UnitKind kind : kUnitKinds) {
            const Unit* unit = steady_loop.sequencer->timeline().unit(kind);
            if (unit == nullptr) continue;
            auto load = std::ranges::find(loads, unit->port, &PortLoad::port);
            if (load == loads.end()) load = loads.insert(load, {unit->port});
            load->entries +=
                steady_loop.each.entry_work[static_cast<std::size_t>(kind)] / steady_loop.period;
            load->words +=
                steady_loop.each.word_work[static_cast<std::size_t>(kind)] / steady_loop.period;
        }
    }
    return loads;
}

/// Whether a stream that sits the skip out has used an engine that the skipped loops use, since
/// their trips were measured. Their pace without it is then not known yet.
bool measured_under_other_load(std::span<Sequencer* const> group,
                               const std::vector<SteadyLoop>& steady_loops,
                               const std::vector<PortLoad>& loads, double since) {
    for (const Sequencer* sequencer : group) {
        if (std::ranges::find(steady_loops, sequencer, &SteadyLoop::sequencer) !=
            steady_loops.end())
            continue;
        for (const UnitKind kind : kUnitKinds) {
            const Unit* unit = sequencer->timeline().unit(kind);
            if (unit == nullptr) continue;
            const auto load = std::ranges::find(loads, unit->port, &PortLoad::port);
            if (load == loads.end()) continue;
            const double words_done = std::max(unit->progress.entered, unit->progress.answered);
            if (load->entries > 0 && unit->entries_read > since) return true;
            if (load->words > 0 && words_done > since) return true;
        }
    }
    return false;
}

}  // namespace

void skip_private_trips(Sequencer& sequencer) {
    const OpenLoop& loop = sequencer.loops().back();
    if (!loop.steady || loop.left == 0 || !needs_nobody(loop.steady->each)) return;
    if (sequencer.timeline().kicks() != nullptr && loop.steady->each.flits > 0) return;
    sequencer.skip(sequencer.loops().size() - 1, loop.left,
                   real(loop.left) * period_of(loop.steady->each));
}

void skip_steady_trips(Sequencer& leader, std::span<Sequencer* const> group) {
    const OpenLoop& loop = leader.loops().back();
    if (!loop.steady || loop.left == 0) return;
    const SteadyLoop lead = steady_loop_at(leader, leader.loops().size() - 1, *loop.steady);
    if (needs_nobody(lead.each) || lead.period == 0 || loop.trips_measured > kLongestWait) {
        leader.skip(lead.depth, lead.spare_trips, real(lead.spare_trips) * lead.period);
        return;
    }
    std::vector<SteadyLoop> steady_loops;
    double span = gather(lead, group, steady_loops);
    if (span <= 0 || !teams_are_whole(group, steady_loops)) return;
    std::erase_if(steady_loops,
                  [](const SteadyLoop& steady_loop) { return steady_loop.period == 0; });
    even_out_periods(steady_loops);
    const std::vector<PortLoad> loads = port_loads(steady_loops);
    if (measured_under_other_load(group, steady_loops, loads, loop.steady->began)) return;

    // Queues that are still filling let the measured trips outrun a port.
    double overload = 1;
    for (const PortLoad& load : loads) {
        // Until a port is full, the trips really do.
        if (load.words > kClearlyOverloaded && !load.port->is_full()) return;
        overload = std::max({overload, load.entries, load.words});
    }
    double period = 0;
    for (SteadyLoop& steady_loop : steady_loops) {
        steady_loop.period *= overload;
        if (steady_loop.sequencer == &leader) period = steady_loop.period;
        span = std::min(span, steady_loop.period * real(steady_loop.spare_trips));
    }
    span = std::floor(span / period * (1 + 1e-12)) * period;
    if (span <= 0) return;
    for (const SteadyLoop& steady_loop : steady_loops) {
        const Count trips =
            std::min(checked_round(span / steady_loop.period), steady_loop.spare_trips);
        steady_loop.sequencer->skip(steady_loop.depth, trips, span);
    }
    for (const PortLoad& load : loads) {
        if (load.entries > 0) load.port->shift_entries(span);
        if (load.words > 0) load.port->shift_words(span);
    }
}

}  // namespace tpusim::kohakutpu
