#include "workloads/language/plan.hpp"

#include <algorithm>
#include <memory>
#include <numeric>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/build/cheapest.hpp"

namespace tpusim::language {
namespace {

Target target_of(const Compilation& compilation, const KernelText& text, const Call& call) {
    const Machine& machine = compilation.machine();
    Target target{.transposed_operands = machine.core().transposed_operands,
                  .fp32_lanes = machine.vector.lane_format == LaneFormat::fp32,
                  .output_is_read = compilation.readers(call.output) > 0};
    if (!text.multiplies) return target;
    // Sums arrive in sub-tiles, so a narrow sub-tile puts several rows in one chunk.
    const Count columns = std::min(machine.cluster.subtile, vec::kChunk);
    target.chunk = {vec::kChunk / columns, columns};
    target.granule = subtile_block(machine);
    return target;
}

/// It gives up overlapped trips, or its neighbours' blocks, where the machine has no room for them.
std::unique_ptr<Plan> fitting_plan(const TileProgram& program, Compilation& compilation) {
    const Schedule plain = schedule_of(program, compilation.machine());
    Schedule overlapped = plain;
    const bool overlaps = overlap_trips(overlapped, program);
    try {
        return std::make_unique<Plan>(program, std::move(overlapped), compilation, true);
    } catch (const InputError& error) {
        if (!overlaps && program.text->multiplies) throw;
        auto plan = std::make_unique<Plan>(program, plain, compilation, false);
        if (overlaps) {
            compilation.note(
                fmt::format("the array and the vector core take turns in {}, for want of room ({})",
                            program.text->name, error.what()));
        }
        return plan;
    }
}

IndexTable add_index_table(Compilation& compilation, const TileValue& index,
                           const std::string& name) {
    constexpr Count kMostEntries = 1 << 20;
    const Affine& start = index.indices.value().start;
    const Count step = std::reduce(start.coefficients().begin(), start.coefficients().end(),
                                   Count{0}, [](Count a, Count b) { return std::gcd(a, b); });
    const Count least = start.constant() - round_up(start.constant() - index.range.least, step);
    const Count entries = checked_sub(index.range.greatest, least) / step + 1;
    if (entries > kMostEntries) {
        refuse(
            "{}: this index takes {} values, and the vector core reads up to {} from a table; use "
            "larger tiles",
            index.place, grouped(entries), grouped(kMostEntries));
    }
    const Stored table =
        compilation.constant(name, TensorLayout::row_major({entries, vec::kChunk}, vec::kChunk),
                             kHomeFormat, [&](Count row, Count) { return least + row * step; });
    return {table.address, least, step};
}

/// The vector core cannot see the indices of the grid and the loops, so it reads them from memory.
void add_tables(Plan& plan, Compilation& compilation) {
    const Count exact = Count{1} << (plan.program.target.fp32_lanes ? 24 : 16);
    for (const TileRun& run : plan.schedule.runs) {
        for (const ValueId id : run.values) {
            const TileValue& value = plan.program.values[id];
            if (value.op != Op::index || plan.index_tables.contains(id)) continue;
            if (value.range.least < -exact || value.range.greatest > exact) {
                refuse(
                    "{}: this index passes {}, above which {}'s lanes skip whole numbers; use "
                    "smaller dims",
                    value.place, grouped(exact), plan.machine.name);
            }
            const std::string name = fmt::format("index{}", plan.index_tables.size() + 1);
            plan.index_tables[id] = add_index_table(compilation, value, name);
        }
    }
    if (!plan.vector.ramp_lines) return;
    const Extent chunk = plan.program.target.chunk;
    const auto ramps = [&](Count line, Count lane) {
        return line == 0 ? lane % chunk.columns : (line - 1) * chunk.rows + lane / chunk.columns;
    };
    const TensorLayout layout =
        TensorLayout::row_major({1 + *plan.vector.ramp_lines, vec::kChunk}, vec::kChunk);
    plan.ramps_address = compilation.constant("ramps", layout, kHomeFormat, ramps).address;
}

void add_notes(const Plan& plan, Compilation& compilation) {
    const Machine& machine = plan.machine;
    const std::string& kernel = plan.program.text->name;
    const CompileOptions& options = compilation.options();
    const NumberFormat operands = plan.views.operand_format();
    if (!plan.schedule.sweeps.empty() &&
        options.weights.value_or(compilation.operand_format()) != operands) {
        compilation.note(fmt::format("{} multiplies both operands in {}", kernel, name(operands)));
    }
    if (options.result.value_or(compilation.result_format()) != compilation.result_format() &&
        compilation.at_last_call()) {
        compilation.note(fmt::format("{} writes {}, whatever --result says", kernel,
                                     name(compilation.result_format())));
    }
    for (std::size_t id = 0; id < plan.schedule.runs.size(); ++id) {
        const Count lines = plan.vector.frames[id].lines;
        if (2 * lines * vec::kChunk > machine.vector.lanes) continue;
        compilation.note(fmt::format(
            "{} keeps only {} of the {} lanes busy, as an instruction takes {} elements of each "
            "row of a tile; give the tile more rows, or fewer columns if L1 holds no more",
            plan.schedule.runs[id].place, lines * vec::kChunk, machine.vector.lanes, vec::kChunk));
        break;
    }
}

}  // namespace

Plan::Plan(const TileProgram& tiles, Schedule steps, const Compilation& compilation,
           bool keeps_blocks)
    : program(tiles),
      machine(compilation.machine()),
      schedule(std::move(steps)),
      lifetimes(schedule, program),
      views(program, schedule, compilation, keeps_blocks),
      cluster(program, schedule, lifetimes, machine, views.operand_format()),
      vector(program, schedule, lifetimes, views, machine, spare_registers) {}

void lower_kernel(Compilation& compilation, const KernelText& text, const Call& call) {
    const TileProgram program = bind_kernel(text, call.dims, target_of(compilation, text, call));
    const std::unique_ptr<Plan> plan = fitting_plan(program, compilation);
    const std::vector<Arrangement> arrangements =
        arrangements_of(program, plan->schedule, plan->machine);
    plan->views.allocate(compilation);
    add_tables(*plan, compilation);
    std::optional<std::vector<Grid>> grids;
    while (!(grids = write_grids(*plan, arrangements))) {
        if (plan->spare_registers == vec::kRegisters) {
            refuse("{}: the kernel needs over {} values of a row at once; split it", text.place,
                   vec::kRegisters);
        }
        ++plan->spare_registers;
        plan->vector = {program,     plan->schedule, plan->lifetimes,
                        plan->views, plan->machine,  plan->spare_registers};
    }
    add_notes(*plan, compilation);
    std::vector<std::vector<Grid>> ways(grids->size());
    for (std::size_t i = 0; i < ways.size(); ++i) ways[i].push_back(std::move((*grids)[i]));
    compilation.add_stage(std::move(ways[cheapest(ways, plan->machine)].front()));
}

}  // namespace tpusim::language
