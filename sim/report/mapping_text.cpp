#include <algorithm>

#include "analytic/mapping/explain.hpp"
#include "analytic/mapping/nest.hpp"
#include "analytic/mapping/notes.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "sim/report/mapping_report.hpp"
#include "sim/report/table.hpp"

namespace tpusim {
namespace {

using mapping::Access;
using mapping::Evaluation;
using mapping::Study;
/// "1,234.50", for the picojoules of a mapping.
std::string picojoules(double energy) {
    std::string text = fmt::format("{:.2f}", energy);
    for (std::size_t at = text.find('.'); at > 3; at -= 3) text.insert(at - 3, 1, ',');
    return text;
}

std::string mapping_summary(const Study& study, const Evaluation& result) {
    std::vector<std::string> bounds;
    bounds.reserve(study.problem.dimensions.size());
    for (const mapping::Dimension& dimension : study.problem.dimensions) {
        bounds.push_back(fmt::format("{}={}", dimension.name, dimension.bound));
    }
    const auto computes = static_cast<double>(result.computes);
    TableRows rows = {
        {"computes", fmt::format("{} multiply-accumulates, with {} additions",
                                 grouped(result.computes), grouped(result.additions))},
        {"cycles",
         fmt::format("{}, limited by {} (a throughput bound: no latency)", grouped(result.cycles()),
                     describe(result.limit, study.architecture))},
        {"utilisation",
         fmt::format("{:.1f}%: {:.5g} computes a cycle, on {} of {} multipliers",
                     100 * result.utilization, computes / result.cycles().real(),
                     grouped(result.multipliers_used), grouped(result.multipliers_installed))},
        {"energy", fmt::format("{} pJ, of which {} in the multipliers; {:.4g} pJ a compute",
                               picojoules(result.energy_pj), picojoules(result.compute_energy_pj),
                               result.energy_pj / computes)}};
    if (const auto cycle = study.architecture.cycle_ns) {
        rows.insert(rows.begin() + 2,
                    {"time", fmt::format("{}, at {:.4g} ns a cycle",
                                         duration_text(*cycle * result.cycles().real()), *cycle)});
    }
    return fmt::format("{}: {}\n{}", study.problem.name.empty() ? "problem" : study.problem.name,
                       join(bounds, " "), table_text(rows, "<<"));
}

std::string access_table(const Study& study, const Evaluation& result) {
    TableRows each = {{"level", "tensor", "instances", "tile", "partition", "reads", "fills",
                       "updates", "multicast"}};
    TableRows total = {
        {"level", "tensor", "reads", "fills", "updates", "adds here", "adds below", "energy (pJ)"}};
    for (const Access& access : result.accesses) {
        const std::string& level = study.architecture.levels[access.level].name;
        const std::string& tensor = study.problem.tensors[access.tensor].name;
        each.push_back({level, tensor, grouped(access.instances), grouped(access.tile_size),
                        grouped(access.partition_size), grouped(access.each.reads),
                        grouped(access.each.fills), grouped(access.each.updates),
                        grouped(access.multicast)});
        total.push_back({level, tensor, grouped(access.total.reads), grouped(access.total.fills),
                         grouped(access.total.updates), grouped(access.temporal_reductions),
                         grouped(access.spatial_reductions), picojoules(access.energy_pj)});
    }
    return "\nOne instance (the first), in elements\n" + table_text(each, "<<>>>>>>>") +
           "\nAll instances, in elements\n" + table_text(total, "<<>>>>>>");
}

std::string capacity_table(const Study& study) {
    const mapping::Nest nest = mapping::resolve(study.problem, study.mapping);
    TableRows rows = {{"level", "occupied", "usable"}};
    std::string notes;
    for (std::size_t i = 0; i < study.architecture.levels.size(); ++i) {
        const mapping::Level& level = study.architecture.levels[i];
        if (level.is_placeholder) continue;
        const auto usable = mapping::usable_capacity(level);
        rows.push_back({level.name, grouped(mapping::occupied_capacity(study, nest, i)),
                        usable ? grouped(*usable) : "unlimited"});
        if (level.read.energy_pj == 0 && level.write.energy_pj == 0) {
            notes += fmt::format("  {} has no energy per access, so it adds none.\n", level.name);
        }
    }
    return fmt::format("\nCapacity of one instance, in {}\n{}{}", study.architecture.unit,
                       table_text(rows, "<>>"), notes);
}

std::string demand_table(const Study& study, const Evaluation& result) {
    TableRows rows;
    for (const mapping::Demand& demand : result.demands) {
        const bool is_compute = demand.resource == mapping::Resource::compute;
        const bool limits =
            demand.resource == result.limit.resource && demand.level == result.limit.level;
        rows.push_back({describe(demand, study.architecture), grouped(demand.cycles),
                        fmt::format("= {} {} at {:.6g} a cycle", grouped(demand.amount),
                                    is_compute ? "steps" : study.architecture.unit, demand.rate),
                        limits ? "<- the limit" : ""});
    }
    return "\nCycles that each resource needs\n" + table_text(rows, "<><<");
}

std::string energy_derivation(const Study& study, const Access& access) {
    const mapping::Level& level = study.architecture.levels[access.level];
    const Count width = level.width_of(study.problem, access.tensor);
    const auto price = [&](Count elements, const char* kind, const mapping::Port& port) {
        const std::string blocks = port.block == width
                                       ? ""
                                       : fmt::format(" x {} / {} {} an access", width, port.block,
                                                     study.architecture.unit);
        return fmt::format("{} {}{} x {} pJ", grouped(elements), kind, blocks, port.energy_pj);
    };
    if (level.update_energy_pj) {
        return fmt::format(
            "{} + {} + {}, over all instances", price(access.total.reads, "reads", level.read),
            price(access.total.fills, "fills", level.write),
            price(access.total.updates, "updates", {level.write.block, *level.update_energy_pj}));
    }
    return fmt::format("{} + {}, over all instances",
                       price(access.total.reads, "reads", level.read),
                       price(access.total.fills + access.total.updates, "writes", level.write));
}

std::string derivations_text(const Study& study, const Evaluation& result) {
    std::string text = "\nLoop nest\n";
    for (const std::string& line : mapping::nest_lines(study)) text += "  " + line + "\n";
    for (const Access& access : result.accesses) {
        TableRows rows;
        for (const mapping::Derivation& figure : mapping::explain(study, result, access)) {
            rows.push_back({figure.figure, grouped(figure.value), "= " + figure.steps[0]});
            for (std::size_t i = 1; i < figure.steps.size(); ++i) {
                rows.push_back({"", "", figure.steps[i]});
            }
        }
        rows.push_back(
            {"energy", picojoules(access.energy_pj), "= " + energy_derivation(study, access)});
        text += fmt::format("\n{} at {}\n{}", study.problem.tensors[access.tensor].name,
                            study.architecture.levels[access.level].name, table_text(rows, "<><"));
    }
    return text;
}

std::string mapping_notes_text(const Study& study, const Evaluation& result) {
    std::string text;
    for (const std::string& note : mapping::notes_on(study, result))
        text += fmt::format("Note: {}.\n", note);
    return text.empty() ? text : "\n" + text;
}

}  // namespace

std::string mapping_text(const Study& study, const Evaluation& result, bool explained) {
    return mapping_summary(study, result) + access_table(study, result) + capacity_table(study) +
           demand_table(study, result) + (explained ? derivations_text(study, result) : "") +
           mapping_notes_text(study, result);
}

}  // namespace tpusim
