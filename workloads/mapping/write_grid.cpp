#include "workloads/mapping/write_grid.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/base/text.hpp"
#include "workloads/build/nest.hpp"
#include "workloads/gemm/tiling.hpp"

namespace tpusim::lowering {
namespace {

class MappedGridWriter {
public:
    MappedGridWriter(const Plan& plan, const std::array<Stored, kOperands.size()>& stored)
        : plan_(plan),
          schedule_(plan.schedule),
          loops_(plan.schedule.loops),
          machine_(plan.target.machine),
          stored_(stored),
          indices_(loops_.size()) {}

    WrittenGrid write() {
        add_dimensions();
        write_from(0);
        Grid grid = nest_.finish();
        grid.spatial = true;
        if (plan_.team && !machine_.core().synchronised_multicast)
            grid.on = teams_by_port(machine_, plan_.team->size);
        return {std::move(grid), drain_};
    }

private:
    /// The parts of a sum come first, and a team last.
    void add_dimensions() {
        std::vector<std::size_t> order;
        for (std::size_t i = 0; i < loops_.size(); ++i) {
            if (loops_[i].executor == LoopExecutor::clusters) order.push_back(i);
        }
        std::ranges::stable_sort(order, {}, [&](std::size_t i) {
            return loops_[i].role == Role::sum ? 0 : plan_.team && plan_.team->loop == i ? 2 : 1;
        });
        for (const std::size_t i : order) {
            indices_[i] = nest_.dimension(index_name(i), loops_[i].trips);
            if (loops_[i].role == Role::sum) part_ = part_ * loops_[i].trips + indices_[i];
        }
    }

    void write_from(std::size_t depth) {
        // A cluster's own fill goes first, so that it is over when the shared one arrives.
        const bool shares_a = plan_.multicast(kA) > 1;
        for (const Operand input : {shares_a ? kB : kA, shares_a ? kA : kB}) {
            if (schedule_.depths[input] != depth) continue;
            fill(input, plan_.packings[input].repeats.size(), first_block(input), buffer(input));
        }
        if (depth == loops_.size()) {
            sweep();
        } else if (loops_[depth].executor == LoopExecutor::program) {
            nest_.loop(index_name(depth), loops_[depth].trips, [&](const Affine& index) {
                indices_[depth] = index;
                write_from(depth + 1);
            });
            indices_[depth] = 0;
        } else {
            write_from(depth + 1);
        }
        if (schedule_.depths[kResult] == depth) drain();
    }

    void fill(Operand input, std::size_t repeats, const Affine& block, const Place& to) {
        const Packing& packing = plan_.packings[input];
        if (repeats > 0) {
            const Packing::Repeat& repeat = packing.repeats[repeats - 1];
            nest_.loop(fmt::format("run{}", repeats), repeat.times, [&](const Affine& run) {
                fill(input, repeats - 1, block + run * repeat.memory_step,
                     moved(to, run * repeat.tile_step));
            });
            return;
        }
        // An in-order cluster's fill stays within a bank, and its count stops one short of that.
        const Count bank = machine_.cluster.l1_bank_entries;
        for (Count done = 0, entries = 0; done < packing.run; done += entries) {
            entries = packing.run - done;
            if (machine_.core().banked_l1)
                entries = std::min({entries, bank - 1, bank - done % bank});
            nest_.add(Fill{.side = input == kA ? Side::a : Side::b,
                           .from = window(input, block + done),
                           .entries = entries,
                           .format = stored_[input].format,
                           .to = moved(to, done),
                           .share = plan_.multicast(input)});
        }
    }

    void sweep() {
        Affine earlier_sweeps;
        for (std::size_t i = 0; i < loops_.size(); ++i) {
            if (loops_[i].role == Role::sum && loops_[i].executor == LoopExecutor::program) {
                earlier_sweeps = earlier_sweeps + indices_[i];
            }
        }
        const auto place = [&](Operand operand) {
            return moved(buffer(operand), offset(plan_.packings[operand].tile_steps));
        };
        nest_.add(Gemm{.gm = schedule_.trips(LoopExecutor::sweep, Role::row),
                       .gn = schedule_.trips(LoopExecutor::sweep, Role::column),
                       .nk = schedule_.trips(LoopExecutor::sweep, Role::sum),
                       .format = plan_.target.in_l1(),
                       .a = place(kA),
                       .b = place(kB),
                       .into = place(kResult),
                       .accumulate = earlier_sweeps});
    }

    void drain() {
        const Packing& packing = plan_.packings[kResult];
        const Affine copy = machine_.core().accumulator_transfers ? Affine(0) : part_;
        drain_ = {.subtiles = packing.tile_blocks,
                  .from = buffer(kResult),
                  .format = stored_[kResult].format,
                  .to = window(kResult, copy * packing.blocks + first_block(kResult))};
        if (!machine_.core().accumulator_transfers || plan_.parts() == 1) nest_.add(drain_);
    }

    /// Over the loops that are open.
    [[nodiscard]] Affine offset(const std::vector<Count>& steps) const {
        Affine sum;
        for (std::size_t i = 0; i < loops_.size(); ++i) sum = sum + indices_[i] * steps[i];
        return sum;
    }

    [[nodiscard]] Affine first_block(Operand operand) const {
        return offset(plan_.packings[operand].memory_steps);
    }

    [[nodiscard]] Window window(Operand operand, const Affine& block) const {
        const Bytes size =
            element_bytes(stored_[operand].format) * plan_.packings[operand].block_elements;
        return {block * size.count() + stored_[operand].address};
    }

    [[nodiscard]] Place buffer(Operand operand) const {
        Affine turn;
        for (std::size_t i = 0; i < schedule_.depths[operand]; ++i) {
            if (loops_[i].executor == LoopExecutor::program)
                turn = turn * loops_[i].trips + indices_[i];
        }
        return ring(0, turn, plan_.buffers[operand].depth, plan_.buffers[operand].pitch);
    }

    static Place moved(Place place, const Affine& blocks) {
        place.base = place.base + blocks;
        return place;
    }

    /// The dimension, and how many loops over it stand further out: k0, k1.
    [[nodiscard]] std::string index_name(std::size_t position) const {
        const auto outer = std::ranges::count(loops_.begin(), loops_.begin() + position,
                                              loops_[position].dimension, &PlacedLoop::dimension);
        return fmt::format("{}{}", lowercase(schedule_.name(loops_[position])), outer);
    }

    const Plan& plan_;
    const Schedule& schedule_;
    const std::vector<PlacedLoop>& loops_;
    const Machine& machine_;
    const std::array<Stored, kOperands.size()>& stored_;
    Nest nest_;
    /// By loop; 0 for one that is not open.
    std::vector<Affine> indices_;
    Affine part_;
    Drain drain_;
};

}  // namespace

WrittenGrid write_grid(const Plan& plan, const std::array<Stored, kOperands.size()>& stored) {
    return MappedGridWriter(plan, stored).write();
}

}  // namespace tpusim::lowering
