#pragma once

#include <chrono>
#include <map>
#include <string>

#include "isa/machine/config.hpp"
#include "isa/program/program.hpp"
#include "sim/sweep/plan/point_configs.hpp"
#include "sim/sweep/table/table.hpp"
#include "workloads/graph/workload.hpp"

namespace tpusim::sweep {

using Deadline = std::chrono::steady_clock::time_point;

/// Turns points into figures. It keeps the last program, which neighbouring points often share.
class Evaluator {
public:
    explicit Evaluator(const Plan& plan);

    /// Refuses a sweep in which no point has both a machine and a workload, as after a typo.
    void refuse_if_hopeless();
    /// Throws what the compiler, the checker or the simulator throws. Gives nothing for a point
    /// that has not ended by the deadline.
    std::optional<PointFigures> evaluate(Model model, Count index, Deadline deadline);

private:
    [[nodiscard]] Config config_compiled_for(const Point& point) const;
    [[nodiscard]] bool compiles(const Point& point) const;
    const Workload& workload_of(const Point& point);
    const Program& compiled_program(const Point& point, const Machine& machine);
    const Program& loaded_program(const Point& point, const Config& config, const Machine& machine);

    /// A value, and all that it was made from.
    template <typename Value>
    struct Kept {
        Point source;
        Value value;
    };

    const Plan& plan_;
    PointConfigs configs_;
    /// By name: whether it is a kernel or a workload, and not yet a program.
    std::map<std::string, bool> compiles_;
    Kept<Workload> workload_;
    Kept<Program> program_;
};

}  // namespace tpusim::sweep
