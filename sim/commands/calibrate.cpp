#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>

#include "analytic/constants.hpp"
#include "isa/base/error.hpp"
#include "isa/base/random.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/load.hpp"
#include "sim/calibrate/credit_rates.hpp"
#include "sim/calibrate/report.hpp"
#include "sim/calibrate/runs.hpp"
#include "sim/cli/machine_options.hpp"
#include "sim/cli/report_output.hpp"
#include "sim/commands/commands.hpp"
#include "workloads/probes/kernels.hpp"
#include "workloads/probes/probes.hpp"

namespace tpusim {
namespace {

using namespace calibrate;
namespace fs = std::filesystem;

constexpr double kUsualHoldOut = 0.3;
/// Kernels are few, and they alone give the error that is reported.
constexpr double kHeldOutKernels = 0.5;
constexpr Count kUsualProbes = 100;
constexpr Count kUsualSimulatedCycles = 200'000;

Count random_probe_count(const Arguments& arguments) {
    return arguments.integer("probes", 1, 100'000).value_or(kUsualProbes);
}

/// 0 where the user gives the programs.
Count kernel_probe_count(const Arguments& arguments) {
    if (arguments.has("measurements") || !arguments.positional.empty()) return 0;
    return arguments.integer("kernels", 0, 10'000).value_or(random_probe_count(arguments) / 2);
}

CalibrationOptions calibration_options(const Arguments& arguments) {
    constexpr Count kMost = std::numeric_limits<Count>::max();
    CalibrationOptions options;
    for (const std::string& list : arguments.all("fit")) {
        // Bounds may hold a decimal comma.
        const char separator = list.find('=') == std::string::npos ? ',' : '\n';
        for (const std::string_view key : split(list, separator)) options.keys.emplace_back(key);
    }
    const bool only_scores = arguments.has("measurements") && options.keys.empty();
    const double usual = kernel_probe_count(arguments) > 1 ? kHeldOutKernels : kUsualHoldOut;
    options.hold_out = arguments.real("hold-out", 0, 0.9)
                           .value_or(only_scores && !arguments.has("table") ? 0 : usual);
    options.against_simulator = !arguments.has("measurements");
    options.seed = arguments.integer("seed", 0, kMost).value_or(1);
    options.workers = arguments.integer("jobs", 1, 1024).value_or(0);
    if (arguments.has("measurements")) {
        options.simulate_up_to = static_cast<double>(
            arguments.integer("simulate-cycles", 0, kMost).value_or(kUsualSimulatedCycles));
    }
    return options;
}

void check_flags_of_mode(const Arguments& arguments, const CalibrationOptions& options) {
    const bool measured = arguments.has("measurements");
    const bool fits = measured || !arguments.positional.empty() || arguments.has("fit") ||
                      arguments.has("probes") || arguments.has("kernels") ||
                      arguments.has("table") || arguments.has("html");
    if (arguments.has("credits") && fits) {
        refuse("--credits runs programs of its own and fits nothing; run it apart from the fit");
    }
    for (const char* flag : {"probes", "kernels"}) {
        if (arguments.has(flag) && (measured || !arguments.positional.empty())) {
            refuse("--{} makes programs where you give none; drop it", flag);
        }
    }
    if (measured && !arguments.positional.empty()) {
        refuse("{}: with --measurements, programs are named in the table's 'program' column",
               excerpt(arguments.positional.front()));
    }
    if (measured && options.keys.empty() && arguments.has("output")) {
        refuse("-o would hold nothing new; name the keys to fit with --fit");
    }
    for (const char* flag : {"where", "simulate-cycles"}) {
        if (!measured && arguments.has(flag)) refuse("--{} needs --measurements; add it", flag);
    }
    for (const std::string& request : options.keys) {
        const std::string_view key = parameter(request.substr(0, request.find('='))).key;
        if (!measured && !key.starts_with("cost.")) {
            refuse("--fit {}: the simulator reads it too; add --measurements, or fit cost.* keys",
                   key);
        }
        if (key.starts_with("cost.") && options.simulate_up_to > 0) {
            refuse("--fit {}: the simulator does not read it; add --simulate-cycles 0", key);
        }
    }
}

/// Two draws can shrink to one shape, which is then taken once.
std::vector<Sample> kernel_samples(const Machine& machine, Count count, std::uint64_t seed) {
    std::vector<Sample> samples;
    for (Count index = 0; index < count; ++index) {
        std::optional<KernelProbe> probe = kernel_probe(machine, seed, index);
        if (!probe) continue;
        const std::string name = probe->workload.name;
        if (std::ranges::find(samples, name, &Sample::name) != samples.end()) continue;
        samples.push_back({name, name, std::move(probe->program)});
        samples.back().source = std::move(probe->workload);
    }
    return samples;
}

/// The user's programs or else probes, each with its simulated time.
std::vector<Sample> simulated_samples(const Arguments& arguments, const Config& config,
                                      const CalibrationOptions& options) {
    const Machine machine = config.resolve();
    std::vector<Sample> samples;
    for (const std::string& path : arguments.positional) {
        samples.push_back({path, path, load_program(path, machine, HostData::drop)});
    }
    if (samples.empty()) {
        samples = kernel_samples(machine, kernel_probe_count(arguments), options.seed);
        // Where there are kernels to hold out, nothing else is, so the error is that of kernels.
        const bool has_kernels = samples.size() > 1;
        for (const Probe& probe : targeted_probes(machine)) {
            samples.push_back({probe.program.name, probe.program.name, probe.program});
            samples.back().essential = true;
        }
        Random random(options.seed);
        for (Count left = random_probe_count(arguments); left > 0; --left) {
            const Program program = random_probe(machine, random.bits() >> 32U).program;
            samples.push_back({program.name, program.name, program});
            samples.back().essential = has_kernels;
        }
    }
    const std::vector<Run> runs = run_samples(samples, config, HUGE_VAL, options.workers);
    for (std::size_t i = 0; i < runs.size(); ++i) samples[i].cycles = runs[i].cycles();
    return samples;
}

/// `extends` is read from the folder of the file that says it.
std::string parent_config(const Arguments& arguments) {
    std::string config = arguments.required("config");
    std::error_code ignored;
    if (!fs::exists(config, ignored) || fs::is_directory(config, ignored)) return config;
    const std::string output = arguments.required("output");
    if (output == "-") return fs::absolute(config);
    return fs::relative(config, fs::absolute(output).parent_path());
}

std::vector<std::pair<std::string, std::string>> overrides(const Config& config) {
    std::vector<std::pair<std::string, std::string>> settings;
    for (const Parameter& declared : parameters()) {
        const Config::Setting setting = config.setting(declared);
        if (setting.place == "--set") settings.emplace_back(declared.key, setting.text);
    }
    // The fitted constants hold for these defaults alone.
    const Config::Setting defaults = config.completed().setting(parameter("defaults"));
    if (!defaults.basis.empty()) settings.emplace_back("defaults", defaults.text);
    return settings;
}

Calibration fit_asked(const Arguments& arguments, const Config& config,
                      CalibrationOptions options) {
    const Machine machine = config.resolve();
    if (const std::optional<std::string> table = arguments.text("measurements")) {
        return calibrate::calibrate(
            config, read_measurements(*table, arguments.all("where"), machine), options);
    }
    if (options.keys.empty()) {
        for (const CostConstant& constant : cost_constants(machine)) {
            options.keys.emplace_back(constant.declared->key);
        }
    }
    return calibrate::calibrate(config, simulated_samples(arguments, config, options), options);
}

ExitStatus run_calibrate(const Arguments& arguments) {
    const Config config = config_from(arguments);
    const Machine machine = config.resolve();
    const CalibrationOptions options = calibration_options(arguments);
    check_flags_of_mode(arguments, options);
    std::optional<OutputFile> yaml;
    std::optional<OutputFile> table;
    if (const auto path = arguments.text("output")) yaml.emplace(*path);
    if (const auto path = arguments.text("table")) table.emplace(*path);
    ReportOutput report(arguments, html::Page::calibration);

    const Calibration calibration = arguments.has("credits")
                                        ? measure_credit_rates(machine)
                                        : fit_asked(arguments, config, options);
    const std::string_view against = arguments.has("measurements") ? "measurements" : "simulator";
    if (yaml) {
        yaml->write(
            calibration_yaml(calibration, against, parent_config(arguments), overrides(config)));
        yaml->commit();
    }
    if (table) {
        table->write(flat_table_csv(calibration));
        table->commit();
    }
    const bool quiet =
        (yaml && yaml->is_standard_output()) || (table && table->is_standard_output());
    report.emit(quiet ? "" : calibration_text(calibration, against, table.has_value()),
                calibration_json(calibration, against));
    return ExitStatus::done;
}

}  // namespace

Command calibrate_command() {
    return {
        "calibrate",
        "--config MACHINE [PROGRAM... | --measurements CSV --fit KEY...] -o fitted.yaml",
        "Fit the cost model to the simulator, or a machine to measured times.",
        "tpusim calibrate --config h200 --measurements times.csv --fit dispatch.launch -o "
        "mine.yaml",
        with_machine_options({
            {"output,o", "PATH", "write a config that extends the machine"},
            {"measurements", "CSV", "programs or kernels with their times (default: simulate)"},
            {"where", "COLUMN=VALUE", "keep only these rows; != drops them; repeatable", true},
            {"fit", "KEY[=LOW..HIGH]",
             "a key to fit; repeatable (default: cost.*, or none with --measurements)", true},
            {"hold-out", "SHARE",
             "the rows that the fit does not see (default 0.3, or 0.5 of the kernels)"},
            {"simulate-cycles", "N",
             "simulate the rows measured at up to N cycles, and predict the rest (default 200000)"},
            {"probes", "N", "random programs to add to the targeted ones (default 100)"},
            {"kernels", "N", "compiled kernels to add to those (default: half of --probes)"},
            {"seed", "N", "picks the probes and the held-out rows (default 1)"},
            {"jobs,j", "N", "processes to use (default: one for each core)"},
            {"table", "PATH", "write fixed and per-element cycles of each instruction, as CSV"},
            {"credits", "", "instead, measure the credits.* keys that price data movement"},
            json_option(),
            html_option(),
        }),
        run_calibrate};
}

}  // namespace tpusim
