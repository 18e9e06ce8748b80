#include "analytic/mapping/count/accesses.hpp"

#include <deque>

#include "analytic/mapping/count/footprint.hpp"
#include "analytic/mapping/count/multicast.hpp"

namespace tpusim::mapping {
namespace {

class AccessCounter {
public:
    AccessCounter(const Study& study, const Nest& nest, Accounting accounting)
        : study_(study), nest_(nest), accounting_(accounting), rows_(nest.keeps.size()) {}

    AccessCounts count() {
        const std::size_t depth = nest_.loops.size();
        const Selection multipliers = all_instances(nest_, depth);
        computes_ = visits(multipliers);
        steps_ = visits({});
        for (std::size_t row = 0; row < rows_.size(); ++row) hold(row);
        for (std::size_t row = 0; row < rows_.size(); ++row) serve(row);
        for (std::size_t row = 0; row < rows_.size(); ++row) {
            if (rows_[row].is_outermost && tensor_of(row).is_output) place_additions(row);
        }
        return {std::move(rows_), computes_, multipliers.size(nest_), steps_};
    }

private:
    struct Known {
        std::size_t depth;
        LoopSet spread;
        Footprint footprint;
    };

    [[nodiscard]] const Tensor& tensor_of(std::size_t row) const {
        return study_.problem.tensors[nest_.keeps[row].tensor];
    }

    [[nodiscard]] std::optional<std::size_t> child_of(std::size_t row) const {
        for (std::size_t next = row + 1; next < rows_.size(); ++next) {
            if (nest_.keeps[next].tensor == nest_.keeps[row].tensor) return next;
        }
        return std::nullopt;
    }

    const Footprint& footprint(std::size_t depth, LoopSet spread) {
        for (const Known& known : known_) {
            if (known.depth == depth && known.spread == spread) return known.footprint;
        }
        return known_.emplace_back(Known{depth, spread, Footprint(nest_, depth, spread)}).footprint;
    }

    /// Computes of some multipliers. They store nothing, so each compute is an arrival.
    [[nodiscard]] Count visits(Selection multipliers) const {
        Count product = multipliers.times;
        for (std::size_t dimension = 0; dimension < nest_.bounds.size(); ++dimension) {
            Count sum = 0;
            for (const TileSequence& sequence :
                 TileSequence::all(nest_, dimension, nest_.loops.size(), multipliers.spread)) {
                sum += sequence.instances() * sequence.visits();
            }
            product *= sum;
        }
        return product;
    }

    /// At some instances of a row, or of the multipliers.
    Count arrivals(std::optional<std::size_t> row, Selection some) {
        if (some.spread == 0) return some.times * (row ? rows_[*row].each.arrivals : steps_);
        if (!row) return visits(some);
        return some.times *
               footprint(nest_.keeps[*row].depth, some.spread).arrivals(tensor_of(*row));
    }

    /// Elements of an output that are neither filled nor read, since they start at zero.
    Count elided(std::size_t row, Selection some) {
        if (!tensor_of(row).is_output || !accounting_.elide_first_read) return 0;
        if (some.spread == 0) return some.times * rows_[row].partition_size;
        return some.times *
               footprint(nest_.keeps[row].depth, some.spread).partition(tensor_of(row));
    }

    /// What enters a row.
    void hold(std::size_t row) {
        const Keep& keep = nest_.keeps[row];
        const Tensor& tensor = tensor_of(row);
        const Footprint& first = footprint(keep.depth, 0);
        const Selection all = all_instances(nest_, keep.depth);
        Access& access = rows_[row];
        access.level = keep.level;
        access.tensor = keep.tensor;
        access.is_outermost = true;
        for (std::size_t above = 0; above < row; ++above) {
            if (rows_[above].tensor == keep.tensor) access.is_outermost = false;
        }
        access.instances = all.size(nest_);
        access.tile_size = first.first_tile(tensor);
        access.partition_size = first.partition(tensor);
        access.each.arrivals = first.arrivals(tensor);
        access.total.arrivals = arrivals(row, all);
        if (access.is_outermost) return;
        access.each.fills = access.each.arrivals - elided(row, {});
        access.total.fills = access.total.arrivals - elided(row, all);
    }

    /// What passes between a row and its child.
    void serve(std::size_t row) {
        const Tensor& tensor = tensor_of(row);
        const auto child = child_of(row);
        Access& access = rows_[row];
        if (child) access.child = rows_[*child].level;
        Selection leaders;
        for (std::size_t level = access.level;
             level < access.child.value_or(study_.architecture.levels.size()); ++level) {
            const Groups groups = groups_below(study_, nest_, access.tensor, level);
            if (level == access.level) access.multicast = groups.largest;
            leaders = leaders.with(groups.leaders);
        }
        access.groups = leaders.size(nest_);
        const Selection all = all_instances(nest_, nest_.keeps[row].depth);
        const Count served = arrivals(child, leaders);
        const Count all_served = arrivals(child, leaders.with(all));
        const Count delivered = child ? rows_[*child].total.arrivals : computes_;
        access.mean_multicast = static_cast<double>(delivered) / static_cast<double>(all_served);
        access.each.reads = served - elided(row, {});
        access.total.reads = all_served - elided(row, all);
        if (!tensor.is_output) return;
        access.each.updates = served;
        access.total.updates = all_served;
        access.spatial_reductions = delivered - all_served;
    }

    /// A sum that returns to a child is added to there and then overwritten, so every addition
    /// that the network does not make falls to the innermost level.
    void place_additions(std::size_t row) {
        Count remaining = computes_ - rows_[row].total.arrivals;
        for (std::optional<std::size_t> next = row; next; next = child_of(row)) {
            row = *next;
            remaining -= rows_[row].spatial_reductions;
        }
        rows_[row].temporal_reductions = remaining;
    }

    const Study& study_;
    const Nest& nest_;
    Accounting accounting_;
    std::vector<Access> rows_;
    std::deque<Known> known_;
    Count computes_ = 0;
    Count steps_ = 0;
};

}  // namespace

AccessCounts count_accesses(const Study& study, const Nest& nest, Accounting accounting) {
    return AccessCounter(study, nest, accounting).count();
}

}  // namespace tpusim::mapping
