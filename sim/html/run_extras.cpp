#include "sim/html/run_extras.hpp"

#include "sim/html/overview.hpp"

namespace tpusim::html {
namespace {

/// For the whole machine, in a cycle. The arrays' are for the program's fastest format.
Json roofs_json(const Program& program, const Machine& machine) {
    const auto clusters = static_cast<double>(machine.cluster_count());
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
        .set("vector", machine.vector.lanes * machine.vector_core_count())
        .set("gmem", machine.peak_gmem_bandwidth());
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

}  // namespace

Json run_extras(const Findings& findings, const Overview* overview) {
    Json json = Json::object().set("roofs", roofs_json(findings.program, findings.machine));
    json.set("gmem_bytes", findings.machine.gmem.size);
    json.set("decode_steps", findings.program.serving.decode_steps);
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
