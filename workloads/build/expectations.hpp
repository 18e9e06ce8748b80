#pragma once

#include "isa/program/program.hpp"
#include "workloads/build/tensor_layout.hpp"
#include "workloads/graph/kernel.hpp"

namespace tpusim {

/// The host's check of one tensor.
struct Expectation {
    /// The size of a typical element, for which `tolerance` holds.
    double scale = 0;
    HostExpect tolerance;
    Count after_stages = 0;
    ChipRange chips;
    /// The host then writes what it expected, so that later kernels receive the very inputs of
    /// their references.
    bool replace = false;

    /// One step for each run of elements of one size, since padding may hold anything.
    void add_steps(const Values& values, const Stored& stored, std::vector<HostStep>& steps) const;
};

}  // namespace tpusim
