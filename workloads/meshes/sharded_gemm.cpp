#include "workloads/meshes/sharded_gemm.hpp"

#include <algorithm>

#include "analytic/predict.hpp"
#include "isa/base/text.hpp"
#include "isa/check/remote_drains.hpp"
#include "isa/machine/interlink.hpp"
#include "workloads/meshes/host_side.hpp"
#include "workloads/meshes/traffic.hpp"

namespace tpusim {
namespace {

/// Each panel of a GEMM that is cut along k takes three stages.
constexpr Count kMostPanels = 256;
/// A computed operand may pass through so many buffers on its way into a GEMM's layout.
constexpr Count kBuffersOfRelayout = 4;

using IsComputed = std::function<bool(const Stored&)>;

std::vector<Stage> stages_with_traffic(const GemmShards& shards, GemmOperands operands,
                                       const IsComputed& is_computed, bool collects,
                                       const Machine& machine) {
    std::vector<SharedOperand> sent = shared_operands(shards, operands);
    std::erase_if(sent, [&](const SharedOperand& each) { return !is_computed(*each.stored); });
    MeshTraffic out(machine);
    for (const SharedOperand& each : sent) {
        if (each.replicated)
            out.broadcast(each.stored->address, each.stored->size(), shards.meshes);
    }
    for (Count position = shards.meshes - 1; position > 0; --position) {
        for (const SharedOperand& each : sent) {
            if (!each.replicated) out.move(0, position, each.parts[position - 1]);
        }
    }
    std::vector<Stage> stages = shard_stages(shards, operands, machine);
    if (!out.empty()) stages.insert(stages.begin(), {"send", out.finish()});

    MeshTraffic back(machine);
    Count position = 0;
    for (const Move& part : result_parts(shards, operands.c)) back.move(++position, 0, part);
    if (collects && !back.empty()) stages.push_back({"collect", back.finish()});
    return stages;
}

/// Prices the ways in which the meshes can share one GEMM.
class ShardSearch {
public:
    struct Way {
        GemmShards shards;
        std::vector<GemmCandidate> tilings;
        GemmSharding priced;
    };

    ShardSearch(Compilation& compilation, const GemmJob& job, const GemmProblem& problem)
        : compilation_(compilation),
          machine_(compilation.machine()),
          job_(job),
          problem_(problem) {}

    /// Refuses an axis that cannot be cut, with the reason, or that cannot take under `limit`.
    Way price(ShardAxis axis, std::optional<Cycles> limit = std::nullopt) {
        if (axis == ShardAxis::none) {
            const std::vector<GemmCandidate>& tilings =
                compilation_.tilings(problem_, job_.epilogue);
            const GemmCandidate& best = tilings.front();
            return {{axis, 1, problem_, problem_, best.tiling, job_.epilogue},
                    tilings,
                    {axis, 1, best.predicted, best.program}};
        }
        require_cuttable(axis);
        Way way{{axis, interlink::mesh_count(machine_), problem_}};
        GemmShards& shards = way.shards;
        shards.shard = shard_problem(problem_, axis, shards.meshes, machine_);
        if (shards.shard == problem_) refuse("its {} is a single block", name(axis));
        shards.epilogue = job_.epilogue;
        way.tilings = axis == ShardAxis::k ? tilings_for_sums(shards.shard)
                                           : compilation_.tilings(shards.shard, job_.epilogue);
        shards.tiling = way.tilings.front().tiling;
        shards.meshes = meshes_with_work(shards, machine_);
        if (shards.meshes == 1) refuse("one tile covers its {}", name(axis));
        if (axis == ShardAxis::k) require_few_panels(way, limit);
        Program program = program_of(shards);
        check_remote_drains(program, machine_);
        way.priced = {axis, shards.meshes, predict(program, machine_).figures.cycles,
                      std::move(program)};
        return way;
    }

private:
    void require_cuttable(ShardAxis axis) const {
        if (problem_.on_chip != GemmProblem::OnChip{})
            refuse("a tensor of it is placed in the first mesh's staging store");
        if (problem_.c_strip_rows > 0 || job_.zero_lead) refuse("it writes an image in strips");
        if (axis != ShardAxis::n && (job_.read_a || !problem_.taps.empty()))
            refuse("the rows of a convolution's input overlap, so only n can be cut");
    }

