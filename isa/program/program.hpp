#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "isa/program/exchange.hpp"
#include "isa/program/instruction.hpp"

namespace tpusim {

struct Node;
using Body = std::vector<Node>;

/// Runs `body` with its index at 0, 1, ... `trips - 1`; not at all where `trips` is 0 or less.
struct Loop {
    std::string index;
    Affine trips;
    Body body;
    bool operator==(const Loop&) const;
};

struct Node {
    std::variant<Instruction, Loop> content;
    bool operator==(const Node&) const = default;
};

struct GridDimension {
    std::string index;
    Count size = 1;
    bool operator==(const GridDimension&) const = default;
};

/// Instances of one body, numbered with the last dimension fastest. Of U units, unit `i % U` runs
/// instance i; see placement.hpp. An instance that holds both cluster and vector instructions has
/// a cluster and a vector core to itself, and means what it would if they ran in text order.
struct Grid {
    std::vector<GridDimension> dimensions;
    /// The most units to use; 0 is all.
    Count units = 0;
    /// On a mesh, the units to use, in order; empty is the machine's own order.
    std::vector<Coord> on;
    /// A spatial loop: one instance a unit, and refused rather than run in waves.
    bool spatial = false;
    /// Runs once on each unit, ahead of its first instance, with every index at 0.
    Body setup;
    Body body;

    [[nodiscard]] Count instances() const;
    bool operator==(const Grid&) const = default;
};

/// Sets how many instructions the dispatcher may send before completions return credit.
struct SeedCredits {
    Count credits = 0;
    bool operator==(const SeedCredits&) const = default;
};
/// Streams instructions to one unit. Its first loop is at position kFirstGridIndex.
struct Kick {
    Coord unit;
    Body body;
    bool operator==(const Kick&) const = default;
};
/// Waits for this many more signals from a unit: one an instruction, and one a signalled burst.
struct Await {
    Coord unit;
    Count signals = 0;
    bool operator==(const Await&) const = default;
};
/// Waits until everything kicked so far has completed.
struct Barrier {
    bool operator==(const Barrier&) const = default;
};
/// The mesh's mover copies words from its own memory, to its own or to another mesh's DRAM. The
/// step is done when the mover is idle, which for another mesh is before the words have landed.
struct MoveWords {
    /// Strides are in bytes.
    struct Dimension {
        Count size = 1;
        Count from_stride = 0;
        Count to_stride = 0;
        bool operator==(const Dimension&) const = default;
    };
    Affine from;
    Affine to;
    /// The last is the innermost.
    std::vector<Dimension> dimensions;
    /// Consecutive words are written as one burst.
    bool coalesce = false;
    bool operator==(const MoveWords&) const = default;
};
/// Rings another mesh's doorbell. It is counted there once earlier moves to that mesh have landed.
struct RingDoorbell {
    Count mesh = 0;
    bool operator==(const RingDoorbell&) const = default;
};
/// Waits for this many more rings from a mesh.
struct AwaitRing {
    Count mesh = 0;
    Count rings = 1;
    bool operator==(const AwaitRing&) const = default;
};
struct StepLoop;
using DispatchStep =
    std::variant<SeedCredits, Kick, Await, Barrier, MoveWords, RingDoorbell, AwaitRing, StepLoop>;

/// Takes `steps` with its index at 0, 1, ... `trips - 1`. Kicks and moves may use the index, and a
/// kick's own loops come after it.
struct StepLoop {
    std::string index;
    Count trips = 1;
    std::vector<DispatchStep> steps;
    bool operator==(const StepLoop&) const;
};

/// What the host of one mesh does in a round. Its addresses carry their mesh's number.
struct MeshScript {
    Count mesh = 0;
    std::vector<DispatchStep> steps;
    bool operator==(const MeshScript&) const = default;
};

/// A script for a mesh's dispatcher. It ends with its last awaited signal, and the machine then
/// settles untimed.
struct Round {
    std::vector<DispatchStep> steps;
    /// It carries on the round before it, as one stage of the compiler that cut them apart.
    bool continues = false;
    /// In place of `steps`: a script for each of these meshes, all at once. Only they may use the
    /// interlink. The round ends when the last of them has.
    std::vector<MeshScript> scripts;
    bool operator==(const Round&) const = default;
};

using StageWork = std::variant<Grid, Round, Exchange>;

/// A barrier stands between stages, over all chips.
struct Stage {
    std::string name;
    StageWork work;
    /// Stages of one layer share a line of the report; empty is the stage's own name.
    std::string layer;
    /// It stands for this many like stages, which both models run once and multiply.
    Count repeats = 1;
    /// How many times it pays for a launch and a start-up.
    Count launches = 1;
    /// The operator that it is part of, such as `softmax`; empty where no compiler has said.
    std::string op;
    /// The multiply-adds that one call of the operator needs, without padding. Where the call has
    /// several stages, one of them holds the count.
    Count useful_macs = 0;
    /// The chips that run it, each in its own memory, while the rest wait.
    ChipRange chips;
    /// How often it runs on all chips together, where that is not `repeats` on each of `chips`.
    /// With it `repeats` may be 0: other chips run the stage meanwhile, and nothing waits for it.
    Count chip_runs = 0;
    /// It is launched only after `dispatch.host_turnaround`.
    bool awaits_host = false;

