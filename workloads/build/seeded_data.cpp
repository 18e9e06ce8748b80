#include "workloads/build/seeded_data.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "isa/base/random.hpp"
#include "isa/base/text.hpp"
#include "workloads/build/expectations.hpp"
#include "workloads/build/large_scores.hpp"
#include "workloads/build/reference_progress.hpp"
#include "workloads/build/stored_values.hpp"
#include "workloads/collectives/group.hpp"
#include "workloads/split/share.hpp"
#include "workloads/vector/code.hpp"

namespace tpusim {
namespace {

/// A result may be this many root-mean-square errors off. A wrong tile is off by its whole size.
constexpr double kToleratedErrors = 8;
/// A scaled result's step is fixed, so its rounding comes on top of that.
constexpr double kToleratedScaledErrors = 12;
/// Of an input that must be above zero, as a share of its largest value.
constexpr double kLeastPositive = 0.1;
/// An in-order cluster emits anything smaller as zero.
constexpr double kSmallestEmitted = 0x1p-14;

/// The last chip's part of a product may be mostly padding, which says nothing of its errors.
double size_without_zeros(Values values) {
    std::erase(values, 0.0);
    return values.empty() ? 0 : root_mean_square(values);
}

/// The largest step between two values, as a share of them.
double relative_step(NumberFormat format) {
    const NumberFormat elements = rounded_as(format);
    return decode_element(elements, encode_element(elements, 1.0F) + 1) - 1.0;
}

/// The nearest of five levels, which any grouping into blocks holds exactly.
void round_to_levels(Values& values, double reach) {
    constexpr double kTopLevel = 1.5;
    const double step = std::ldexp(kTopLevel / 2, std::ilogb(reach / kTopLevel));
    for (double& value : values) value = std::round(2 * value / reach) * step;
}

void refuse_unwieldy_data(const Workload& workload, const Compilation& compilation, Count chips) {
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
    elements = checked_mul(elements, chips);
    macs = checked_mul(macs, chips);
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

/// Whether a chip's result means anything: a `send` may reach only some of its group.
bool is_reached(const Call& call, Count chip, Count chips) {
    if (!call.dims.contains("senders")) return true;
    const auto group = group_of(call, chips);
    const Count sender = group.member(chip, (group.rank_of(chip) + group.size - 1) % group.size);
    return ChipRange{call.dim("first"), call.dim("senders")}.holds(sender);
}

/// Whether a format has cut a large value down to its own largest. Rounding loses less.
bool saturates(const Values& given, const Values& held) {
    constexpr double kLeastKept = 0.7;
    const auto reach = [](const Values& values) {
        const auto [least, most] = std::ranges::minmax(values);
        return std::max(-least, most);
    };
    return reach(given) > 1 && reach(held) < kLeastKept * reach(given);
}

/// What a result's check is worth. Over several chips the latest of these counts, as a chip may
/// hold nothing but zeros.
enum class CheckWorth : std::uint8_t { unchecked, zeros, sound, weak };

/// Follows the workload with the kernels' references, on each of `chips` chips, and makes the
/// host's steps that check it. One stands for all the machine's.
class SeededRun {
public:
    SeededRun(const Compilation& compilation, const Seeding& seeding, Count chips, Program& program)
        : machine_(compilation.machine()),
          tensors_(compilation.tensors()),
          plan_(compilation.workload().plan.get()),
          seeding_(seeding),
          program_(program),
          lowered_steps_(std::exchange(program.host, {})),
          chips_(chips, std::vector<Values>(tensors_.size())) {}

    void run(const Call& call) {
        const Count chips = std::ssize(chips_);
        const ChipRange range = plan_ != nullptr ? plan_->chips_of(call.layer) : ChipRange{};
        std::vector<InputValues> inputs(chips);
        for (chip_ = 0; chip_ < chips; ++chip_) {
            if (range.holds(chip_) || call.kernel->group_reference) inputs[chip_] = inputs_of(call);
        }
        Call own = call;
        CheckWorth worth = CheckWorth::unchecked;
        for (chip_ = 0; chip_ < chips; ++chip_) {
            if (!range.holds(chip_)) continue;
            if (!call.kernel->group_reference) {
                own.dims["chip"] = chip_;
                worth = std::max(worth,
                                 check(call, call.kernel->reference(own, inputs[chip_], machine_)));
            } else if (is_reached(call, chip_, chips)) {
                const auto group = group_of(call, chips);
                std::vector<InputValues> by_rank(group.size);
                for (Count other = 0; other < group.size; ++other) {
                    by_rank[other] = inputs[group.member(chip_, other)];
                }
                const Count rank = group.rank_of(chip_);
                worth =
                    std::max(worth, check(call, call.kernel->group_reference(call, by_rank, rank)));
            }
        }
        if (worth == CheckWorth::zeros || worth == CheckWorth::weak) {
            weakly_checked_.push_back(excerpt(call.name));
        }
    }

    void finish() {
        take_lowered_steps(std::ssize(lowered_steps_));
        for (chip_ = std::ssize(chips_) - 1; chip_ >= 0; --chip_) write_inputs();
        std::ranges::stable_sort(program_.host, {}, &HostStep::after_stages);
        note_weak_checks();
        for (TensorId id = 0; seeding_.kept != nullptr && id < tensors_.size(); ++id) {
            seeding_.kept->emplace(tensors_[id].logical.name, std::move(chips_.front()[id]));
        }
    }

private:
    /// On the chip that is being followed.
    Values& values_of(TensorId id) { return chips_[chip_][id]; }
    [[nodiscard]] ChipRange this_chip() const {
        return chips_.size() > 1 ? ChipRange{chip_, 1} : ChipRange{};
    }

    /// Puts the whole's values in place of a result's own, if they must be the same. Gives the
    /// error that rounding the terms of a sum apart, and weights in other blocks, may have added.
    double take_from_whole(TensorId id, Values& values) const {
        if (seeding_.whole == nullptr || !plan_->shards.contains(id)) return 0;
        const Shard& shard = plan_->shards.at(id);
        const Values& whole = seeding_.whole->at(shard.whole);
        // It is empty where the whole has fused it away.
        if (whole.empty()) return 0;
        shard.cut(whole, {chip_, plan_->split}, values);
        return std::hypot(2 * rounding_error(machine_), lost_in_cutting_);
    }

    /// The host lays out the rows of a lookup, which follow each chip's own ids.
    void keep_rows_found(const Call& call, const Values& rows) {
        for (TensorId id = 0; id < tensors_.size(); ++id) {
            if (tensors_[id].source != call.inputs.at("table")) continue;
            values_of(id) = rows;
            looked_up_.insert(id);
        }
    }

    CheckWorth check(const Call& call, Reference reference) {
        if (seeding_.whole != nullptr && call.kernel->name == "embedding") {
            keep_rows_found(call, reference.values);
        }
        const TensorState& output = tensors_[call.output];
        if (!output.logical.computed) {
            // The host packs it.
            values_of(call.output) = std::move(reference.values);
            return CheckWorth::unchecked;
        }
        const Stored& stored = output.copies.at(0);
        const double of_split = take_from_whole(call.output, reference.values);
        const double size = root_mean_square(reference.values);
        const bool may_be_padded = seeding_.whole != nullptr && call.kernel->macs;
        reference.scale =
            std::max(reference.scale, may_be_padded ? size_without_zeros(reference.values) : size);
        const HostExpect tolerance = tolerance_of(call, reference, of_split);
        round_as_stored(reference.values, stored);
        if (!all_finite(reference.values)) {
            const bool undefined = std::ranges::any_of(
                reference.values, [](double value) { return std::isnan(value); });
            refuse("{}: on {} inputs its result {} {}, so it cannot be checked; leave out --data",
                   excerpt(call.name), any_known_ ? "these" : "seeded",
                   undefined ? "is no number in" : "overflows", name(stored.format));
        }
        const double in_memory = std::ldexp(size, static_cast<int>(stored.shift));
        const bool is_weak =
            tolerance.absolute >= in_memory || root_mean_square(reference.values) == 0;
        take_lowered_steps(output.host_steps_before);
        const bool is_read = output.readers > 0;
        Expectation{reference.scale, tolerance,
                    is_read ? output.whole_after : std::ssize(program_.stages), this_chip(),
                    is_read && tolerance.ulps > 0}
            .add_steps(reference.values, stored, program_.host);
        values_of(call.output) = std::move(reference.values);
        return size == 0 ? CheckWorth::zeros : is_weak ? CheckWorth::weak : CheckWorth::sound;
    }

    InputValues inputs_of(const Call& call) {
        InputValues inputs;
        std::map<std::string, Values*> seeded;
        for (const auto& [operand, id] : call.inputs) {
            inputs[operand] = &values_of(id);
            if (!values_of(id).empty()) continue;
            const TensorState& tensor = tensors_[id];
            if (tensor.logical.computed) {
                // Another stage of the pipeline has it.
                values_of(id).resize(tensor.logical.elements());
                continue;
            }
            supply(id);
            const auto scaled = [](const Stored& copy) { return is_scaled(copy.format); };
            if (tensor.readers == 1 && !tensor.logical.values && seeding_.whole == nullptr &&
                std::ranges::none_of(tensor.copies, scaled)) {
                seeded[operand] = &values_of(id);
            }
        }
        seed_large_scores(call, inputs, seeded, machine_);
        for (const auto& [operand, values] : seeded) round_as_packed(call.inputs.at(operand));
        return inputs;
    }

    [[nodiscard]] HostExpect tolerance_of(const Call& call, const Reference& reference,
                                          double of_split) {
        const TensorState& output = tensors_[call.output];
        const Stored& stored = output.copies.at(0);
        double lowering = std::hypot(output.lowering_error, of_split);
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
            // Another stage of the pipeline has it.
            if (values_of(tensor.source.value_or(id)).empty() && chips_.size() > 1) continue;
            if (tensor.source && !looked_up_.contains(id)) {
                values_of(id).resize(tensor.logical.elements());
                gather_values(tensor.gather, values_of(*tensor.source), values_of(id));
            }
            for (const Stored& copy : tensor.copies) {
                writes.push_back(
                    {0, HostWrite{copy.address, packed_values(values_of(id), copy)}, this_chip()});
            }
        }
        program_.host.insert(program_.host.begin(), std::make_move_iterator(writes.begin()),
                             std::make_move_iterator(writes.end()));
    }

    /// Known values, or else uniform ones that are exact in every format that the host packs.
    void supply(TensorId id) {
        const TensorState& tensor = tensors_[id];
        Values& values = values_of(id);
        if (seeding_.whole != nullptr) return supply_from_whole(id);
        if (tensor.logical.values) {
            any_known_ = true;
            values = *tensor.logical.values;
            round_as_packed(id);
            if (all_finite(values) && !saturates(*tensor.logical.values, values)) return;
            refuse("tensor {} has a value that {} cannot hold; choose another --dtype",
                   excerpt(tensor.logical.name),
                   tensor.copies.empty() ? "its format" : name(tensor.copies[0].format));
        }
        Random random(mix_bits(seeding_.seed) + id + chip_ * tensors_.size());
        values.resize(tensor.logical.elements());
        const double least = tensor.positive ? kLeastPositive : -1;
        for (double& value : values) value = ((1 - least) * random.real() + least) * tensor.reach;
        if (round_as_packed(id)) round_to_levels(values, tensor.reach);
    }

    void supply_from_whole(TensorId id) {
        const LogicalTensor& tensor = tensors_[id].logical;
        Values& values = values_of(id);
        values.resize(tensor.elements());
        const auto known = plan_->shards.find(id);
        const Shard shard = known != plan_->shards.end()
                                ? known->second
                                : Shard{tensor.name, {whole_axis(tensor.elements())}};
        shard.cut(seeding_.whole->at(shard.whole), {chip_, plan_->split}, values);
        Values lost = values;
        if (round_as_packed(id)) return;
        std::ranges::transform(lost, values, lost.begin(), std::minus());
        if (const double size = root_mean_square(values); size > 0) {
            lost_in_cutting_ = std::max(lost_in_cutting_, root_mean_square(lost) / size);
        }
    }

    /// Returns whether the host groups it into blocks in a way that this cannot follow.
    bool round_as_packed(TensorId id) {
        Values& values = values_of(id);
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
    [[nodiscard]] double lost_in_quantising(TensorId id) {
        if (const auto blocks = regrouped_.find(id); blocks != regrouped_.end()) {
            return quantising_error(values_of(id), blocks->second.format, blocks->second.shift);
        }
        if (!tensors_[id].quantised) return 0;
        const Stored& twin = tensors_[*tensors_[id].quantised].copies.at(0);
        if (is_scaled(twin.format)) return quantising_error(values_of(id), twin.format, twin.shift);
        const double smallest = decode_element(twin.format, 1);
        return smallest / 3 / std::max(smallest / 3, root_mean_square(values_of(id)));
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

    const Machine& machine_;
    const std::vector<TensorState>& tensors_;
    const SplitPlan* plan_;
    const Seeding& seeding_;
    Program& program_;
    /// The host's steps that the kernels added, and how many of them are back in the program.
    std::vector<HostStep> lowered_steps_;
    Count taken_steps_ = 0;
    /// By chip and tensor.
    std::vector<std::vector<Values>> chips_;
    Count chip_ = 0;
    std::set<TensorId> looked_up_;
    /// The most that an input has changed in being rounded as a part, as a share of its size.
    double lost_in_cutting_ = 0;
    /// Known values that are not exact in a copy of theirs, and that copy.
    std::map<TensorId, Stored> regrouped_;
    bool any_known_ = false;
    std::vector<std::string> weakly_checked_;
};

}  // namespace

void embed_seeded_data(const Compilation& compilation, const Seeding& seeding, Program& program) {
    const Workload& workload = compilation.workload();
    const bool chips_differ = seeding.whole != nullptr || has_collective(workload);
    const Count chips = chips_differ ? compilation.machine().chips.count : 1;
    refuse_unwieldy_data(workload, compilation, chips);
    SeededRun run(compilation, seeding, chips, program);
    for (const Call& call : workload.calls) {
        ReferenceProgress::begin(call.layer);
        run.run(call);
    }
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
