#include "analytic/kohakutpu/contention.hpp"

#include <algorithm>

namespace tpusim::kohakutpu {
namespace {

/// Ports that are all at work get like shares, so they finish in order of their loads.
std::vector<PortPhase> phases_of(const std::vector<double>& loads, const ReadOrder* sample,
                                 double first_trips) {
    std::vector<double> ends = loads;
    std::ranges::sort(ends);
    std::vector<PortPhase> phases;
    double done = 0;
    for (std::size_t i = 0; i < ends.size(); ++i) {
        if (ends[i] == done) continue;
        PortPhase& phase = phases.emplace_back(
            PortPhase{(ends[i] - done) / ends.back(), static_cast<double>(ends.size() - i)});
        if (sample != nullptr) {
            PortSet at_work;
            for (int port = 0; port < std::ssize(loads); ++port) {
                if (loads[port] > done) at_work.set(bit_of(port));
            }
            phase.blocking = sample->blocking(at_work, first_trips);
        }
        done = ends[i];
    }
    if (phases.empty()) phases.emplace_back();
    return phases;
}

/// The share of the entries that are read in the first trip of every loop that drains.
double share_before_repeating(const Survey& survey) {
    const Site* drain = nullptr;
    for (const Site& site : survey.sites) {
        if (site.as<Drain>() == nullptr) continue;
        if (drain == nullptr || site.executions > drain->executions) drain = &site;
    }
    if (drain == nullptr || drain->executions == 0) return 1;
    const double cores = survey.grid != nullptr ? real(survey.placement.cores) : 1;
    const double waves = survey.grid != nullptr ? real(survey.grid->instances()) / cores : 1;
    const std::vector<Affine>& around = drain->nest.trips;
    double first = 0;
    double all = 0;
    for (const Site& site : survey.sites) {
        const auto* fill = site.as<Fill>();
        if (fill == nullptr) continue;
        const bool inside = std::ranges::mismatch(around, site.nest.trips).in1 == around.end();
        const double entries = real(site.asking(site.executions)) * real(fill->entries);
        all += entries;
        first += entries / std::max(1.0, inside ? real(drain->executions) / cores : waves);
    }
    return all > 0 ? first / all : 1;
}

double span_of(const Touched& gmem) {
    Count begin = std::numeric_limits<Count>::max();
    Count end = 0;
    for (const Region& region : gmem.read.empty() ? gmem.written : gmem.read) {
        begin = std::min(begin, region.begin());
        end = std::max(end, region.end());
    }
    return end > begin ? real(end - begin) : 1;
}

}  // namespace

PortLoads::PortLoads(const Survey& survey, const Machine& machine, RouteCache& routes)
    : entries(machine.layout.ports().size()), bursts(entries.size()) {
    first_trips = share_before_repeating(survey);
    std::vector<bool> seen(static_cast<std::size_t>(machine.layout.width()) *
                           machine.layout.height());
    for (const Site& site : survey.sites) {
        if (site.accesses.empty() || site.share == 0) continue;
        const auto* fill = site.as<Fill>();
        double words = 0;
        for (const tpusim::Access& access : site.accesses) {
            words += access.bytes().real() / kWordBytes.real();
        }
        const bool cluster = site.instruction->unit() == UnitKind::cluster;
        const double each = fill != nullptr
                                ? real(fill->entries)
                                : words / real(cluster ? machine.cluster.burst_words : 1);
        for (const Survey::OnUnit& on : survey.by_unit(site)) {
            if (on.executions == 0 || on.core % site.share != 0) continue;
            (fill != nullptr ? entries : bursts)[routes.route(on.unit).port] +=
                each * real(on.executions);
            if (fill != nullptr) all_entries += each * real(on.executions);
            const int order = reading_order(on.unit, machine.layout);
            if (!seen[order]) units.push_back(on.unit);
            seen[order] = true;
        }
    }
}

MemoryContention contention_of(const PortLoads& loads, const Footprint& footprint,
                               RouteCache& routes, const ReadOrder* sample) {
    MemoryContention contention;
    if (loads.units.empty()) return contention;
    contention.units = real(std::ssize(loads.units));
    contention.entries = phases_of(loads.entries, sample, loads.first_trips);
    contention.bursts = phases_of(loads.bursts, nullptr, 1);
    contention.span = span_of(footprint.gmem);
    std::vector<Count> served(loads.entries.size());
    for (const Coord unit : loads.units) ++served[routes.route(unit).port];
    const Count most = std::ranges::max(served);
    contention.ports = contention.units / real(most);
    contention.in_step = std::ranges::all_of(served, [&](Count n) { return n == 0 || n == most; });
    return contention;
}

}  // namespace tpusim::kohakutpu
