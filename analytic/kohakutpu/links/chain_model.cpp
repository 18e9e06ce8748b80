#include "analytic/kohakutpu/links/chain_model.hpp"

#include <algorithm>
#include <list>
#include <utility>

#include "analytic/counts/bracket.hpp"
#include "analytic/counts/counters.hpp"
#include "analytic/counts/gather_copies.hpp"
#include "analytic/counts/interlink_traffic.hpp"
#include "analytic/counts/levels.hpp"
#include "analytic/counts/surveyor.hpp"
#include "analytic/counts/tensor_accesses.hpp"
#include "analytic/counts/traffic.hpp"
#include "analytic/kohakutpu/links/chain_round.hpp"
#include "analytic/kohakutpu/links/chain_totals.hpp"
#include "isa/program/meshes.hpp"

namespace tpusim {
namespace kohakutpu {
namespace {

/// What lasts from one stage to the next, in one mesh.
struct MeshState {
    explicit MeshState(const Machine& machine) : surveyor(machine), timing(machine) {}

    Surveyor surveyor;
    MachineState timing;
};

/// One mesh's script as a round of its own, with its loops of steps written out.
struct MeshRound {
    Stage stage;
    /// By the id of each of its instructions: that in the whole stage.
    std::vector<int> origins;
};

MeshRound round_on(const Stage& whole, Count mesh, bool runs) {
    const auto& round = std::get<Round>(whole.work);
    Program alone;
    Stage& stage = alone.stages.emplace_back();
    stage.repeats = whole.repeats;
    stage.work = Round{runs ? unrolled_steps(steps_on(round, mesh)) : std::vector<DispatchStep>{},
                       round.continues};
    std::vector<int> origins;
    for_each_instruction(stage, [&](const Instruction& each) { origins.push_back(each.id); });
    number_instructions(alone);
    return {std::move(stage), std::move(origins)};
}

/// One stage: its parts, and what goes between them.
class ChainStage {
public:
    ChainStage(const Machine& machine, const TensorTags& tags, std::vector<MeshPart>& parts,
               bool scripted)
        : machine_(machine), tags_(tags), parts_(parts), scripted_(scripted), link_busy_(machine) {}

    void count() {
        for (MeshPart& part : parts_) {
            part.footprint = footprint_of(part.survey);
            part.figures = count_stage(part.survey, machine_);
            part.figures.accesses = count_accesses(part.survey, tags_, machine_);
        }
        for (MeshPart& part : parts_) {
            for (const Site& site : part.survey.sites) {
                if (site.executions > 0) count_traffic(part, site);
            }
            if (part.survey.grid == nullptr) count_host_steps(part);
            part.figures.levels = levels_of(part.survey, part.footprint, machine_);
        }
    }

    /// The meshes work at once, and a host's moves one after another.
    [[nodiscard]] Floor floor() const {
        Floor whole;
        for (const MeshPart& part : parts_) {
            const Floor units = Roofline(machine_).next(part.survey, part.footprint);
            const Floor mover = mover_floors_[interlink::position_of(machine_, part.mesh)];
            whole.active = std::max({whole.active, units.active, mover.active});
            whole.peak += std::max(units.peak, mover.peak) / real(interlink::mesh_count(machine_));
        }
        return whole;
    }

    [[nodiscard]] bool is_coupled() const { return coupled_; }
    [[nodiscard]] const LinkLoads& link_busy() const { return link_busy_; }

private:
    MeshPart& part_of(Count mesh) { return parts_[interlink::position_of(machine_, mesh)]; }

    void count_packets(MeshPart& part, const FarTraffic& traffic) {
        Counters each;
        each.interlink_packets = traffic.packets;
        each.interlink_beats = traffic.beats;
        part.figures.counters.add(each, interlink::hops(machine_, part.mesh, traffic.mesh));
        link_busy_.add(part.mesh, traffic);
        coupled_ = true;
    }

    void count_traffic(MeshPart& part, const Site& site) {
        const std::vector<FarTraffic> far = far_traffic_of(site, machine_);
        for (const FarTraffic& traffic : far) count_packets(part, traffic);
        MeshPart& memory = !far.empty() && far_port_of(site) ? part_of(far.front().mesh) : part;
        count_port_traffic(memory.figures.counters, part.survey, site, machine_);
        for (const Send& send : site.sends) {
            if (!send.to.mesh || !send.to.signal || !send.to.unit) continue;
            part_of(*send.to.mesh)
                .survey.far_receipts.push_back(
                    {*send.to.unit, checked_mul(send.bursts, site.executions)});
        }
    }

    void count_host_steps(MeshPart& part) {
        for (const DispatchStep& step : std::get<Round>(part.survey.stage->work).steps) {
            if (const auto* ring = std::get_if<RingDoorbell>(&step))
                count_packets(part, {ring->mesh, 1, 1});
            coupled_ = coupled_ || std::holds_alternative<AwaitRing>(step);
            if (const auto* move = std::get_if<MoveWords>(&step)) count_words(part, *move);
        }
        if (part.figures.counters.mover_bytes == 0) return;
        for (Touched* store : {&part.footprint.gmem, &part.footprint.on_chip})
            store->distinct = std::min(store->distinct, Bytes(extent_of(store->all()).most));
    }

    void count_words(MeshPart& part, const MoveWords& move) {
        const Count to = destination_mesh(move, part.mesh, machine_, scripted_);
        const bool remote = to != part.mesh;
        if (remote) count_packets(part, {to, words_of(move), words_of(move)});
        count_move(move, remote, part.figures.counters, part_of(to).figures.counters, machine_);
        count_accesses(move, tags_, machine_, part.figures.accesses);
        add_to_footprint(move, part.footprint);
        const Floor least = floor_of(move, remote, machine_);
        Floor& sum = mover_floors_[interlink::position_of(machine_, part.mesh)];
        sum = {sum.active + least.active, sum.peak + least.peak};
        coupled_ = true;
    }

