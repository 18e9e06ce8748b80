#include "workloads/build/memory_need.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/check/fit.hpp"
#include "workloads/graph/model_facts.hpp"
#include "workloads/split/plan.hpp"

namespace tpusim {
namespace {

enum class MemoryKind : std::uint8_t { weights, cache, activations };

Bytes bytes_at(Count elements, double element_size) {
    return Bytes(checked_round(static_cast<double>(elements) * element_size));
}

/// Of a tensor that the host supplies, by the operand that it is given as.
MemoryKind kind_of_operand(const Workload& workload, const Call& call, const std::string& operand) {
    const std::string& kernel = call.kernel->name;
    const bool is_first = operand == call.kernel->inputs.front().name;
    if (operand == "table") return MemoryKind::weights;
    if (operand.ends_with("cache") ||
        (kernel.ends_with("_decode") && !is_first && operand != "mask")) {
        return MemoryKind::cache;
    }
    if (is_first || kernel.ends_with("_prefill") || kernel == "concat" || operand == "ids" ||
        operand == "residual" || operand == "mask") {
        return MemoryKind::activations;
    }
    const bool is_whole_operand = !call.kernel->macs &&
                                  workload.tensors[call.inputs.at(operand)].elements() ==
                                      workload.tensors[call.output].elements() &&
                                  operand == "z";
    return is_whole_operand ? MemoryKind::activations : MemoryKind::weights;
}

Bytes model_weights(const ChipLoad& model, const Compilation& compilation) {
    const CompileOptions& options = compilation.options();
    const double usual = mean_element_bytes(compilation.result_format());
    const double matrix =
        mean_element_bytes(options.weights.value_or(compilation.operand_format()));
    const double quantised = compilation.follows_checkpoint()
                                 ? compilation.workload().model->checkpoint->bits / 8
                                 : matrix;
    // A narrow head cannot serve as the embedding's table too.
    const Count others = model.weights.others + (matrix != usual ? model.tied_weights : 0);
    return bytes_at(model.weights.quantised, quantised) + bytes_at(model.weights.matrices, matrix) +
           bytes_at(others, usual);
}

/// The fewest chips, from the machine's own on by doubling, and a split that fits them.
std::optional<Split> fitting_split(const MemoryNeed& need, const Compilation& compilation) {
    constexpr Count kMostChips = 4096;
    const Workload& workload = compilation.workload();
    const Machine& machine = compilation.machine();
    if (!workload.model || !workload.splitter || machine.chips.topology == ChipTopology::none)
        return std::nullopt;
    const SplitLimits& limits = workload.splitter->limits;
    const Split now = workload.plan ? workload.plan->split : Split{};
    const auto sequences = [&](const Split& split) {
        return ceil_div(limits.batch, split.data * split.micro_batches);
    };
    for (Count chips = machine.chips.count; chips <= kMostChips; chips *= 2) {
        for (const Split& split :
             candidate_splits({}, limits, chips, machine.chips.per_node, true)) {
            // Activations follow the sequences, and at best the tensor group's size too.
            const Bytes activations = Bytes(ceil_div(need.activations.count(), sequences(now))) *
                                      sequences(split) * ceil_div(now.tensor, split.tensor);
            if (fits(fullest_chip(workload.splitter->loads(split), activations, compilation),
                     machine))
                return split;
        }
    }
    return std::nullopt;
}

class Lifetimes {
public:
    Lifetimes(const Workload& workload, const Compilation& compilation,
              const std::vector<LoweredCall>& lowered)
        : workload_(workload),
          compilation_(compilation),
          buffers_(workload.tensors.size()),
          owners_(workload.tensors.size()),
          scratch_(workload.calls.size()) {
        for (TensorId id = 0; id < owners_.size(); ++id) owners_[id] = {id};
        for (std::size_t i = 0; i < workload.calls.size(); ++i) {
            const Call& call = workload.calls[i];
            if (i < lowered.size() && lowered[i].stages == 0 && call.kernel->name != "norm_sum") {
                // What the host packs from another tensor is stored as a tensor of its own.
                if (compilation.tensors()[call.output].logical.computed) add_view(call);
                continue;
            }
            Bytes fresh;
            if (call.kernel->name == "cache_append") {
                // It writes in place, so its result is the cache and no activation.
                owners_[call.output] = owners_[call.inputs.at("cache")];
            } else {
                fresh = use(call.output, i, MemoryKind::activations);
            }
            for (const auto& [operand, id] : call.inputs) {
                fresh += use(id, i, kind_of_operand(workload, call, operand));
            }
            if (i < lowered.size()) scratch_[i] = std::max(0_B, lowered[i].allocated - fresh);
        }
    }

