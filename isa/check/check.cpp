#include "isa/check/check.hpp"

#include <algorithm>
#include <utility>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/check/check_context.hpp"
#include "isa/check/exchange_checks.hpp"
#include "isa/check/fit.hpp"
#include "isa/check/interlink_checks.hpp"
#include "isa/formats/assembly.hpp"
#include "isa/program/placement.hpp"

namespace tpusim {
namespace {

using namespace checks;

class StageChecker {
public:
    StageChecker(const Stage& stage, const Machine& machine) : stage_(stage), context_{machine} {}

    void run() {
        at_least("repeats", stage_.repeats, stage_.chip_runs > 0 ? 0 : 1);
        at_least("launches", stage_.launches, 0);
        at_least("useful_macs", stage_.useful_macs, 0);
        at_least("chip_runs", stage_.chip_runs, 0);
        if (context_.machine.core().streamed_instructions) {
            check_meshes(stage_, context_.machine);
        } else {
            check_chip_range(stage_.chips, context_.machine);
        }
        std::visit([&](const auto& work) { walk(work); }, stage_.work);
    }

private:
    void walk(const Grid& grid) {
        at_least("units", grid.units, 0);
        for (const GridDimension& dimension : grid.dimensions) {
            at_least("dimension " + excerpt(dimension.index), dimension.size, 1);
        }
        const Placement placement = place(grid, context_.machine);
        context_.grid = &grid;
        context_.has_vector_core =
            placement.uses_vector_cores || context_.machine.core().paired_vector_core;
        for (std::size_t i = 0; i < kFirstGridIndex + grid.dimensions.size(); ++i) {
            context_.space.enter(1);
        }
        walk(grid.setup);
        context_.space = {};
        context_.space.enter(placement.waves);
        for (const GridDimension& dimension : grid.dimensions) context_.space.enter(dimension.size);
        walk(grid.body);
    }

    void walk(const Round& round) {
        if (!context_.machine.core().streamed_instructions) {
            refuse(
                "a round scripts the dispatcher of in-order cores, which {} lacks; make it a grid",
                context_.machine.name);
        }
        context_.space.enter(1);
        walk(round.steps);
        for (const MeshScript& script : round.scripts) {
            context_.mesh = script.mesh;
            refusing_at([&] { return fmt::format("mesh {}", script.mesh); },
                        [&] { walk(script.steps); });
        }
    }

    void walk(const std::vector<DispatchStep>& steps) {
        // The cost model unrolls loops of steps.
        constexpr Count kMostSteps = 2'000'000;
        steps_taken_ = checked_add(steps_taken_, checked_mul(passes_, std::ssize(steps) + 1));
        if (steps_taken_ > kMostSteps) {
            refuse("it takes over {} steps, the limit; loop inside the kicks, or use more rounds",
                   grouped(kMostSteps));
        }
        for (const DispatchStep& step : steps) {
            std::visit([&](const auto& kind) { walk(kind); }, step);
        }
    }

    static void walk(const SeedCredits& seed) { at_least("seed", seed.credits, 0); }
    static void walk(const Barrier& /*barrier*/) {}

    void walk(const Await& await) const {
        unit_exists("await", await.unit);
        at_least("an await's count", await.signals, 0);
    }

    void walk(const Kick& kick) {
        unit_exists("kick", kick.unit);
        context_.unit = kick.unit;
        walk(kick.body);
    }

    void walk(const MoveWords& move) const {
        refusing_at([&] { return fmt::format("the move from {:#x}", move.from.constant()); },
                    [&] { check(move, context_); });
    }

    void walk(const RingDoorbell& ring) const { other_mesh("a ring", ring.mesh, context_); }

    void walk(const AwaitRing& await) const {
        other_mesh("an await_ring", await.mesh, context_);
        at_least("an await_ring's count", await.rings, 0);
    }

