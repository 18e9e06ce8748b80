#include <algorithm>

#include "isa/base/error.hpp"
#include "workloads/language/vector_writer.hpp"

namespace tpusim::language {
namespace {

constexpr Count kMostPeeledTrips = 4;
constexpr Count kMostStepsWritten = 20000;

class GridWriter {
public:
    GridWriter(const Plan& plan, const Arrangement& arrangement, VectorWriter::CodeCache& cache)
        : plan_(plan),
          program_(plan.program),
          arrangement_(arrangement),
          vector_(plan, site_, cache) {}

    std::optional<Grid> write() {
        site_.indices.resize(kFirstGridIndex + program_.grid.size() + program_.scopes.size());
        site_.turns.resize(program_.scopes.size());
        site_.space.enter(1);
        for (const Arrangement::Part& part : arrangement_.parts) {
            Affine& index = site_.indices[kFirstGridIndex + part.index];
            index = index + site_.nest.dimension(part.name, part.size) * part.step;
            if (part.size > 1) site_.space.enter(part.size);
        }
        const Count turns = arrangement_.paired ? 2 : 1;
        for (Count turn = 0; turn < turns; ++turn) {
            if (const std::optional<std::size_t> reversed = arrangement_.reversed) {
                Affine& index = site_.indices[kFirstGridIndex + *reversed];
                index = Affine(program_.grid[*reversed].size - 1) - index;
            }
            // With no interlocks, a cluster has ended its sweeps by the end of a drain.
            site_.turns[kInstance] =
                plan_.machine.core().interlocks ? Nest::wave() * turns + turn : 0;
            add(plan_.schedule.steps);
        }
        if (!has_registers_) return std::nullopt;
        vector_.add_setup();
        Grid grid = site_.nest.finish();
        grid.units = arrangement_.units;
        return grid;
    }

private:
    void add(const std::vector<Step>& steps) {
        for (const Step& step : steps) {
            if (++site_.steps_written > kMostStepsWritten) {
                refuse("{}: the kernel unrolls to over {} steps; nest fewer loops",
                       program_.text->place, kMostStepsWritten);
            }
            switch (step.kind) {
                case Step::Kind::fill: add_fill(step.id); break;
                case Step::Kind::sweep: add_sweep(plan_.schedule.sweeps[step.id]); break;
                case Step::Kind::drain: add_drain(program_.stores[step.id]); break;
                case Step::Kind::hand_over: vector_.hand_over(step.id, step.sum, 0, true); break;
                case Step::Kind::run:
                    has_registers_ = has_registers_ && vector_.add_run(step.id);
                    break;
                case Step::Kind::loop: add_loop(step); break;
            }
        }
    }

    void add_fill(std::size_t id) {
        const OperandRing& ring = plan_.schedule.rings[id];
        const TensorSlice& slice = program_.values[ring.operand.value].slice;
        const TensorView& view = plan_.views.of_ring(id);
        Fill fill{.side = ring.side,
                  .from = view.window(site_.at(slice)),
                  .entries = plan_.cluster.rings[id].blocks.area(),
                  .format = view.stored.format,
                  .to = site_.buffer(plan_.cluster.rings[id], ring.scope)};
        const auto shares = [&](const Arrangement::Team& team) {
            return team.size > 1 && !slice.depends_on(kFirstGridIndex + team.index);
        };
        if (shares(arrangement_.team)) {
            fill.share = arrangement_.team.size;
        } else if (shares(arrangement_.crossing)) {
            fill.share = arrangement_.crossing.size;
            fill.share_stride = arrangement_.team.size;
        }
        site_.nest.add(std::move(fill));
    }

    /// Along one side of an operand, what is no padding in any tile.
    [[nodiscard]] Count used_of(const ProductOperand& operand, bool along_k) const {
        const bool rows = along_k == operand.transposed;
        const Count size = rows ? operand.size.rows : operand.size.columns;
        const TensorSlice& slice = program_.values[operand.value].slice;
        const std::optional<std::size_t> axis = rows ? slice.row_axis : slice.column_axis;
        if (operand.fed || !axis) return size;
        const Count start = site_.range(site_.at(slice.starts[*axis])).least;
        return std::clamp<Count>(program_.tensors[slice.tensor][*axis] - start, 1, size);
    }

    void add_sweep(const TileSweep& sweep) {
        const Machine& machine = plan_.machine;
        const Product& product = sweep.product;
        const ScopeId sum_scope = program_.values[sweep.sum].scope;
        const auto buffer = [&](std::size_t ring) {
            return site_.buffer(plan_.cluster.rings[ring], plan_.schedule.rings[ring].scope);
        };
        Gemm gemm{.gm = ceil_div(product.m, machine.cluster.subtile),
                  .gn = ceil_div(product.n, machine.cluster.subtile),
                  .nk = ceil_div(product.k, machine.cluster.entry_depth),
                  .format = machine.held_format(plan_.views.operand_format()),
                  .a = buffer(sweep.a),
                  .b = buffer(sweep.b),
                  .into = site_.buffer(plan_.cluster.sums.at(sweep.sum), sum_scope),
                  .accumulate = sweep.opens ? 0 : 1,
                  .a_transposed = product.a.transposed,
                  .b_transposed = product.b.transposed};
        for (ScopeId loop = product.scope; sweep.opens && loop != sum_scope;
             loop = program_.scopes[loop].parent) {
            gemm.accumulate = gemm.accumulate + site_.indices[program_.scopes[loop].position];
        }
        if (machine.has_systolic_arrays()) {
            gemm.used_m = used_of(product.a, false);
            gemm.used_n = used_of(product.b, false);
            // A loaded operand is zero past its end, and the other is finite there.
            gemm.used_k = std::min(used_of(product.a, true), used_of(product.b, true));
        }
        site_.nest.add(std::move(gemm));
    }

