#include "hw/kohakutpu/dispatch/schedule.hpp"

#include <fmt/format.h>

#include "isa/base/text.hpp"

namespace tpusim {
namespace {

/// Follows a round's steps.
class RoundSchedule : public Schedule {
public:
    RoundSchedule(const std::vector<DispatchStep>& steps, const Mesh& mesh, DispatchTally& tally)
        : frames_{{&steps}}, mesh_(mesh), tally_(tally), awaited_(tally.units.size()) {}

    Next poll() override {
        while (find_step()) {
            const std::optional<Next> next =
                std::visit([this](const auto& step) { return begin(step); }, current());
            if (next) return *next;
        }
        return Next::end;
    }

    [[nodiscard]] Action action() const override { return action_; }
    [[nodiscard]] Coord kicked_unit() const override { return unit_; }

    std::pair<Issued, bool> take() override {
        const Issued issued = stream_.current();
        stream_.advance();
        return {issued, stream_.done()};
    }

    [[nodiscard]] std::string waits_for() const override {
        if (const auto* rings = std::get_if<AwaitRing>(&current())) {
            return fmt::format("{} more of {} rings from mesh {}", missing(*rings), rings->rings,
                               rings->mesh);
        }
        const auto* await = std::get_if<Await>(&current());
        if (await == nullptr) return fmt::format("{} instructions to complete", tally_.unfinished);
        return fmt::format("{} more of {} signals from {}", missing(*await), await->signals,
                           to_string(await->unit));
    }

private:
    struct Frame {
        const std::vector<DispatchStep>* steps = nullptr;
        std::size_t next = 0;
        /// A loop's trips; 0 for the round's own steps.
        Count trips = 0;
    };

    [[nodiscard]] const DispatchStep& current() const {
        return (*frames_.back().steps)[frames_.back().next];
    }

    /// Repeats or leaves the loops that have come to their end. False at the end of the round.
    bool find_step() {
        while (frames_.back().next == frames_.back().steps->size()) {
            if (frames_.size() == 1) return false;
            if (++indices_.back() < frames_.back().trips) {
                frames_.back().next = 0;
            } else {
                frames_.pop_back();
                indices_.pop_back();
            }
        }
        return true;
    }

    // Each begin() gives nothing where the step is over at once.
    std::optional<Next> taken(std::optional<Next> next = std::nullopt) {
        ++frames_.back().next;
        return next;
    }
    std::optional<Next> begin(const SeedCredits& seed) {
        tally_.credits = seed.credits;
        return taken();
    }
    std::optional<Next> begin(const Kick& kick) {
        unit_ = kick.unit;
        stream_ = InstructionStream(kick.body, InstructionStream::Code::word_by_word, indices_);
        return stream_.done() ? taken() : taken(Next::kick);
    }
    std::optional<Next> begin(const Await& await) {
        if (missing(await) > 0) return Next::wait;
        awaited_[index(await.unit)] += await.signals;
        return taken();
    }
    std::optional<Next> begin(const Barrier& /*barrier*/) {
        return tally_.unfinished > 0 ? Next::wait : taken();
    }
    std::optional<Next> begin(const MoveWords& move) {
        action_ = {&move, move.from.at(indices_), move.to.at(indices_)};
        return taken(Next::move);
    }
    std::optional<Next> begin(const RingDoorbell& ring) {
        action_ = {.mesh = ring.mesh};
        return taken(Next::ring);
    }
    std::optional<Next> begin(const AwaitRing& await) {
        if (missing(await) > 0) return Next::wait;
        awaited_rings_.at(await.mesh) += await.rings;
        return taken();
    }
    std::optional<Next> begin(const StepLoop& loop) {
        ++frames_.back().next;
        if (loop.trips > 0) {
            frames_.push_back({&loop.steps, 0, loop.trips});
            indices_.push_back(0);
        }
        return std::nullopt;
    }

    [[nodiscard]] Count missing(const AwaitRing& await) const {
        return checked_add(awaited_rings_.at(await.mesh), await.rings) -
               tally_.rings.at(await.mesh);
    }
    [[nodiscard]] std::size_t index(Coord unit) const {
        return static_cast<std::size_t>(mesh_.endpoint(unit));
    }
    [[nodiscard]] Count missing(const Await& await) const {
        const std::size_t unit = index(await.unit);
        return checked_add(awaited_[unit], await.signals) - tally_.units[unit].signals;
    }

