#include "analytic/crossbar/cache.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analytic/counts/footprint.hpp"
#include "analytic/crossbar/real.hpp"
#include "analytic/crossbar/reuse.hpp"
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
    double delivered_first = 0;
    double distinct = 0;
    /// Bytes of lines for each byte of `distinct`.
    double spread = 1;
    /// What no earlier instruction of the stage touches.
    double fresh = 0;
    /// The bytes that miss, in the first wave and after it.
    std::array<double, 2> missed{};

    [[nodiscard]] double all_missed() const { return missed[0] + missed[1]; }
};

CacheModel::CacheModel(const Machine& machine)
    : machine_(machine), capacity_(cost_constant(machine, &Machine::Cost::l2_size)), unused_(capacity_) {}

std::vector<CacheModel::Stream> CacheModel::streams_of(const Survey& survey, Past& present) const {
    std::vector<Stream> streams;
    const double first_share = real(survey.placement.seats) / real(survey.grid->instances());
    for (const Site& site : survey.sites) {
        for (const Access& access : site.accesses) {
            const Region bytes = region_of(site.nest, access);
            Stream stream{site.instruction->id, access.writes, in_blocks(bytes, machine_.gmem.beat)};
            stream.delivered = access.bytes().real() * real(site.executions);
            stream.delivered_first = stream.delivered * (site.in_setup ? 1 : first_share);
            const double named = size_of(bytes);
            const double reached = std::min(1.0, stream.delivered / named);
            const double beats = size_of(stream.beats);
            stream.reuse = reuse_of(survey, site, access, named * reached / stream.delivered);
            stream.distinct = beats * reached;
            stream.spread = size_of(in_blocks(bytes, machine_.l2.line)) / beats;
            stream.fresh = (beats - shared_with(stream.beats, present.touched)) * reached;
            present.space += stream.fresh * stream.spread;
            present.touched.push_back(stream.beats);
            if (access.writes) {
                present.dirty += (beats - shared_with(stream.beats, present.written)) * reached;
                present.written.push_back(stream.beats);
            }
            streams.push_back(std::move(stream));
        }
    }
    return streams;
}

// Lines fall in sets unevenly, so the chance of a hit falls gradually around the capacity.
double CacheModel::survival(double space) const {
    const double ways = real(machine_.l2.ways);
    const double rivals = space / capacity_ * ways;
    if (rivals < ways / 8) return 1;
    return 0.5 * std::erfc((rivals - ways + 0.5) / std::sqrt(2 * rivals));
}

void CacheModel::price_reuse(std::vector<Stream>& streams, Count waves) const {
    const auto space_within = [&](double window) {
        double space = 0;
        for (const Stream& stream : streams) {
            double share = stream.reuse.first * window;
            for (const Reuse::Gap& gap : stream.reuse.gaps) {
                share += gap.share * std::min(window, gap.waves);
            }
            const double all = stream.fresh * stream.spread;
            space += std::min(all, all * share / stream.reuse.first / real(waves));
        }
        return space;
    };
    for (Stream& stream : streams) {
        for (const Reuse::Gap& gap : stream.reuse.gaps) {
            const double again = stream.distinct * gap.share / stream.reuse.first;
            const double lost = again * (1 - survival(space_within(gap.waves)));
            const double early = gap.waves < 1 ? stream.delivered_first / stream.delivered : 0;
            stream.missed[0] += lost * early;
            stream.missed[1] += lost * (1 - early);
        }
    }
}

// Two stages are taken to go through what they share in the same order.
void CacheModel::inherit(Stream& stream, double space) {
    double unseen = stream.fresh;
    double cold = stream.fresh;
    double between = 0;
    for (Past& past : past_) {
        const double kept = share_under(between + past.space, between + space, capacity_);
        const double shared = std::min(unseen, shared_with(stream.beats, past.touched));
        unseen -= shared;
        cold -= shared * kept;
        if (stream.writes) {
            past.dirty = std::max(0.0, past.dirty - shared_with(stream.beats, past.written) * kept);
        }
        between += past.space;
    }
    stream.missed[0] += cold * stream.reuse.opening;
    stream.missed[1] += cold * (1 - stream.reuse.opening);
}

void CacheModel::take_unused_ways(std::vector<Stream>& streams) {
    for (std::size_t part = 0; part < 2; ++part) {
        double wanted = 0;
        for (const Stream& stream : streams) wanted += stream.missed[part] * stream.spread;
        const double taken = std::min(unused_, wanted);
        unused_ -= taken;
        if (!machine_.l2.warm || taken == 0) continue;
        for (Stream& stream : streams) stream.missed[part] *= 1 - taken / wanted;
    }
}

/// Returns the dirty bytes that a stage pushes out, its own among them.
double CacheModel::evict(Past present) {
    past_.push_front(std::move(present));
    double written_back = 0;
    double since = 0;
    for (Past& past : past_) {
        const double resident = std::min(past.resident, share_under(since, since + past.space, capacity_));
        const double leaving = past.dirty * (1 - resident / past.resident);
        written_back += leaving;
        past.dirty -= leaving;
        past.resident = resident;
        since += past.space;
    }
    std::erase_if(past_, [](const Past& past) { return past.resident == 0 || past.space == 0; });
    return written_back;
}

CacheUse CacheModel::next(const Survey& survey) {
    Past present;
    std::vector<Stream> streams = streams_of(survey, present);
    price_reuse(streams, survey.placement.waves);
    CacheUse use;
    for (Stream& stream : streams) {
        if (stream.writes) use.written_back += stream.all_missed();
        inherit(stream, present.space);
    }
    std::array<double, 2> evicting{};
    for (const Stream& stream : streams) {
        for (std::size_t part = 0; part < 2; ++part) evicting[part] += stream.missed[part] * stream.spread;
    }
    const std::array<double, 2> allocated = evicting;
    evicting[1] = std::max(0.0, evicting[1] - std::max(0.0, unused_ - evicting[0]));
    evicting[0] = std::max(0.0, evicting[0] - unused_);
    use.written_back += evict(std::move(present));
    for (const Past& past : past_) use.left_dirty += past.dirty;

    // Write-backs fall on the requests that take lines once the L2 is full.
    std::vector<std::array<double, 2>> pushed(streams.size());
    for (std::size_t i = 0; i < streams.size(); ++i) {
        for (std::size_t part = 0; part < 2; ++part) {
            if (evicting[part] == 0) continue;
            pushed[i][part] = use.written_back * evicting[part] / (evicting[0] + evicting[1]) *
                              streams[i].missed[part] * streams[i].spread / allocated[part];
        }
    }
    take_unused_ways(streams);

    use.accesses.resize(survey.sites.size());
    for (std::size_t i = 0; i < streams.size(); ++i) {
        const Stream& stream = streams[i];
        const double sharers = 1 / (1 - stream.reuse.concurrent);
        const auto misses = [&](std::size_t part, double delivered) -> Misses {
            if (delivered <= 0) return {};
            const double fetched = stream.writes ? 0 : stream.missed[part] / delivered;
            return {fetched, pushed[i][part] / delivered, std::min(1.0, fetched * sharers)};
        };
        use.accesses[stream.site].push_back(
            {misses(0, stream.delivered_first), misses(1, stream.delivered - stream.delivered_first),
             sharers, stream.distinct * stream.spread / machine_.l2.line.real()});
        if (!stream.writes) use.fetched += stream.all_missed();
    }
    return use;
}

}  // namespace tpusim
