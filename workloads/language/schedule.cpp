#include "workloads/language/schedule.hpp"

#include <algorithm>
#include <map>

#include "isa/base/error.hpp"

namespace tpusim::language {
namespace {

constexpr std::size_t kMostProducts = 128;

/// Within a scope, work goes level by level: loops, then sweeps, then runs. A level ends where the
/// array or a loop needs what the vector core makes. A run works out only what its sinks need.
class Scheduler {
public:
    Scheduler(const TileProgram& program, const Machine& machine)
        : program_(program),
          machine_(machine),
          one_sum_at_a_time_(!machine.core().accumulator_offsets),
          needs_(program.scopes.size()),
          levels_(program.values.size()),
          uses_left_(program.values.size()),
          homes_(program.values.size()),
          carry_homes_(program.carries.size()) {
        find_sweeps();
        count_edges();
        find_levels();
    }

    Schedule take() {
        schedule_.steps = steps_of(kInstance);
        flatten_runs(schedule_.runs, program_, machine_);
        return std::move(schedule_);
    }

private:
    /// What a loop takes from the scope around it.
    struct Needs {
        std::set<ValueId> values;
        std::set<std::size_t> rings;
        bool has_work = false;
    };
    /// A sink, or a value that only has to be in some home.
    struct Demand {
        std::optional<Sink> sink;
        ValueId value;
        Count rows;
        std::string_view place;
    };

    [[nodiscard]] const TileValue& value(ValueId id) const { return program_.values[id]; }

    std::size_t ring_for(Side side, const ProductOperand& operand, const Product& product) {
        if (operand.fed && !machine_.core().paired_vector_core) {
            refuse(
                "{}: this dot takes a computed tile, and {}'s vector cores cannot write a "
                "cluster's L1; store the tile, and multiply it in a second kernel",
                product.place, machine_.name);
        }
        std::vector<OperandRing>& rings = schedule_.rings;
        for (std::size_t i = 0; i < rings.size() && !one_sum_at_a_time_; ++i) {
            const ProductOperand& known = rings[i].operand;
            if (rings[i].side == side && known.value == operand.value && known.fed == operand.fed &&
                known.size == operand.size) {
                return i;
            }
        }
        const ScopeId scope = one_sum_at_a_time_ ? product.scope : value(operand.value).scope;
        rings.push_back({side, operand, scope, product.place});
        if (operand.fed) ++uses_left_[operand.value];
        return rings.size() - 1;
    }

    void find_sweeps() {
        for (ValueId id = 0; id < program_.values.size(); ++id) {
            if (!program_.live[id]) continue;
            for (const Product& product : value(id).products) {
                if (schedule_.sweeps.size() == kMostProducts) {
                    refuse("{}: the kernel has over {} dots; use a loop", product.place,
                           kMostProducts);
                }
                const TileSweep sweep{id, product, ring_for(Side::a, product.a, product),
                                      ring_for(Side::b, product.b, product)};
                schedule_.sweeps.push_back(sweep);
                if (!one_sum_at_a_time_) note_work(product.scope);
                for (const std::size_t ring : {sweep.a, sweep.b}) {
                    const ScopeId scope = schedule_.rings[ring].scope;
                    if (scope == product.scope) continue;
                    needs_[program_.child_towards(scope, product.scope)].rings.insert(ring);
                }
            }
        }
    }

    void note_work(ScopeId scope) {
        for (; scope != kInstance; scope = program_.scopes[scope].parent)
            needs_[scope].has_work = true;
    }

    void count_edges() {
        const auto use = [&](ValueId id, ScopeId user) {
            ++uses_left_[id];
            if (value(id).recomputed || value(id).scope == user) return;
            needs_[program_.child_towards(value(id).scope, user)].values.insert(id);
        };
        for (ValueId id = 0; id < program_.values.size(); ++id) {
            if (!program_.live[id]) continue;
            for (const ValueId operand : value(id).operands) use(operand, value(id).scope);
        }
        for (const TileStore& store : program_.stores) {
            use(store.value, store.scope);
            note_work(store.scope);
        }
        for (const Carry& carry : program_.carries) {
            if (!program_.is_live(carry)) continue;
            use(carry.initial, program_.scopes[carry.loop].parent);
            use(carry.next, carry.loop);
            note_work(carry.loop);
        }
    }

