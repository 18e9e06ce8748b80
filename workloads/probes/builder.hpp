#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "workloads/probes/probes.hpp"

namespace tpusim::probes {

/// Which instance a body is written for, as expressions in the assembly language.
struct Instance {
    std::string row;
    std::string column;
    /// Counts the instances that the unit has run before.
    std::string wave;
    /// Counts all the instances before it.
    std::string number;
};

/// A stage before it is written out as a grid or as a round.
struct StagePlan {
    std::string name;
    Count rows = 1;
    Count columns = 1;
    /// The most units to use; 0 is all.
    Count units = 0;
    std::string setup;
    std::function<std::string(const Instance&)> body;
};

/// Lays out a probe's tensors and gathers its stages.
class ProbeBuilder {
public:
    ProbeBuilder(const Machine& machine, std::string name);

    [[nodiscard]] const Machine& machine() const { return machine_; }
    /// What clusters fill and drain, and vector cores load and store, unless a shape says
    /// otherwise.
    [[nodiscard]] NumberFormat element_format() const;

    /// The address of an input of its own, or of the latest output after reuse_output().
    Count input(Bytes size, NumberFormat format, Side side = Side::a);
    Count output(Bytes size);
    /// The next input that the latest output can stand for reads that.
    void reuse_output() { reusable_ = latest_output_; }

    void add_grid(const StagePlan& plan);
    /// One instance for each of `units`, so the plan's grid must have at least as many.
    void add_round(const StagePlan& plan, const std::vector<Coord>& units);

    [[nodiscard]] Probe finish(std::optional<std::uint64_t> data_seed = std::nullopt) const;

private:
    struct Input {
        Tensor range;
        NumberFormat format;
        Side side;
    };

    const Machine& machine_;
    std::string name_;
    std::string text_;
    std::vector<Input> inputs_;
    Count next_input_ = 0;
    Tensor outputs_;
    Tensor latest_output_;
    Tensor reusable_;
};

}  // namespace tpusim::probes