    /// Each panel is priced on its own, so a way with many is first held against a bound.
    void require_few_panels(const Way& way, std::optional<Cycles> limit) const {
        const Count panels = panel_count(way.shards, machine_);
        if (panels > kMostPanels) {
            refuse("its tiles would fill the clusters {} times, and the limit is {}",
                   grouped(panels), kMostPanels);
        }
        const Count elements = checked_mul(checked_mul(problem_.batch, problem_.m), problem_.n);
        const Count beats = machine_.subtile_bytes(NumberFormat::fp32).count() /
                            kWordBytes.count() *
                            (elements / (machine_.cluster.subtile * machine_.cluster.subtile));
        if (panels > 1 && limit && way.tilings.front().predicted + Cycles(beats) > *limit)
            refuse("a shard and the beats of its sums take longer than another way");
    }

    /// Each tile must stay in a cluster's accumulator until the meshes have summed it.
    std::vector<GemmCandidate> tilings_for_sums(const GemmProblem& shard) {
        const CompileOptions& options = compilation_.options();
        GemmPins pins = options.pins;
        if (pins.split.value_or(1) != 1 || pins.multicast.value_or(1) != 1 ||
            pins.resident.value_or(0) != 0) {
            refuse("that does not go with --split-k, --multicast or --resident");
        }
        pins.split = pins.multicast = pins.cross = 1;
        pins.resident = 0;
        const std::string key =
            "along k " + (job_.epilogue != nullptr ? job_.epilogue->name() : std::string());
        for (const GemmChoice& known : *options.searches) {
            if (known.problem == shard && known.name == key) return known.candidates;
        }
        options.searches->push_back(
            {key, shard, search_gemm(shard, machine_, pins, options.candidates, job_.epilogue)});
        return options.searches->back().candidates;
    }

    [[nodiscard]] Program program_of(const GemmShards& shards) const {
        GemmOperands operands = whole_operands(shards, machine_);
        Program program{.name = fmt::format("gemm --shard {}", name(shards.axis))};
        Allocator allocator(machine_);
        std::vector<Count> computed;
        Bytes end(compilation_.first_free_address());
        const auto place = [&](const char* tensor, Stored& stored, bool is_computed) {
            stored.address = allocator.allocate(tensor, stored.size());
            program.tensors.push_back({tensor, stored.address, stored.size()});
            if (is_computed) computed.push_back(stored.address);
            end += Bytes(aligned_address(stored.size().count(), machine_)) *
                   (is_computed ? kBuffersOfRelayout : 1);
        };
        const auto written = [&](std::optional<TensorId> id) {
            return id && compilation_.written(*id);
        };
        place("a", operands.a, written(job_.a));
        place("w", operands.w, written(job_.w));
        place("c", operands.c, false);
        if (operands.bias) place("bias", *operands.bias, written(job_.bias));
        if (operands.residual) place("residual", *operands.residual, written(job_.residual));

        const bool collects =
            shards.axis != ShardAxis::k && !is_left_for_host(compilation_, job_.c);
        if ((collects || !computed.empty()) && end > interlink::kRemoteMoveReach) {
            refuse("its tensors may lie past {}, where no mesh's mover writes to another",
                   binary_size(interlink::kRemoteMoveReach));
        }
        const auto is_computed = [&](const Stored& stored) {
            return std::ranges::count(computed, stored.address) > 0;
        };
        program.stages = stages_with_traffic(shards, operands, is_computed, collects, machine_);
        for (Stage& stage : program.stages) stage.name = stage.name.empty() ? "gemm" : stage.name;
        number_instructions(program);
        return program;
    }

