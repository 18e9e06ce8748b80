#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workloads/build/allocator.hpp"
#include "workloads/build/on_chip_allocator.hpp"
#include "workloads/build/tensor_layout.hpp"
#include "workloads/compile.hpp"
#include "workloads/graph/gather.hpp"

namespace tpusim {

/// What one tensor gives to another.
struct GatherPart {
    TensorId source = 0;
    Gather gather;
};

/// A tensor, and where it lies so far.
struct TensorState {
    LogicalTensor logical;
    /// For a computed tensor, the first is what its kernel wrote.
    std::vector<Stored> copies;
    /// For a tensor that the host gathers from one that it supplies.
    std::optional<TensorId> source;
    Gather gather;
    /// The rows after the first copy that belong to nothing else.
    Count spare_rows = 0;
    /// Its twin in the operands' format, once a GEMM has needed one.
    std::optional<TensorId> quantised;
    /// See Compilation::add_error().
    double lowering_error = 0;
    /// The operands of calls that name it, and the rows past its end that they may read.
    Count readers = 0;
    Count overhang = 0;
    /// Each of them goes straight to the array.
    bool only_multiplied = true;
    /// Its first copy is part of a larger tensor, whose other elements count as its padding.
    bool view = false;
    /// The padding of its first copy is zeros.
    bool zero_padding = false;
    /// Its readers need its seeded values above zero.
    bool positive = false;
    /// The last call that needs it.
    Count last_call = 0;
    /// The user has put it on the chip, where it stays for the whole program.
    bool placed = false;
    /// It passes from one stage to another, and is no input or result.
    bool intermediate = false;
    /// The stages and the host's steps after which its kernel has written it.
    Count whole_after = 0;
    Count host_steps_before = 0;
    /// The magnitude that its scale must hold, and a typical one. Kernels keep results near 1.
    double reach = 6;
    double typical = 0.5;
    /// Given exact inputs, its kernel gives the reference's very bits.
    bool exact = false;
    /// See Compilation::write_after().
    bool zero_margins = false;
};

/// Which of a call's ways was the cheapest, with its computed operands lying so.
struct WayTaken {
    Call call;
    std::vector<Stored> operands;
    std::size_t way = 0;
};

/// What a kernel lowers itself into: the program so far, its memory and its tensors.
class Compilation {
public:
    Compilation(const Workload& workload, const Machine& machine, const CompileOptions& options);

    [[nodiscard]] const Workload& workload() const { return workload_; }
    [[nodiscard]] const Machine& machine() const { return machine_; }
    [[nodiscard]] const CompileOptions& options() const { return options_; }
    /// What the host packs a GEMM's operands as.
    [[nodiscard]] NumberFormat operand_format() const { return operand_format_; }
    /// What kernels write, and what the host packs other inputs as: fp16 or bf16.
    [[nodiscard]] NumberFormat result_format() const;

    [[nodiscard]] const std::vector<TensorState>& tensors() const { return tensors_; }
    /// Where a kernel left a tensor; nothing for one that the host supplies, in any layout.
    [[nodiscard]] std::optional<Stored> written(TensorId id) const;
    /// The tensor in this layout. The host packs what it supplies; anything else is converted
    /// where it must be, ahead of the next stage, and must already have this format.
    Stored read(TensorId id, const TensorLayout& layout, NumberFormat format, Side side = Side::a);
    /// As read(), for a computed tensor whose padding must be zero.
    Stored read_zero_padded(TensorId id, const Stored& wanted);
    /// The tensor's twin in fp8. The first time, `convert` adds the stage that writes it.
    TensorId quantised(TensorId id, const std::function<void(TensorId twin)>& convert);
    /// A twin of the tensor in a scaled format, for the caller to write(). Its error is counted.
    TensorId scaled_twin(TensorId id, NumberFormat format);
    /// For a tensor whose values are not near 1, before it is written.
    void set_range(TensorId id, double reach, double typical) {
        tensors_[id].reach = reach;
        tensors_[id].typical = typical;
    }
    void mark_exact(TensorId id) { tensors_[id].exact = true; }
    /// Room for a call's output, and `spare` bytes after it that the kernel may write too.
    Stored write(TensorId id, const TensorLayout& layout, NumberFormat format, Bytes spare = {});
    /// As write(), in memory that is all zeros, with `lead` bytes of its own before it. With
    /// `zero_margins`, the kernel leaves zeros there and in each row that holds no element.
    Stored write_after(Bytes lead, TensorId id, const TensorLayout& layout, NumberFormat format,
                       bool zero_margins);
    /// An output that lies in memory which the call already has.
    void alias(TensorId id, const Stored& stored);
    /// Whether the tensor is on the chip, or would be if it were written now in this format.
    [[nodiscard]] bool on_chip(TensorId id, NumberFormat format) const;
    /// The staging store that is free for a relayout.
    [[nodiscard]] Bytes free_staging() const {
        return options_.on_chip.empty() ? machine_.staging.size : 0_B;
    }
    /// How many operands of calls name this tensor.
    [[nodiscard]] Count readers(TensorId id) const { return tensors_[id].readers; }
    /// Whether every one of them goes straight to the array.
    [[nodiscard]] bool only_multiplied(TensorId id) const { return tensors_[id].only_multiplied; }
    /// Whether this is the last call, whose output is the workload's result.
    [[nodiscard]] bool at_last_call() const { return call_ == &workload_.calls.back(); }
    /// A new tensor of elements of `source`; what is not copied is zero. The host packs it where it
    /// supplies the source. Otherwise it is a view, or a copy ahead of the next stage.
    TensorId gathered(TensorId source, const std::string& suffix, Shape shape, Gather gather);
    /// The same for the call's output, from any number of tensors.
    void assemble(const std::vector<GatherPart>& parts);
    /// Values for an input whose reader knew none, where the program depends on them.
    void set_values(TensorId id, Values values);
    /// A new tensor between two stages of one kernel, to write() and then read().
    TensorId temporary(const std::string& suffix, Shape shape);
    /// Zeroed memory between two stages of this call, on the chip if there is room.
    Stored buffer(const std::string& name, const TensorLayout& layout, NumberFormat format);
    /// Zeroed memory that belongs to no tensor of the workload.
    Stored scratch(const std::string& name, const TensorLayout& layout, NumberFormat format,
                   Bytes spare = {});
    [[nodiscard]] Count first_free_address() const { return allocator_.next_address(); }
    /// A row-major table of the call's own, which the host writes where data is embedded.
    Stored constant(const std::string& suffix, const TensorLayout& layout, NumberFormat format,
                    const std::function<Count(Count row, Count column)>& value);

