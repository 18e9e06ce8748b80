#include "isa/program/meshes.hpp"

#include <algorithm>

#include "isa/formats/schema.hpp"

namespace tpusim {
namespace {

/// Puts values in for the first indices after the wave, and moves the later ones down.
class IndexBinder {
public:
    explicit IndexBinder(const std::vector<Count>& values) : values_(values) {}

    void bind(Affine& value) const {
        Affine bound = value.constant();
        for (std::size_t i = 0; i < value.coefficients().size(); ++i) {
            const bool given = i >= kFirstGridIndex && i < kFirstGridIndex + values_.size();
            const Affine index = given ? Affine(values_[i - kFirstGridIndex])
                                       : Affine::index(i == kWaveIndex ? i : i - values_.size());
            bound = bound + index * value.coefficient(i);
        }
        value = std::move(bound);
    }
    void bind(Place& place) const {
        bind(place.base);
        bind(place.turn);
    }
    void bind(Node& node) const { bind(node.content); }
    void bind(Instruction& instruction) const { bind(instruction.operation); }
    void bind(Body& body) const {
        for (Node& node : body) bind(node);
    }
    void bind(std::optional<Destination>& destination) const {
        if (destination) bind(*destination);
    }
    template <typename... Kinds>
    void bind(std::variant<Kinds...>& choice) const {
        std::visit([this](auto& kind) { this->bind(kind); }, choice);
    }
    /// Any other field holds no index.
    template <typename T>
    void bind(T& field) const {
        if constexpr (schema::IsRecord<T>) {
            schema::for_each_member<T>([&](const auto& member) { bind(field.*member.pointer); });
        }
    }

private:
    const std::vector<Count>& values_;
};

void unroll_into(std::vector<DispatchStep>& flat, const std::vector<DispatchStep>& steps,
                 std::vector<Count>& indices) {
    for (const DispatchStep& step : steps) {
        const auto* loop = std::get_if<StepLoop>(&step);
        if (loop == nullptr) {
            IndexBinder(indices).bind(flat.emplace_back(step));
            continue;
        }
        for (Count trip = 0; trip < loop->trips; ++trip) {
            indices.push_back(trip);
            unroll_into(flat, loop->steps, indices);
            indices.pop_back();
        }
    }
}

}  // namespace

std::vector<Count> meshes_of(const Stage& stage, const Machine& machine) {
    std::vector<Count> meshes;
    if (has_scripts(stage)) {
        for (const MeshScript& script : std::get<Round>(stage.work).scripts) {
            meshes.push_back(script.mesh);
        }
        return meshes;
    }
    const auto first = machine.interlink.chain.begin();
    if (stage.chips == ChipRange{} || !interlink::is_linked(machine)) return {*first};
    return {first + stage.chips.first,
            first + stage.chips.first + stage.chips.size(interlink::mesh_count(machine))};
}

void run_on_meshes(Stage& stage, Count first_position, Count count) {
    stage.chips = {first_position, count};
}

bool has_scripts(const Stage& stage) {
    const auto* round = std::get_if<Round>(&stage.work);
    return round != nullptr && !round->scripts.empty();
}

const std::vector<DispatchStep>& steps_on(const Round& round, Count mesh) {
    const auto script = std::ranges::find(round.scripts, mesh, &MeshScript::mesh);
    return script == round.scripts.end() ? round.steps : script->steps;
}

std::vector<DispatchStep> unrolled_steps(const std::vector<DispatchStep>& steps) {
    std::vector<DispatchStep> flat;
    std::vector<Count> indices;
    unroll_into(flat, steps, indices);
    return flat;
}

std::optional<Count> far_mesh(const Destination& destination) {
    if (const auto* transfer = std::get_if<Transfer>(&destination)) return transfer->mesh;
    const auto& window = std::get<Window>(destination);
    if (!window.far_port) return std::nullopt;
    return interlink::mesh_of(window.address.constant());
}

const Destination* destination_of(const Instruction& instruction) {
    if (const auto* drain = std::get_if<Drain>(&instruction.operation)) return &drain->to;
    const auto* gemm = std::get_if<Gemm>(&instruction.operation);
    return gemm != nullptr && gemm->emit ? &*gemm->emit : nullptr;
}

}  // namespace tpusim
