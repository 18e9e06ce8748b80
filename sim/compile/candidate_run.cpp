#include "sim/compile/candidate_run.hpp"

#include <map>

#include "hw/standalone/simulate.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "sim/cli/progress.hpp"

namespace tpusim {

CandidateRun::CandidateRun(const Program& program, const Machine& machine) {
    try {
        cycles_ = simulate(program, machine).figures.cycles;
    } catch (const MachineFault& fault) {
        fault_ = fault.what();
    }
}

std::string CandidateRun::cell() const { return cycles_ ? grouped(*cycles_) : "faults"; }

std::string CandidateRun::footnote(const std::string& name) const {
    return cycles_ ? "" : fmt::format("  {}: {}\n", name, fault_);
}

void CandidateRun::add_to(Json& json) const {
    if (cycles_) {
        json.set("simulated_cycles", *cycles_);
    } else {
        json.set("fault", fault_);
    }
}

void rank_by_simulation(std::vector<GemmCandidate>& candidates, const Machine& machine) {
    if (candidates.size() < 2) return;
    std::multimap<std::pair<bool, std::optional<Cycles>>, GemmCandidate> ranked;
    ProgressLine line;
    for (GemmCandidate& candidate : candidates) {
        line.update([&] {
            return fmt::format("simulating tiling {} of {}", ranked.size() + 1, candidates.size());
        });
        const std::optional<Cycles> cycles = CandidateRun(candidate.program, machine).cycles();
        ranked.emplace(std::pair(!cycles, cycles), std::move(candidate));
    }
    candidates.clear();
    for (auto& [time, candidate] : ranked) candidates.push_back(std::move(candidate));
}

}  // namespace tpusim
