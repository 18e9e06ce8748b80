#include "sim/harness/suite.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "isa/base/error.hpp"
#include "isa/formats/load.hpp"
#include "isa/io/json.hpp"
#include "sim/cli/progress.hpp"
#include "sim/harness/findings.hpp"
#include "sim/harness/parallel.hpp"

namespace tpusim {
namespace {

/// The entry as JSON, to cross from a worker's process.
std::string run_suite_entry(const std::string& path, const Machine& machine) {
    const Program program = load_program(path, machine, HostData::drop);
    Findings findings(program, machine);
    try {
        findings.simulate({.values = false});
    } catch (const MachineFault& fault) {
        return Json::object().set("fault", fault.what()).compact();
    }
    const Divergence& divergence = *findings.divergence;
    const bool differs =
        !divergence.terms.empty() && std::abs(divergence.terms.front().cycles) >= 1;
    return Json::object()
        .set("simulated", findings.simulation->figures.cycles)
        .set("predicted", findings.prediction.figures.cycles)
        .set("counts_agree", divergence.counts_agree())
        .set("explanation", differs ? explain(divergence.terms.front(), program) : "")
        .compact();
}

void read_suite_entry(const JobResult& result, SuiteEntry& entry) {
    if (result.failed()) {
        entry.failure = result.text;
        return;
    }
    const Json json = Json::parse(result.text, entry.path);
    if (const Json* fault = json.find("fault")) {
        entry.failure = fault->text();
        entry.faulted = true;
        return;
    }
    entry.simulated = Cycles(json["simulated"].integer());
    entry.predicted = Cycles(json["predicted"].integer());
    entry.counts_agree = json["counts_agree"].text() == "true";
    entry.explanation = json["explanation"].text();
}

/// Ranks less their mean. Ties share the mean of their ranks.
std::vector<double> centred_ranks(const std::vector<Cycles>& values) {
    std::vector<Cycles> sorted = values;
    std::sort(sorted.begin(), sorted.end());
    std::vector<double> ranks;
    ranks.reserve(values.size());
    for (const Cycles value : values) {
        const auto [first, end] = std::equal_range(sorted.begin(), sorted.end(), value);
        ranks.push_back(static_cast<double>((first - sorted.begin()) - (sorted.end() - end)) / 2);
    }
    return ranks;
}

double rank_correlation(const std::vector<Cycles>& a, const std::vector<Cycles>& b) {
    const std::vector<double> x = centred_ranks(a);
    const std::vector<double> y = centred_ranks(b);
    const auto dot = [](const std::vector<double>& u, const std::vector<double>& v) {
        return std::inner_product(u.begin(), u.end(), v.begin(), 0.0);
    };
    return dot(x, y) / std::sqrt(dot(x, x) * dot(y, y));
}

}  // namespace

double SuiteEntry::percent() const { return percent_off(predicted.real(), simulated.real()); }

std::vector<SuiteEntry> run_suite(const std::vector<std::string>& paths, const Machine& machine,
                                  Count workers) {
    std::vector<SuiteEntry> entries(paths.size());
    ProgressLine progress;
    Count done = 0;
    run_jobs(
        std::ssize(paths), [&](Count index) { return run_suite_entry(paths[index], machine); },
        [&](const JobResult& result) {
            entries[result.index].path = paths[result.index];
            read_suite_entry(result, entries[result.index]);
            ++done;
            progress.update([&] { return fmt::format("{} of {} programs", done, paths.size()); });
        },
        workers);
    return entries;
}

SuiteSummary summarise(const std::vector<SuiteEntry>& entries) {
    SuiteSummary summary;
    std::vector<Cycles> simulated;
    std::vector<Cycles> predicted;
    for (const SuiteEntry& entry : entries) {
        if (!entry.failure.empty()) continue;
        ++summary.programs;
        summary.mean_error += std::abs(entry.percent());
        summary.worst_error = std::max(summary.worst_error, std::abs(entry.percent()));
        summary.bias += entry.percent();
        simulated.push_back(entry.simulated);
        predicted.push_back(entry.predicted);
    }
    const auto programs = static_cast<double>(std::max<Count>(summary.programs, 1));
    summary.mean_error /= programs;
    summary.bias /= programs;
    summary.rank_correlation = rank_correlation(simulated, predicted);
    return summary;
}

}  // namespace tpusim
