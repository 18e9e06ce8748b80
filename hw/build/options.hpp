#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "isa/program/program.hpp"

namespace tpusim {

class Observer;

struct SimulationOptions {
    /// Values are computed only where this is set and the program carries data.
    bool values = true;
    /// Sees what happens as it happens, at some cost in speed.
    Observer* observer = nullptr;
    /// Stop after this many simulated cycles.
    std::optional<Cycles> cycle_limit;
    /// Called every few milliseconds of work with the stages finished and the cycles so far.
    /// Returning false stops the run.
    std::function<bool(Count, Cycles)> carry_on;
    /// Ranges of memory to return as the run leaves them.
    std::vector<Tensor> read_back;
    /// Simulates every chip, even where one can stand for others.
    bool all_chips = false;
};

}  // namespace tpusim
