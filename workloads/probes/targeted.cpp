#include <fmt/format.h>

#include <algorithm>

#include "workloads/probes/shapes.hpp"

namespace tpusim {
namespace {

using namespace probes;

constexpr Count kSizes = 4;

/// Makes the probes of one size.
class Targets {
public:
    Targets(const Machine& machine, Count size, std::vector<Probe>& made)
        : machine_(machine), size_(size), all_(machine.cluster_count()), made_(made) {}

    void add_for_in_order() {
        add("read-latency", ReadShape{.entries = 8 * size_, .trips = 4});
        add("write-latency", SweepShape{.sweep = {4 * size_, 8, 1}, .trips = 4, .drain = true});
        add("staging", ReadShape{.entries = 16 * size_, .trips = 4, .from_staging = true});
        add("hops", ReadShape{.trips = 8 * size_, .from_staging = true});
        add("dispatch", SweepShape{.instances = all_, .sweep = {2, 4, 1}, .trips = 64 * size_});
        add("kicks", SweepShape{.instances = ceil_div(all_ * size_, kSizes), .sweep = {2, 4, 1}});
        add("steps", SweepShape{.sweep = {16, 8 * size_, 4}, .trips = 4});
        add("sweep-gap", SweepShape{.sweep = {4, 2 * size_, 1}, .trips = 32});
    }

    void add_for_interlocked() {
        const Count entry = machine_.entry_bytes(machine_.cluster.formats.front()).count();
        const Count streamed = std::max<Count>(1, machine_.l2.size.count() / (all_ * 32 * entry));
        add("launch", SweepShape{.sweep = {size_, 1, 1}});
        add("instances", SweepShape{.instances = 16 * size_}, 1);
        add("hit-latency", ReadShape{.passes = 32 * size_, .swept = true});
        add("miss-latency", ReadShape{.trips = 32 * size_, .swept = true});
        add("cluster-link", ReadShape{.entries = 32, .trips = 4, .passes = 16 * size_, .depth = 4});
        add("group-links", ReadShape{ceil_div(all_ * size_, 2 * kSizes), 32, 2, 16, 4});
        add("l2-bandwidth", ReadShape{all_, 32, 2, 8 * size_, 4});
        add("gmem-bandwidth", ReadShape{all_, 32, 8 * size_, 1, 4});
        add("l2-size", ReadShape{all_, 32, ceil_div(streamed * (size_ + 1), kSizes), 2, 4});
        add("writes", SweepShape{ceil_div(all_ * size_, kSizes), {4, 8, 1}, 8, true});
    }

private:
    template <typename Shape>
    void add(std::string_view name, const Shape& shape, Count units = 0) {
        ProbeBuilder builder(machine_, fmt::format("{}-{}", name, size_));
        StagePlan plan = plan_stage(shape, builder);
        plan.units = units;
        builder.add_grid(plan);
        made_.push_back(builder.finish());
    }

    const Machine& machine_;
    Count size_;
    Count all_;
    std::vector<Probe>& made_;
};

}  // namespace

std::vector<Probe> targeted_probes(const Machine& machine) {
    std::vector<Probe> made;
    for (Count size = 1; size <= kSizes && machine.cluster_count() > 0; ++size) {
        Targets targets(machine, size, made);
        switch (machine.core_kind) {
            case CoreKind::in_order: targets.add_for_in_order(); break;
            case CoreKind::interlocked: targets.add_for_interlocked(); break;
        }
    }
    return made;
}

}  // namespace tpusim