    [[nodiscard]] int level_in(ScopeId scope, ValueId id) const {
        return value(id).scope == scope ? levels_[id] : 0;
    }

    /// The first level of `scope` that can read the ring.
    [[nodiscard]] int ring_level(ScopeId scope, std::size_t id) const {
        const OperandRing& ring = schedule_.rings[id];
        return ring.operand.fed && ring.scope == scope ? levels_[ring.operand.value] + 1 : 0;
    }

    [[nodiscard]] int sweep_level(const TileSweep& sweep) const {
        return std::max(ring_level(sweep.product.scope, sweep.a),
                        ring_level(sweep.product.scope, sweep.b));
    }

    [[nodiscard]] int loop_level(ScopeId loop) const {
        const ScopeId outer = program_.scopes[loop].parent;
        int level = 0;
        for (const ValueId id : needs_[loop].values) level = std::max(level, levels_[id] + 1);
        for (const std::size_t ring : needs_[loop].rings)
            level = std::max(level, ring_level(outer, ring));
        for (const Carry& carry : program_.carries) {
            if (carry.loop != loop || !program_.is_live(carry)) continue;
            level = std::max(level, level_in(outer, carry.initial) + 1);
        }
        return level;
    }

    void find_levels() {
        for (ValueId id = 0; id < program_.values.size(); ++id) {
            if (!program_.live[id]) continue;
            const ScopeId scope = value(id).scope;
            int& level = levels_[id];
            for (const ValueId operand : value(id).operands)
                level = std::max(level, level_in(scope, operand));
            if (value(id).op == Op::result)
                level = loop_level(program_.carries[value(id).carry].loop);
            if (value(id).op != Op::sum || one_sum_at_a_time_) continue;
            for (const TileSweep& sweep : schedule_.sweeps) {
                if (sweep.sum != id) continue;
                level = std::max(
                    level, sweep.product.scope == scope
                               ? sweep_level(sweep)
                               : loop_level(program_.child_towards(scope, sweep.product.scope)));
            }
        }
    }

    std::vector<Step> steps_of(ScopeId scope) {
        std::vector<std::pair<ScopeId, int>> loops;
        int top = 0;
        for (ScopeId loop = scope + 1; loop < program_.scopes.size(); ++loop) {
            if (program_.scopes[loop].parent != scope || !needs_[loop].has_work) continue;
            top = std::max(top, loops.emplace_back(loop, loop_level(loop)).second);
        }
        for (ValueId id = 0; id < levels_.size(); ++id) top = std::max(top, level_in(scope, id));
        std::vector<Step> steps;
        // A sweep may come one level after the scope's last value.
        for (int level = 0; level <= top + 1; ++level) {
            for (const auto& [loop, at] : loops) {
                if (at == level) add_loop(loop, steps);
            }
            for (std::size_t i = 0; i < schedule_.sweeps.size() && !one_sum_at_a_time_; ++i) {
                const TileSweep& sweep = schedule_.sweeps[i];
                if (sweep.product.scope == scope && sweep_level(sweep) == level)
                    add_sweep(i, steps);
            }
            std::vector<Demand> demands = own_demands(scope, level, steps);
            for (const auto& [loop, at] : loops) {
                if (at == level + 1) add_demands_of(loop, demands);
            }
            add_runs(scope, std::move(demands), steps);
        }
        return steps;
    }

    void add_fill(std::size_t ring, std::vector<Step>& steps) {
        if (!schedule_.rings[ring].operand.fed && filled_.insert(ring).second) {
            steps.push_back({Step::Kind::fill, ring});
        }
    }

    void add_sweep(std::size_t id, std::vector<Step>& steps) {
        TileSweep& sweep = schedule_.sweeps[id];
        add_fill(sweep.a, steps);
        add_fill(sweep.b, steps);
        sweep.opens = opened_.insert(sweep.sum).second;
        steps.push_back({Step::Kind::sweep, id});
    }

    /// Each product takes loops of its own, so that the sum has the accumulator to itself.
    void add_whole_sum(ValueId sum, std::vector<Step>& steps) {
        for (std::size_t id = 0; id < schedule_.sweeps.size(); ++id) {
            if (schedule_.sweeps[id].sum != sum) continue;
            std::vector<Step> nest;
            add_sweep(id, nest);
            for (ScopeId loop = schedule_.sweeps[id].product.scope; loop != value(sum).scope;
                 loop = program_.scopes[loop].parent) {
                const TileScope& scope = program_.scopes[loop];
                if (!scope.trips.is_constant() && scope.parent != value(sum).scope) {
                    refuse(
                        "{}: with no interlocks, {} cannot alternate its buffers through an inner "
                        "loop whose length changes; make it constant",
                        scope.place, machine_.name);
                }
                nest = {{.kind = Step::Kind::loop, .id = loop, .body = std::move(nest)}};
            }
            std::ranges::move(nest, std::back_inserter(steps));
        }
    }

