#include "workloads/language/arrangement.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "workloads/gemm/core_grid.hpp"
#include "workloads/vector/code.hpp"

namespace tpusim::language {
namespace {

class Arranger {
public:
    Arranger(const TileProgram& program, const Schedule& schedule, const Machine& machine)
        : grid_(program.grid), machine_(machine), common_(grid_.size()) {
        for (std::size_t index = 0; index < grid_.size(); ++index) {
            const std::size_t position = kFirstGridIndex + index;
            Count growth = 0;
            bool even = true;
            for (const TileScope& scope : program.scopes) {
                growth = checked_add(growth, scope.trips.coefficient(position));
                even = even && scope.trips.coefficient(position) == 0;
            }
            if (!even && !uneven_) {
                uneven_ = index;
                grows_ = growth > 0;
            }
            for (const OperandRing& ring : schedule.rings) {
                if (!even || ring.operand.fed ||
                    program.values[ring.operand.value].slice.depends_on(position))
                    continue;
                common_[index] +=
                    real(ring.operand.size.area()) * real(program.executions(ring.scope));
            }
            if (common_[index] > 0) sharing_.push_back(index);
        }
        std::ranges::stable_sort(sharing_, std::greater(), [&](std::size_t index) {
            return std::pair(grid_[index].share > 1, common_[index]);
        });
        sharing_.resize(std::min<std::size_t>(sharing_.size(), 2));
        check_pins();
    }

    std::vector<Arrangement> all() {
        if (sharing_.empty() || !machine_.core().synchronised_multicast) {
            add({}, {});
            return std::move(found_);
        }
        const std::size_t first = sharing_.front();
        const std::size_t second = sharing_.back();
        const bool both = first != second;
        if (std::ranges::any_of(grid_,
                                [](const GridIndex& index) { return index.share.has_value(); })) {
            add({first, grid_[first].share.value_or(1)},
                {second, both ? grid_[second].share.value_or(1) : 1});
            return std::move(found_);
        }
        const Extent cores = core_grid(machine_);
        // With a cache, a pair is all that is worth its rendezvous.
        const Extent lines =
            cores.area() > 1 ? cores : Extent{1, std::min<Count>(2, machine_.cluster_count())};
        const auto team = [&](std::size_t index, Count most) {
            return Arrangement::Team{index, divisor_up_to(grid_[index].size, most)};
        };
        const Arrangement::Team along = team(first, lines.columns);
        const Arrangement::Team across = team(second, both ? lines.rows : 1);
        // With no cache, each repeat of a tile comes from DRAM. So reading alone can gain only
        // where the teams leave cores idle.
        if (machine_.has_cache() || along.size * across.size < machine_.cluster_count())
            add({first, 1}, {second, 1});
        add(along, across);
        const bool alike = grid_[first].size % lines.columns == 0 && lines.rows == 1;
        if (both && !alike) add(team(second, lines.columns), team(first, lines.rows));
        return std::move(found_);
    }

private:
    void check_pins() const {
        Count together = 1;
        for (std::size_t index = 0; index < grid_.size(); ++index) {
            const GridIndex& pinned = grid_[index];
            if (!(pinned.share > 1)) continue;
            if (!machine_.core().synchronised_multicast) {
                refuse(
                    "{}: {}'s clusters do not wait for each other at a shared fill; leave out "
                    "share",
                    pinned.place, machine_.name);
            }
            if (std::ranges::count(sharing_, index) == 0) {
                refuse(
                    "{}: instances along this index cannot share; up to two indices can, if no "
                    "loop's length depends on them, and some loaded operand of a dot does not",
                    pinned.place);
            }
            together *= *pinned.share;
            if (together > machine_.cluster_count()) {
                refuse("{}: {} instances would share, and {} has {} clusters; share among fewer",
                       pinned.place, together, machine_.name, machine_.cluster_count());
            }
        }
    }