    void walk(const StepLoop& loop) {
        at_least("the trip count of the loop over " + excerpt(loop.index), loop.trips, 0);
        const Count outside = std::exchange(passes_, checked_mul(passes_, loop.trips));
        context_.space.enter(loop.trips);
        walk(loop.steps);
        context_.space.leave();
        passes_ = outside;
    }

    void walk(const Exchange& /*exchange*/) const { check_exchange(stage_, context_.machine); }

    void unit_exists(std::string_view step, Coord unit) const {
        const Cell kind = context_.machine.layout.at(unit);
        if (kind == Cell::cluster || kind == Cell::vector) return;
        refuse("{} {}: {} has no unit there; 'tpusim config' shows the layout", step,
               to_string(unit), context_.machine.name);
    }

    void walk(const Body& body) {
        for (const Node& node : body) {
            std::visit([&](const auto& content) { walk(content); }, node.content);
        }
    }

    void walk(const Loop& loop) {
        refusing_at([&] { return "the loop over " + excerpt(loop.index); },
                    [&] {
                        context_.in_scope("its trip count", loop.trips);
                        context_.space.enter(loop.trips);
                    });
        walk(loop.body);
        context_.space.leave();
    }

    void walk(const Instruction& instruction) {
        try {
            if (context_.grid == nullptr) unit_runs(instruction);
            std::visit([&](const auto& kind) { check(kind, context_); }, instruction.operation);
        } catch (const InputError& error) {
            refuse("{} {}: {}\n  {}", instruction.line > 0 ? "line" : "instruction",
                   instruction.line > 0 ? instruction.line : instruction.id,
                   instruction_text(stage_, instruction.id), error.what());
        }
    }

    void unit_runs(const Instruction& instruction) const {
        const bool for_cluster = instruction.unit() == UnitKind::cluster;
        if (for_cluster == (context_.machine.layout.at(context_.unit) == Cell::cluster)) return;
        refuse("{} is a {}; kick a {} with it", to_string(context_.unit),
               for_cluster ? "vector core" : "cluster", for_cluster ? "cluster" : "vector core");
    }

