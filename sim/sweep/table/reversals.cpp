#include "sim/sweep/table/reversals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "isa/base/error.hpp"
#include "isa/machine/parameters.hpp"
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

constexpr std::string_view kLayout = "mesh.layout";

/// Two values of an axis, by their places in it.
struct StepUp {
    Count less;
    Count more;
};

std::vector<StepUp> steps_of_resource(const Axis& axis) {
    std::vector<Count> rising(axis.numbers.size());
    std::iota(rising.begin(), rising.end(), 0);
    // A resource of 0 has no limit, or follows another key, so it is not the least.
    std::erase_if(rising, [&](Count i) { return axis.numbers[i] == 0; });
    std::ranges::sort(rising, {}, [&](Count i) { return axis.numbers[i]; });
    std::vector<StepUp> steps;
    for (std::size_t i = 1; i < rising.size(); ++i) steps.push_back({rising[i - 1], rising[i]});
    return steps;
}

/// Its clusters, vector cores and ports. A picture that is no machine has none.
std::array<std::size_t, 3> units_of(const std::string& picture) {
    Machine machine;
    try {
        parameter(kLayout).store(machine, picture);
    } catch (const InputError&) {
        return {};
    }
    const Layout& layout = machine.layout;
    return {layout.cells_of(Cell::cluster).size(), layout.cells_of(Cell::vector).size(),
            layout.ports().size()};
}

/// A mesh is larger if it has more of one kind of unit, and fewer of none.
std::vector<StepUp> steps_of_layout(const Axis& axis) {
    std::vector<std::array<std::size_t, 3>> units;
    std::ranges::transform(axis.values, std::back_inserter(units), units_of);
    std::vector<StepUp> steps;
    for (Count less = 0; less < std::ssize(units); ++less) {
        for (Count more = 0; more < std::ssize(units); ++more) {
            if (units[less] != units[more] &&
                std::ranges::equal(units[less], units[more], std::less_equal{}))
                steps.push_back({less, more});
        }
    }
    return steps;
}

std::vector<StepUp> steps_up(const Axis& axis) {
    if (axis.name() == kLayout) return steps_of_layout(axis);
    if (std::ranges::all_of(axis.keys, more_is_better)) return steps_of_resource(axis);
    return {};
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
        const std::vector<StepUp> steps = steps_up(axis);
        Reversal worst{.key = axis.name()};
        for (Count first = 0; first < std::ssize(table.rows); ++first) {
            if (first / stride % size != 0) continue;
            for (const auto& [less, more] : steps)
                compare_points(table, first + less * stride, first + more * stride, worst);
        }
        if (worst.slower_pct > kClearlySlowerPct) found.push_back(std::move(worst));
    }
    return found;
}

std::string reversal_text(const Reversal& reversal) {
    return fmt::format(
        "Point {} has {} {} than point {}, and its {} time is {:.0f}% longer. tpusim diff on the "
        "two says why.",
        reversal.with_more, reversal.key == kLayout ? "a larger" : "more", reversal.key,
        reversal.with_less, reversal.model == Model::simulated ? "simulated" : "predicted",
        reversal.slower_pct);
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
