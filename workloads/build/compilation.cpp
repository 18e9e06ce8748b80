#include "workloads/build/compilation.hpp"

#include <algorithm>
#include <cmath>

#include "workloads/build/relayout.hpp"
#include "workloads/build/stored_values.hpp"
#include "workloads/image/copy_stage.hpp"

namespace tpusim {
namespace {

NumberFormat checked_operand_format(const Machine& machine, std::optional<NumberFormat> dtype) {
    std::vector<NumberFormat> formats = machine.cluster.formats;
    // A fill converts results to L1's format on the way.
    if (const auto result = machine.core().result_format) formats.insert(formats.begin(), *result);
    if (!dtype) return formats.front();
    if (std::count(formats.begin(), formats.end(), *dtype) == 0) {
        refuse("{} cannot multiply {}; use --dtype {}", machine.name, name(*dtype),
               join(format_names(formats), " or "));
    }
    return *dtype;
}

void check_other_formats(const Machine& machine, NumberFormat operands,
                         const CompileOptions& options) {
    const NumberFormat weights = options.weights.value_or(operands);
    if (weights != operands && (machine.core().l1_format || !widens_to(weights, operands))) {
        refuse("--weights {}: {} cannot widen it to {}; use a narrower format, or leave it out",
               name(weights), machine.name, name(operands));
    }
    if (!options.result) return;
    const std::optional<NumberFormat> only = machine.core().result_format;
    if (only ? *options.result != *only : !is_convertible(*options.result)) {
        refuse("--result {}: {} cannot write it; use {}", name(*options.result), machine.name,
               only ? std::string(name(*only)) : format_choices(is_convertible));
    }
}

void require_written_as(NumberFormat format, const Stored& source, const std::string& tensor) {
    if (source.format == format) return;
    refuse("it reads tensor {} as {}, which was written as {}; cast it first", excerpt(tensor),
           name(format), name(source.format));
}

}  // namespace

Compilation::Compilation(const Workload& workload, const Machine& machine,
                         const CompileOptions& options)
    : workload_(workload),
      machine_(machine),
      options_(options),
      operand_format_(checked_operand_format(machine, options.dtype)),
      allocator_(machine),
      chip_(machine) {
    check_other_formats(machine, operand_format_, options);
    if (!options_.searches) options_.searches = std::make_shared<std::vector<GemmChoice>>();
    compiled_.program.name = workload.name;
    compiled_.program.notes = workload.notes;
    for (const LogicalTensor& tensor : workload.tensors) tensors_.push_back({tensor});
    count_readers();
    place_tensors();
    set_input_ranges();
    adopt_checkpoint();
}

NumberFormat Compilation::result_format() const {
    const NumberFormat result = traits(operand_format_).result;
    if (!is_scaled(result)) return result;
    const bool has_bf16 = machine_.vector_converts(NumberFormat::bf16);
    return has_bf16 ? NumberFormat::bf16 : NumberFormat::fp16;
}

std::optional<Stored> Compilation::written(TensorId id) const {
    if (!tensors_[id].logical.computed) return std::nullopt;
    return tensors_[id].copies.at(0);
}

Stored Compilation::read(TensorId id, const TensorLayout& layout, NumberFormat format, Side side) {
    if (format != NumberFormat::mxfp7) side = Side::a;
    for (const Stored& copy : tensors_[id].copies) {
        if (copy.format == format && copy.side == side && copy.layout.same_as(layout)) return copy;
    }
    const std::optional<Stored> source = written(id);
    const std::string tensor_name = tensors_[id].logical.name;
    if (source) require_written_as(format, *source, tensor_name);
    Stored copy = add_copy(id, layout, format, {}, true);
    tensors_[id].copies.back().side = copy.side = side;
    if (source) relayout(*this, tensor_name, *source, copy);
    return copy;
}

Stored Compilation::read_zero_padded(TensorId id, const Stored& wanted) {
    Stored source = tensors_[id].copies.at(0);
    const std::string tensor_name = tensors_[id].logical.name;
    require_written_as(wanted.format, source, tensor_name);
    if (tensors_[id].zero_padding && source.layout.same_as(wanted.layout)) return source;
    Stored copy = add_copy(id, wanted.layout, wanted.format, {}, true);
    relayout_with_zeros(*this, tensor_name, source, copy);
    return copy;
}

TensorId Compilation::quantised(TensorId id, const std::function<void(TensorId)>& convert) {
    // A quarter of fp8's step of an eighth.
    constexpr double kFp8Error = 0x1p-5;
    add_error(kFp8Error);
    if (const std::optional<TensorId> known = tensors_[id].quantised) return *known;
    const LogicalTensor original = tensors_[id].logical;
    const TensorId twin =
        add_tensor({original.name + ".fp8", original.shape, true}, tensors_[id].last_call);
    tensors_[id].quantised = twin;
    convert(twin);
    return twin;
}

void Compilation::count_readers() {
    for (const Call& call : workload_.calls) {
        for (const OperandDeclaration& operand : call.kernel->inputs) {
            const auto input = call.inputs.find(operand.name);
            if (input == call.inputs.end()) continue;
            TensorState& tensor = tensors_[input->second];
            ++tensor.readers;
            tensor.overhang = std::max(tensor.overhang, operand.overhang);
            if (std::ranges::count(call.kernel->multiplied, operand.name) == 0) {
                tensor.only_multiplied = false;
            }
        }
    }
    // A view has only the room after it that its source has, less a row of blocks (make_view()).
    for (auto call = workload_.calls.rbegin(); call != workload_.calls.rend(); ++call) {
        const Count wanted = tensors_[call->output].overhang;
        if (wanted == 0 || !call->kernel->only_moves || call->inputs.size() != 1) continue;
        Count& overhang = tensors_[call->inputs.begin()->second].overhang;
        overhang = std::max(overhang, wanted + machine_.cluster.subtile);
    }
}

void Compilation::set_values(TensorId id, Values values) {
    tensors_[id].logical.values = std::make_shared<const Values>(std::move(values));
}

Stored Compilation::write(TensorId id, const TensorLayout& layout, NumberFormat format,
                          Bytes spare) {
    return add_copy(id, layout, format, spare, false);
}

Stored Compilation::write_after(Bytes lead, TensorId id, const TensorLayout& layout,
                                NumberFormat format, bool zero_margins) {
    const Bytes size = Stored{0, layout, format}.size() + lead;
    const bool takes_used =
        !chip_.has_unused(size) && machine_.core().interlocks && machine_.vector_converts(format);
    const std::size_t named = compiled_.program.tensors.size();
    const Count address = add_copy(id, layout, format, lead, !takes_used).address;
    if (compiled_.program.tensors.size() > named) {
        compiled_.program.tensors.back().size += lead;
    } else if (zero_margins) {
        add_stage(clearing_stage(address, size, format, machine_), "clear");
    }
    tensors_[id].zero_margins = zero_margins;
    tensors_[id].copies.back().address += lead.count();
    return tensors_[id].copies.back();
}

Stored Compilation::add_copy(TensorId id, const TensorLayout& layout, NumberFormat format,
                             Bytes spare, bool zeroed) {
    TensorState& tensor = tensors_[id];
    if (tensor.copies.empty() && machine_.core().strided_windows &&
        layout.block == subtile_block(machine_)) {
        tensor.spare_rows = tensor.overhang;
        const Count blocks =
            ceil_div(layout.padded().columns * tensor.spare_rows, layout.block.area());
        spare = std::max(spare, packed_bytes(format, layout.block.area()) * blocks);
    }
    const std::string suffix =
        tensor.copies.empty() ? "" : fmt::format(".{}", tensor.copies.size() + 1);
    const std::string name = tensor.logical.name + suffix;
    Stored stored{.layout = layout, .format = format, .shift = tensor_shift(format, tensor.reach)};
    const std::optional<Count> address = allocate_on_chip(tensor, name, stored, spare, zeroed);
    stored.address = address ? *address : scratch(name, layout, format, spare).address;
    return tensor.copies.emplace_back(stored);
}

TensorId Compilation::temporary(const std::string& suffix, Shape shape) {
    return add_tensor({call_->name + "." + suffix, std::move(shape), true}, call_number());
}

Stored Compilation::scratch(const std::string& name, const TensorLayout& layout,
                            NumberFormat format, Bytes spare) {
    Stored stored{0, layout, format};
    stored.address = allocator_.allocate(name, stored.size() + spare);
    compiled_.program.tensors.push_back({name, stored.address, stored.size()});
    return stored;
}

Stored Compilation::constant(const std::string& suffix, const TensorLayout& layout,
                             NumberFormat format,
                             const std::function<Count(Count row, Count column)>& value) {
    Stored stored = scratch(call_->name + "." + suffix, layout, format);
    if (!options_.data_seed) return stored;
    const Extent matrix = layout.padded();
    std::vector<float> values(matrix.area());
    for (Count i = 0; i < matrix.area(); ++i) {
        values[i] = static_cast<float>(value(i / matrix.columns, i % matrix.columns));
    }
    HostWrite write{stored.address, std::vector<std::uint8_t>(stored.size().count())};
    encode_elements(format, values.data(), write.bytes.data(), matrix.area());
    add_host_step(std::move(write));
    return stored;
}

std::string Compilation::part_name(const std::string& part) const {
    return part.empty() ? call_->name : call_->name + "." + part;
}

Stage& Compilation::add_stage(StageWork work, const std::string& part) {
    Stage& stage = compiled_.program.stages.emplace_back();
    stage.name = part_name(part);
    stage.work = std::move(work);
    stage.layer = call_->layer.empty() && !part.empty() ? call_->name : call_->layer;
    stage.repeats = call_->repeats;
    return stage;
}

void Compilation::add_host_step(std::variant<HostWrite, HostExpect, HostCopy> action) {
    compiled_.program.host.push_back({std::ssize(compiled_.program.stages), std::move(action)});
}

void Compilation::add_error(double error) {
    double& total = tensors_[call_->output].lowering_error;
    total = std::hypot(total, error);
}

void Compilation::note(const std::string& text) {
    std::vector<std::string>& notes = compiled_.program.notes;
    if (std::find(notes.begin(), notes.end(), text) == notes.end()) notes.push_back(text);
}

const std::vector<GemmCandidate>& Compilation::tilings(const GemmProblem& problem,
                                                       const Epilogue* epilogue) {
    const std::string name = epilogue != nullptr ? epilogue->name() : "";
    // Each is named after its epilogue.
    std::vector<GemmChoice>& searches = *options_.searches;
    for (const GemmChoice& known : searches) {
        if (known.problem == problem && known.name == name) return known.candidates;
    }
    searches.push_back(
        {name, problem,
         search_gemm(problem, machine_, options_.pins, options_.candidates, epilogue)});
    if (options_.rank) options_.rank(searches.back().candidates);
    return searches.back().candidates;
}

GemmTiling Compilation::choose_tiling(const GemmProblem& problem, const Epilogue* epilogue,
                                      const std::string& part) {
    compiled_.gemms.push_back({part_name(part), problem, tilings(problem, epilogue)});
    return compiled_.gemms.back().candidates.front().tiling;
}

void Compilation::lower(const Call& call) {
    call_ = &call;
    if (call.quantised && checkpoint_) {
        lower_quantised(call);
    } else {
        call.kernel->lower(*this, call);
    }
    TensorState& output = tensors_[call.output];
    output.whole_after = std::ssize(compiled_.program.stages);
    output.host_steps_before = std::ssize(compiled_.program.host);
}

Compiled Compilation::take() { return std::move(compiled_); }

}  // namespace tpusim
