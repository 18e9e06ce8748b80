#include "sim/html/unit_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/base/real.hpp"

namespace tpusim::html {
namespace {

/// Even just after they widen, the bins are finer than the columns.
constexpr std::size_t kMostBinsOfUnit = 512;

Cycles length_of(const trace::Span& span) { return span.to - span.from; }

}  // namespace

double Columns::mean(const trace::Bins& bins, Count column) const {
    const double width = length.real() / real(count);
    return bins.between(width * real(column), width * real(column + 1)) / width;
}

void UnitRecord::Total::add(const Total& other) {
    cycles += other.cycles;
    times += other.times;
    if (length_of(other.longest) > length_of(longest)) longest = other.longest;
}

UnitRecord::UnitRecord(std::size_t most_spans)
    : most_spans_(most_spans), bins_(kCauseCount, trace::Bins(kMostBinsOfUnit)) {}

void UnitRecord::add(const trace::Span& span) {
    if (span.cause == latest_.cause && span.instruction == latest_.instruction) {
        latest_.to = span.to;
        return;
    }
    end_span();
    latest_ = span;
}

void UnitRecord::end_span() {
    const Cycles length = length_of(latest_);
    if (length <= 0_cy) return;
    bins_[static_cast<std::size_t>(latest_.cause)].add(latest_.from, latest_.to, length.real());
    totals_[{latest_.cause, latest_.instruction}].add({length, 1, latest_});
    if (spans_.size() <= most_spans_) spans_.push_back(latest_);
}

void UnitRecord::close(Cycles length) {
    latest_.to = std::min(latest_.to, length);
    end_span();
    // Only at one width do a unit's causes add up to one in every column.
    Cycles end = length;
    for (const trace::Bins& each : bins_) end = std::max(end, each.end());
    for (trace::Bins& each : bins_) each.cover(end);
}

bool UnitRecord::had_work() const { return bins(Cause::idle).end() == 0_cy && !totals_.empty(); }

Cycles UnitRecord::stalled() const {
    Cycles cycles;
    for (const auto& [key, total] : totals_) {
        if (key.first != Cause::working && key.first != Cause::barrier) cycles += total.cycles;
    }
    return cycles;
}

std::string UnitRecord::row(const Columns& columns) const {
    std::string text;
    for (Count column = 0; column < columns.count; ++column) {
        std::size_t main = 0;
        double most = 0;
        for (std::size_t cause = 1; cause < kCauseCount; ++cause) {
            const double share = columns.mean(bins_[cause], column);
            if (share > most) main = cause;
            most = std::max(most, share);
        }
        const double working = std::min(columns.mean(bins(Cause::working), column), 1.0);
        text += static_cast<char>('0' + std::lround(9 * working));
        text += static_cast<char>('0' + main);
    }
    return text;
}

std::string UnitRecord::totals(std::size_t most, std::set<int>& named) const {
    std::vector<std::pair<std::pair<Cause, int>, Total>> all(totals_.begin(), totals_.end());
    std::ranges::stable_sort(
        all, [](const auto& a, const auto& b) { return a.second.cycles > b.second.cycles; });
    std::map<std::pair<Cause, int>, Total> shown;
    for (std::size_t i = 0; i < all.size(); ++i) {
        const auto [cause, instruction] = all[i].first;
        shown[{cause, i < most || instruction < 0 ? instruction : kOthers}].add(all[i].second);
    }
    std::string text;
    for (const auto& [key, total] : shown) {
        named.insert(key.second);
        text += fmt::format("{} {} {} {} {} {} ", static_cast<int>(key.first), key.second,
                            total.cycles.count(), total.times, total.longest.from.count(),
                            length_of(total.longest).count());
    }
    return text;
}

std::string UnitRecord::spans(std::set<int>& named) const {
    if (spans_.size() > most_spans_) return "";
    std::string text;
    for (const trace::Span& span : spans_) {
        named.insert(span.instruction);
        text += fmt::format("{} {} {} ", length_of(span).count(), static_cast<int>(span.cause),
                            span.instruction);
    }
    return text;
}

}  // namespace tpusim::html