    const Machine& machine_;
    const TensorTags& tags_;
    std::vector<MeshPart>& parts_;
    bool scripted_;
    LinkLoads link_busy_;
    std::array<Floor, interlink::kMostMeshes> mover_floors_{};
    bool coupled_ = false;
};

class ChainModel {
public:
    ChainModel(const Program& program, const Machine& machine)
        : machine_(machine), tags_(program) {}

    void add(const Stage& stage, Prediction& prediction) {
        std::vector<std::vector<int>> origins;
        std::vector<MeshPart> parts = parts_of(stage, origins);
        ChainStage counted(machine_, tags_, parts, has_scripts(stage));
        counted.count();
        if (counted.is_coupled()) {
            time_chain_round(parts, has_scripts(stage));
        } else {
            for (MeshPart& part : parts)
                part.outcome =
                    time_on_one_mesh(part.survey, part.footprint, *part.state, part.figures);
        }
        add_to_bracket(parts, counted.is_coupled());

        StageVerdict& verdict = prediction.stages.emplace_back();
        StageFigures figures = chain_totals(parts, counted.link_busy(), machine_, verdict);
        settle(figures.cycles, has_scripts(stage));
        std::vector<int> all_origins;
        for (std::size_t i = 0; i < parts.size(); ++i) {
            const Survey& survey = parts[i].survey;
            for (int id = 0; id < std::ssize(survey.sites); ++id) {
                const int own = survey.origins.empty() ? id : survey.origins[id];
                all_origins.push_back(origins[i].empty() ? own : origins[i][own]);
            }
        }
        gather_copies(stage, all_origins, figures, verdict);
        figures.instructions.resize(instruction_count(stage));
        verdict.distinct.resize(figures.instructions.size());

        const Floor floor = counted.floor();
        verdict.ideal_ns = machine_.nanoseconds(floor.active);
        prediction.ideal_ns += verdict.ideal_ns * real(stage.repeats);
        prediction.peak_ideal_ns += machine_.nanoseconds(floor.peak) * real(stage.repeats);
        prediction.figures.add(std::move(figures), stage.repeats);
    }

    [[nodiscard]] std::optional<Bracket> bracket() const {
        return quoted_ ? bracket_.total() : std::nullopt;
    }

private:
    /// A round has a part on every mesh, since one with no script may still receive.
    std::vector<MeshPart> parts_of(const Stage& stage, std::vector<std::vector<int>>& origins) {
        const std::vector<Count> running = meshes_of(stage, machine_);
        const bool is_round = std::holds_alternative<Round>(stage.work);
        std::vector<MeshPart> parts;
        for (const Count mesh : is_round ? machine_.interlink.chain : running) {
            MeshState& state = meshes_.try_emplace(mesh, machine_).first->second;
            const Stage* own = &stage;
            origins.emplace_back();
            if (is_round) {
                MeshRound round = round_on(stage, mesh, std::ranges::count(running, mesh) > 0);
                own = &rounds_.emplace_back(std::move(round.stage));
                origins.back() = std::move(round.origins);
            }
            parts.push_back({mesh, &state.timing, state.surveyor.survey(*own)});
        }
        return parts;
    }

    /// After a round of scripts, the hosts wait for traffic to end and not for sweeps.
    void settle(Cycles cycles, bool scripted) {
        const double restart = (cycles + interlink::kSettleCycles).real();
        for (auto& mesh : meshes_) {
            MachineState& state = mesh.second.timing;
            SweepEnds sweeps = std::exchange(state.earlier_sweeps, {});
            for (const auto& [order, end] : std::exchange(state.last_sweeps, {}))
                sweeps[order] = end;
            for (const auto& [order, end] : sweeps) {
                if (!scripted || end.accumulator_free <= restart) continue;
                state.earlier_sweeps[order] = {end.array_free - restart,
                                               end.accumulator_free - restart};
            }
        }
    }

    /// KohakuTPU's compiler quotes the units of one mesh, and neither links nor moves.
    void add_to_bracket(const std::vector<MeshPart>& parts, bool coupled) {
        const auto works = [](const MeshPart& part) { return !part.survey.sites.empty(); };
        quoted_ = quoted_ && !coupled && std::ranges::count_if(parts, works) <= 1;
        const auto working = std::ranges::find_if(parts, works);
        if (quoted_) bracket_.add(working != parts.end() ? working->survey : parts.front().survey);
    }

    const Machine& machine_;
    TensorTags tags_;
    std::map<Count, MeshState> meshes_;
    /// The vector cores' descriptors point into them from one stage to the next.
    std::list<Stage> rounds_;
    BracketSum bracket_;
    bool quoted_ = true;
};

}  // namespace
}  // namespace kohakutpu

bool needs_chain_model(const Program& program, const Machine& machine) {
    const auto is_new = [](const DispatchStep& step) {
        return std::holds_alternative<MoveWords>(step) || std::holds_alternative<StepLoop>(step);
    };
    return interlink::is_linked(machine) ||
           std::ranges::any_of(program.stages, [&](const Stage& stage) {
               const auto* round = std::get_if<Round>(&stage.work);
               return round != nullptr &&
                      (!round->scripts.empty() || std::ranges::any_of(round->steps, is_new));
           });
}

Prediction predict_on_chain(const Program& program, const Machine& machine) {
    kohakutpu::ChainModel model(program, machine);
    Prediction prediction;
    for (const Stage& stage : program.stages) model.add(stage, prediction);
    prediction.bracket = model.bracket();
    return prediction;
}

}  // namespace tpusim
