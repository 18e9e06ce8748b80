#include "analytic/interlocked/cache.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analytic/counts/footprint.hpp"
#include "analytic/interlocked/reuse.hpp"
#include "isa/base/real.hpp"
#include "isa/machine/cost_parameters.hpp"

namespace tpusim {
namespace {

/// A region of as many bytes as the aligned blocks that `region` touches.
Region in_blocks(const Region& region, Bytes block) {
    Count grain = block.count();
    for (const Region::Axis& axis : region.axes()) grain = std::gcd(grain, axis.stride);
    const Count begin = region.begin() / grain * grain;
    const Count end = round_up(region.begin() + region.run(), grain);
    return {begin, end - begin + block.count() - grain, region.axes()};
}

double size_of(const Region& region) { return real(extent_of(region).most); }

double shared_with(const Region& region, const std::vector<Region>& others) {
    const auto meets = [&](const Region& other) { return region.spans_part_of(other); };
    return std::ranges::any_of(others, meets) ? real(common_extent({region}, others).most) : 0;
}

using Loops = std::vector<const Loop*>;

/// Notes the loops around each instruction, by Instruction::id and outermost first.
void note_loops(const Body& body, Loops& around, std::vector<Loops>& by_site) {
    for (const Node& node : body) {
        if (const auto* loop = std::get_if<Loop>(&node.content)) {
            around.push_back(loop);
            note_loops(loop->body, around, by_site);
            around.pop_back();
        } else {
            by_site[std::get<Instruction>(node.content).id] = around;
        }
    }
}

/// The share of a sweep over which a figure that moves evenly from `from` to `to` is under `limit`.
double share_under(double from, double to, double limit) {
    if (std::max(from, to) <= limit) return 1;
    if (std::min(from, to) >= limit) return 0;
    return (limit - std::min(from, to)) / std::abs(to - from);
}

}  // namespace

/// One access. Its bytes are in whole beats, except for `delivered`.
struct CacheModel::Stream {
    int site = 0;
    bool writes = false;
    Region beats;
    Reuse reuse;
    double delivered = 0;
    double distinct = 0;
    double request = 0;
    double crowding = 1;
    /// Bytes of lines for each byte of `distinct`.
    double spread = 1;
    /// What no earlier instruction of the stage touches.
    double fresh = 0;
    /// Each phase's share of `delivered`, and of `distinct`.
    ByPhase<double> running{};
    ByPhase<double> naming{};
    /// The bytes that miss when an instance first touches them, and on its later trips.
    ByPhase<double> missed{};
    double missed_again = 0;
    /// The dirty bytes that its misses push out.
    ByPhase<double> pushed{};
    /// The share of its misses that come before any does.
    ByPhase<double> clean{};
    /// What an L2 that writes through passes on: every write, in whole beats.
    double passed_on = 0;
    /// The bytes that it makes dirty, counted again each time that they were evicted in between.
    double dirtied = 0;
    /// The last stream before it that touches any of the same bytes; -1 for none.
    std::ptrdiff_t after = -1;
    /// The bytes that it uses again after about as much as the L2 holds.
    double marginal = 0;
    /// A write that closes its instance, after all the reads.
    bool closes = false;

