#include "analytic/interlocked/first_reads.hpp"

#include <algorithm>

#include "isa/base/real.hpp"

namespace tpusim {
namespace {

/// The windows that one instance names with one access, in the first trip of any outer loop.
struct Walk {
    Count first = 0;
    Count stride = 0;
    Count steps = 1;
};

/// Some steps of a walk, from `begin` to below `end`.
struct Steps {
    Count begin = 0;
    Count end = 0;
};

/// The steps of `own` whose windows `other` names too.
Steps common_steps(const Walk& own, const Walk& other) {
    const Count stride = own.stride != 0 ? own.stride : other.stride;
    const Count apart = other.first - own.first;
    if (stride == 0) return {0, apart == 0 && other.steps > 0 ? own.steps : 0};
    if (apart % stride != 0 || (other.stride != 0 && other.stride != stride)) return {};
    const Count begin = apart / stride;
    const Count end = begin + (other.stride == 0 ? std::min<Count>(other.steps, 1) : other.steps);
    if (own.stride == 0) return {0, begin <= 0 && end > 0 ? own.steps : 0};
    return {std::clamp<Count>(begin, 0, own.steps), std::clamp<Count>(end, 0, own.steps)};
}

/// How many of `wanted` lie in none of `known`.
Count steps_outside(Steps wanted, std::vector<Steps>& known) {
    std::ranges::sort(known, {}, &Steps::begin);
    Count outside = 0;
    for (const Steps& each : known) {
        if (each.begin >= each.end) continue;
        outside += std::max<Count>(0, std::min(each.begin, wanted.end) - wanted.begin);
        wanted.begin = std::max(wanted.begin, each.end);
    }
    return outside + std::max<Count>(0, wanted.end - wanted.begin);
}

/// Looks along each dimension of the grid from an instance, for those that get to its windows
/// first.
class Neighbours {
public:
    Neighbours(const Survey& survey, const Site& site, const Access& access)
        : survey_(survey), own_{&site, &access} {
        for (const Site& other : survey.sites) {
            for (const Access& each : other.accesses) {
                if (!other.in_setup) readers_.push_back({&other, &each});
                indices_.resize(std::max(indices_.size(), other.nest.trips.size()));
            }
        }
    }

    /// Adds one instance's executions to `all`, and those that are first to `first`.
    void add(Count instance, double& all, FirstReads& first) {
        place_instance(*survey_.grid, instance, indices_);
        walk_ = walk_of(own_);
        if (walk_.steps <= 0) return;
        earlier_.clear();
        note_walks(earlier_, true);
        before_wave_.clear();
        led_ = {0, walk_.steps};
        Count stride = 1;
        for (std::size_t i = survey_.grid->dimensions.size(); i-- > 0;) {
            look_along(i, stride, instance % survey_.placement.cores);
            stride *= survey_.grid->dimensions[i].size;
        }
        // Those that the leader does not reach are at least an instance's own first.
        const auto unknown = [&] {
            return real(std::max(steps_outside(led_, earlier_), steps_outside({0, 1}, earlier_)));
        };
        all += real(walk_.steps);
        first.in_wave += unknown();
        earlier_.insert(earlier_.end(), before_wave_.begin(), before_wave_.end());
        first.ever += unknown();
    }

private:
    struct Reader {
        const Site* site;
        const Access* access;
    };

    [[nodiscard]] Walk walk_of(const Reader& reader) const {
        const std::vector<Affine>& trips = reader.site->nest.trips;
        const Count first = reader.access->address.at(indices_);
        if (trips.size() == kFirstGridIndex + survey_.grid->dimensions.size()) return {first};
        return {first, reader.access->address.coefficient(trips.size() - 1),
                std::max<Count>(0, trips.back().at(indices_))};
    }

    /// Notes what the instance at `indices_` names, or only what it names before its own read.
    void note_walks(std::vector<Steps>& known, bool only_before) const {
        for (const Reader& reader : readers_) {
            if (only_before && reader.access == own_.access) return;
            const Steps common = common_steps(walk_, walk_of(reader));
            if (common.begin < common.end) known.push_back(common);
        }
    }

    /// Instances are `stride` apart along this dimension, and this one runs on `core`.
    void look_along(std::size_t dimension, Count stride, Count core) {
        Count& index = indices_[kFirstGridIndex + dimension];
        const Count own = index;
        const Count last = std::min(survey_.grid->dimensions[dimension].size - 1,
                                    own + (survey_.placement.cores - 1 - core) / stride);
        const Count first = std::max<Count>(0, own - core / stride);
        if (index = first - 1; index >= 0) note_walks(before_wave_, false);
        for (const Count next : {own - 1, own + 1}) {
            if (index = next; next >= first && next <= last) note_walks(earlier_, true);
        }
        for (const Count furthest : {first, last}) {
            index = furthest;
            const Walk other = walk_of(own_);
            const Steps common = common_steps(walk_, other);
            const bool in_line =
                walk_.stride != 0 && (other.first - walk_.first) % walk_.stride == 0;
            if (in_line && other.steps < walk_.steps && common.end == walk_.steps &&
                common.begin > led_.begin) {
                led_ = common;
            }
        }
        index = own;
    }

    const Survey& survey_;
    Reader own_;
    std::vector<Reader> readers_;
    std::vector<Count> indices_;
    Walk walk_;
    /// The steps that the wave's leader has to go.
    Steps led_;
    /// Those that others have named: earlier in this wave, and in the wave before.
    std::vector<Steps> earlier_;
    std::vector<Steps> before_wave_;
};

}  // namespace

ByPhase<FirstReads> first_reads(const Survey& survey, const ByPhase<Phase>& phases, Count core,
                                const Site& site, const Access& access) {
    constexpr Count kMostWaves = 16;
    Neighbours neighbours(survey, site, access);
    ByPhase<FirstReads> shares{};
    for (std::size_t phase = 0; phase < kPhaseCount; ++phase) {
        double all = 0;
        for (const Count instance : sample_instances(survey, phases, phase, core, kMostWaves))
            neighbours.add(instance, all, shares[phase]);
        shares[phase].ever /= std::max(all, 1.0);
        shares[phase].in_wave /= std::max(all, 1.0);
    }
    return shares;
}

}  // namespace tpusim
