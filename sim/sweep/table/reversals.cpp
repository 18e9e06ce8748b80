#include "sim/sweep/table/reversals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "sim/harness/divergence.hpp"
#include "sim/harness/resources.hpp"

namespace tpusim::sweep {
namespace {

constexpr double kClearlySlowerPct = 5;

bool more_is_better(const std::string& key) {
    return std::ranges::any_of(machine_resources(), [&](const MachineResource& resource) {
        return resource.change == MachineResource::Change::doubled &&
               std::ranges::find(resource.keys, key) != resource.keys.end();
    });
}

/// Replaces `worst` where these two points are worse.
void compare_points(const Table& table, Count with_less, Count with_more, Reversal& worst) {
    const Row& less = table.rows[with_less];
    const Row& more = table.rows[with_more];
    const Model model =
        less.simulated.figures && more.simulated.figures ? Model::simulated : Model::analytic;
    const std::optional<PointFigures>& before = less.by(model).figures;
    const std::optional<PointFigures>& after = more.by(model).figures;
    if (!before || !after || before->time_ns == 0) return;
    const double slower = percent_off(after->time_ns, before->time_ns);
    if (slower > worst.slower_pct) worst = {worst.key, with_less, with_more, slower, model};
}

}  // namespace

std::vector<Reversal> find_reversals(const Table& table) {
    std::vector<Reversal> found;
    Count stride = std::ssize(table.rows);
    for (const Axis& axis : table.plan.axes) {
        const Count size = std::ssize(axis.values);
        stride /= size;
        if (axis.numbers.empty() || !std::ranges::all_of(axis.keys, more_is_better)) continue;
        std::vector<Count> rising(size);
        std::iota(rising.begin(), rising.end(), 0);
        // A resource of 0 has no limit, or follows another key, so it is not the least.
        std::erase_if(rising, [&](Count i) { return axis.numbers[i] == 0; });
        std::ranges::sort(rising, {}, [&](Count i) { return axis.numbers[i]; });
        Reversal worst{.key = axis.name()};
        for (Count first = 0; first < std::ssize(table.rows); ++first) {
            if (first / stride % size != 0) continue;
            for (Count i = 1; i < std::ssize(rising); ++i)
                compare_points(table, first + rising[i - 1] * stride, first + rising[i] * stride,
                               worst);
        }
        if (worst.slower_pct > kClearlySlowerPct) found.push_back(std::move(worst));
    }
    return found;
}

std::string reversal_text(const Reversal& reversal) {
    return fmt::format(
        "Point {} has more {} than point {}, and its {} time is {:.0f}% longer. tpusim diff on the "
        "two says "
        "why.",
        reversal.with_more, reversal.key, reversal.with_less,
        reversal.model == Model::simulated ? "simulated" : "predicted", reversal.slower_pct);
}

Json reversal_json(const Reversal& reversal) {
    return Json::object()
        .set("key", reversal.key)
        .set("with_less", reversal.with_less)
        .set("with_more", reversal.with_more)
        .set("slower_pct", reversal.slower_pct)
        .set("model", model_name(reversal.model));
}

}  // namespace tpusim::sweep
