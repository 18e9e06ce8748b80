#include "analytic/mapping/explain.hpp"
#include "analytic/mapping/nest.hpp"
#include "analytic/mapping/notes.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/versions.hpp"
#include "sim/report/mapping_report.hpp"

namespace tpusim {
namespace {

Json& set_traffic(Json& json, const mapping::Traffic& traffic) {
    return json.set("arrivals", traffic.arrivals)
        .set("reads", traffic.reads)
        .set("fills", traffic.fills)
        .set("updates", traffic.updates);
}

Json access_json(const mapping::Study& study, const mapping::Access& access) {
    Json total = Json::object();
    set_traffic(total, access.total)
        .set("temporal_reductions", access.temporal_reductions)
        .set("spatial_reductions", access.spatial_reductions);
    Json json = Json::object();
    json.set("level", study.architecture.levels[access.level].name)
        .set("tensor", study.problem.tensors[access.tensor].name)
        .set("instances", access.instances)
        .set("tile_size", access.tile_size)
        .set("partition_size", access.partition_size);
    return set_traffic(json, access.each)
        .set("multicast", access.multicast)
        .set("mean_multicast", access.mean_multicast)
        .set("energy_pj", access.energy_pj)
        .set("total", std::move(total));
}

Json derivations_json(const std::vector<mapping::Derivation>& figures) {
    Json json = Json::object();
    for (const mapping::Derivation& figure : figures) {
        json.set(figure.figure, join(figure.steps, " "));
    }
    return json;
}

Json demand_json(const mapping::Architecture& architecture, const mapping::Demand& demand) {
    using mapping::Resource;
    const bool is_compute = demand.resource == Resource::compute;
    return Json::object()
        .set("level",
             is_compute ? architecture.multiplier.name : architecture.levels[demand.level].name)
        .set("resource", is_compute                            ? "compute"
                         : demand.resource == Resource::reads  ? "reads"
                         : demand.resource == Resource::writes ? "writes"
                                                               : "shared")
        .set("amount", demand.amount)
        .set("per_cycle", demand.rate)
        .set("cycles", demand.cycles);
}

Json mapping_levels_json(const mapping::Study& study) {
    const mapping::Nest nest = mapping::resolve(study.problem, study.mapping);
    Json levels = Json::array();
    for (std::size_t i = 0; i < study.architecture.levels.size(); ++i) {
        const auto usable = mapping::usable_capacity(study.architecture.levels[i]);
        levels.push(Json::object()
                        .set("level", study.architecture.levels[i].name)
                        .set("occupied", mapping::occupied_capacity(study, nest, i))
                        .set("usable", usable ? Json(*usable) : Json()));
    }
    return levels;
}

}  // namespace

Json mapping_json(const mapping::Study& study, const mapping::Evaluation& result, bool explained) {
    Json accesses = Json::array();
    for (const mapping::Access& access : result.accesses) {
        Json row = access_json(study, access);
        if (explained)
            row.set("explain", derivations_json(mapping::explain(study, result, access)));
        accesses.push(std::move(row));
    }
    Json demands = Json::array();
    for (const mapping::Demand& demand : result.demands) {
        demands.push(demand_json(study.architecture, demand));
    }
    Json notes = Json::array();
    for (const std::string& note : mapping::notes_on(study, result)) notes.push(note);
    const std::optional<double> cycle_ns = study.architecture.cycle_ns;
    return Json::object()
        .set("schema", kReportSchema)
        .set("computes", result.computes)
        .set("additions", result.additions)
        .set("cycles", result.cycles())
        .set("time_ns", cycle_ns ? Json(*cycle_ns * result.cycles().real()) : Json())
        .set("limit", demand_json(study.architecture, result.limit))
        .set("multipliers_used", result.multipliers_used)
        .set("multipliers_installed", result.multipliers_installed)
        .set("utilization", result.utilization)
        .set("energy_pj", result.energy_pj)
        .set("compute_energy_pj", result.compute_energy_pj)
        .set("unit", study.architecture.unit)
        .set("levels", mapping_levels_json(study))
        .set("demands", std::move(demands))
        .set("accesses", std::move(accesses))
        .set("notes", std::move(notes));
}

}  // namespace tpusim
