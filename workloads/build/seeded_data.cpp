#include "workloads/build/seeded_data.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "isa/base/random.hpp"
#include "isa/base/text.hpp"
#include "workloads/build/large_scores.hpp"
#include "workloads/build/stored_values.hpp"

namespace tpusim {
namespace {

/// A result may be this many root-mean-square errors off. A wrong tile is off by its whole size.
constexpr double kToleratedErrors = 8;
/// A scaled result's step is fixed, so its rounding comes on top of that.
constexpr double kToleratedScaledErrors = 12;
/// Of an input that must be above zero, as a share of its largest value.
constexpr double kLeastPositive = 0.1;
/// The elements whose size is judged together.
constexpr std::size_t kNeighbours = 32;
/// An in-order cluster emits anything smaller as zero.
constexpr double kSmallestEmitted = 0x1p-14;

/// The largest step between two values, as a share of them.
double relative_step(NumberFormat format) {
    const NumberFormat elements = rounded_as(format);
    return decode_element(elements, encode_element(elements, 1.0F) + 1) - 1.0;
}

/// For each group of neighbours, how many times `scale` they are: 1 or more. An error follows the
/// size of what was summed, and some rows are far above the rest, such as a causal mask's first.
std::vector<std::uint8_t> local_sizes(std::span<const double> values, double scale) {
    std::vector<std::uint8_t> sizes;
    for (std::size_t at = 0; at < values.size(); at += kNeighbours) {
        const double size =
            root_mean_square(values.subspan(at, std::min(kNeighbours, values.size() - at)));
        sizes.push_back(size > scale
                            ? static_cast<std::uint8_t>(std::min(std::round(size / scale), 255.0))
                            : 1);
    }
    return sizes;
}

/// The nearest of five levels, which any grouping into blocks holds exactly.
void round_to_levels(Values& values, double reach) {
    constexpr double kTopLevel = 1.5;
    const double step = std::ldexp(kTopLevel / 2, std::ilogb(reach / kTopLevel));
    for (double& value : values) value = std::round(2 * value / reach) * step;
}

void refuse_unwieldy_data(const Workload& workload, const Compilation& compilation) {
    constexpr Count kMostElements = Count{1} << 27;
    constexpr Count kMostMacs = Count{1} << 36;
    Count elements = 0;
    for (const TensorState& tensor : compilation.tensors()) {
        // One that is only gathered from is still seeded whole.
        if (tensor.copies.empty()) elements = checked_add(elements, tensor.logical.elements());
        for (const Stored& copy : tensor.copies) {
            elements = checked_add(elements, copy.layout.padded().area());
        }
    }
    Count macs = 0;
    for (const Call& call : workload.calls) {
        if (call.kernel->macs) macs = checked_add(macs, call.kernel->macs(call));
    }
    if (elements > kMostElements || macs > kMostMacs) {
        refuse(
            "data is embedded for up to {} elements and {} multiply-adds, and this has {} and "
            "{}; use smaller dims, or leave out --data",
            grouped(kMostElements), grouped(kMostMacs), grouped(elements), grouped(macs));
    }
}

bool all_finite(const Values& values) {
    return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

/// Follows the workload with the kernels' references, and makes the host's steps that check it.
class SeededRun {
public:
    SeededRun(const Compilation& compilation, std::uint64_t seed, Program& program)
        : machine_(compilation.machine()),
          tensors_(compilation.tensors()),
          seed_(seed),
          program_(program),
          lowered_steps_(std::exchange(program.host, {})),
          values_(tensors_.size()) {}

    void run(const Call& call) {
        const InputValues inputs = inputs_of(call);
        Reference reference = call.kernel->reference(call, inputs, machine_);
        const TensorState& output = tensors_[call.output];
        if (!output.logical.computed) {
            // The host packs it.
            values_[call.output] = std::move(reference.values);
            return;
        }
        const Stored& stored = output.copies.at(0);
        const double size = root_mean_square(reference.values);
        reference.scale = std::max(reference.scale, size);
        const HostExpect tolerance = tolerance_of(call, reference);
        round_as_stored(reference.values, stored);
        if (!all_finite(reference.values)) {
            const bool undefined = std::ranges::any_of(
                reference.values, [](double value) { return std::isnan(value); });
            refuse("{}: on {} inputs its result {} {}, so it cannot be checked; leave out --data",
                   excerpt(call.name), any_known_ ? "these" : "seeded",
                   undefined ? "is no number in" : "overflows", name(stored.format));
        }
        const double in_memory = std::ldexp(size, static_cast<int>(stored.shift));
        if (tolerance.absolute >= in_memory || root_mean_square(reference.values) == 0) {
            weakly_checked_.push_back(excerpt(call.name));
        }
        take_lowered_steps(output.host_steps_before);
        const bool is_read = output.readers > 0;
        expect(reference.values, stored, reference.scale,
               is_read ? output.whole_after : std::ssize(program_.stages), tolerance,
               is_read && tolerance.ulps > 0);
        values_[call.output] = std::move(reference.values);
    }

    void finish() {
        take_lowered_steps(std::ssize(lowered_steps_));
        write_inputs();
        std::ranges::stable_sort(program_.host, {}, &HostStep::after_stages);
        note_weak_checks();
    }

private:
    InputValues inputs_of(const Call& call) {
        InputValues inputs;
        std::map<std::string, Values*> seeded;
        for (const auto& [operand, id] : call.inputs) {
            inputs[operand] = &values_[id];
            if (!values_[id].empty()) continue;
            supply(id);
            const TensorState& tensor = tensors_[id];
            const auto scaled = [](const Stored& copy) { return is_scaled(copy.format); };
            if (tensor.readers == 1 && !tensor.logical.values &&
                std::ranges::none_of(tensor.copies, scaled)) {
                seeded[operand] = &values_[id];
            }
        }
        seed_large_scores(call, inputs, seeded, machine_);
        for (const auto& [operand, values] : seeded) round_as_packed(call.inputs.at(operand));
        return inputs;
    }

    [[nodiscard]] HostExpect tolerance_of(const Call& call, const Reference& reference) const {
        const TensorState& output = tensors_[call.output];
        const Stored& stored = output.copies.at(0);
        double lowering = output.lowering_error;
        for (const auto& [operand, id] : call.inputs) {
            lowering = std::hypot(lowering, lost_in_quantising(id));
        }
        HostExpect tolerance{.format = stored.format, .ulps = 0};
        if (output.exact && lowering == 0) return tolerance;
        const double error = std::hypot(reference.error, lowering);
        tolerance.ulps = 1;
        if (is_scaled(stored.format)) {
            tolerance.absolute = std::ldexp(kToleratedScaledErrors * error * reference.scale,
                                            static_cast<int>(stored.shift));
            return tolerance;
        }
        const bool flushes = machine_.core().result_format && call.kernel->macs;
        tolerance.ulps += checked_round(kToleratedErrors * error / relative_step(stored.format));
        tolerance.absolute =
            kToleratedErrors * error * reference.scale + (flushes ? kSmallestEmitted : 0);
        return tolerance;
    }

    void take_lowered_steps(Count until) {
        for (; taken_steps_ < until; ++taken_steps_) {
            program_.host.push_back(std::move(lowered_steps_[taken_steps_]));
        }
    }

    void write_inputs() {
        std::vector<HostStep> writes;
        for (TensorId id = 0; id < tensors_.size(); ++id) {
            const TensorState& tensor = tensors_[id];
            if (tensor.logical.computed) continue;
            if (tensor.source) {
                values_[id].resize(tensor.logical.elements());
                gather_values(tensor.gather, values_[*tensor.source], values_[id]);
            }
            for (const Stored& copy : tensor.copies) {
                writes.emplace_back().action =
                    HostWrite{copy.address, packed_values(values_[id], copy)};
            }
        }
        program_.host.insert(program_.host.begin(), std::make_move_iterator(writes.begin()),
                             std::make_move_iterator(writes.end()));
    }

    /// Known values, or else uniform ones that are exact in every format that the host packs.
    void supply(TensorId id) {
        const TensorState& tensor = tensors_[id];
        Values& values = values_[id];
        if (tensor.logical.values) {
            any_known_ = true;
            values = *tensor.logical.values;
            round_as_packed(id);
            if (all_finite(values)) return;
            refuse("tensor {} has a value that {} cannot hold; choose another --dtype",
                   excerpt(tensor.logical.name),
                   tensor.copies.empty() ? "its format" : name(tensor.copies[0].format));
        }
        Random random(mix_bits(seed_) + id);
        values.resize(tensor.logical.elements());
        const double least = tensor.positive ? kLeastPositive : -1;
        for (double& value : values) value = ((1 - least) * random.real() + least) * tensor.reach;
        if (round_as_packed(id)) round_to_levels(values, tensor.reach);
    }

    /// Returns whether the host groups it into blocks in a way that this cannot follow.
    bool round_as_packed(TensorId id) {
        Values& values = values_[id];
        Count scaled_copies = 0;
        bool regrouped = false;
        std::optional<Stored> blocks;
        for (TensorId other = id; other < tensors_.size(); ++other) {
            TensorId origin = other;
            while (const auto source = tensors_[origin].source) origin = *source;
            if (origin != id) continue;
            for (Stored copy : tensors_[other].copies) {
                scaled_copies += is_scaled(copy.format) ? 1 : 0;
                regrouped =
                    regrouped || (is_blocked(copy.format) && (other != id || scaled_copies > 1));
                if (is_blocked(copy.format)) blocks = copy;
                if (other != id) {
                    if (is_blocked(copy.format)) continue;
                    copy.layout =
                        TensorLayout::row_major({1, std::ssize(values)}, std::ssize(values));
                }
                round_as_stored(values, copy);
            }
        }
        if (regrouped && tensors_[id].logical.values) regrouped_[id] = *blocks;
        return regrouped;
    }

    /// As a share of the tensor's size. For fp8 it is only the loss at the small end of the range,
    /// since the lowering counts the rest.
    [[nodiscard]] double lost_in_quantising(TensorId id) const {
        if (const auto blocks = regrouped_.find(id); blocks != regrouped_.end()) {
            return quantising_error(values_[id], blocks->second.format, blocks->second.shift);
        }
        if (!tensors_[id].quantised) return 0;
        const Stored& twin = tensors_[*tensors_[id].quantised].copies.at(0);
        if (is_scaled(twin.format)) return quantising_error(values_[id], twin.format, twin.shift);
        const double smallest = decode_element(twin.format, 1);
        return smallest / 3 / std::max(smallest / 3, root_mean_square(values_[id]));
    }

    void note_weak_checks() {
        constexpr std::size_t kMostNamed = 3;
        if (weakly_checked_.empty()) return;
        const std::size_t named = std::min(weakly_checked_.size(), kMostNamed);
        const std::size_t others = weakly_checked_.size() - named;
        weakly_checked_.resize(named);
        program_.notes.push_back(fmt::format(
            "a wrong value could pass the check of {}{}, as a typical result there is no larger "
            "than the tolerance",
            join(weakly_checked_, ", "), others > 0 ? fmt::format(" and {} more", others) : ""));
    }

    /// One expectation for each run of elements of one size, since padding may hold anything.
    /// With `replace`, the host then writes what it expected, so that later kernels receive the
    /// very inputs of their references.
    void expect(const Values& values, const Stored& stored, double scale, Count after_stages,
                HostExpect tolerance, bool replace) {
        const std::vector<std::uint8_t> bytes = packed_values(values, stored);
        std::vector<std::uint8_t> held(stored.layout.padded().area());
        const std::vector<std::uint8_t> sizes = local_sizes(values, scale);
        std::size_t element = 0;
        stored.layout.for_each_offset(
            [&](Count offset) { held[offset] = sizes[element++ / kNeighbours]; });
        // A block is compared whole. Whoever writes one pads it with zeros.
        const Count block = traits(stored.format).block;
        for (auto first = held.begin(); block > 1 && first != held.end(); first += block) {
            std::fill_n(first, block, *std::max_element(first, first + block));
        }
        const Count area = block > 1 ? stored.layout.block.area() : std::ssize(held);
        const double absolute = tolerance.absolute;
        for (auto first = held.begin(), last = first; first != held.end(); first = last) {
            last = std::find_if(first, held.begin() + round_up(first - held.begin() + 1, area),
                                [&](auto size) { return size != *first; });
            if (*first == 0) continue;
            tolerance.absolute = absolute * *first;
            const auto from = bytes.begin() + stored.offset_of(first - held.begin()).count();
            tolerance.address = stored.address + (from - bytes.begin());
            tolerance.bytes.assign(
                from, from + (block_bytes(stored.format) * ((last - first) / block)).count());
            program_.host.push_back({after_stages, tolerance});
            if (!replace) continue;
            program_.host.push_back({after_stages, HostWrite{tolerance.address, tolerance.bytes}});
        }
    }

    const Machine& machine_;
    const std::vector<TensorState>& tensors_;
    std::uint64_t seed_;
    Program& program_;
    /// The host's steps that the kernels added, and how many of them are back in the program.
    std::vector<HostStep> lowered_steps_;
    Count taken_steps_ = 0;
    std::vector<Values> values_;
    /// Known values that are not exact in a copy of theirs, and that copy.
    std::map<TensorId, Stored> regrouped_;
    bool any_known_ = false;
    std::vector<std::string> weakly_checked_;
};

}  // namespace

void embed_seeded_data(const Workload& workload, const Compilation& compilation, std::uint64_t seed,
                       Program& program) {
    refuse_unwieldy_data(workload, compilation);
    SeededRun run(compilation, seed, program);
    for (const Call& call : workload.calls) run.run(call);
    run.finish();
}

Program without_checks(Program program) {
    std::vector<HostStep> kept;
    const HostExpect* last = nullptr;
    for (HostStep& step : program.host) {
        const auto* write = std::get_if<HostWrite>(&step.action);
        const bool replaces = write != nullptr && last != nullptr &&
                              write->address == last->address && write->bytes == last->bytes;
        last = std::get_if<HostExpect>(&step.action);
        if (last == nullptr && !replaces) kept.push_back(std::move(step));
    }
    program.host = std::move(kept);
    return program;
}

}  // namespace tpusim
