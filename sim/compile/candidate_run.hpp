#pragma once

#include <optional>
#include <string>

#include "isa/io/json.hpp"
#include "workloads/gemm/search.hpp"

namespace tpusim {

/// One simulation of a candidate. A fault is kept as its result, so that the others still run.
class CandidateRun {
public:
    CandidateRun(const Program& program, const Machine& machine);

    /// Empty after a fault.
    [[nodiscard]] std::optional<Cycles> cycles() const { return cycles_; }
    [[nodiscard]] std::string cell() const;
    /// What to print below the table about the candidate of this name; empty if it ran.
    [[nodiscard]] std::string footnote(const std::string& name) const;
    /// Sets `simulated_cycles`, or else `fault`.
    void add_to(Json& json) const;

private:
    std::optional<Cycles> cycles_;
    std::string fault_;
};

/// Puts the quickest on the simulator first, and those that fault last.
void rank_by_simulation(std::vector<GemmCandidate>& candidates, const Machine& machine);

}  // namespace tpusim
