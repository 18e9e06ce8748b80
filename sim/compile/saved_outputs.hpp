#pragma once

#include <list>

#include "isa/io/file.hpp"
#include "sim/cli/options.hpp"
#include "workloads/compile.hpp"

namespace tpusim {

struct Simulation;

/// Each has a place in memory, or else values that the host knows.
using PlacedOutputs = decltype(Compiled::outputs);

/// What a simulation must read back for output_values().
std::vector<Tensor> output_ranges(const PlacedOutputs& outputs);
std::vector<Values> output_values(const PlacedOutputs& outputs, const Simulation& run);

Option save_option();

/// The outputs of a model that `--save` names.
class SavedOutputs {
public:
    /// Refuses a name that is no output, and a path that cannot be written.
    SavedOutputs(const Arguments& arguments, const Compiled& compiled);

    /// Simulates the program with no check between its kernels, and writes what it leaves.
    void write(const Machine& machine);

private:
    const Program& program_;
    PlacedOutputs outputs_;
    std::list<OutputFile> files_;
};

}  // namespace tpusim
