#include "sim/calibrate/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "analytic/predict.hpp"
#include "isa/base/context.hpp"
#include "isa/base/error.hpp"
#include "isa/base/random.hpp"
#include "isa/base/text.hpp"
#include "isa/check/check.hpp"
#include "sim/calibrate/gaps.hpp"
#include "sim/calibrate/knob.hpp"
#include "sim/calibrate/runs.hpp"

namespace tpusim::calibrate {
namespace {

constexpr int kMostRounds = 6;
constexpr double kLeastRoundGain = 0.005;
constexpr std::size_t kProgramsKept = 3;

/// Past a factor of two it grows as a logarithm, or a time in the wrong unit would rule the fit.
double relative_error(double ratio) {
    const double near = std::clamp(ratio, 0.5, 2.0);
    return near - 1 + near * std::log(ratio / near);
}

/// Repeated measurements of one thing stay on one side.
void hold_out(std::vector<Sample>& samples, const CalibrationOptions& options) {
    Random random(options.seed);
    std::map<std::string, std::uint64_t> lots;
    std::vector<std::uint64_t> drawn;
    for (const Sample& sample : samples) {
        if (sample.essential || lots.contains(sample.name)) continue;
        drawn.push_back(lots[sample.name] = random.bits());
    }
    std::sort(drawn.begin(), drawn.end());
    const auto held =
        static_cast<std::size_t>(options.hold_out * static_cast<double>(drawn.size()));
    for (Sample& sample : samples) {
        sample.held_out = !sample.essential && held > 0 && lots[sample.name] <= drawn[held - 1];
    }
}

void require_unset(std::string_view key, const std::vector<Sample>& samples) {
    for (const Sample& sample : samples) {
        for (const std::string& setting : sample.settings) {
            if (setting.substr(0, setting.find('=')) == key) {
                refuse("{} sets it; fit another key, or take it out of that row", sample.place);
            }
        }
    }
}

std::vector<Knob> make_knobs(const Config& config, const std::vector<Sample>& samples,
                             const CalibrationOptions& options) {
    const Machine machine = config.resolve();
    double shortest = HUGE_VAL;
    for (const Sample& sample : samples) shortest = std::min(shortest, sample.cycles);
    const Cycles small_time(checked_round(std::clamp(0.02 * shortest, 1.0, 1e3)));
    std::vector<Knob> knobs;
    for (const std::string& request : options.keys) {
        refusing_at([&] { return "--fit " + excerpt(request); },
                    [&] {
                        const Knob knob(request, config, machine, small_time);
                        for (const Knob& other : knobs) {
                            if (&other.declared() == &knob.declared())
                                refuse("it is named twice; keep one");
                        }
                        require_unset(knob.declared().key, samples);
                        knobs.push_back(knob);
                    });
    }
    return knobs;
}

/// Compiling and simulating are too slow for the inner loop of a fit. So each round fits the
/// analytic model of the programs compiled so far, scaled to agree with the real runs at the point
/// where the round starts.
class Calibrator {
public:
    Calibrator(const Config& config, const std::vector<Knob>& knobs, std::vector<Sample> samples,
               const CalibrationOptions& options)
        : config_(config),
          knobs_(knobs),
          samples_(std::move(samples)),
          options_(options),
          stand_ins_(samples_.size()) {
        for (const Knob& knob : knobs) unknowns_.push_back(knob.unknown());
    }

    [[nodiscard]] Config config_at(const Point& point) const {
        Config config = config_;
        for (std::size_t i = 0; i < knobs_.size(); ++i) {
            if (point[i] == unknowns_[i].prior) continue;
            config.set(knobs_[i].declared().key, knobs_[i].text(point[i]), "--fit");
        }
        return config;
    }

