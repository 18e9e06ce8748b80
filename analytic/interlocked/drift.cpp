// What cores lose that come to the same lines some steps apart.
#include "analytic/interlocked/cache_stream.hpp"
#include "analytic/interlocked/set_load.hpp"
#include "isa/base/real.hpp"

namespace tpusim {
namespace {

/// A neighbour is one step behind, and half of the next is in flight by then.
constexpr double kStepsBehind = 1.5;

/// The loop that holds most of a stage's sweeps. Each sweep is a step.
struct MainLoop {
    explicit MainLoop(const Survey& survey) {
        const Site* main = nullptr;
        for (const Site& site : survey.sites) {
            if (site.as<Gemm>() == nullptr) continue;
            steps += real(site.executions) / real(survey.grid->instances());
            if (main == nullptr || site.executions > main->executions) main = &site;
        }
        if (main == nullptr) return;
        depth = main->nest.trips.size();
        buffers = real(std::max(main->as<Gemm>()->a.depth, main->as<Gemm>()->b.depth));
    }

    /// Of an instance, in all its loops.
    double steps = 0;
    std::size_t depth = 0;
    double buffers = 1;
};

/// The instances that go through the same windows of a triangular loop from different starts.
struct Followers {
    Followers(const Survey& survey, const Site& site) {
        double stride = 1;
        const double cores = real(survey.placement.cores);
        for (std::size_t i = survey.grid->dimensions.size(); i-- > 0;) {
            const double size = real(survey.grid->dimensions[i].size);
            if (site.nest.trips.back().coefficient(kFirstGridIndex + i) != 0) {
                in_wave = std::clamp(cores / stride, 1.0, size);
                waves_apart = std::max(1.0, stride / cores);
                return;
            }
            stride *= size;
        }
    }

    double in_wave = 1;
    double waves_apart = 1;
};

double waves_of(const Survey& survey) {
    return real(survey.grid->instances()) / real(survey.placement.cores);
}

}  // namespace

double CacheModel::survival_over_steps(const std::vector<Stream>& streams, const Survey& survey,
                                       double steps) const {
    const MainLoop loop(survey);
    if (loop.steps == 0) return 1;
    const double share = std::min(1.0, steps / loop.steps);
    const Count line = machine_.l2.line.count();
    SetLoad load(capacity_, machine_.l2.ways);
    for (const Stream& stream : streams) {
        const Site& site = survey.sites[stream.site];
        if (stream.writes || site.in_setup) continue;
        // A few steps take a part of many lines, and each holds a whole way.
        const Count run = stream.source->run.count();
        const bool carries_on = site.nest.trips.size() == loop.depth &&
                                stream.source->address.coefficient(loop.depth - 1) == run;
        const double spread =
            carries_on ? 1 + real(line - std::gcd(run, line)) / real(run) / steps : 1;
        load.add(stream.unshared() / waves_of(survey) * share * std::max(spread, stream.spread),
                 survey, site, *stream.source, {real(survey.placement.cores), share});
    }
    return load.survival();
}

// Cores drift as a random walk does.
void CacheModel::note_drift(const std::vector<Stream>& streams, const Survey& survey,
                            MemoryUse& use) const {
    double shared = 0;
    for (const Stream& stream : streams) {
        const double asked = stream.delivered / real(survey.sites[stream.site].share);
        if (!stream.writes) shared += std::max(0.0, asked - stream.unshared());
    }
    if (shared == 0) return;
    const MainLoop loop(survey);
    const auto lost_within = [&](double steps) {
        return shared * (1 - survival_over_steps(streams, survey, std::sqrt(steps)));
    };
    use.drifting_far = lost_within(std::max(loop.steps, loop.buffers));
    if (use.drifting_far > 0) use.drifting = lost_within(loop.buffers);
}

double CacheModel::survival_between_waves(const std::vector<Stream>& streams,
                                          const Survey& survey) const {
    if (survey.placement.waves == 1) return 1;
    double gap = 1;
    for (const Stream& stream : streams) {
        if (stream.triangular)
            gap = std::max(gap, Followers(survey, survey.sites[stream.site]).waves_apart);
    }
    SetLoad load(capacity_, machine_.l2.ways);
    for (const Stream& stream : streams) {
        const Site& site = survey.sites[stream.site];
        const double read = stream.unshared() / waves_of(survey) * gap;
        const double bytes = stream.triangular
                                 ? std::min(stream.distinct, read / Followers(survey, site).in_wave)
                                 : read * stream.fresh / stream.distinct;
        load.add(bytes * stream.spread, survey, site, *stream.source,
                 {real(survey.placement.cores) * gap, 1});
    }
    return load.survival();
}

double CacheModel::price_followers(std::vector<Stream>& streams, const Survey& survey) const {
    const double kept_for_a_step = survival_over_steps(streams, survey, kStepsBehind);
    const double kept_for_a_wave = survival_between_waves(streams, survey);
    for (Stream& stream : streams) {
        if (stream.writes || !stream.triangular) continue;
        const double repeats =
            std::max(0.0, stream.unshared() - stream.all_missed() - stream.distinct);
        const double led = stream.unshared() / Followers(survey, survey.sites[stream.site]).in_wave;
        const double across_waves = std::clamp(led - stream.distinct, 0.0, repeats);
        const double lost =
            std::max((1 - kept_for_a_step) * repeats, (1 - kept_for_a_wave) * across_waves);
        for (std::size_t i = 0; i < kPhaseCount; ++i) stream.missed[i] += lost * stream.running[i];
        stream.doubt(repeats, kept_for_a_step);
        stream.doubt(across_waves, kept_for_a_wave);
    }
    return kept_for_a_wave;
}

}  // namespace tpusim