    /// The instances along the team's index before a step along the other. A wave then covers the
    /// rectangle of the grid that reads the least, and the cache serves its repeats.
    [[nodiscard]] Count band_of(Arrangement::Team team, Arrangement::Team crossing) const {
        const Count size = grid_[team.index].size;
        if (team.index == crossing.index || !machine_.has_cache()) return size;
        const Count cores = machine_.cluster_count();
        const auto read = [&](Count band) {
            return common_[crossing.index] * real(std::min(band, cores)) +
                   common_[team.index] *
                       real(std::min(grid_[crossing.index].size, ceil_div(cores, band)));
        };
        Count best = size;
        for (Count band = round_up(std::min(size, cores), team.size); band > 0; band -= team.size) {
            if (size % band == 0 && read(band) < read(best)) best = band;
        }
        return best;
    }

    /// The fewest units that take as few waves, so that the others leave them the power and the
    /// memory.
    [[nodiscard]] Count units_for(Count together) const {
        Count instances = 1;
        for (const GridIndex& index : grid_) instances = checked_mul(instances, index.size);
        const Count cores = machine_.cluster_count() / together * together;
        if (uneven_ || sharing_.empty() || machine_.core().placed_units || instances <= cores)
            return 0;
        const Count units = round_up(ceil_div(instances, ceil_div(instances, cores)), together);
        return units == machine_.cluster_count() ? 0 : units;
    }

    void add(Arrangement::Team team, Arrangement::Team crossing) {
        const bool shares = !sharing_.empty() && machine_.core().synchronised_multicast;
        if (team.size == 1 && crossing.size > 1) std::swap(team, crossing);
        Arrangement plain{
            .team = team, .crossing = crossing, .units = units_for(team.size * crossing.size)};
        std::vector<Arrangement::Part>& parts = plain.parts;
        for (std::size_t index = 0; index < grid_.size(); ++index) {
            if (index == uneven_ || (shares && (index == team.index || index == crossing.index)))
                continue;
            parts.push_back({grid_[index].name, index, grid_[index].size});
        }
        const auto others = std::ssize(parts);
        if (shares) {
            const GridIndex& along = grid_[team.index];
            const GridIndex& across = grid_[crossing.index];
            const Count band = band_of(team, crossing);
            parts.push_back({along.name + "_band", team.index, along.size / band, band});
            if (team.index != crossing.index) {
                parts.push_back(
                    {across.name, crossing.index, across.size / crossing.size, crossing.size});
            }
            parts.push_back({along.name, team.index, band / team.size, team.size});
            parts.push_back({across.name + "_member", crossing.index, crossing.size});
            parts.push_back({along.name + "_member", team.index, team.size});
        }
        if (!uneven_) return keep(plain);
        const GridIndex& uneven = grid_[*uneven_];
        Arrangement longest_first = plain;
        longest_first.parts.insert(longest_first.parts.begin(),
                                   {uneven.name, *uneven_, uneven.size});
        if (grows_) longest_first.reversed = uneven_;
        keep(longest_first);
        if (uneven.size % 2 != 0) return;
        parts.insert(parts.begin() + others, {uneven.name + "_pair", *uneven_, uneven.size / 2});
        plain.reversed = uneven_;
        plain.paired = true;
        keep(plain);
    }

    void keep(const Arrangement& arrangement) {
        if (std::ranges::count(found_, arrangement) == 0) found_.push_back(arrangement);
    }

    const std::vector<GridIndex>& grid_;
    const Machine& machine_;
    /// By index: the elements that are filled alike all along it.
    std::vector<double> common_;
    /// The two indices with the most of those.
    std::vector<std::size_t> sharing_;
    /// An index that a loop's length depends on.
    std::optional<std::size_t> uneven_;
    bool grows_ = false;
    std::vector<Arrangement> found_;
};

}  // namespace

std::vector<Arrangement> arrangements_of(const TileProgram& program, const Schedule& schedule,
                                         const Machine& machine) {
    return Arranger(program, schedule, machine).all();
}

}  // namespace tpusim::language