    /// Named after the call, and `part` of it where it has several. It takes the call's layer and
    /// repeats. The reference lasts until the next stage is added.
    Stage& add_stage(StageWork work, const std::string& part = "");
    std::vector<Stage>& stages() { return compiled_.program.stages; }
    Stage& last_stage() { return compiled_.program.stages.back(); }
    /// Happens ahead of the next stage. Kernels write their constants so, where data is embedded.
    void add_host_step(std::variant<HostWrite, HostExpect, HostCopy> action);
    /// A rounding that this way of lowering adds to the call's result, and that its reference does
    /// not know of: a root mean square, as a share of the result's size.
    void add_error(double error);
    /// For the report; a repeated one is kept once.
    void note(const std::string& text);
    void record(RelayoutChoice choice) { compiled_.relayouts.push_back(std::move(choice)); }
    void record(GemmChoice choice) { compiled_.gemms.push_back(std::move(choice)); }
    void upload(HostCopy part) { compiled_.uploads.push_back({stage_count(), std::move(part)}); }
    /// The best first. It searches, or recalls the search for a like GEMM. The reference lasts
    /// until the next search.
    const std::vector<GemmCandidate>& tilings(const GemmProblem& problem, const Epilogue* epilogue);
    /// The best of those, which it records for the summary.
    GemmTiling choose_tiling(const GemmProblem& problem, const Epilogue* epilogue = nullptr,
                             const std::string& part = "");

    /// The ways that lower_cheapest() has taken, for the like calls of later layers.
    std::vector<WayTaken>& ways_taken() { return ways_taken_; }

    [[nodiscard]] const Call& call() const { return *call_; }
    [[nodiscard]] const std::vector<Call>& calls() const { return workload_.calls; }
    /// Null for the first.
    [[nodiscard]] const Call* previous_call() const {
        return call_number() > 0 ? call_ - 1 : nullptr;
    }
    [[nodiscard]] Count stage_count() const { return std::ssize(compiled_.program.stages); }
    /// Whether quantised calls take their checkpoint's format, and not the options'.
    [[nodiscard]] bool follows_checkpoint() const { return checkpoint_.has_value(); }
    void lower(const Call& call);
    Compiled take();

private:
    void place_tensors();
    void set_input_ranges();
    void adopt_checkpoint();
    void lower_quantised(const Call& call);
    [[nodiscard]] Count call_number() const { return call_ - workload_.calls.data(); }
    TensorId add_tensor(LogicalTensor logical, Count last_call);
    /// Nothing for a copy that goes in gmem. A `zeroed` one takes no buffer that has been used.
    std::optional<Count> allocate_on_chip(const TensorState& tensor, const std::string& name,
                                          const Stored& stored, Bytes spare, bool zeroed);
    Stored add_copy(TensorId id, const TensorLayout& layout, NumberFormat format, Bytes spare,
                    bool zeroed);
    void count_readers();
    /// These give a computed tensor its first copy: where a part lies, if they can, or a new one.
    bool make_view(TensorId id, const GatherPart& part);
    void gather_into(TensorId id, const std::vector<GatherPart>& parts);
    [[nodiscard]] std::string part_name(const std::string& part) const;

    const Workload& workload_;
    const Machine& machine_;
    CompileOptions options_;
    NumberFormat operand_format_;
    struct CallFormats {
        NumberFormat operands;
        std::optional<NumberFormat> weights;
    };
    std::optional<CallFormats> checkpoint_;
    Allocator allocator_;
    OnChipAllocator chip_;
    std::vector<TensorState> tensors_;
    Compiled compiled_;
    const Call* call_ = nullptr;
    std::vector<WayTaken> ways_taken_;
};

}  // namespace tpusim