    const Stage& stage_;
    CheckContext context_;
    /// In a round: how often the steps in hand are taken, and the steps taken so far.
    Count passes_ = 1;
    Count steps_taken_ = 0;
};

void check_host_bytes(Count address, const std::vector<std::uint8_t>& data,
                      const Machine& machine) {
    host_addresses_exist("it", {address, checked_add(address, std::ssize(data) - 1)}, machine);
}

void check_expect(const HostExpect& expect, const Machine& machine) {
    format_exists(expect.format, number_formats(is_convertible), "those that can be compared");
    if (std::ssize(expect.bytes) % block_bytes(expect.format).count() != 0) {
        refuse("{} bytes are no whole number of {} {}; check the data and its format",
               expect.bytes.size(), name(expect.format),
               is_blocked(expect.format) ? "blocks" : "elements");
    }
    at_least("ulps", expect.ulps, 0);
    if (expect.absolute < 0) refuse("absolute is {}; make it 0 or more", expect.absolute);
    check_host_bytes(expect.address, expect.bytes, machine);
}

/// The size of the range that it writes to.
Bytes check_copy(const HostCopy& copy, const Machine& machine) {
    constexpr Count kMostDimensions = 32;
    between("the number of dimensions", std::ssize(copy.dimensions), 0, kMostDimensions);
    at_least("piece_bytes", copy.piece_bytes, 1);
    Interval from{copy.from, checked_add(copy.from, copy.piece_bytes - 1)};
    Interval to{copy.to, checked_add(copy.to, copy.piece_bytes - 1)};
    Bytes moved(copy.piece_bytes);
    for (const HostCopy::Dimension& dimension : copy.dimensions) {
        at_least("size", dimension.size, 1);
        const auto stretch = [&](Interval& addresses, Count stride) {
            Count& edge = stride < 0 ? addresses.least : addresses.greatest;
            edge = checked_add(edge, checked_mul(stride, dimension.size - 1));
        };
        stretch(from, dimension.from_stride);
        stretch(to, dimension.to_stride);
        moved = moved * dimension.size;
    }
    host_addresses_exist("from", from, machine);
    host_addresses_exist("to", to, machine);
    const Bytes room(to.greatest - to.least + 1);
    if (moved > room) {
        refuse("it puts {} into {}, so pieces overwrite each other; widen a to_stride",
               binary_size(moved), binary_size(room));
    }
    return room;
}

void check_host_step(const HostStep& step, const Machine& machine, bool carries_data) {
    // With no data a copy is skipped. With data it takes the host's own memory and time.
    constexpr Bytes kLargestCopy{Count{1} << 30};
    if (const auto* write = std::get_if<HostWrite>(&step.action)) {
        check_host_bytes(write->address, write->bytes, machine);
    } else if (const auto* expect = std::get_if<HostExpect>(&step.action)) {
        check_expect(*expect, machine);
    } else if (check_copy(std::get<HostCopy>(step.action), machine) > kLargestCopy &&
               carries_data) {
        refuse("it writes across over {}, the limit for a program with data; leave the data out",
               binary_size(kLargestCopy));
    }
}

std::string host_step_text(const HostStep& step) {
    if (const auto* write = std::get_if<HostWrite>(&step.action)) {
        return fmt::format("the write to {:#x}", write->address);
    }
    if (const auto* expect = std::get_if<HostExpect>(&step.action)) {
        return fmt::format("the expect at {:#x}", expect->address);
    }
    return fmt::format("the copy from {:#x}", std::get<HostCopy>(step.action).from);
}

void check_serving(const Program& program) {
    const Serving& serving = program.serving;
    at_least("sequences", serving.sequences, serving == Serving{} ? 0 : 1);
    at_least("input_tokens", serving.input_tokens, 0);
    at_least("images", serving.images, 0);
    between("decode_stages", serving.decode_stages, 0, std::ssize(program.stages));
    at_least("decode_steps", serving.decode_steps, serving.decode_stages > 0 ? 1 : 0);
}

void check_memory(const MemoryNeed& need) {
    at_least("weights", need.weights.count(), 0);
    at_least("cache", need.cache.count(), 0);
    at_least("activations", need.activations.count(), 0);
}

void check_compiled_for(const CompiledFor& target, const Machine& machine) {
    if (target.subtile == 0 || target.subtile == machine.cluster.subtile) return;
    refuse(
        "it was compiled for a cluster.subtile of {}, and would compute another product with this "
        "machine's {}; compile it again for this machine",
        target.subtile, machine.cluster.subtile);
}

}  // namespace

void check_program(const Program& program, const Machine& given) {
    refusing_at([] { return "serving"; }, [&] { check_serving(program); });
    refusing_at([] { return "memory"; }, [&] { check_memory(program.memory); });
    check_compiled_for(program.compiled_for, given);
    refusing_at([] { return "split"; }, [&] { check_split(program.split, given); });
    require_fit(program.memory, given);
    const std::optional<Machine> adjusted = with_addressable_gmem(given, program.memory);
    const Machine& machine = adjusted ? *adjusted : given;
    for (const Tensor& tensor : program.tensors) {
        refusing_at([&] { return "tensor " + excerpt(tensor.name); },
                    [&] {
                        at_least("address", tensor.address, 0);
                        at_least("size", tensor.size.count(), 0);
                        checked_add(tensor.address, tensor.size.count());
                    });
    }
    for (const Stage& stage : program.stages) {
        refusing_at([&] { return "stage " + excerpt(stage.name); },
                    [&] { StageChecker(stage, machine).run(); });
    }
    const bool carries_data = program.carries_data();
    Count stages_run = 0;
    for (const HostStep& step : program.host) {
        refusing_at([&] { return host_step_text(step); },
                    [&] {
                        between("the number of stages before it", step.after_stages, stages_run,
                                std::ssize(program.stages));
                        check_chip_range(step.chips, machine);
                        check_host_step(step, machine, carries_data);
                    });
        stages_run = step.after_stages;
    }
}

}  // namespace tpusim
