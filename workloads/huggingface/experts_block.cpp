#include "workloads/experts/dispatch.hpp"
#include "workloads/experts/routing.hpp"
#include "workloads/experts/shares.hpp"
#include "workloads/huggingface/blocks.hpp"
#include "workloads/huggingface/share.hpp"

namespace tpusim::hf {
namespace {

/// How the rows of one chip travel to the experts of other replicas. Every message has the size of
/// the largest, as no address can depend on data.
struct Dispatch {
    Dispatch(const RoutingProblem& problem, const ExpertShare& share) {
        const Count sent = SlotRange(problem.pairs() / share.replicas, share.in_group, 0).count;
        const Count most = std::max(sent, Routing(problem, problem.busiest()).slots);
        // With fewer rows than replicas, a chip reaches only some of them.
        for (Count divisor = 2; divisor <= share.replicas; ++divisor) {
            if (share.replicas % divisor == 0 && (divisor <= most || peers == 1)) peers = divisor;
        }
        apart = share.replicas / peers;
        rows_each = ceil_div(most, peers);
    }
    [[nodiscard]] Count rows() const { return checked_mul(peers, rows_each); }

    Count peers = 1;
    /// In replicas.
    Count apart = 1;
    Count rows_each = 1;
};

/// The whole's number of the expert of each slot of one replica.
std::vector<Count> routes_of_replica(const RoutingProblem& problem, const ExpertShare& share,
                                     const Split& split, Count replica) {
    std::vector<Count> routes(problem.pairs() / share.replicas);
    const auto expert = [&](Count of_replica, Count number, Count local) {
        return share.experts.index({of_replica * split.tensor + number * share.ranks, split},
                                   local);
    };
    const Dispatch dispatch(problem, share);
    const std::vector<Count> received = Routing::padded(problem, dispatch.rows()).expert_by_slot();
    for (Count number = 0; number < share.in_group; ++number) {
        if (share.replicas == 1) {
            const Routing routing(problem, number);
            Count slot = routing.first_slot;
            for (const Count local : routing.expert_by_slot())
                routes[slot++] = expert(replica, number, local);
            continue;
        }
        const SlotRange slots(std::ssize(routes), share.in_group, number);
        const Count own = replica % share.replicas;
        for (Count row = 0; row < slots.count; ++row) {
            const Count peer = own % dispatch.apart + row / dispatch.rows_each * dispatch.apart;
            const Count landed =
                own / dispatch.apart * dispatch.rows_each + row % dispatch.rows_each;
            routes[slots.first + row] = expert(peer, number, received[landed]);
        }
    }
    return routes;
}

/// Tokens of later micro-batches, which are not checked, take the first expert.
std::vector<Count> routes_of_whole(const RoutingProblem& problem, const ExpertShare& share,
                                   const Split& split, const HeldAxis& tokens) {
    std::vector<Count> routes(checked_mul(tokens.whole, problem.top_k));
    for (Count replica = 0; replica < split.data; ++replica) {
        const std::vector<Count> own = routes_of_replica(problem, share, split, replica);
        for (Count slot = 0; slot < std::ssize(own); ++slot) {
            const Count token = tokens.index({replica * split.tensor, split}, slot % tokens.held);
            if (token != kPaddingIndex)
                routes[slot / tokens.held * tokens.whole + token] = own[slot];
        }
    }
    return routes;
}

void shard_experts(PassWriter& writer, const ExpertShare& share, Count width) {
    const HeldAxis both = joined({share.hidden, share.hidden});
    writer.shard_operand("gate_up", {share.experts, both, whole_axis(width)});
    writer.shard_operand("down", {share.experts, whole_axis(width), share.hidden});
    writer.shard_operand("bias", {share.experts, joined({both, held_once(width, share.ranks)})});
}

}  // namespace

TensorId routed_experts(PassWriter& writer, const LayerConfig& layer, TensorId x, TensorId logits) {
    const Pass& pass = writer.pass();
    const MlpConfig& mlp = layer.mlp.value();
    const Split split = pass.split;
    const ExpertShare share(mlp, split);
    const RoutingProblem problem{checked_mul(pass.rows(), share.replicas),
                                 mlp.top_k,
                                 mlp.experts,
                                 share.held,
                                 pass.routing == "balanced",
                                 pass.seed};
    writer.set_routes("experts", [=, tokens = writer.sequences(pass.tokens)] {
        return routes_of_whole(problem, share, split, tokens);
    });
    CallRequest request{
        .kernel = "experts",
        .name = "experts",
        .inputs = {{"x", x}, {"logits", logits}},
        .dims = {{"hidden", share.hidden.held}, {"top_k", mlp.top_k}, {"seed", pass.seed}},
        .settings = {{"routing", pass.routing},
                     {"activation", mlp.activation},
                     {"bias", mlp.bias ? "yes" : "no"}},
        .quantised = layer.quantised.experts};
    if (split.expert > 1) request.dims["held"] = share.held;
    const auto call_of_shares = [&](const CallRequest& each) {
        const TensorId result = writer.call(each);
        set_shares(writer.last_call(), share.in_group, share.ranks);
        return result;
    };
    if (share.replicas == 1) {
        const TensorId routed = call_of_shares(request);
        shard_experts(writer, share, writer.width(x));
        return writer.partial(routed);
    }
    const Dispatch dispatch(problem, share);
    const auto exchange = [&](TensorId rows) {
        return writer.collective("all_to_all", rows, dispatch.peers, dispatch.apart * split.tensor);
    };
    request.kernel = "expert_mlps";
    request.inputs = {{"x", exchange(call_of_shares(
                                {.kernel = "dispatch",
                                 .name = "dispatch",
                                 .inputs = {{"x", x}},
                                 .dims = {{"rows", dispatch.rows()}, {"top_k", mlp.top_k}}}))}};
    request.dims.insert({{"tokens", problem.tokens}, {"experts", mlp.experts}});
    const TensorId results = writer.call(request);
    shard_experts(writer, share, writer.width(x));
    return writer.partial(call_of_shares({.kernel = "combine",
                                          .name = "combine",
                                          .inputs = {{"x", exchange(results)}, {"logits", logits}},
                                          .dims = {{"top_k", mlp.top_k}}}));
}

}  // namespace tpusim::hf
