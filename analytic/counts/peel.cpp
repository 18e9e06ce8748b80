#include "analytic/counts/peel.hpp"

#include <algorithm>

namespace tpusim {
namespace {

/// Rewrites what a loop's body says, for an index that starts one trip later.
struct NextTrip {
    std::size_t position;

    void operator()(Affine& value) const { value = value + value.coefficient(position); }
    void operator()(Place& place) const { each(place.base, place.turn); }
    void operator()(Window& window) const { each(window.address); }
    void operator()(Transfer& transfer) const { each(transfer.offset); }
    void operator()(Destination& to) const { std::visit(*this, to); }
    void operator()(Fill& fill) const { each(fill.from, fill.to); }
    void operator()(Gemm& gemm) const {
        each(gemm.a, gemm.b, gemm.into, gemm.accumulate);
        if (gemm.emit) each(*gemm.emit);
    }
    void operator()(Drain& drain) const { each(drain.from, drain.to); }
    void operator()(VectorCode& /*code*/) const {}
    void operator()(DescriptorDimension& /*dimension*/) const {}
    void operator()(DescriptorBase& descriptor) const { each(descriptor.base); }
    void operator()(VectorRun& run) const { each(run.takes, run.feeds); }
    void operator()(Instruction& instruction) const { std::visit(*this, instruction.operation); }
    void operator()(Loop& loop) const { each(loop.trips, loop.body); }
    void operator()(Body& body) const {
        for (Node& node : body) std::visit(*this, node.content);
    }

    template <typename... Parts>
    void each(Parts&... parts) const {
        ((*this)(parts), ...);
    }
};

Body peeled(const Body& body, std::size_t position, std::span<const Loop* const> loops) {
    Body result;
    for (const Node& node : body) {
        const auto* loop = std::get_if<Loop>(&node.content);
        if (loop == nullptr) {
            result.push_back(node);
            continue;
        }
        Loop rest{loop->index, loop->trips, peeled(loop->body, position + 1, loops)};
        if (std::ranges::find(loops, loop) != loops.end()) {
            result.push_back({Loop{rest.index, 1, rest.body}});
            rest.trips = rest.trips - 1;
            NextTrip{position}(rest.body);
        }
        result.push_back({std::move(rest)});
    }
    return result;
}

void renumber(Body& body, std::vector<int>& origins) {
    for (Node& node : body) {
        if (auto* loop = std::get_if<Loop>(&node.content)) {
            renumber(loop->body, origins);
            continue;
        }
        int& id = std::get<Instruction>(node.content).id;
        origins.push_back(id);
        id = static_cast<int>(origins.size()) - 1;
    }
}

}  // namespace

PeeledStage peel_first_trips(const Stage& stage, std::span<const Loop* const> loops) {
    PeeledStage result{stage, {}};
    const auto rewrite = [&](Body& copy, const Body& body, std::size_t position) {
        copy = peeled(body, position, loops);
        renumber(copy, result.origins);
    };
    if (const auto* grid = std::get_if<Grid>(&stage.work)) {
        Grid& copy = std::get<Grid>(result.stage.work);
        rewrite(copy.setup, grid->setup, kFirstGridIndex + grid->dimensions.size());
        rewrite(copy.body, grid->body, kFirstGridIndex + grid->dimensions.size());
        return result;
    }
    const std::vector<DispatchStep>& steps = std::get<Round>(stage.work).steps;
    std::vector<DispatchStep>& copies = std::get<Round>(result.stage.work).steps;
    for (std::size_t i = 0; i < steps.size(); ++i) {
        if (const auto* kick = std::get_if<Kick>(&steps[i])) {
            rewrite(std::get<Kick>(copies[i]).body, kick->body, kFirstGridIndex);
        }
    }
    return result;
}

}  // namespace tpusim
