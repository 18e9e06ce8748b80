#include "sim/calibrate/gaps.hpp"

#include <algorithm>
#include <cmath>

#include "isa/io/json.hpp"
#include "sim/harness/findings.hpp"
#include "sim/harness/parallel.hpp"

namespace tpusim::calibrate {
namespace {

constexpr double kGapPct = 10;
/// Each takes another simulation.
constexpr std::size_t kMostRowsExplained = 20;

Json reason_json(const std::string& regime, bool warned, const std::string& reason) {
    return Json::object().set("regime", regime).set("warned", warned).set("reason", reason);
}

/// "memory port (0,1)" and "memory port (0,2)" are one kind.
std::string term_regime(const DivergenceTerm& term) {
    std::string cause;
    for (const CauseDeclaration& declared : causes()) {
        if (declared.cause == term.cause) cause = declared.name;
    }
    if (term.resource.empty()) return cause;
    return cause + " at " + term.resource.substr(0, term.resource.find(" ("));
}

/// The prediction's warnings, or else the largest term that has the sign of the error.
Json reasons_of(const Program& program, const Machine& machine, bool simulates) {
    Findings findings(program, machine);
    Json reasons = Json::array();
    for (const ModelWarning& warning : findings.prediction.warnings) {
        reasons.push(reason_json(warning.regime, true, warning.reason));
    }
    if (!findings.prediction.warnings.empty() || !simulates) return reasons;
    findings.simulate({.values = false});
    if (!findings.divergence) return reasons;
    for (const DivergenceTerm& term : findings.divergence->terms) {
        if (term.cycles * findings.divergence->percent >= 0) continue;
        reasons.push(reason_json(term_regime(term), false, explain(term, program)));
        break;
    }
    return reasons;
}

}  // namespace

std::vector<Gap> find_gaps(const std::vector<Sample>& samples, const std::vector<Run>& runs,
                           const Config& config, const CalibrationOptions& options) {
    const auto error = [&](std::size_t i) {
        return percent_off(runs[i].cycles(), samples[i].cycles);
    };
    std::vector<std::size_t> rows;
    for (std::size_t i = 0; i < samples.size(); ++i) {
        // Where the simulator misses a measurement, the analytic model is not to blame.
        if (!runs[i].simulated && std::abs(error(i)) > kGapPct) rows.push_back(i);
    }
    std::ranges::stable_sort(rows, {}, [&](std::size_t i) { return -std::abs(error(i)); });
    rows.resize(std::min(rows.size(), kMostRowsExplained));

    SampleMachines machines(config);
    const auto job = [&](Count i) {
        const Machine& machine = machines.of(samples[rows[i]]);
        return reasons_of(runs[rows[i]].program, machine, options.against_simulator).compact();
    };
    std::vector<Gap> gaps;
    for (const JobResult& result : collect_jobs(std::ssize(rows), job, options.workers)) {
        if (result.failed()) continue;
        const std::size_t row = rows[result.index];
        const Json reasons = Json::parse(result.text, "");
        for (const Json& reason : reasons.items()) {
            auto gap = std::ranges::find(gaps, reason["regime"].text(), &Gap::regime);
            if (gap == gaps.end()) {
                gap = gaps.insert(gap, {reason["regime"].text(), reason["warned"].text() == "true",
                                        0, samples[row].name, error(row), reason["reason"].text()});
            }
            ++gap->rows;
        }
    }
    return gaps;
}

}  // namespace tpusim::calibrate