    void add_drain(const TileStore& store) {
        const TensorView& view = plan_.views.output();
        Drain drain =
            drain_of(plan_, site_, store.value, plan_.cluster.sums.at(store.value).blocks.area());
        drain.format = view.stored.format;
        drain.to = view.window(site_.at(store.slice));
        site_.nest.add(std::move(drain));
    }

    void enter(ScopeId id, const Affine& trip) {
        const TileScope& scope = program_.scopes[id];
        site_.indices[scope.position] = trip;
        site_.turns[id] = scope.trips.is_constant()
                              ? site_.turns[scope.parent] * scope.trips.constant() + trip
                              : trip;
    }

    /// A mask in a loop's own runs, and how many trips ahead its run is.
    using LoopMask = std::pair<const TileValue*, Count>;

    void find_masks(const std::vector<Step>& steps, ScopeId loop, Count ahead,
                    std::vector<LoopMask>& masks) const {
        for (const Step& step : steps) {
            if (step.kind != Step::Kind::run) continue;
            for (const ValueId id : plan_.schedule.runs[step.id].values) {
                const TileValue& value = program_.values[id];
                if (value.op == Op::pick && value.indices &&
                    value.indices->start.coefficient(program_.scopes[loop].position) != 0) {
                    masks.emplace_back(&value, ahead);
                }
            }
        }
    }

    /// The masks that still do something in `trips` trips from `first` on.
    Count masks_left(const std::vector<LoopMask>& masks, ScopeId loop, Count first,
                     const Affine& trips) {
        const Affine trip = Affine::index(site_.space.depth()) + first;
        site_.space.enter(trips);
        const Count left =
            site_.space.empty() ? 0 : std::ranges::count_if(masks, [&](const LoopMask& mask) {
                site_.indices[program_.scopes[loop].position] = trip + mask.second;
                const IndexTile& tile = mask.first->indices.value();
                const Interval range =
                    tile.range(site_.range(site_.at(tile.start)), mask.first->mask_extent);
                return range.least < 0 && range.greatest >= 0;
            });
        site_.space.leave();
        return left;
    }

    /// The fewest trips to take off each end of a loop that rid the rest of the most masks.
    std::pair<Count, Count> trips_to_peel(const Step& loop, const Affine& trips, Count ahead) {
        std::vector<LoopMask> masks;
        find_masks(loop.body, loop.id, ahead, masks);
        find_masks(loop.late, loop.id, 0, masks);
        std::pair<Count, Count> best;
        if (masks.empty()) return best;
        Count fewest = masks_left(masks, loop.id, 0, trips);
        const Count most = std::min(site_.range(trips).least, kMostPeeledTrips);
        for (Count peeled = 1; peeled <= most && fewest > 0; ++peeled) {
            for (Count head = 0; head <= peeled; ++head) {
                const Count left = masks_left(masks, loop.id, head, trips - peeled);
                if (left >= fewest) continue;
                fewest = left;
                best = {head, peeled - head};
            }
        }
        return best;
    }

    void add_loop(const Step& loop) {
        const TileScope& scope = program_.scopes[loop.id];
        const Affine all = site_.at(scope.trips);
        // The first trip's early steps stand before the loop, so there must be such a trip.
        const Count ahead = !loop.late.empty() && site_.range(all).least > 0 ? 1 : 0;
        const auto part = [&](const std::vector<Step>& steps, const Affine& trip) {
            enter(loop.id, trip);
            add(steps);
        };
        const auto add_trip = [&](const Affine& trip) {
            if (ahead > 0) add(loop.shift);
            part(loop.body, trip + ahead);
            if (ahead == 0) add(loop.shift);
            part(loop.late, trip);
        };
        const Affine trips = all - ahead;
        const std::pair<Count, Count> peeled = trips_to_peel(loop, trips, ahead);
        if (ahead > 0) part(loop.body, 0);
        for (Count trip = 0; trip < peeled.first; ++trip) add_trip(trip);
        site_.loop(scope.name, trips - (peeled.first + peeled.second),
                   [&](const Affine& trip) { add_trip(trip + peeled.first); });
        for (Count left = peeled.second; left > 0; --left) add_trip(trips - left);
        if (ahead == 0) return;
        add(loop.shift);
        part(loop.late, trips);
    }

    const Plan& plan_;
    const TileProgram& program_;
    const Arrangement& arrangement_;
    Site site_;
    VectorWriter vector_;
    bool has_registers_ = true;
};

}  // namespace

std::optional<std::vector<Grid>> write_grids(const Plan& plan,
                                             const std::vector<Arrangement>& arrangements) {
    VectorWriter::CodeCache cache;
    std::vector<Grid> grids;
    for (const Arrangement& arrangement : arrangements) {
        std::optional<Grid> grid = GridWriter(plan, arrangement, cache).write();
        if (!grid) return std::nullopt;
        grids.push_back(std::move(*grid));
    }
    return grids;
}

}  // namespace tpusim::language
