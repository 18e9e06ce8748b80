// When the L2's dirty lines leave it.
#include "analytic/interlocked/cache_stream.hpp"
#include "isa/base/real.hpp"

namespace tpusim {
namespace {

double bytes_in(const std::vector<Region>& regions) { return real(extent_of(regions).most); }

/// A few plain ranges that cover both sets, with the narrowest gaps closed.
std::vector<Region> spans_over(std::vector<Region> some, const std::vector<Region>& others) {
    constexpr std::size_t kMostSpans = 32;
    some.insert(some.end(), others.begin(), others.end());
    std::ranges::sort(some, {}, &Region::begin);
    std::vector<std::pair<Count, Count>> spans;
    for (const Region& region : some) {
        if (spans.empty() || spans.back().second < region.begin())
            spans.emplace_back(region.begin(), region.end());
        spans.back().second = std::max(spans.back().second, region.end());
    }
    while (spans.size() > kMostSpans) {
        const auto gap = [&](std::size_t i) { return spans[i].first - spans[i - 1].second; };
        std::size_t narrowest = 1;
        for (std::size_t i = 2; i < spans.size(); ++i) {
            if (gap(i) < gap(narrowest)) narrowest = i;
        }
        spans[narrowest - 1].second = spans[narrowest].second;
        spans.erase(spans.begin() + static_cast<std::ptrdiff_t>(narrowest));
    }
    some.clear();
    for (const auto& [begin, end] : spans) some.emplace_back(begin, end - begin);
    return some;
}

}  // namespace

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
double CacheModel::allocate(std::vector<Stream>& streams, double inherited,
                            ByPhase<double>& clean) {
    // In order of time: each phase, with the writes that close a lone wave apart from the rest.
    struct Interval {
        double space = 0;
        /// The part of `space` that is not kept by being hit again and again.
        double passing = 0;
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
            interval_of(stream, i).passing +=
                stream.missed_in(i) * stream.spread * (1 - stream.lasting);
            interval_of(stream, i).dirtied += stream.dirtied * stream.missed_in(i) / missed;
        }
    }
    const auto dirtied_before = [&](double position) {
        double dirtied = 0;
        for (const Interval& each : intervals) {
            if (each.passing > 0)
                dirtied += each.dirtied * std::clamp(position / each.passing, 0.0, 1.0);
            position -= each.passing;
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
    for (std::size_t i = 0; i < kPhaseCount; ++i) clean[i] = intervals[2 * i].clean;
    unused_ = std::max(0.0, unused_ - all);
    for (Stream& stream : streams) {
        for (std::size_t i = 0; i < kPhaseCount; ++i) {
            const Interval& each = interval_of(stream, i);
            if (each.space == 0) continue;
            stream.pushed[i] = each.pushed * stream.missed_in(i) * stream.spread / each.space;
            if (stream.closes && (i == 0 || i == kPhaseCount - 1)) stream.clean[i] = each.clean;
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
        newest.touched.add(stream.beats);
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
    merge_oldest();
}

/// Each stage looks through all of the past, so beyond a few hundred parts the oldest become one.
void CacheModel::merge_oldest() {
    constexpr std::size_t kMostParts = 256;
    while (past_.size() > kMostParts) {
        const Past older = std::move(past_.back());
        past_.pop_back();
        Past& both = past_.back();
        const double touched = both.share * bytes_in(both.touched.all());
        const double older_touched = older.share * bytes_in(older.touched.all());
        both.touched = RegionSet(spans_over(both.touched.all(), older.touched.all()));
        both.written = RegionSet(spans_over(both.written.all(), older.written.all()));
        both.share =
            std::min(1.0, (touched + older_touched) / std::max(bytes_in(both.touched.all()), 1.0));
        both.resident = (both.resident * both.space + older.resident * older.space) /
                        (both.space + older.space);
        both.space += older.space;
        both.dirty += older.dirty;
    }
}

}  // namespace tpusim