    std::vector<Frame> frames_;
    std::vector<Count> indices_ = std::vector<Count>(kFirstGridIndex);
    const Mesh& mesh_;
    DispatchTally& tally_;
    std::vector<Count> awaited_;
    std::array<Count, interlink::kMostMeshes> awaited_rings_{};
    Action action_;
    Coord unit_;
    InstructionStream stream_;
};

/// Visits a grid's cores in turn, and gives each a share of the staging slots when its queue has
/// room for them. No unit's backlog can then block the link that the others' instructions need.
class GridSchedule : public Schedule {
public:
    GridSchedule(const Grid& grid, Fabric& fabric, DispatchTally& tally)
        : fabric_(fabric), placement_(fabric.context.placement), tally_(tally) {
        const Machine::Dispatch& dispatch = fabric.context.machine.dispatch;
        queue_ = dispatch.instruction_queue;
        kick_size_ = std::clamp<Count>(dispatch.slots / placement_.cores, 1, queue_ / 2);
        cursors_.reserve(placement_.cores);
        for (Count core = 0; core < placement_.cores; ++core) {
            cursors_.emplace_back(grid, core, placement_.cores,
                                  InstructionStream::Code::word_by_word);
        }
        core_ = placement_.cores - 1;
    }

    Next poll() override {
        bool more = tally_.unfinished > 0;
        for (Count turn = 1; turn <= placement_.cores; ++turn) {
            const Count core = (core_ + turn) % placement_.cores;
            more = more || !cursors_[core].done() || receipts_due(core) > 0;
            if (cursors_[core].done() || !can_kick(core)) continue;
            core_ = core;
            kind_ = cursors_[core].current().instruction->unit();
            left_ = kick_size_;
            return Next::kick;
        }
        return more ? Next::wait : Next::end;
    }

    [[nodiscard]] Coord kicked_unit() const override { return unit(core_, kind_); }

    std::pair<Issued, bool> take() override {
        InstructionStream& stream = cursors_[core_];
        const Issued issued = stream.current();
        stream.advance();
        return {issued,
                --left_ == 0 || stream.done() || stream.current().instruction->unit() != kind_};
    }

    [[nodiscard]] std::string waits_for() const override {
        return fmt::format("{} instructions to complete", tally_.unfinished);
    }

private:
    [[nodiscard]] Coord unit(Count core, UnitKind kind) const {
        return (kind == UnitKind::cluster ? placement_.clusters : placement_.vector_cores)[core];
    }
    [[nodiscard]] Count unfinished(Count core, UnitKind kind) const {
        return tally_[fabric_.mesh.endpoint(unit(core, kind))].unfinished;
    }
    [[nodiscard]] Count receipts_due(Count core) const {
        if (!placement_.uses_vector_cores) return 0;
        const Endpoint vector_core = fabric_.mesh.endpoint(unit(core, UnitKind::vector));
        return fabric_.receipts_due[static_cast<std::size_t>(vector_core)];
    }

    /// A core with two units runs one at a time, as nothing but the dispatcher can order them.
    [[nodiscard]] bool can_kick(Count core) const {
        const UnitKind kind = cursors_[core].current().instruction->unit();
        if (unfinished(core, kind) + kick_size_ > queue_) return false;
        if (!placement_.uses_clusters || !placement_.uses_vector_cores) return true;
        if (kind == UnitKind::cluster) return unfinished(core, UnitKind::vector) == 0;
        return unfinished(core, UnitKind::cluster) == 0 && receipts_due(core) == 0;
    }

    Fabric& fabric_;
    const Placement& placement_;
    DispatchTally& tally_;
    Count queue_ = 0;
    Count kick_size_ = 0;
    std::vector<InstructionStream> cursors_;
    Count core_ = 0;
    UnitKind kind_ = UnitKind::cluster;
    Count left_ = 0;
};

}  // namespace

std::unique_ptr<Schedule> Schedule::make(Fabric& fabric, DispatchTally& tally) {
    const Stage& stage = *fabric.context.stage;
    if (std::ranges::count(meshes_of(stage, fabric.context.machine), fabric.number) == 0) {
        static const std::vector<DispatchStep> no_steps;
        return std::make_unique<RoundSchedule>(no_steps, fabric.mesh, tally);
    }
    if (const auto* round = std::get_if<Round>(&stage.work)) {
        return std::make_unique<RoundSchedule>(steps_on(*round, fabric.number), fabric.mesh, tally);
    }
    return std::make_unique<GridSchedule>(std::get<Grid>(stage.work), fabric, tally);
}

}  // namespace tpusim