    [[nodiscard]] Bytes total(MemoryKind kind, bool each_repeat) const {
        Bytes sum;
        for (const std::optional<Buffer>& buffer : buffers_) {
            if (!buffer || buffer->kind != kind) continue;
            sum += buffer->size * (each_repeat ? workload_.calls[buffer->first_call].repeats : 1);
        }
        return sum;
    }

    [[nodiscard]] Bytes peak_activations() const {
        std::vector<Bytes> change(scratch_.size() + 1);
        for (const std::optional<Buffer>& buffer : buffers_) {
            if (!buffer || buffer->kind != MemoryKind::activations) continue;
            change[buffer->first_call] += buffer->size;
            change[buffer->last_call + 1] -= buffer->size;
        }
        Bytes alive;
        Bytes peak;
        for (std::size_t i = 0; i < scratch_.size(); ++i) {
            alive += change[i];
            peak = std::max(peak, alive + scratch_[i]);
        }
        return peak;
    }

private:
    struct Buffer {
        MemoryKind kind;
        Bytes size;
        std::size_t first_call;
        std::size_t last_call;
    };

    /// A call that runs nothing gives another name to the memory of its inputs.
    void add_view(const Call& call) {
        std::vector<TensorId> owners;
        for (const auto& [operand, id] : call.inputs) {
            owners.insert(owners.end(), owners_[id].begin(), owners_[id].end());
        }
        std::ranges::sort(owners);
        owners.erase(std::unique(owners.begin(), owners.end()), owners.end());
        owners_[call.output] = std::move(owners);
    }

    [[nodiscard]] Bytes size_of(TensorId owner, TensorId read_as, MemoryKind kind) const {
        const std::vector<TensorState>& tensors = compilation_.tensors();
        const std::vector<Stored>& copies =
            tensors[tensors[owner].copies.empty() ? read_as : owner].copies;
        NumberFormat format = compilation_.result_format();
        if (!copies.empty()) {
            if (copies.front().address >= kOnChipBase) return 0_B;
            format = copies.front().format;
        } else if (kind == MemoryKind::weights && workload_.tensors[owner].shape.size() > 1) {
            format = compilation_.options().weights.value_or(compilation_.operand_format());
        }
        return bytes_at(workload_.tensors[owner].elements(), mean_element_bytes(format));
    }

    /// Gives the bytes that this call may be the one to allocate. An embedding allocates only some
    /// rows of its table, so a weight may be so at any use.
    Bytes use(TensorId id, std::size_t call, MemoryKind kind) {
        Bytes fresh;
        for (const TensorId owner : owners_[id]) {
            std::optional<Buffer>& buffer = buffers_[owner];
            if (!buffer) buffer = Buffer{kind, size_of(owner, id, kind), call, call};
            if (buffer->first_call == call || buffer->kind == MemoryKind::weights)
                fresh += buffer->size;
            buffer->last_call = call;
        }
        return fresh;
    }

    const Workload& workload_;
    const Compilation& compilation_;
    /// By tensor: its own memory, and the tensors whose memory it lies in.
    std::vector<std::optional<Buffer>> buffers_;
    std::vector<std::vector<TensorId>> owners_;
    /// By call: its temporaries and the padding of its tensors.
    std::vector<Bytes> scratch_;
};

}  // namespace

MemoryNeed fullest_chip(const std::vector<ChipLoad>& loads, Bytes activations,
                        const Compilation& compilation) {
    MemoryNeed most;
    for (const ChipLoad& load : loads) {
        const MemoryNeed need{model_weights(load, compilation), load.cache, activations};
        if (need.total() > most.total()) most = need;
    }
    return most;
}

void require_room(const MemoryNeed& need, const Compilation& compilation) {
    try {
        require_fit(need, compilation.machine());
    } catch (const InputError& error) {
        const std::optional<Split> split = fitting_split(need, compilation);
        if (!split) throw;
        refuse(
            "{}\n  It should fit with --set chips.count={} --dim {}; tpusim split ranks the ways.",
            error.what(), split->chips(), split_text(*split));
    }
}

MemoryNeed memory_need(const Workload& workload, const Compilation& compilation,
                       const std::vector<LoweredCall>& lowered, bool each_repeat) {
    const Lifetimes lifetimes(workload, compilation, lowered);
    const Bytes activations = lifetimes.peak_activations();
    if (workload.model) {
        const ModelFacts& model = *workload.model;
        const std::vector<ChipLoad> whole = {{model.weights, model.tied_weights, model.cache}};
        return fullest_chip(workload.plan ? workload.plan->loads : whole, activations, compilation);
    }
    return {lifetimes.total(MemoryKind::weights, each_repeat),
            lifetimes.total(MemoryKind::cache, each_repeat), activations};
}

}  // namespace tpusim
