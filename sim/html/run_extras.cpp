#include "sim/html/run_extras.hpp"

#include <algorithm>
#include <numeric>

#include "isa/formats/text/named_instructions.hpp"
#include "isa/machine/chip_network.hpp"
#include "isa/machine/interlink.hpp"
#include "isa/program/exchange_plan.hpp"
#include "sim/html/overview.hpp"

namespace tpusim::html {
namespace {

/// For the whole machine, in a cycle. The arrays' are for the program's fastest format.
Json roofs_json(const Program& program, const Machine& machine) {
    const Count meshes = interlink::mesh_count(machine);
    const auto clusters = static_cast<double>(machine.cluster_count() * meshes);
    double peak = 0;
    double sustained = 0;
    for (const Stage& stage : program.stages) {
        for_each_instruction(stage, [&](const Instruction& instruction) {
            const auto* gemm = std::get_if<Gemm>(&instruction.operation);
            if (gemm == nullptr) return;
            peak = std::max(peak, machine.peak_macs_per_cycle(gemm->array_format()));
            sustained = std::max(sustained, machine.sustained_macs_per_cycle(
                                                gemm->array_format(), machine.cluster_count()));
        });
    }
    return Json::object()
        .set("array", peak * clusters)
        .set("sustained", sustained * clusters)
        .set("vector", machine.vector.lanes * machine.vector_core_count() * meshes)
        .set("gmem", machine.peak_gmem_bandwidth() * static_cast<double>(meshes));
}

Json cells_json(const Layout& layout) {
    constexpr std::array kNames = {"", "cluster", "vector", "port"};
    Json rows = Json::array();
    for (int y = 0; y < layout.height(); ++y) {
        Json row = Json::array();
        for (int x = 0; x < layout.width(); ++x) {
            row.push(kNames[static_cast<std::size_t>(layout.at({x, y}))]);
        }
        rows.push(std::move(row));
    }
    return rows;
}

Json tiles_json(const TileNetwork& tiles) {
    const auto places = [](const std::vector<Coord>& all) {
        Json json = Json::array();
        for (const Coord tile : all) json.push(Json::object().set("x", tile.x).set("y", tile.y));
        return json;
    };
    Json json = Json::object().set("columns", tiles.grid.columns).set("rows", tiles.grid.rows);
    json.set("planes", std::ssize(tiles.planes));
    return json.set("cores", places(tiles.cores)).set("memories", places(tiles.memories));
}

Json chips_json(const Findings& findings) {
    Json json = Json::object().set("text", chips_text(findings.machine));
    json.set("count", findings.machine.chips.count);
    if (findings.simulation) json.set("simulated", findings.simulation->chips_simulated);
    return json;
}

Json cycles_by_cause(const ByCause& cycles, Count units) {
    Json list = Json::array();
    for (const CauseDeclaration& each : causes()) list.push(cycles[each.cause].count() / units);
    return list;
}

/// For each stage, the instructions that are charged with most cycles.
Json instructions_json(const Findings& findings) {
    const std::vector<StageFigures>& predicted = findings.prediction.figures.stages;
    const std::size_t most = std::clamp<std::size_t>(4000 / (predicted.size() + 1), 2, 100);
    const std::size_t simulated = findings.divergence ? predicted.size() : 0;
    NamedInstructions named(findings.program);
    Json stages = Json::array();
    for (std::size_t i = 0; i < predicted.size(); ++i) {
        const auto& best = (i < simulated ? findings.best().stages[i] : predicted[i]).instructions;
        std::vector<int> ids(best.size());
        std::iota(ids.begin(), ids.end(), 0);
        std::erase_if(ids, [&](int id) { return best[id].cycles.total() <= 0_cy; });
        std::ranges::stable_sort(
            ids, [&](int a, int b) { return best[a].cycles.total() > best[b].cycles.total(); });
        // An exchange charges every unit alike.
        const Count units =
            is_exchange(findings.program.stages[i])
                ? findings.machine.cluster_count() + findings.machine.vector_core_count()
                : 1;
        const Count charged = std::ssize(ids);
        ids.resize(std::min(ids.size(), most));
        Json list = Json::array();
        for (const int id : ids) {
            Json json = Json::object().set("id", id).set("executions", best[id].executions);
            json.set("text", named.text(findings.program.stages[i], id));
            json.set("predicted", cycles_by_cause(predicted[i].instructions[id].cycles, units));
            if (i < simulated) json.set("simulated", cycles_by_cause(best[id].cycles, units));
            list.push(std::move(json));
        }
        stages.push(Json::object().set("charged", charged).set("most", std::move(list)));
    }
    return stages;
}

}  // namespace

Json run_extras(const Findings& findings, const Overview* overview) {
    Json json = Json::object().set("roofs", roofs_json(findings.program, findings.machine));
    json.set("gmem_bytes", findings.machine.gmem.size);
    json.set("decode_steps", findings.program.serving.decode_steps);
    if (findings.machine.chips.count > 1) json.set("chips", chips_json(findings));
    json.set("meshes", interlink::mesh_count(findings.machine));
    json.set("instructions", instructions_json(findings));
    if (findings.machine.core().placed_units)
        json.set("cells", cells_json(findings.machine.layout));
    if (!findings.machine.tiles.cores.empty())
        json.set("tiles", tiles_json(findings.machine.tiles));
    if (overview != nullptr) {
        json.set("timeline", overview->timeline_json()).set("links", overview->links_json());
    }
    return json;
}

}  // namespace tpusim::html
