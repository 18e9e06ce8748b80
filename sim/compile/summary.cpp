#include "sim/compile/summary.hpp"

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/check/fit.hpp"
#include "isa/formats/versions.hpp"
#include "sim/report/host_copies.hpp"
#include "sim/report/notes.hpp"
#include "sim/report/serving.hpp"
#include "sim/report/table.hpp"
#include "workloads/graph/model_facts.hpp"
#include "workloads/meshes/sharded_gemm.hpp"

namespace tpusim {
namespace {

std::string gemm_title(const GemmChoice& gemm) {
    const GemmProblem& problem = gemm.problem;
    std::string title = excerpt(gemm.name) + ": ";
    if (problem.batch > 1) title += fmt::format("{} of ", problem.batch);
    title += fmt::format("{}x{}x{}", problem.m, problem.n, problem.k);
    if (problem.taps.size() > 1) title += fmt::format(" over {} taps", problem.taps.size());
    return title + fmt::format(" in {}", name(problem.w_format));
}

/// Empty on a machine of one mesh.
std::string shard_flag(const GemmChoice& gemm) {
    return gemm.shardings.empty() ? "" : fmt::format(" --shard {}", name(gemm.shardings[0].axis));
}

Json text_array(const std::vector<std::string>& texts) {
    Json array = Json::array();
    for (const std::string& text : texts) array.push(text);
    return array;
}

Json model_json(const ModelFacts& model) {
    return Json::object()
        .set("parameters", model.weights.total())
        .set("active_parameters", model.active_parameters)
        .set("kv_bytes_per_token", model.kv_bytes_per_token)
        .set("weight_macs_per_token", model.weight_macs_per_token);
}

}  // namespace

void CompileSummary::simulate_candidates() {
    for (RouteComparison& routes : routes_) routes.simulate_routes(machine_);
    for (const GemmChoice& gemm : compiled_.gemms) {
        shardings_.emplace_back();
        for (const GemmSharding& sharding : gemm.shardings)
            shardings_.back().emplace_back(sharding.program, machine_);
        std::vector<CandidateRun>& runs = simulated_.emplace_back();
        for (const GemmCandidate& candidate : gemm.candidates) {
            runs.emplace_back(candidate.program, machine_);
        }
    }
}

std::string CompileSummary::overview(Bytes file_size) const {
    constexpr std::size_t kMostGemmsShown = 12;
    const Program& program = compiled_.program;
    std::string text =
        fmt::format("{} on {}: {} stage{}, {} MACs, {}{}\n", program.name, machine_.name,
                    program.stages.size(), program.stages.size() == 1 ? "" : "s",
                    grouped(workload_.file_macs.value_or(workload_.macs())), binary_size(file_size),
                    (program.carries_data() ? " with data" : "") + unpriced_remark(program));
    for (std::size_t i = 0; i < compiled_.gemms.size(); ++i) {
        if (i == kMostGemmsShown) {
            text += fmt::format("  and {} more, which --json lists\n", compiled_.gemms.size() - i);
            break;
        }
        const GemmChoice& gemm = compiled_.gemms[i];
        text +=
            fmt::format("  {}, {}{}\n", gemm_title(gemm),
                        tiling_flags(gemm.candidates.front().tiling, machine_), shard_flag(gemm));
    }
    if (const auto& model = workload_.model) {
        text += fmt::format("  {} parameters, {} of them active\n", grouped(model->weights.total()),
                            grouped(model->active_parameters));
    }
    if (workload_.calls.size() > 1 || !fits(program.memory, machine_)) {
        text += fmt::format("  memory: {}\n", memory_text(program.memory, machine_));
    }
    for (const std::string& note : gathered_notes(program.notes))
        text += fmt::format("  note: {}\n", note);
    return text;
}

std::string CompileSummary::sharding_table(std::size_t gemm) const {
    const std::vector<GemmSharding>& shardings = compiled_.gemms[gemm].shardings;
    if (shardings.empty()) return "";
    TableRows rows = {{"--shard", "meshes", "predicted", shardings_.empty() ? "" : "simulated"}};
    std::string faults;
    for (std::size_t i = 0; i < shardings.size(); ++i) {
        const std::string axis(name(shardings[i].axis));
        rows.push_back({axis, grouped(shardings[i].meshes), grouped(shardings[i].predicted),
                        shardings_.empty() ? "" : shardings_[gemm][i].cell(),
                        i == 0 ? "taken" : ""});
        if (!shardings_.empty()) faults += shardings_[gemm][i].footnote("--shard " + axis);
    }
    return fmt::format("{}, over the meshes, in cycles\n{}{}", gemm_title(compiled_.gemms[gemm]),
                       table_text(rows, "<>>><"), faults);
}

Json CompileSummary::shardings_json(std::size_t gemm) const {
    Json all = Json::array();
    const std::vector<GemmSharding>& shardings = compiled_.gemms[gemm].shardings;
    for (std::size_t i = 0; i < shardings.size(); ++i) {
        Json json = Json::object();
        json.set("shard", std::string(name(shardings[i].axis)))
            .set("meshes", shardings[i].meshes)
            .set("predicted_cycles", shardings[i].predicted);
        if (!shardings_.empty()) shardings_[gemm][i].add_to(json);
        all.push(std::move(json));
    }
    return all;
}

std::string CompileSummary::candidate_tables() const {
    const auto row = [&](std::string_view rank, std::string_view predicted,
                         std::string_view simulated, std::string_view flags) {
        return fmt::format("{:>6}{:>15}{:>{}}  {}\n", rank, predicted, simulated,
                           simulated_.empty() ? 0 : 15, flags);
    };
    std::string text;
    for (std::size_t i = 0; i < compiled_.gemms.size(); ++i) {
        const GemmChoice& gemm = compiled_.gemms[i];
        text += sharding_table(i);
        const bool sharded = !gemm.shardings.empty() && gemm.shardings[0].meshes > 1;
        text += gemm_title(gemm) + (sharded ? ", one mesh's shard alone" : "") + ", in cycles\n" +
                row("rank", "predicted", simulated_.empty() ? "" : "simulated", "tiling");
        for (std::size_t rank = 0; rank < gemm.candidates.size(); ++rank) {
            text += row(std::to_string(rank + 1), grouped(gemm.candidates[rank].predicted),
                        simulated_.empty() ? "" : simulated_[i][rank].cell(),
                        tiling_flags(gemm.candidates[rank].tiling, machine_));
        }
        for (std::size_t rank = 0; !simulated_.empty() && rank < simulated_[i].size(); ++rank) {
            text += simulated_[i][rank].footnote(fmt::format("rank {}", rank + 1));
        }
    }
    for (const RouteComparison& routes : routes_) text += routes.table();
    return text;
}

Json CompileSummary::candidate_json(std::size_t gemm, std::size_t rank) const {
    const GemmCandidate& candidate = compiled_.gemms[gemm].candidates[rank];
    const GemmTiling& tiling = candidate.tiling;
    Json json = Json::object();
    json.set("tile_m", tiling.gm * machine_.cluster.subtile)
        .set("tile_n", tiling.gn * machine_.cluster.subtile)
        .set("tile_k", tiling.nk * machine_.cluster.entry_depth)
        .set("buffers", tiling.buffers)
        .set("split_k", tiling.split)
        .set("order", tiling.inner == Side::a ? "m" : "n")
        .set("band", tiling.band)
        .set("multicast", tiling.multicast)
        .set("cross_multicast", tiling.cross)
        .set("resident", tiling.resident)
        .set("units", tiling.units)
        .set("flags", tiling_flags(tiling, machine_) + shard_flag(compiled_.gemms[gemm]))
        .set("predicted_cycles", candidate.predicted);
    if (!simulated_.empty()) simulated_[gemm][rank].add_to(json);
    return json;
}

Json CompileSummary::json(Bytes file_size) const {
    Json gemms = Json::array();
    for (std::size_t i = 0; i < compiled_.gemms.size(); ++i) {
        const GemmChoice& gemm = compiled_.gemms[i];
        Json candidates = Json::array();
        for (std::size_t rank = 0; rank < gemm.candidates.size(); ++rank) {
            candidates.push(candidate_json(i, rank));
        }
        gemms.push(Json::object()
                       .set("name", gemm.name)
                       .set("batch", gemm.problem.batch)
                       .set("m", gemm.problem.m)
                       .set("n", gemm.problem.n)
                       .set("k", gemm.problem.k)
                       .set("taps", std::max<std::size_t>(gemm.problem.taps.size(), 1))
                       .set("candidates", std::move(candidates))
                       .set("shardings", shardings_json(i)));
    }
    Json relayouts = Json::array();
    for (const RouteComparison& routes : routes_) relayouts.push(routes.json());
    Json calls = Json::array();
    for (const Call& call : (compiled_.share ? *compiled_.share : workload_).calls) {
        Json dims = Json::object();
        for (const auto& [dim, value] : call.dims) dims.set(dim, value);
        calls.push(Json::object()
                       .set("name", call.name)
                       .set("kernel", call.kernel->name)
                       .set("dims", std::move(dims))
                       .set("repeats", call.repeats));
    }
    return Json::object()
        .set("schema", kReportSchema)
        .set("program", compiled_.program.name)
        .set("machine", machine_.name)
        .set("file_bytes", file_size)
        .set("stages", compiled_.program.stages.size())
        .set("model", workload_.model ? model_json(*workload_.model) : Json())
        .set("memory", memory_json(compiled_.program.memory, machine_))
        .set("split", split_json(compiled_.program.split))
        .set("macs", workload_.file_macs.value_or(workload_.macs()))
        .set("calls", std::move(calls))
        .set("gemms", std::move(gemms))
        .set("relayouts", std::move(relayouts))
        .set("unpriced_bytes", unpriced_bytes(compiled_.program).count())
        .set("notes", text_array(compiled_.program.notes));
}

}  // namespace tpusim