    [[nodiscard]] Count runs_on_all(Count machine_chips) const {
        return chip_runs > 0 ? chip_runs : checked_mul(repeats, chips.size(machine_chips));
    }
    bool operator==(const Stage&) const = default;
};

struct HostWrite {
    Count address = 0;
    std::vector<std::uint8_t> bytes;
    bool operator==(const HostWrite&) const = default;
};

/// An element passes when it is within `ulps` of the expected one, or within `absolute` of it.
struct HostExpect {
    Count address = 0;
    std::vector<std::uint8_t> bytes;
    NumberFormat format = NumberFormat::fp16;
    Count ulps = 1;
    double absolute = 0;
    bool operator==(const HostExpect&) const = default;
};

/// A relayout that the machine cannot walk: the host copies pieces of `piece_bytes`.
struct HostCopy {
    struct Dimension {
        Count size = 1;
        Count from_stride = 0;
        Count to_stride = 0;
        bool operator==(const Dimension&) const = default;
    };
    Count from = 0;
    Count to = 0;
    Count piece_bytes = 1;
    std::vector<Dimension> dimensions;
    bool operator==(const HostCopy&) const = default;
};

/// Untimed work of the host.
struct HostStep {
    /// How many stages have run when it happens.
    Count after_stages = 0;
    std::variant<HostWrite, HostExpect, HostCopy> action;
    /// It happens on each of these.
    ChipRange chips;
    bool operator==(const HostStep&) const = default;
};

/// Names a range of memory, for the report.
struct Tensor {
    std::string name;
    Count address = 0;
    Bytes size;
    bool operator==(const Tensor&) const = default;
};

/// What one run of a model's program gives its user. All zero for any other program.
struct Serving {
    /// The batch.
    Count sequences = 0;
    /// Of all the sequences together, in the stages before the decode steps.
    Count input_tokens = 0;
    Count images = 0;
    /// Whether those stages end with each sequence's first output token.
    bool first_token = false;
    /// The last `decode_stages` stages, with their repeats, make this many tokens of each sequence.
    Count decode_steps = 0;
    Count decode_stages = 0;
    bool operator==(const Serving&) const = default;
};

/// The gmem that the whole workload needs. The program's own addresses may span less, as a stage
/// stands for its repeats, or more, as the compiler gives no address out twice.
struct MemoryNeed {
    Bytes weights;
    Bytes cache;
    /// The most that are alive at one time.
    Bytes activations;
    /// The program is checked and run as if gmem were at least this large.
    Bytes assumed_gmem;

    [[nodiscard]] Bytes total() const { return weights + cache + activations; }
    bool operator==(const MemoryNeed&) const = default;
};

/// What a compiled program takes for granted of its machine. 0 is not stated.
struct CompiledFor {
    /// Its cluster instructions count in entries and sub-tiles, so on any other they would compute
    /// another product.
    Count subtile = 0;
    bool operator==(const CompiledFor&) const = default;
};

/// How a workload is shared between chips. Experts are shared among those that it has already.
struct Split {
    Count tensor = 1;
    Count expert = 1;
    Count pipeline = 1;
    Count data = 1;
    /// In flight at one time.
    Count micro_batches = 1;

    [[nodiscard]] Count chips() const { return checked_mul(checked_mul(tensor, pipeline), data); }
    bool operator==(const Split&) const = default;
};

struct Program {
    std::string name;
    /// What the compiler chose or left out, for the report.
    std::vector<std::string> notes;
    std::vector<Tensor> tensors;
    std::vector<Stage> stages;
    /// In order of `after_stages`.
    std::vector<HostStep> host;
    Serving serving;
    /// Of the chip that needs the most.
    MemoryNeed memory;
    Split split;
    CompiledFor compiled_for;

    /// Whether it writes or expects any values.
    [[nodiscard]] bool carries_data() const;
    bool operator==(const Program&) const = default;
};

/// Visit each instruction of the text once, in order, whatever the trip counts.
void for_each_instruction(const Body& body, const std::function<void(const Instruction&)>& visit);
void for_each_instruction(const Stage& stage, const std::function<void(const Instruction&)>& visit);
/// The two above pass over an exchange, whose instructions are of another kind.
void for_each_instruction(const Exchange& exchange,
                          const std::function<void(const ExchangeInstruction&)>& visit);
/// Visit each step of the text once, in order: a loop and then its steps, and script by script.
void for_each_step(const std::vector<DispatchStep>& steps,
                   const std::function<void(const DispatchStep&)>& visit);
void for_each_step(const Round& round, const std::function<void(const DispatchStep&)>& visit);
/// Of either kind.
int instruction_count(const Stage& stage);

/// Sets every Instruction::id. Whatever builds a program calls this last.
void number_instructions(Program& program);

}  // namespace tpusim
