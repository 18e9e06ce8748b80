#pragma once

#include <cstdint>
#include <optional>

#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"
#include "workloads/graph/workload.hpp"

namespace tpusim {

/// A kernel that users run, compiled for one machine.
struct KernelProbe {
    Workload workload;
    Program program;
};

/// The `index`th of a seeded series, which takes the kernels in turn. Its dims are those of a real
/// model's layer, halved until it simulates in about a second or less. Nothing where the machine
/// cannot run that kernel.
std::optional<KernelProbe> kernel_probe(const Machine& machine, std::uint64_t seed, Count index);

}  // namespace tpusim