    void settle(ValueId id, HomeId home) {
        homes_[id] = home;
        occupants_[home] = id;
    }

    void add_loop(ScopeId loop, std::vector<Step>& steps) {
        for (const std::size_t ring : needs_[loop].rings) add_fill(ring, steps);
        const auto settle_all = [&](ValueId Carry::*member) {
            for (std::size_t i = 0; i < program_.carries.size(); ++i) {
                const Carry& carry = program_.carries[i];
                if (carry.loop != loop || !program_.is_live(carry)) continue;
                settle(carry.*member, carry_homes_[i]);
                sealed_.erase(carry_homes_[i]);
            }
        };
        settle_all(&Carry::carried);
        steps.push_back({.kind = Step::Kind::loop, .id = loop, .body = steps_of(loop)});
        settle_all(&Carry::result);
    }

    HomeId new_home(Extent shape) {
        schedule_.homes.push_back(shape);
        return schedule_.homes.size() - 1;
    }

    [[nodiscard]] Count height(Count rows) const {
        return rows == 1 ? program_.target.chunk.rows
                         : round_up(rows, program_.target.granule.rows);
    }

    [[nodiscard]] Demand demand_home(ValueId id, HomeId home, ScopeId loop) const {
        return {Sink{Sink::Kind::home, id, home}, id, height(schedule_.homes[home].rows),
                program_.scopes[loop].place};
    }

    /// A sum that is only stored goes straight to memory.
    [[nodiscard]] bool drains_itself(const TileStore& store) const {
        const TileValue& sum = value(store.value);
        return sum.op == Op::sum && uses_left_[store.value] == 1 && !homes_[store.value] &&
               sum.scope == store.scope && store.slice.size.rows > 1 &&
               sum.shape == program_.target.padded(store.slice.size) &&
               (machine_.core().strided_windows || program_.stores.size() == 1);
    }

    std::vector<Demand> own_demands(ScopeId scope, int level, std::vector<Step>& steps) {
        std::vector<Demand> demands;
        for (std::size_t i = 0; i < schedule_.rings.size(); ++i) {
            const OperandRing& ring = schedule_.rings[i];
            if (ring_level(scope, i) != level + 1) continue;
            demands.push_back({Sink{Sink::Kind::feed, ring.operand.value, i}, ring.operand.value,
                               program_.target.whole_granules(ring.operand.size).rows, ring.place});
        }
        for (std::size_t i = 0; i < program_.stores.size(); ++i) {
            const TileStore& store = program_.stores[i];
            if (store.scope != scope || level_in(scope, store.value) != level) continue;
            if (!drains_itself(store)) {
                demands.push_back({Sink{Sink::Kind::store, store.value, i}, store.value,
                                   height(store.slice.size.rows), store.place});
                continue;
            }
            if (one_sum_at_a_time_) add_whole_sum(store.value, steps);
            steps.push_back({Step::Kind::drain, i, store.value});
        }
        for (std::size_t i = 0; i < program_.carries.size(); ++i) {
            const Carry& carry = program_.carries[i];
            if (carry.loop != scope || !program_.is_live(carry) ||
                level_in(scope, carry.next) != level) {
                continue;
            }
            sealed_.insert(carry_homes_[i]);
            if (homes_[carry.next] == carry_homes_[i]) {
                --uses_left_[carry.next];
            } else {
                demands.push_back(demand_home(carry.next, carry_homes_[i], scope));
            }
        }
        return demands;
    }

