#include "analytic/counts/surveyor.hpp"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "analytic/counts/peel.hpp"
#include "isa/machine/interlink.hpp"

namespace tpusim {
namespace {

/// Peeling a loop may show that the loop around it needs the same. It can double the text for each
/// loop of a nest.
constexpr int kMostPeelings = 3;
constexpr std::size_t kMostPeeledLoops = 8;

/// A last run that is shorter than the others is an access of its own.
void add_window(Site& site, const Window& window, Count blocks, Bytes block, bool writes) {
    const bool contiguous = window.run == 0 || (block * window.run).count() == window.stride;
    const Count run = contiguous ? blocks : std::min(window.run, blocks);
    if (run == 0) return;
    Access& whole = site.accesses.emplace_back(Access{writes, window.address, block * run});
    if (blocks / run > 1) whole.axes.push_back({window.stride, blocks / run});
    if (blocks % run != 0) {
        site.accesses.push_back({writes, window.address + checked_mul(window.stride, blocks / run),
                                 block * (blocks % run)});
    }
}

void add_results(Site& site, const Destination& to, Count subtiles, NumberFormat format,
                 const Machine& machine) {
    if (const auto* window = std::get_if<Window>(&to)) {
        add_window(site, *window, subtiles, machine.subtile_bytes(format), true);
        return;
    }
    const auto& transfer = std::get<Transfer>(to);
    if (transfer.buffer == Buffer::accumulator) format = NumberFormat::fp32;
    const Count words = (machine.subtile_bytes(format) * subtiles).count() / kWordBytes.count();
    const Count bursts =
        machine.core().streamed_instructions ? ceil_div(words, machine.cluster.burst_words) : 1;
    site.sends.push_back({words, bursts, transfer});
}

bool reads_before(Coord a, Coord b) { return a.y != b.y ? a.y < b.y : a.x < b.x; }

void read_cluster(Site& site, const Machine& machine) {
    if (const auto* fill = site.as<Fill>()) {
        add_window(site, fill->from, fill->entries, machine.entry_bytes(fill->format), false);
        const auto leads = [&](Coord peer) { return reads_before(peer, site.unit); };
        site.share = std::ranges::any_of(fill->peers, leads) ? 0 : fill->share;
    } else if (const auto* gemm = site.as<Gemm>(); gemm != nullptr && gemm->emit) {
        add_results(site, *gemm->emit, gemm->gm * gemm->gn, NumberFormat::fp16, machine);
    } else if (const auto* drain = site.as<Drain>(); drain != nullptr && !drain->fused) {
        add_results(site, drain->to, drain->subtiles, drain->format, machine);
    }
}

/// Words that follow one another in memory and in the walk make one run.
Access access_of(const RunSegment& segment, const Affine& base, Count times) {
    Access access{segment.end == SegmentEnd::drain, base, kWordBytes};
    const WalkDescriptor& walk = segment.walk.descriptor;
    for (std::size_t i = 0; i < walk.bounds.size(); ++i) {
        if (walk.bounds[i] <= 1) continue;
        if (access.axes.empty() && walk.strides[i] == access.run.count()) {
            access.run = access.run * walk.bounds[i];
        } else {
            access.axes.push_back({walk.strides[i], walk.bounds[i]});
        }
    }
    access.passes = times;
    if (times > 1) access.axes.push_back({0, times});
    return access;
}

Send send_of(const Walk& walk, const Affine& base, Count times) {
    Transfer to{walk.word.unit(), static_cast<Buffer>(walk.word.buffer())};
    to.signal = walk.word.signal();
    const auto named = interlink::SendBase::decode(base.constant());
    if (named.acknowledge != Coord{}) to.acknowledge = named.acknowledge;
    if (named.is_remote()) {
        to.via = std::exchange(to.unit, named.far_unit);
        to.mesh = named.mesh;
    }
    return {checked_mul(walk.words, times), times, to};
}

bool uses_vector_core(const Body& body) {
    return std::ranges::any_of(body, [](const Node& node) {
        const auto* loop = std::get_if<Loop>(&node.content);
        return loop != nullptr ? uses_vector_core(loop->body)
                               : std::get<Instruction>(node.content).unit() == UnitKind::vector;
    });
}

/// Whether one of the loops from position `first` on may have no trip.
bool may_skip(const IndexNest& nest, std::size_t first) {
    return std::ranges::any_of(std::span(nest.trips).subspan(first),
                               [&](const Affine& trips) { return nest.greatest(trips * -1) >= 0; });
}

/// Whether the runs of a loop can see anything of the trip before.
bool depends_on_last_trip(std::span<const Site> sites) {
    bool ran = false;
    for (const Site& site : sites) {
        if (site.executions == 0 || site.instruction->unit() != UnitKind::vector) continue;
        const bool runs = site.as<VectorRun>() != nullptr;
        if (runs ? site.run.inherits : ran) return true;
        ran = ran || runs;
    }
    return false;
}

}  // namespace

Survey Surveyor::survey(const Stage& stage) {
    const auto before = std::tuple(cores_, alike_cores_, other_cores_);
    read(stage);
    for (int peeling = 0; peeling < kMostPeelings && !unsettled_.empty(); ++peeling) {
        unsettled_.resize(std::min(unsettled_.size(), kMostPeeledLoops));
        PeeledStage peeled = peel_first_trips(*survey_.stage, unsettled_);
        for (int& origin : peeled.origins) {
            if (!survey_.origins.empty()) origin = survey_.origins[origin];
        }
        std::tie(cores_, alike_cores_, other_cores_) = before;
        read(peeled_stages_.emplace_back(std::move(peeled.stage)));
        survey_.origins = std::move(peeled.origins);
    }
    return std::move(survey_);
}

void Surveyor::read(const Stage& stage) {
    unsettled_.clear();
    survey_ = {.stage = &stage, .grid = std::get_if<Grid>(&stage.work)};
    survey_.sites.reserve(instruction_count(stage));
    scope_ = {};
    scope_.nest.trips.emplace_back(1);
    if (survey_.grid != nullptr) return survey_grid(*survey_.grid);
    for (const DispatchStep& step : std::get<Round>(stage.work).steps) {
        if (const auto* kick = std::get_if<Kick>(&step)) {
            scope_.unit = kick->unit;
            read(kick->body);
        }
    }
}

// One reading serves all the cores of a grid, though earlier stages may have treated them unlike.
void Surveyor::merge_cores_of_grid() {
    const Placement& placement = survey_.placement;
    VectorTracker tracker = core_at(scope_.unit).tracker;
    for (const Coord unit : placement.vector_cores) tracker.merge(core_at(unit).tracker);
    if (placement.vector_cores.empty()) {
        if (!other_cores_) other_cores_ = tracker;
        if (placement.cores > alike_cores_) tracker.merge(*other_cores_);
        if (placement.cores < alike_cores_) {
            if (alike_cores_ == machine_.cluster_count()) other_cores_ = tracker;
            other_cores_->merge(tracker);
        }
        alike_cores_ = placement.cores;
    }
    core_at(scope_.unit).tracker = std::move(tracker);
}

Surveyor::LoopEntry Surveyor::enter_loop(const Body& body) {
    if (!uses_vector_core(body)) return {};
    return {core_at(scope_.unit).tracker, survey_.sites.size()};
}

/// Reads a loop's runs again, with all that its body changes in doubt. Returns whether that finds
/// one more of them to vary.
bool Surveyor::read_later_trips(const LoopEntry& entry) {
    if (!entry.tracker) return false;
    const std::span<Site> sites = std::span(survey_.sites).subspan(entry.first_site);
    if (!depends_on_last_trip(sites)) return false;
    VectorTracker& after = core_at(scope_.unit).tracker;
    bool found = false;
    for (bool again = !(after == *entry.tracker); again; found = found || again) {
        again = false;
        VectorTracker tracker = *entry.tracker;
        tracker.merge(after);
        for (Site& site : sites) {
            if (site.executions == 0) continue;
            // An inner loop may not run.
            std::optional<VectorTracker> skipped;
            if (may_skip(site.nest, scope_.nest.trips.size())) skipped = tracker;
            tracker.load(site.instruction->operation);
            if (const auto* run = site.as<VectorRun>()) {
                const Varying varying = tracker.run(run->pc).varying;
                again = again || varying > site.run.varying;
                site.run.varying = std::max(site.run.varying, varying);
            }
            if (skipped) tracker.merge(*skipped);
        }
        after.merge(tracker);
    }
    return found;
}

void Surveyor::read(const Loop& loop) {
    const LoopEntry entry = enter_loop(loop.body);
    const Count most_trips = entry.tracker ? scope_.nest.greatest(loop.trips) : 0;
    scope_.nest.trips.push_back(loop.trips);
    read(loop.body);
    if (most_trips > 1 && read_later_trips(entry) && loop.trips.is_constant()) {
        unsettled_.push_back(&loop);
    }
    if (entry.tracker && may_skip(scope_.nest, scope_.nest.trips.size() - 1)) {
        core_at(scope_.unit).tracker.merge(*entry.tracker);
    }
    close_scope(scope_.nest.trips.size() - 1);
}

void Surveyor::survey_grid(const Grid& grid) {
    survey_.placement = place(grid, machine_);
    const std::vector<Coord>& vector_cores = survey_.placement.vector_cores;
    if (!vector_cores.empty()) scope_.unit = vector_cores.front();
    if (survey_.placement.uses_vector_cores) merge_cores_of_grid();

    scope_.in_setup = true;
    scope_.copies = survey_.placement.cores;
    scope_.nest.trips.resize(kFirstGridIndex + grid.dimensions.size(), 1);
    read(grid.setup);
    close_scope(kFirstGridIndex);

    scope_.in_setup = false;
    scope_.copies = 1;
    for (const GridDimension& each : grid.dimensions) scope_.nest.trips.emplace_back(each.size);
    const LoopEntry entry = enter_loop(grid.body);
    read(grid.body);
    if (survey_.placement.waves > 1) read_later_trips(entry);
    close_scope(kFirstGridIndex);

    for (const Coord unit : vector_cores) {
        Core alike = core_at(scope_.unit);
        alike.unit = unit;
        core_at(unit) = std::move(alike);
    }
}

void Surveyor::read(const Body& body) {
    for (const Node& node : body) {
        if (const auto* loop = std::get_if<Loop>(&node.content)) {
            read(*loop);
        } else {
            read(std::get<Instruction>(node.content));
        }
    }
}

void Surveyor::read(const Instruction& instruction) {
    Site& site = survey_.sites.emplace_back(scope_);
    site.instruction = &instruction;
    site.executions = checked_mul(site.nest.points(), site.copies);
    if (site.executions == 0) return;
    if (instruction.unit() == UnitKind::cluster) {
        read_cluster(site, machine_);
    } else {
        read_vector(site);
    }
}

void Surveyor::read_vector(Site& site) {
    Core& core = core_at(site.unit);
    core.tracker.load(site.instruction->operation);
    if (const auto* descriptor = site.as<DescriptorBase>()) {
        // A ring is counted at the buffer that it starts with.
        Place ring = descriptor->base;
        ring.base = 0;
        ring.turn = ring.turn.constant();
        core.bases.at(descriptor->descriptor) = descriptor->base.base + ring.at({});
    }
    const auto* run = site.as<VectorRun>();
    if (run == nullptr) return;
    site.run = core.tracker.run(run->pc);
    for (const RunPart& part : site.run.parts) {
        for (const RunSegment& segment : part.segments) {
            const Affine& base = core.bases[segment.walk.word.descriptor()];
            if (segment.end == SegmentEnd::send) {
                site.sends.push_back(send_of(segment.walk, base, part.times));
            } else if (segment.end == SegmentEnd::fill || segment.end == SegmentEnd::drain) {
                site.accesses.push_back(access_of(segment, base, part.times));
            }
        }
    }
}

// A base outlives the loop that set it, with the value of the last trip.
void Surveyor::close_scope(std::size_t indices_left) {
    std::vector<Affine>& trips = scope_.nest.trips;
    for (; trips.size() > indices_left; trips.pop_back()) {
        const std::size_t position = trips.size() - 1;
        for (Core& core : cores_) {
            for (Affine& base : core.bases) {
                const Count slope = base.coefficient(position);
                if (slope != 0) base = base + (trips.back() - 1 - Affine::index(position)) * slope;
            }
        }
    }
}

Surveyor::Core& Surveyor::core_at(Coord unit) {
    const auto found = std::ranges::find(cores_, unit, &Core::unit);
    return found != cores_.end() ? *found
                                 : cores_.emplace_back(Core{unit, VectorTracker(machine_)});
}

}  // namespace tpusim
