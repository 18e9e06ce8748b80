#include "workloads/relayout/sharded.hpp"

#include <algorithm>
#include <limits>

#include "isa/base/text.hpp"
#include "isa/machine/interlink.hpp"
#include "workloads/meshes/host_side.hpp"
#include "workloads/meshes/traffic.hpp"
#include "workloads/relayout/route.hpp"

namespace tpusim {
namespace {

/// The words of a sharded relayout, by the mesh that they start on and the one that they end on.
class ShardedWords {
public:
    ShardedWords(const ShardedRelayout& sharded, std::size_t result_axis, const Machine& machine)
        : move_(sharded.move),
          meshes_(sharded.relayout.sharding.meshes),
          source_loop_(loop_of(sharded.relayout.permutation, sharded.relayout.sharding.axis)),
          result_loop_(loop_of(sharded.relayout.permutation, result_axis)),
          machine_(machine) {}

    /// One mesh's shard, from its place to the same place.
    [[nodiscard]] Move source_shard(Count mesh) const {
        Move shard = cut(move_, source_loop_, mesh);
        shard.to = shard.from;
        for (Move::Loop& loop : shard.loops) loop.to_stride = loop.from_stride;
        return shard;
    }
    [[nodiscard]] Move result_shard(Count mesh) const {
        const Move shard = cut(move_, result_loop_, mesh);
        return contiguous_move(shard.to, shard.to, shard.bytes());
    }

    /// `spare` is a buffer like the result, for the route that takes a second pass.
    [[nodiscard]] std::vector<Round> rounds(const credits::RouteOffer& offer, Count spare) const {
        const Count detour = offer.route == credits::Route::in_place ? 0 : spare - move_.to;
        MeshTraffic permuting(machine_);
        MeshTraffic homing(machine_);
        for (Count from = 0; from < meshes_; ++from) {
            // Each starts with another receiver, and ends with itself while its words land.
            for (Count step = 1; step <= meshes_; ++step) {
                const Count to = (from + step) % meshes_;
                if (source_loop_ == result_loop_ && to != from) continue;
                Move words = cut(move_, source_loop_, from);
                if (source_loop_ != result_loop_) words = cut(words, result_loop_, to);
                words.to += detour;
                permuting.move(from, to, words, offer.side);
            }
            Move home = result_shard(from);
            home.from += detour;
            homing.move(from, from, home);
        }
        if (detour == 0) return {permuting.finish()};
        return {permuting.finish(), homing.finish()};
    }

private:
    static std::size_t loop_of(const credits::Permutation& permutation, std::size_t axis) {
        return permutation.order.end() - std::ranges::find(permutation.order, axis) - 1;
    }

    [[nodiscard]] Move cut(Move move, std::size_t level, Count mesh) const {
        Move::Loop& loop = move.loops[level];
        for (Count before = 0; before < mesh; ++before) {
            const Count length = credits::shard_length(loop.size, meshes_, before);
            move.from += length * loop.from_stride;
            move.to += length * loop.to_stride;
        }
        loop.size = credits::shard_length(loop.size, meshes_, mesh);
        return move;
    }

    Move move_;
    Count meshes_;
    std::size_t source_loop_;
    std::size_t result_loop_;
    const Machine& machine_;
};

credits::RelayoutPlan plan_over_links(const Compilation& compilation,
                                      const credits::Relayout& relayout) {
    const credits::Forced& forced = compilation.options().route;
    if (forced.route == credits::Route::through_staging) {
        refuse(
            "--route staging: a move does not arrive in another mesh's staging store; use in-place "
            "or gmem");
    }
    const credits::Mover mover{.buffer = Bytes(std::numeric_limits<Count>::max()),
                               .word = kWordBytes,
                               .keeps_source = true};
    return credits::plan_relayout(relayout, mover, credit_rates(compilation.machine()), forced);
}

Program program_of_rounds(const std::vector<Round>& rounds) {
    Program program;
    for (const Round& round : rounds)
        program.stages.push_back({fmt::format("stage {}", program.stages.size() + 1), round});
    return program;
}

}  // namespace

void lower_sharded_relayout(Compilation& compilation, const ShardedRelayout& sharded) {
    const Machine& machine = compilation.machine();
    const Count meshes = sharded.relayout.sharding.meshes;
    const credits::RelayoutPlan plan = plan_over_links(compilation, sharded.relayout);
    const credits::RouteOffer chosen = plan.chosen.value_or(credits::RouteOffer{});
    const Count spare = buffer_of_route(compilation, sharded.tensor, chosen, plan.bytes);
    if (Bytes(compilation.first_free_address()) > interlink::kRemoteMoveReach) {
        refuse("its buffers end past {}, where no mesh's mover writes to another; use smaller dims",
               binary_size(interlink::kRemoteMoveReach));
    }
    const ShardedWords words(sharded, plan.links.result_axis, machine);
    const auto add_stage = [&](Round round, const std::string& part) {
        compilation.add_stage(std::move(round), fmt::format("move.{}{}", sharded.tensor, part));
    };

    MeshTraffic out(machine);
    for (Count mesh = meshes - 1; mesh > 0; --mesh) {
        const Move shard = words.source_shard(mesh);
        sharded.supplied ? upload_part(compilation, mesh, shard) : out.move(0, mesh, shard);
    }
    if (!out.empty()) add_stage(out.finish(), ".send");

    RelayoutChoice choice{sharded.tensor, plan.bytes, {}, meshes, plan.links};
    for (const credits::RouteOffer& offer : plan.offers) {
        if (!offer.obstacle.empty()) continue;
        const bool taken = offer.route == chosen.route && offer.side == chosen.side;
        const std::vector<Round> rounds = words.rounds(offer, spare);
        choice.routes.push_back({offer, program_of_rounds(rounds), taken});
        for (std::size_t i = 0; taken && i < rounds.size(); ++i)
            add_stage(rounds[i], rounds.size() > 1 ? fmt::format(".{}", i + 1) : "");
    }
    record_routes(compilation, std::move(choice));

    const bool stays = is_left_for_host(compilation, compilation.call().output);
    MeshTraffic back(machine);
    for (Count mesh = 1; mesh < meshes; ++mesh) {
        const Move shard = words.result_shard(mesh);
        stays ? download_part(compilation, mesh, shard) : back.move(mesh, 0, shard);
    }
    if (!back.empty()) add_stage(back.finish(), ".collect");
}

}  // namespace tpusim
