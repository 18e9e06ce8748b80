#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "isa/machine/config.hpp"
#include "isa/program/program.hpp"
#include "workloads/graph/workload.hpp"

namespace tpusim::calibrate {

/// A program or a kernel, and how long it took.
struct Sample {
    std::string name;
    /// Its table and line, or else its name.
    std::string place;
    /// Where there is a workload, it is compiled anew for each machine, and `program` is not read.
    Program program;
    std::optional<Workload> workload;
    std::optional<NumberFormat> dtype;
    std::vector<std::string> on_chip;
    double cycles = 0;
    /// It is never held out: it may be all that isolates some constant, or is unlike what users
    /// run.
    bool essential = false;
    bool held_out = false;
    /// Each is "KEY=VALUE", for this sample alone.
    std::vector<std::string> settings;
    /// The kernel that a probe's `program` was compiled from. The compiler chooses by the
    /// constants, so a held-out one is compiled and simulated again after the fit.
    std::optional<Workload> source;
};

/// A config's machine, as each sample sets it.
class SampleMachines {
public:
    explicit SampleMachines(Config config) : config_(std::move(config)) {}
    const Machine& of(const Sample& sample);

private:
    Config config_;
    std::map<std::vector<std::string>, Machine> resolved_;
};

/// The rows of a CSV that meet every condition, each "COLUMN=VALUE" or "COLUMN!=VALUE".
std::vector<Sample> read_measurements(const std::string& path,
                                      const std::vector<std::string>& conditions,
                                      const Machine& machine);

}  // namespace tpusim::calibrate