    void add_demands_of(ScopeId loop, std::vector<Demand>& demands) {
        const TileScope& scope = program_.scopes[loop];
        for (const ValueId id : needs_[loop].values) {
            if (!homes_[id])
                demands.push_back({{}, id, height(value(id).shape.rows), value(id).place});
        }
        for (std::size_t i = 0; i < program_.carries.size(); ++i) {
            const Carry& carry = program_.carries[i];
            if (carry.loop != loop || !program_.is_live(carry)) continue;
            const Extent shape = value(carry.carried).shape;
            // Where nothing else needs the initial value, the variable takes over its home.
            const std::optional<HomeId> home = homes_[carry.initial];
            if (home && uses_left_[carry.initial] == 1 &&
                value(carry.initial).scope == scope.parent && schedule_.homes[*home] == shape &&
                !sealed_.contains(*home)) {
                carry_homes_[i] = *home;
                --uses_left_[carry.initial];
                continue;
            }
            carry_homes_[i] = new_home(shape);
            demands.push_back(demand_home(carry.initial, carry_homes_[i], loop));
        }
    }

    void add_runs(ScopeId scope, std::vector<Demand> demands, std::vector<Step>& steps) {
        while (!demands.empty()) {
            TileRun run{scope, demands.front().rows, demands.front().place};
            std::vector<Demand> later;
            std::set<ValueId> seen;
            bool feeds = false;
            for (const Demand& demand : demands) {
                const bool is_feed = demand.sink && demand.sink->kind == Sink::Kind::feed;
                if (demand.rows != run.rows || (is_feed && std::exchange(feeds, true))) {
                    later.push_back(demand);
                } else if (demand.sink) {
                    gather(demand.value, run, seen);
                    --uses_left_[demand.value];
                    run.sinks.push_back(*demand.sink);
                } else if (!homes_[demand.value]) {
                    gather(demand.value, run, seen);
                }
            }
            demands = std::move(later);
            std::ranges::sort(run.values);
            keep_what_is_needed(run, seen);
            if (!run.sinks.empty()) add_run(std::move(run), steps);
        }
    }

    void gather(ValueId id, TileRun& run, std::set<ValueId>& seen) {
        if (!seen.insert(id).second) return;
        if (const std::optional<HomeId> home = homes_[id]) {
            run.inputs.emplace_back(id, *home);
            return;
        }
        run.values.push_back(id);
        for (const ValueId operand : value(id).operands) {
            gather(operand, run, seen);
            --uses_left_[operand];
        }
    }

    /// Later runs may need what this one works out, or what it overwrites.
    void keep_what_is_needed(TileRun& run, std::set<ValueId>& seen) {
        const auto keep = [&](ValueId id) {
            const HomeId home = new_home(value(id).shape);
            run.sinks.push_back({Sink::Kind::home, id, home});
            settle(id, home);
        };
        for (const Sink& sink : std::vector(run.sinks)) {
            if (sink.kind != Sink::Kind::home || !sealed_.contains(sink.target)) continue;
            const ValueId old = occupants_.at(sink.target);
            if (homes_[old] == sink.target && uses_left_[old] > 0) {
                gather(old, run, seen);
                keep(old);
            }
            const TileValue& next = value(sink.value);
            if (!homes_[sink.value] && !next.recomputed &&
                next.shape == schedule_.homes[sink.target]) {
                settle(sink.value, sink.target);
            }
        }
        for (const ValueId id : run.values) {
            if (!homes_[id] && !value(id).recomputed && uses_left_[id] > 0) keep(id);
        }
    }

    void add_run(TileRun run, std::vector<Step>& steps) {
        const std::size_t id = schedule_.runs.size();
        for (const ValueId sum : run.values) {
            if (!one_sum_at_a_time_ || value(sum).op != Op::sum) continue;
            add_whole_sum(sum, steps);
            steps.push_back({Step::Kind::hand_over, id, sum});
        }
        schedule_.runs.push_back(std::move(run));
        steps.push_back({Step::Kind::run, id});
    }

    const TileProgram& program_;
    const Machine& machine_;
    bool one_sum_at_a_time_;
    Schedule schedule_;
    std::vector<Needs> needs_;
    // By value.
    std::vector<int> levels_;
    std::vector<Count> uses_left_;
    std::vector<std::optional<HomeId>> homes_;
    std::vector<HomeId> carry_homes_;
    std::map<HomeId, ValueId> occupants_;
    /// The homes of variables that have their value for the next trip, or get it at this level.
    std::set<HomeId> sealed_;
    std::set<std::size_t> filled_;
    std::set<ValueId> opened_;
};

}  // namespace

Schedule schedule_of(const TileProgram& program, const Machine& machine) {
    return Scheduler(program, machine).take();
}

}  // namespace tpusim::language
