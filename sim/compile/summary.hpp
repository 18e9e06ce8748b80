#pragma once

#include <string>
#include <vector>

#include "isa/io/json.hpp"
#include "sim/compile/candidate_run.hpp"
#include "sim/compile/routes.hpp"
#include "workloads/compile.hpp"

namespace tpusim {

/// What `tpusim compile` says about its work.
class CompileSummary {
public:
    CompileSummary(const Workload& workload, const Compiled& compiled, const Machine& machine)
        : workload_(workload),
          compiled_(compiled),
          machine_(machine),
          routes_(compiled.relayouts.begin(), compiled.relayouts.end()) {}

    /// Runs every candidate on the simulator, for the tables and the JSON.
    void simulate_candidates();

    [[nodiscard]] std::string overview(Bytes file_size) const;
    [[nodiscard]] std::string candidate_tables() const;
    [[nodiscard]] Json json(Bytes file_size) const;

private:
    [[nodiscard]] Json candidate_json(std::size_t gemm, std::size_t rank) const;
    [[nodiscard]] std::string sharding_table(std::size_t gemm) const;
    [[nodiscard]] Json shardings_json(std::size_t gemm) const;

    const Workload& workload_;
    const Compiled& compiled_;
    const Machine& machine_;
    /// By GEMM and by rank; empty where the candidates were not simulated.
    std::vector<std::vector<CandidateRun>> simulated_;
    /// The same for GemmChoice::shardings.
    std::vector<std::vector<CandidateRun>> shardings_;
    std::vector<RouteComparison> routes_;
};

}  // namespace tpusim
