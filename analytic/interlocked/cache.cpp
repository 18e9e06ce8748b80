#include "analytic/interlocked/cache.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analytic/counts/footprint.hpp"
#include "analytic/interlocked/cache_stream.hpp"
#include "analytic/interlocked/first_reads.hpp"
#include "analytic/interlocked/set_load.hpp"
#include "isa/base/real.hpp"
#include "isa/machine/cost_parameters.hpp"

namespace tpusim {
namespace {

/// Lines that take less than this share of the L2 are taken to fill no set.
constexpr double kNeverFull = 0.2;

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

/// `absent` is the share of the tensor that the L2 lacks when the stage begins, and `kept` the
/// chance that it keeps a line from one wave to the next.
void wait_for_first_reads(AccessUse& use, const ByPhase<FirstReads>& first, double absent,
                          double kept) {
    for (std::size_t i = 0; i < kPhaseCount; ++i) {
        Misses& misses = use.fresh[i];
        misses.exposed = misses.delayed =
            std::max(std::lerp(first[i].in_wave, first[i].ever * absent, kept),
                     std::min(1.0, misses.fetched));
        misses.stray = 0;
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
            stream.leader = stream.after >= 0 && stream.fresh < stream.distinct / 2
                                ? streams[stream.after].leader
                                : std::ssize(streams);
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
            // A vector run that reads too goes on reading while its first writes leave.
            stream.closes =
                access.writes && loops == 0 && access.passes == 1 && site.accesses.front().writes;
            if (!access.writes) {
                for (; first_closing < streams.size(); ++first_closing)
                    streams[first_closing].closes = false;
            }
            streams.push_back(std::move(stream));
        }
    }
    return streams;
}

double CacheModel::survival_within(const std::vector<Stream>& streams, const Survey& survey,
                                   double window) const {
    const double cores = real(survey.placement.cores);
    const double waves = real(survey.grid->instances()) / cores;
    const auto space_of = [&](const Stream& stream, double length) {
        double share = stream.reuse.first * length;
        for (const Reuse::Gap& gap : stream.reuse.gaps)
            share += gap.share * std::min(length, gap.waves);
        return stream.fresh * stream.spread * std::min(1.0, share / stream.reuse.first / waves);
    };
    double space = 0;
    for (const Stream& stream : streams) space += space_of(stream, window);
    if (space < kNeverFull * capacity_) return 1;
    SetLoad load(capacity_, machine_.l2.ways);
    for (const Stream& stream : streams) {
        constexpr double kLonger = 0.1;
        const double bytes = space_of(stream, window);
        if (bytes == 0) continue;
        load.add(bytes, survey, survey.sites[stream.site], *stream.source,
                 {cores * std::max(window, 1.0), std::min(window, 1.0)},
                 (space_of(stream, window * (1 + kLonger)) / bytes - 1) / kLonger);
    }
    return load.survival();
}

void CacheModel::price_reuse(std::vector<Stream>& streams, const Survey& survey) const {
    // Many streams have the same gaps.
    std::vector<std::pair<double, double>> known;
    const auto survival_at = [&](double gap) {
        const auto found = std::ranges::find(known, gap, &std::pair<double, double>::first);
        return found != known.end()
                   ? found->second
                   : known.emplace_back(gap, survival_within(streams, survey, gap)).second;
    };
    for (Stream& stream : streams) {
        for (std::size_t i = 0; i < stream.reuse.gaps.size(); ++i) {
            const Reuse::Gap& gap = stream.reuse.gaps[i];
            const double unread = i < stream.reuse.loop_gaps ? 1 : 1 - stream.just_read;
            const double repeats = unread * stream.distinct * gap.share / stream.reuse.first;
            const double kept = survival_at(gap.waves);
            stream.doubt(repeats, kept);
            const double lost = repeats * (1 - kept);
            if (i < stream.reuse.loop_gaps) {
                stream.missed_again += lost;
            } else if (lost > 0) {
                stream.lose_between_instances(lost, gap.waves > 0 ? 1 : 0);
                stream.beside_lost += repeats * (kept - std::pow(kept, stream.runs));
            }
        }
        if (!stream.writes && survey.placement.waves > 1 && survey.is_rectangular() &&
            stream.distinct > 0 &&
            instances_before_reuse(*survey.grid, stream.source->address) > 0) {
            stream.lasting = std::max(0.0, 1 - stream.all_missed() / stream.distinct);
        }
    }
}

/// A stream that follows another over the same bytes, as a filter's next tap does, hits if what
/// the streams between them touch fits: in a wave, and in one trip of the loops around both.
void CacheModel::price_rereads(std::vector<Stream>& streams, const Survey& survey) const {
    const std::size_t first = kFirstGridIndex + survey.grid->dimensions.size();
    const auto moves_with = [&](const Stream& one, const Stream& other) {
        for (std::size_t i = 0; i < first; ++i) {
            if (one.source->address.coefficient(i) != other.source->address.coefficient(i))
                return false;
        }
        return survey.is_rectangular() && !survey.sites[other.site].in_setup;
    };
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
        const auto space_of = [&](const Stream& each) {
            return each.distinct * each.spread * each.naming.front() * spread / trips;
        };
        const std::span between(&earlier + 1, &stream + 1);
        for (const Stream& each : between) space += space_of(each);
        if (moves_with(stream, earlier)) stream.just_read = 1 - stream.fresh / stream.distinct;
        if (space < kNeverFull * capacity_) continue;
        SetLoad load(capacity_, machine_.l2.ways);
        for (const Stream& each : between) {
            load.add(space_of(each), survey, survey.sites[each.site], *each.source,
                     {real(survey.placement.cores), 1 / trips},
                     survey.is_rectangular() ? each.fresh / each.distinct : 1);
        }
        const double kept = load.survival();
        stream.just_read *= kept;
        stream.doubt(stream.distinct - stream.fresh, kept);
        const double lost = (stream.distinct - stream.fresh) * (1 - kept);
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

MemoryUse CacheModel::next(const Survey& survey, const ByPhase<Phase>& phases, Count core) {
    Past present;
    std::vector<Stream> streams = streams_of(survey, phases, present);
    price_rereads(streams, survey);
    price_reuse(streams, survey);
    const bool triangular = !survey.is_rectangular();
    const double kept_for_a_wave = triangular ? price_followers(streams, survey) : 1;
    MemoryUse use;
    note_drift(streams, survey, use);
    for (Stream& stream : streams) {
        if (stream.writes && !machine_.l2.write_through) stream.dirtied += stream.all_missed();
        inherit(stream, present.space);
    }
    const double inherited = age(present.space);
    const double own = allocate(streams, inherited, use.clean);
    use.written_back = inherited + own;
    remember(std::move(present), streams, own);
    for (const Past& past : past_) use.left_dirty += past.dirty;

    let_edges_catch_up(streams);
    use.accesses.resize(survey.sites.size());
    for (const Stream& stream : streams) {
        AccessUse& each = use.accesses[stream.site].emplace_back(stream.use());
        const Site& site = survey.sites[stream.site];
        const Stream& leader = streams[stream.leader];
        if (triangular && !stream.writes && !site.in_setup && site.executions > 0) {
            wait_for_first_reads(each, first_reads(survey, phases, core, site, *stream.source),
                                 leader.share_absent(), kept_for_a_wave);
        } else if (&leader != &stream && !leader.writes && !stream.writes) {
            each.leader = leader.site;
        }
        use.written_back += stream.passed_on;
        use.marginal += stream.marginal;
        if (!stream.writes) use.fetched += stream.all_missed();
    }
    return use;
}

}  // namespace tpusim
