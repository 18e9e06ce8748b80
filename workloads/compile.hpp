#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"
#include "workloads/build/tensor_layout.hpp"
#include "workloads/gemm/search.hpp"
#include "workloads/graph/workload.hpp"
#include "workloads/relayout/choice.hpp"

namespace tpusim {

struct GemmChoice;

struct CompileOptions {
    /// The format of operands in memory. Absent is the machine's first, or fp16 on in-order cores.
    std::optional<NumberFormat> dtype;
    /// They hold for every GEMM.
    GemmPins pins;
    /// Embeds inputs made from this seed, and the results that the kernels' references expect.
    std::optional<std::uint64_t> data_seed;
    /// How many candidates of each GEMM to keep.
    Count candidates = 1;
    /// It holds for every relayout.
    credits::Forced route;
    /// The workload has chosen its units itself, as a mapping has, so none may be left out.
    bool fixed_units = false;
    /// The inputs that start on the chip, and the results that stay there, by name.
    std::vector<std::string> on_chip;
    /// The format of weights. Absent is `dtype`.
    std::optional<NumberFormat> weights;
    /// What a GEMM writes where no kernel reads its result. Absent is the table's.
    std::optional<NumberFormat> result;
    /// Whether the workload goes through fuse() first.
    bool fuses = true;
    /// Compiles a workload that does not fit in gmem, as if it did.
    bool ignore_fit = false;
    /// The tile searches so far, to share between compiles with the same machine and options.
    std::shared_ptr<std::vector<GemmChoice>> searches;
    /// Optional: puts the candidates of each search in another order than that of their
    /// predictions.
    std::function<void(std::vector<GemmCandidate>&)> rank;
};

/// One way for a chain of meshes to run a GEMM, with its traffic between them.
struct GemmSharding {
    ShardAxis axis = ShardAxis::none;
    Count meshes = 1;
    Cycles predicted;
    /// This GEMM alone, with no data, as it was priced.
    Program program;
};

/// The search for one GEMM of a workload.
struct GemmChoice {
    std::string name;
    GemmProblem problem;
    /// The best first, and that one is in the program.
    std::vector<GemmCandidate> candidates;
    /// On several meshes. The first is in the program, and the above are then of one mesh's shard.
    std::vector<GemmSharding> shardings;
};

struct Compiled {
    Program program;
    std::vector<GemmChoice> gemms;
    std::vector<RelayoutChoice> relayouts;
    /// The model's outputs, each with where the program leaves it unless the host knows it.
    std::vector<std::pair<ModelOutput, std::optional<Stored>>> outputs;
    /// What each chip runs, where that is not the workload as it was given.
    std::shared_ptr<const Workload> share;
    /// Each a HostCopy: the part of an input that the host writes to another mesh too.
    std::vector<HostStep> uploads;
};

/// Refuses a workload that the machine cannot run, with the call and the reason.
Compiled compile(const Workload& workload, const Machine& machine,
                 const CompileOptions& options = {});

/// One kernel on inputs that the host supplies.
Workload lone_kernel(const std::string& kernel, const Dims& dims, const Settings& settings = {});

}  // namespace tpusim