    /// `first` are the samples' runs on the machine as it was given.
    std::vector<Estimate> fit(const std::vector<Run>& first) {
        Point point;
        for (const Unknown& unknown : unknowns_) point.push_back(unknown.prior);
        anchor(first, config_at(point));
        std::vector<Estimate> best;
        double least = HUGE_VAL;
        for (int round = 0; round < kMostRounds; ++round) {
            const std::vector<Estimate> estimates =
                fit_robustly([&](const Point& at) { return residuals(at); }, unknowns_, point);
            const Point earlier = std::exchange(point, point_of(estimates));
            if (!best.empty() && point == earlier) break;
            const Config config = config_at(point);
            const double loss = anchor(
                run_samples(samples_, config, options_.simulate_up_to, options_.workers), config);
            const bool settled = std::abs(least - loss) < kLeastRoundGain * loss;
            if (loss < least) best = estimates;
            least = std::min(least, loss);
            if (settled) break;
        }
        return best;
    }

    static Point point_of(const std::vector<Estimate>& estimates) {
        Point point;
        for (const Estimate& estimate : estimates) point.push_back(estimate.position);
        return point;
    }

private:
    struct StandIn {
        /// The latest last. The fastest of them counts, as it would in the tile search.
        std::vector<Program> programs;
        double scale = 1;
    };

    /// Infinite where none of them is legal on the machine.
    [[nodiscard]] double predicted(const StandIn& stand_in, const Machine& machine) const {
        const auto is_capacity = [](const Knob& knob) {
            return knob.declared().measure == Measure::count ||
                   knob.declared().measure == Measure::size;
        };
        double least = HUGE_VAL;
        for (const Program& program : stand_in.programs) {
            try {
                if (std::any_of(knobs_.begin(), knobs_.end(), is_capacity))
                    check_program(program, machine);
                least = std::min(least, predict(program, machine).figures.cycles.real());
            } catch (const InputError&) {
                continue;
            }
        }
        return std::max(least, 1.0);
    }

    /// Gives the loss of the real runs.
    double anchor(const std::vector<Run>& runs, const Config& config) {
        SampleMachines machines(config);
        std::vector<double> errors;
        for (std::size_t i = 0; i < runs.size(); ++i) {
            std::vector<Program>& programs = stand_ins_[i].programs;
            std::erase_if(programs, [&](const Program& known) {
                return known.stages == runs[i].program.stages;
            });
            if (programs.size() == kProgramsKept) programs.erase(programs.begin());
            programs.push_back(runs[i].program);
            stand_ins_[i].scale =
                runs[i].cycles() / predicted(stand_ins_[i], machines.of(samples_[i]));
            errors.push_back(relative_error(runs[i].cycles() / samples_[i].cycles));
        }
        return robust_loss(errors);
    }

    [[nodiscard]] std::optional<std::vector<double>> residuals(const Point& point) const {
        std::optional<SampleMachines> machines;
        try {
            machines.emplace(config_at(point));
            for (const Sample& sample : samples_) machines->of(sample);
        } catch (const InputError&) {
            return std::nullopt;
        }
        std::vector<double> errors;
        for (std::size_t i = 0; i < samples_.size(); ++i) {
            const double cycles =
                stand_ins_[i].scale * predicted(stand_ins_[i], machines->of(samples_[i]));
            if (!std::isfinite(cycles)) return std::nullopt;
            errors.push_back(relative_error(cycles / samples_[i].cycles));
        }
        return errors;
    }