    [[nodiscard]] double missed_in(std::size_t phase) const {
        return missed[phase] + missed_again * running[phase];
    }
    [[nodiscard]] double all_missed() const {
        return std::accumulate(missed.begin(), missed.end(), missed_again);
    }
    void share_out(const Survey& survey, const ByPhase<Phase>& phases, const Access& access);
    void lose_between_instances(double bytes, std::size_t first_phase);
    [[nodiscard]] AccessUse use() const;
};

void CacheModel::Stream::share_out(const Survey& survey, const ByPhase<Phase>& phases,
                                   const Access& access) {
    if (survey.sites[site].in_setup) {
        running[0] = naming[0] = 1;
        return;
    }
    Count instances = 0;
    double named = 0;
    for (std::size_t i = 0; i < kPhaseCount; ++i) {
        if (phases[i].waves == 0) continue;
        instances += phases[i].instances;
        running[i] = real(phases[i].instances) / real(survey.grid->instances());
        naming[i] = share_named_by(instances, *survey.grid, access) - named;
        named += naming[i];
    }
}

// They fall where instances name windows that are not new.
void CacheModel::Stream::lose_between_instances(double bytes, std::size_t first_phase) {
    constexpr double kLeastShare = 1e-9;
    ByPhase<double> weights{};
    for (std::size_t i = first_phase; i < kPhaseCount; ++i) {
        const double named_anew = naming[i] * reuse.first / (1 - reuse.concurrent);
        weights[i] = std::max(kLeastShare * running[i], running[i] - named_anew);
    }
    const double all = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (std::size_t i = 0; i < kPhaseCount && all > 0; ++i) missed[i] += bytes * weights[i] / all;
}

AccessUse CacheModel::Stream::use() const {
    double repeated = 0;
    for (std::size_t i = 0; i < reuse.loop_gaps; ++i) repeated += reuse.gaps[i].share;
    // Shares of all that is delivered: what no other core of the same wave is ahead in touching.
    const double leading_first = naming[0] * reuse.first;
    const double leading_later =
        std::max(1 - repeated - reuse.concurrent - leading_first, reuse.first - leading_first);
    AccessUse use{.request = request};
    for (std::size_t i = 0; i < kPhaseCount; ++i) {
        if (running[i] == 0) continue;
        const double leading =
            i == 0 ? leading_first / running[0] : leading_later / (1 - running[0]);
        const double sharers = std::max(1.0, (1 - repeated) / std::max(leading, reuse.first));
        const auto misses = [&](double bytes, double share) -> Misses {
            if (passed_on > 0) return {.written_back = passed_on / delivered, .sharers = sharers};
            if (bytes <= 0) return {.sharers = sharers};
            const double lost = bytes / (delivered * running[i] * share);
            const double fetched = writes ? 0 : lost;
            const double delayed = std::min(1.0, fetched * sharers);
            // What a filter's next tap finds new lies at one edge, and so falls to the same cores.
            // Otherwise a fill is taken to span two runs of lines that hit or miss apart.
            const double exposed =
                after >= 0 && fresh > 0 && fresh < distinct ? 1 : delayed * (2 - delayed);
            return {.fetched = fetched,
                    .written_back = lost * pushed[i] / missed_in(i),
                    .delayed = delayed,
                    .sharers = sharers,
                    .exposed = writes ? 0 : exposed,
                    .clean = clean[i]};
        };
        use.fresh[i] = misses(missed[i], 1 - repeated);
        use.again[i] = misses(missed_again * running[i], repeated);
        use.again[i].crowding = crowding;
        if (naming[i] == 0) use.fresh[i].crowding = crowding;
    }
    return use;
}

CacheModel::CacheModel(const Machine& machine)
    : machine_(machine),
      capacity_(cost_constant(machine, &Machine::Cost::l2_size)),
      unused_(capacity_) {}

std::vector<CacheModel::Stream> CacheModel::streams_of(const Survey& survey,
                                                       const ByPhase<Phase>& phases,
                                                       Past& present) const {
    std::vector<Stream> streams;
    for (const Site& site : survey.sites) {
        for (const Access& access : site.accesses) {
            const Region bytes = region_of(site.nest, access);
            Stream stream{site.instruction->id, access.writes,
                          in_blocks(bytes, machine_.gmem.beat)};
            stream.delivered = access.bytes().real() * real(site.executions);
            stream.request =
                stream.delivered / real(blocks_touched(site, access, machine_.l2.line));
            stream.share_out(survey, phases, access);
            const double named = size_of(bytes);
            const double reached = std::min(1.0, stream.delivered / named);
            const double beats = size_of(stream.beats);
            stream.reuse = reuse_of(survey, site, access, named * reached / stream.delivered);
            stream.distinct = beats * reached;
            stream.spread = size_of(in_blocks(bytes, machine_.l2.line)) / beats;
            const double lines =
                std::ceil(stream.distinct * stream.spread / machine_.l2.line.real()) /
                real(machine_.l2.slices);
            stream.crowding = std::ceil(lines) / lines;
            stream.fresh = (beats - shared_with(stream.beats, present.touched)) * reached;
            for (std::size_t i = 0; i < streams.size(); ++i) {
                if (streams[i].beats.spans_part_of(stream.beats))
                    stream.after = static_cast<std::ptrdiff_t>(i);
            }
            present.space += stream.fresh * stream.spread;
            present.touched.push_back(stream.beats);
            if (access.writes && machine_.l2.write_through) {
                stream.passed_on = stream.delivered * beats / named;
            } else if (access.writes) {
                stream.dirtied = (beats - shared_with(stream.beats, present.written)) * reached;
                present.dirty += stream.dirtied;
                present.written.push_back(stream.beats);
            }
            const std::size_t loops =
                site.nest.trips.size() - kFirstGridIndex - survey.grid->dimensions.size();
            stream.closes = access.writes && loops == 0 && access.passes == 1;
            if (!access.writes) {
                for (Stream& earlier : streams) earlier.closes = false;
            }
            streams.push_back(std::move(stream));
        }
    }
    return streams;
}

// Lines fill the sets evenly, and a set that cycles through one line too many keeps none.
double CacheModel::survival(double space) const {
    const double ways = real(machine_.l2.ways);
    const double rivals = space / capacity_ * ways;
    return std::clamp(ways + 1 - rivals, 0.0, 1.0);
}

// Many cores' tiles fill the sets unevenly, so the fullest lose lines before the cache is full.
double CacheModel::scattered_survival(double space) const {
    const double ways = real(machine_.l2.ways);
    const double uneven = std::sqrt(ways) / 2;
    return std::clamp((ways + 1 - space / capacity_ * ways) / (1 + uneven), 0.0, 1.0);
}

bool CacheModel::is_marginal(double space) const {
    constexpr double kLeast = 0.6;
    constexpr double kMost = 1.25;
    return space > kLeast * capacity_ && space < kMost * capacity_;
}

void CacheModel::price_reuse(std::vector<Stream>& streams, double waves) const {
    const auto space_within = [&](double window) {
        double space = 0;
        for (const Stream& stream : streams) {
            double share = stream.reuse.first * window;
            for (const Reuse::Gap& gap : stream.reuse.gaps) {
                share += gap.share * std::min(window, gap.waves);
            }
            const double all = stream.fresh * stream.spread;
            space += std::min(all, all * share / stream.reuse.first / waves);
        }
        return space;
    };
    for (Stream& stream : streams) {
        for (std::size_t i = 0; i < stream.reuse.gaps.size(); ++i) {
            const Reuse::Gap& gap = stream.reuse.gaps[i];
            const double repeats = stream.distinct * gap.share / stream.reuse.first;
            const double space = space_within(gap.waves);
            if (is_marginal(space)) stream.marginal += repeats;
            const bool scattered = i >= stream.reuse.loop_gaps && stream.reuse.concurrent > 0;
            const double lost =
                repeats * (1 - (scattered ? scattered_survival(space) : survival(space)));
            if (i < stream.reuse.loop_gaps) {
                stream.missed_again += lost;
            } else if (lost > 0) {
                stream.lose_between_instances(lost, gap.waves > 0 ? 1 : 0);
            }
        }
    }
}

/// A stream that follows another over the same bytes, as a filter's next tap does, hits if what
/// the streams between them touch fits: in a wave, and in one trip of the loops around both.
void CacheModel::price_rereads(std::vector<Stream>& streams, const Survey& survey) const {
    std::vector<Loops> loops;
    for (Stream& stream : streams) {
        if (stream.after < 0 || stream.writes || stream.fresh >= stream.distinct) continue;
        if (loops.empty()) {
            loops.resize(survey.sites.size());
            Loops around;
            note_loops(survey.grid->body, around, loops);
        }
        const Stream& earlier = streams[stream.after];
        const Loops& own = loops[stream.site];
        const auto common = std::ranges::mismatch(own, loops[earlier.site]).in1 - own.begin();
        const std::size_t first = kFirstGridIndex + survey.grid->dimensions.size();
        double trips = 1;
        if (common > 0) {
            const std::vector<double> means = mean_trips(survey.sites[stream.site].nest);
            for (std::size_t i = first; i < first + common; ++i) trips *= std::max(1.0, means[i]);
        }
        double space = 0;
        for (const Stream* between = &earlier + 1; between <= &stream; ++between)
            space += between->distinct * between->spread * between->naming.front() / trips;
        if (is_marginal(space)) stream.marginal += stream.distinct - stream.fresh;
        const double lost = (stream.distinct - stream.fresh) * (1 - scattered_survival(space));
        for (std::size_t i = 0; i < kPhaseCount; ++i) stream.missed[i] += lost * stream.naming[i];
    }
}

// Two stages are taken to go through what they share in the same order.
void CacheModel::inherit(Stream& stream, double space) {
    double unseen = stream.fresh;
    double cold = stream.fresh;
    double between = 0;
    for (Past& past : past_) {
        const double kept = share_under(between + past.space, between + space, capacity_);
        const double shared =
            std::min(unseen, past.share * shared_with(stream.beats, past.touched));
        unseen -= shared;
        cold -= shared * kept;
        if (stream.writes) {
            const double rewritten = past.share * shared_with(stream.beats, past.written);
            past.dirty = std::max(0.0, past.dirty - rewritten * kept);
        }
        between += past.space;
    }
    for (std::size_t i = 0; i < kPhaseCount; ++i) stream.missed[i] += cold * stream.naming[i];
}

/// Returns the dirty bytes of earlier stages that a stage of this many bytes of lines pushes out.
double CacheModel::age(double space) {
    double written_back = 0;
    double since = space;
    for (Past& past : past_) {
        const double resident =
            std::min(past.resident, share_under(since, since + past.space, capacity_));
        const double leaving = past.dirty * (1 - resident / past.resident);
        written_back += leaving;
        past.dirty -= leaving;
        past.resident = resident;
        since += past.space;
    }
    std::erase_if(past_, [](const Past& past) { return past.resident == 0; });
    return written_back;
}

/// Misses take the ways that were never used. They then push out the `inherited` dirty bytes, and
/// the stage's own once a cacheful has come in after them. Returns how many of its own go.
double CacheModel::allocate(std::vector<Stream>& streams, double inherited) {
    // In order of time: each phase, with the writes that close a lone wave apart from the rest.
    struct Interval {
        double space = 0;
        double dirtied = 0;
        double pushed = 0;
        double evicting = 0;
        double clean = 0;
    };
    std::array<Interval, 2 * kPhaseCount> intervals{};
    const auto interval_of = [&](const Stream& stream, std::size_t phase) -> Interval& {
        const bool lone = phase == 0 || phase == kPhaseCount - 1;
        return intervals[2 * phase + (stream.closes && lone ? 1 : 0)];
    };
    double all = 0;
    for (const Stream& stream : streams) {
        const double missed = stream.all_missed();
        all += missed * stream.spread;
        for (std::size_t i = 0; i < kPhaseCount && missed > 0; ++i) {
            interval_of(stream, i).space += stream.missed_in(i) * stream.spread;
            interval_of(stream, i).dirtied += stream.dirtied * stream.missed_in(i) / missed;
        }
    }
    const auto dirtied_before = [&](double position) {
        double dirtied = 0;
        for (const Interval& each : intervals) {
            if (each.space > 0)
                dirtied += each.dirtied * std::clamp(position / each.space, 0.0, 1.0);
            position -= each.space;
        }
        return dirtied;
    };
    const auto pushed_before = [&](double position) {
        const double older = share_under(unused_, std::min(all, capacity_), position);
        return (position > unused_ ? inherited * older : 0) + dirtied_before(position - capacity_);
    };
    constexpr double kLastShare = 0.01;
    double position = 0;
    for (Interval& each : intervals) {
        if (each.space == 0) continue;
        each.pushed = pushed_before(position + each.space) - pushed_before(position);
        each.evicting = std::clamp((position + each.space - unused_) / each.space, 0.0, 1.0);
        position += each.space;
        // Pushes that are denser at the end than on average began late.
        const double last =
            pushed_before(position) - pushed_before(position - kLastShare * each.space);
        if (last > 0) each.clean = std::max(0.0, 1 - kLastShare * each.pushed / last);
    }
    unused_ = std::max(0.0, unused_ - all);
    for (Stream& stream : streams) {
        for (std::size_t i = 0; i < kPhaseCount; ++i) {
            const Interval& each = interval_of(stream, i);
            if (each.space == 0) continue;
            stream.pushed[i] = each.pushed * stream.missed_in(i) * stream.spread / each.space;
            if (stream.closes) stream.clean[i] = each.clean;
            if (machine_.l2.warm) stream.missed[i] *= each.evicting;
        }
    }
    return dirtied_before(all - capacity_);
}

/// The writes that close the last wave are the newest lines, and the last to leave.
void CacheModel::remember(Past present, const std::vector<Stream>& streams, double written_back) {
    Past newest;
    double dirty = -written_back;
    for (const Stream& stream : streams) {
        dirty += stream.dirtied;
        if (!stream.closes) continue;
        newest.share = stream.running.back() > 0 ? stream.running.back() : stream.running.front();
        newest.touched.push_back(stream.beats);
        newest.space += stream.fresh * stream.spread * newest.share;
        newest.dirty += stream.dirtied * newest.share;
    }
    dirty = std::clamp(dirty, 0.0, present.dirty);
    newest.written = newest.touched;
    newest.resident = share_under(0, newest.space, capacity_);
    newest.dirty = std::min(dirty, newest.dirty * newest.resident);
    present.resident = share_under(newest.space, present.space, capacity_);
    present.space -= newest.space;
    present.dirty = dirty - newest.dirty;
    if (present.space > 0 && present.resident > 0) {
        past_.push_front(std::move(present));
    } else {
        newest.dirty = dirty;
    }
    if (newest.space > 0) past_.push_front(std::move(newest));
}

MemoryUse CacheModel::next(const Survey& survey, const ByPhase<Phase>& phases) {
    Past present;
    std::vector<Stream> streams = streams_of(survey, phases, present);
    price_reuse(streams, real(survey.grid->instances()) / real(survey.placement.cores));
    price_rereads(streams, survey);
    for (Stream& stream : streams) {
        if (stream.writes && !machine_.l2.write_through) stream.dirtied += stream.all_missed();
        inherit(stream, present.space);
    }
    MemoryUse use;
    const double inherited = age(present.space);
    const double own = allocate(streams, inherited);
    use.written_back = inherited + own;
    remember(std::move(present), streams, own);
    for (const Past& past : past_) use.left_dirty += past.dirty;

    use.accesses.resize(survey.sites.size());
    for (const Stream& stream : streams) {
        use.accesses[stream.site].push_back(stream.use());
        use.written_back += stream.passed_on;
        use.marginal += stream.marginal;
        if (!stream.writes) use.fetched += stream.all_missed();
    }
    return use;
}

}  // namespace tpusim
