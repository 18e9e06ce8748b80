#include "analytic/mapping/notes.hpp"

#include <algorithm>

#include "analytic/mapping/nest.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim::mapping {
namespace {

class DifferenceFinder {
public:
    DifferenceFinder(const Study& study, const Evaluation& result, std::vector<std::string>& notes)
        : study_(study),
          result_(result),
          nest_(resolve(study.problem, study.mapping)),
          notes_(notes) {}

    void from_timeloop() {
        note(
            "Timeloop estimates the windows of {} from a few trips, and moves the elements that a "
            "stride skips; here they are counted exactly, so tiles and traffic may differ",
            [&](const Access& access) { return has_window(access.tensor); });
        note("Timeloop may pass {} between neighbours; here every child is fed by its parent",
             [&](const Access& access) { return may_use_links(access); });
        note(
            "Timeloop counts two additions for a partial sum of {} that returns to a child; here "
            "it is one",
            [&](const Access& access) { return is_output(access) && access.total.fills > 0; });
        if (result_.limit.resource != Resource::compute) {
            notes_.emplace_back(
                "Bandwidths divide exactly here; Timeloop's rounding may add a cycle");
        }
    }

    void from_accelforge() {
        note(
            "AccelForge counts a read when a level drains {}; here draining costs only the "
            "parent's update",
            [&](const Access& access) { return is_output(access) && !access.is_outermost; });
        note(
            "AccelForge fetches {} again on every trip of the loops above a tile; here what the "
            "last tile held is kept",
            [&](const Access& access) { return outlasts_a_trip(access); });
        note(
            "AccelForge lets each child that adds to {} by itself start with a plain write; here "
            "only an element's first update does, and the others read it",
            [&](const Access& access) { return is_summed_apart(access); });
        note(
            "AccelForge charges for parts of an access to {}; here each total is rounded up to "
            "whole accesses",
            [&](const Access& access) { return leaves_part_of_a_block(access); });
        note(
            "AccelForge sizes the windows of {} by the box around them; here only the elements "
            "that are used move",
            [&](const Access& access) { return has_window(access.tensor); });
        if (std::find(nest_.uneven.begin(), nest_.uneven.end(), true) != nest_.uneven.end()) {
            notes_.emplace_back(
                "AccelForge averages over a shorter last tile; here a partly idle round takes its "
                "full time");
        }
    }

private:
    /// Names the tensors that `applies` holds for at some level.
    template <typename Test>
    void note(fmt::format_string<std::string> text, const Test& applies) {
        std::vector<std::string> names;
        for (const Access& access : result_.accesses) {
            const std::string& name = study_.problem.tensors[access.tensor].name;
            if (std::find(names.begin(), names.end(), name) == names.end() && applies(access))
                names.push_back(name);
        }
        if (!names.empty()) notes_.push_back(fmt::format(text, join(names, ", ")));
    }

    [[nodiscard]] bool is_output(const Access& access) const {
        return study_.problem.tensors[access.tensor].is_output;
    }

    /// Its index adds two dimensions that both move, or skips elements.
    [[nodiscard]] bool is_window(const Rank& rank) const {
        int moving = 0;
        for (const Term& term : rank) {
            if (nest_.bounds[term.dimension] > 1) moving += term.coefficient > 1 ? 2 : 1;
        }
        return moving > 1;
    }

    [[nodiscard]] bool has_window(std::size_t tensor) const {
        const std::vector<Rank>& ranks = study_.problem.tensors[tensor].ranks;
        return std::any_of(ranks.begin(), ranks.end(),
                           [&](const Rank& rank) { return is_window(rank); });
    }

    /// A neighbour held what a child needs next: a sliding window, or a sum among multipliers.
    [[nodiscard]] bool may_use_links(const Access& access) const {
        const Tensor& tensor = study_.problem.tensors[access.tensor];
        return std::any_of(nest_.loops.begin(), nest_.loops.end(), [&](const NestLoop& loop) {
            if (!loop.is_spatial()) return false;
            if (!uses(tensor, loop.dimension)) return !access.child && loop.level >= access.level;
            return has_window(access.tensor);
        });
    }

    /// Children share a sum, over a fanout that may not reduce it.
    [[nodiscard]] bool is_summed_apart(const Access& access) const {
        const Tensor& tensor = study_.problem.tensors[access.tensor];
        return tensor.is_output && std::ranges::any_of(nest_.loops, [&](const NestLoop& loop) {
                   if (!loop.axis || uses(tensor, loop.dimension)) return false;
                   const Axis& axis = study_.architecture.levels[loop.level].fanout[*loop.axis];
                   return (axis.unicast >> access.tensor & 1U) != 0;
               });
    }

    [[nodiscard]] bool outlasts_a_trip(const Access& access) const {
        if (access.is_outermost) return false;
        const Keep& keep = nest_.keeps[&access - result_.accesses.data()];
        for (std::size_t i = keep.depth; i-- > 0;) {
            if (nest_.loops[i].is_spatial()) continue;
            return has_window(access.tensor) ||
                   !uses(study_.problem.tensors[access.tensor], nest_.loops[i].dimension);
        }
        return false;
    }

    [[nodiscard]] bool leaves_part_of_a_block(const Access& access) const {
        const Level& level = study_.architecture.levels[access.level];
        const Count width = level.width_of(study_.problem, access.tensor);
        return checked_mul(access.each.reads, width) % level.read.block != 0 ||
               checked_mul(access.each.fills, width) % level.write.block != 0 ||
               checked_mul(access.each.updates, width) % level.write.block != 0;
    }

    const Study& study_;
    const Evaluation& result_;
    Nest nest_;
    std::vector<std::string>& notes_;
};

}  // namespace

std::vector<std::string> notes_on(const Study& study, const Evaluation& result) {
    std::vector<std::string> notes = study.problem.notes;
    notes.insert(notes.end(), study.architecture.notes.begin(), study.architecture.notes.end());
    DifferenceFinder finder(study, result, notes);
    if (study.architecture.tool == Tool::timeloop) finder.from_timeloop();
    if (study.architecture.tool == Tool::accelforge) finder.from_accelforge();
    return notes;
}

}  // namespace tpusim::mapping