    const Config& config_;
    const std::vector<Knob>& knobs_;
    std::vector<Unknown> unknowns_;
    std::vector<Sample> samples_;
    const CalibrationOptions& options_;
    std::vector<StandIn> stand_ins_;
};

FittedConstant describe(const std::vector<Knob>& knobs, std::size_t i, const Estimate& estimate) {
    const Knob& knob = knobs[i];
    FittedConstant constant{.key = std::string(knob.declared().key),
                            .unit = knob.unit(),
                            .finding = estimate.finding,
                            .before = knob.value(knob.unknown().prior),
                            .after = knob.value(estimate.position),
                            .setting = knob.text(estimate.position)};
    if (estimate.deviation)
        constant.uncertainty = knob.spread(estimate.position, *estimate.deviation);
    if (estimate.finding == Finding::confounded)
        constant.rival = knobs[estimate.rival].declared().key;
    return constant;
}

template <typename Item>
std::vector<Item> not_held_out(const std::vector<Item>& items, const std::vector<Sample>& samples) {
    std::vector<Item> kept;
    for (std::size_t i = 0; i < items.size(); ++i) {
        if (!samples[i].held_out) kept.push_back(items[i]);
    }
    return kept;
}

/// Gives the held-out probes the programs, and so the times, that a user of `fitted` would get.
std::vector<Sample> recompiled(std::vector<Sample> samples, const Config& fitted, Count workers) {
    std::vector<Sample*> places;
    std::vector<Sample> kernels;
    for (Sample& sample : samples) {
        if (!sample.held_out || !sample.source) continue;
        places.push_back(&sample);
        kernels.push_back({.name = sample.name, .place = sample.place, .workload = sample.source});
    }
    std::vector<Run> runs = run_samples(kernels, fitted, HUGE_VAL, workers);
    for (std::size_t i = 0; i < runs.size(); ++i) {
        places[i]->cycles = runs[i].cycles();
        places[i]->program = std::move(runs[i].program);
    }
    return samples;
}

/// In percent; 0 where none is held out.
double held_out_error(const std::vector<Sample>& samples, const std::vector<Run>& runs) {
    double sum = 0;
    double rows = 0;
    for (std::size_t i = 0; i < samples.size(); ++i) {
        if (!samples[i].held_out) continue;
        sum += std::abs(runs[i].cycles() / samples[i].cycles - 1);
        ++rows;
    }
    return 100 * sum / std::max(rows, 1.0);
}

}  // namespace

Calibration calibrate(const Config& config, std::vector<Sample> samples,
                      const CalibrationOptions& options) {
    const std::vector<Knob> knobs = make_knobs(config, samples, options);
    hold_out(samples, options);
    const std::vector<Sample> seen = not_held_out(samples, samples);
    const Machine machine = config.resolve();
    Config fitted = config;
    Calibration result{machine.name, machine.clock_hz, options.seed};
    const std::vector<Run> before =
        run_samples(samples, config, options.simulate_up_to, options.workers);
    std::vector<Run> after = before;
    const std::vector<Sample> given = samples;
    if (!knobs.empty()) {
        Calibrator calibrator(config, knobs, seen, options);
        std::vector<Estimate> estimates = calibrator.fit(not_held_out(before, samples));
        fitted = calibrator.config_at(Calibrator::point_of(estimates));
        samples = recompiled(std::move(samples), fitted, options.workers);
        after = run_samples(samples, fitted, options.simulate_up_to, options.workers);
        if (const double error = held_out_error(samples, after);
            error > held_out_error(given, before)) {
            result.rejected_fit_pct = error;
            fitted = config;
            samples = given;
            after = before;
        }
        for (std::size_t i = 0; i < knobs.size(); ++i) {
            if (result.rejected_fit_pct && !is_left_alone(estimates[i].finding)) {
                estimates[i] = {knobs[i].unknown().prior, Finding::worse_held_out};
            }
            result.constants.push_back(describe(knobs, i, estimates[i]));
        }
    }
    result.gaps = find_gaps(samples, after, fitted, options);

    SampleMachines machines(fitted);
    std::vector<FlatCounts> counts;
    std::vector<double> measured;
    for (std::size_t i = 0; i < samples.size(); ++i) {
        counts.push_back(flat_counts(after[i].program, machines.of(samples[i])));
        measured.push_back(samples[i].cycles);
    }
    result.flat_table =
        fit_flat_table(not_held_out(counts, samples), not_held_out(measured, samples));
    for (std::size_t i = 0; i < samples.size(); ++i) {
        result.rows.push_back({samples[i].name, samples[i].place, samples[i].held_out,
                               after[i].simulated.has_value(), measured[i], before[i].cycles(),
                               after[i].cycles(), after[i].predicted,
                               flat_cycles(result.flat_table, counts[i]), given[i].cycles});
    }
    return result;
}

}  // namespace tpusim::calibrate