    Compilation& compilation_;
    const Machine& machine_;
    const GemmJob& job_;
    const GemmProblem& problem_;
};

/// The quickest first; of equals, the one that comes first in ShardAxis.
std::vector<ShardSearch::Way> ways_to_shard(Compilation& compilation, ShardSearch& search,
                                            const std::string& title) {
    const std::optional<ShardAxis> pinned = compilation.options().pins.shard;
    const bool lists_all = compilation.options().candidates > 1;
    std::vector<ShardSearch::Way> ways;
    std::optional<Cycles> best;
    for (const ShardAxis axis : {ShardAxis::none, ShardAxis::m, ShardAxis::n, ShardAxis::k}) {
        if (axis != pinned.value_or(axis)) continue;
        try {
            const Cycles predicted =
                ways.emplace_back(search.price(axis, lists_all ? std::nullopt : best))
                    .priced.predicted;
            best = std::min(best.value_or(predicted), predicted);
        } catch (const InputError& error) {
            if (!pinned || axis == ShardAxis::none) continue;
            if (compilation.calls().size() == 1)
                refuse("--shard {}: {}; choose another, or leave it out", name(axis), error.what());
            compilation.note(fmt::format("{} cannot be sharded along {}, since {}", excerpt(title),
                                         name(axis), error.what()));
        }
    }
    // Where nothing can be priced, this gives the reason.
    if (ways.empty()) ways.push_back(search.price(ShardAxis::none));
    std::ranges::stable_sort(ways, {}, [](const auto& way) { return way.priced.predicted; });
    return ways;
}

/// A mesh holds its shard of an operand in the first shard's place. Where that place is part of
/// another operand too, as in x x^T, the mover first gives the one that is cut a buffer of its own.
void separate_operands(Compilation& compilation, const GemmJob& job, const GemmShards& shards,
                       GemmOperands& operands) {
    const std::vector<SharedOperand> shared = shared_operands(shards, operands);
    MeshTraffic copies(compilation.machine());
    for (const SharedOperand& operand : shared) {
        Stored& stored = *operand.stored;
        const auto overlaps = [&](const SharedOperand& each) {
            const Stored& other = *each.stored;
            return &other != &stored && other.address < stored.address + stored.size().count() &&
                   stored.address < other.address + other.size().count();
        };
        if (operand.replicated || std::ranges::none_of(shared, overlaps)) continue;
        const Count address =
            compilation.scratch(compilation.call().name + ".operand", stored.layout, stored.format)
                .address;
        copies.move(0, 0, contiguous_move(stored.address, address, stored.size()));
        stored.address = address;
    }
    if (!copies.empty()) add_gemm_stages(compilation, job, {{"copy", copies.finish()}});
}

}  // namespace

std::string_view name(ShardAxis axis) {
    switch (axis) {
        case ShardAxis::none: return "none";
        case ShardAxis::m: return "m";
        case ShardAxis::n: return "n";
        case ShardAxis::k: return "k";
    }
    unknown_kind();
}

GemmShards choose_shards(Compilation& compilation, const GemmJob& job, const GemmProblem& problem) {
    const Machine& machine = compilation.machine();
    if (interlink::mesh_count(machine) == 1) {
        if (const ShardAxis axis = compilation.options().pins.shard.value_or(ShardAxis::none);
            axis != ShardAxis::none) {
            refuse("--shard {}: {} has no linked meshes; use kohakutpu-4, or leave it out",
                   name(axis), machine.name);
        }
        return {.tiling = compilation.choose_tiling(problem, job.epilogue, job.part)};
    }
    const std::string title = compilation.call().name + (job.part.empty() ? "" : "." + job.part);
    ShardSearch search(compilation, job, problem);
    std::vector<ShardSearch::Way> ways = ways_to_shard(compilation, search, title);
    ShardSearch::Way& best = ways.front();
    GemmChoice choice{title, problem, std::move(best.tilings)};
    for (ShardSearch::Way& way : ways) choice.shardings.push_back(std::move(way.priced));
    compilation.record(std::move(choice));
    return best.shards;
}

void lower_shards(Compilation& compilation, const GemmJob& job, const GemmShards& shards,
                  GemmOperands operands) {
    separate_operands(compilation, job, shards, operands);
    const auto is_computed = [&](const Stored& stored) {
        return !is_supplied(compilation, stored);
    };
    for (const SharedOperand& operand : shared_operands(shards, operands)) {
        if (is_computed(*operand.stored)) continue;
        Count position = 0;
        for (const Move& part : operand.parts) upload_part(compilation, ++position, part);
    }
    const bool stays = is_left_for_host(compilation, job.c);
    add_gemm_stages(
        compilation, job,
        stages_with_traffic(shards, operands, is_computed, !stays, compilation.machine()));
    if (!stays) return;
    Count position = 0;
    for (const Move& part : result_parts(shards, operands.c))
        download_part(compilation, ++position, part);
}

}  // namespace tpusim
