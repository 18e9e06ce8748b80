#include "analytic/interlocked/cache.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "analytic/counts/footprint.hpp"
#include "analytic/interlocked/cache_stream.hpp"
#include "isa/base/real.hpp"
#include "isa/machine/cost_parameters.hpp"

namespace tpusim {
namespace {

/// The deviation of a set's lines, over what it would be if each line fell at random. Runs of
/// consecutive lines spread evenly, so it is under 1. It was fitted to the simulator.
constexpr double kUnevenSets = 0.5;
/// Further than this many deviations from full, no set loses a line.
constexpr double kCertain = 3.5;

/// A region of as many bytes as the aligned blocks that `region` touches.
Region in_blocks(const Region& region, Bytes block) {
    Count grain = block.count();
    for (const Region::Axis& axis : region.axes()) grain = std::gcd(grain, axis.stride);
    const Count begin = region.begin() / grain * grain;
    const Count end = round_up(region.begin() + region.run(), grain);
    return {begin, end - begin + block.count() - grain, region.axes()};
}

double size_of(const Region& region) { return real(extent_of(region).most); }

double shared_with(const Region& region, const RegionSet& others) {
    return others.near(region).empty() ? 0 : real(others.common_extent({region}).most);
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

}  // namespace

CacheModel::CacheModel(const Machine& machine)
    : machine_(machine),
      capacity_(cost_constant(machine, &Machine::Cost::l2_size)),
      unused_(capacity_) {}

std::vector<CacheModel::Stream> CacheModel::streams_of(const Survey& survey,
                                                       const ByPhase<Phase>& phases,
                                                       Past& present) const {
    std::vector<Stream> streams;
    // By position in present.touched.
    std::vector<std::ptrdiff_t> last_streams;
    std::size_t first_closing = 0;
    for (const Site& site : survey.sites) {
        for (const Access& access : site.accesses) {
            const Region bytes = region_of(site.nest, access);
            Stream stream{site.instruction->id, access.writes, in_blocks(bytes, machine_.gmem.beat),
                          &access};
            stream.delivered = access.bytes().real() * real(site.executions);
            stream.request =
                stream.delivered / real(blocks_touched(site, access, machine_.l2.line));

            stream.runs =
                std::max(1.0, access.bytes().real() / real(access.passes) / access.run.real());
            stream.triangular = !site.nest.is_rectangular();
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
            for (const std::size_t near : present.touched.near(stream.beats))
                stream.after = std::max(stream.after, last_streams[near]);
            if (stream.after >= 0 && stream.fresh < stream.distinct / 2 && survey.is_rectangular())
                stream.new_at_edge =
                    stream.fresh * real(survey.grid->instances()) / stream.delivered;
            present.space += stream.fresh * stream.spread;
            const std::size_t position = present.touched.add(stream.beats);
            last_streams.resize(present.touched.all().size());
            last_streams[position] = std::ssize(streams);
            if (access.writes && machine_.l2.write_through) {
                stream.passed_on = stream.delivered * beats / named;
            } else if (access.writes) {
                stream.dirtied = (beats - shared_with(stream.beats, present.written)) * reached;
                present.dirty += stream.dirtied;
                present.written.add(stream.beats);
            }
            const std::size_t loops =
                site.nest.trips.size() - kFirstGridIndex - survey.grid->dimensions.size();
            stream.closes = access.writes && loops == 0 && access.passes == 1;
            if (!access.writes) {
                for (; first_closing < streams.size(); ++first_closing)
                    streams[first_closing].closes = false;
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

// Many cores' tiles fill the sets unevenly, so the fullest lose lines before the cache is full, and
// the emptiest keep some after. A line's rivals are taken as normal, about their mean.
double CacheModel::scattered_survival(double space) const {
    const double ways = real(machine_.l2.ways);
    const double rivals = space / capacity_ * ways;
    if (rivals <= 0) return 1;
    const double deviations = (ways + 0.5 - rivals) / (kUnevenSets * std::sqrt(rivals));
    return deviations > kCertain ? 1 : std::erfc(-deviations / std::numbers::sqrt2) / 2;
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
                const double kept = 1 - lost / repeats;
                stream.beside_lost += repeats * (kept - std::pow(kept, stream.runs));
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
        double spread = 1;
        if (common > 0) {
            IndexNest nest = survey.sites[stream.site].nest;
            const std::vector<double> means = mean_trips(nest);
            for (std::size_t i = first; i < first + common; ++i) {
                trips *= std::max(1.0, means[i]);
                nest.trips[i] = 1;
            }
            // One trip can take a part of many lines, and each holds a whole way.
            if (nest.is_rectangular()) {
                const Region trip = region_of(nest, *stream.source);
                spread = std::max(1.0, size_of(in_blocks(trip, machine_.l2.line)) / size_of(trip) /
                                           stream.spread);
            }
        }
        double space = 0;
        for (const Stream* between = &earlier + 1; between <= &stream; ++between)
            space += between->distinct * between->spread * between->naming.front() * spread / trips;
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
        // Older stages have left no more, and regions that interleave are slow to measure.
        if (kept == 0) break;
        const double shared =
            unseen == 0 ? 0
                        : std::min(unseen, past.share * shared_with(stream.beats, past.touched));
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
