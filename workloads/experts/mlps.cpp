#include "workloads/experts/mlps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/gemm/gemm_kernel.hpp"
#include "workloads/gemm/lower.hpp"
#include "workloads/graph/binder.hpp"
#include "workloads/vector/epilogue.hpp"
#include "workloads/vector/functions.hpp"
#include "workloads/vector/lower.hpp"
#include "workloads/vector/row_copies.hpp"

namespace tpusim {
namespace {

/// Routing keeps a number for each.
constexpr Count kMostExperts = Count{1} << 16;

/// A library runs all its experts in one kernel, so only the first group's stages pay for a launch.
class ExpertsWriter {
public:
    ExpertsWriter(Compilation& compilation, const Call& call, const Routing& routing,
                  const ExpertRows& rows, std::string suffix)
        : compilation_(compilation),
          call_(call),
          machine_(compilation.machine()),
          routing_(routing),
          rows_(rows),
          suffix_(std::move(suffix)),
          tokens_(rows.period),
          width_(call.dim("width")),
          hidden_(call.dim("hidden")),
          format_(rows.format),
          operands_(compilation.operand_format() == NumberFormat::fp8 &&
                            blocks_are_chunks(machine_) &&
                            vector_cores_hold(machine_, NumberFormat::fp8)
                        ? NumberFormat::fp8
                        : format_) {}

    void write() {
        // A quarter of fp8's step of an eighth, for the input of each GEMM.
        constexpr double kFp8Error = 0x1p-5;
        if (operands_ != format_ && suffix_.empty()) {
            compilation_.add_error(std::hypot(kFp8Error, kFp8Error));
        }
        const std::vector<TensorId> inputs = gather(rows_.from);
        std::vector<Stored> results;
        results.reserve(inputs.size());
        for (std::size_t i = 0; i < inputs.size(); ++i) results.push_back(run_group(i, inputs[i]));
        scatter(results);
        if (!suffix_.empty()) return;
        compilation_.note(fmt::format(
            "{} routing takes {} rows to {} of the {} experts that are held; the others are not "
            "read",
            call_.settings.at("routing"), grouped(routing_.slots), routing_.experts_hit(),
            call_.dim("local_experts")));
    }

private:
    /// Experts of one group that have as many rows each.
    struct Alike {
        Count member;
        Count count;
        Count rows;
        Count first_slot;
    };
    static std::vector<Alike> alike_in(const Routing::Group& group) {
        std::vector<Alike> alike;
        const Count fuller = group.slots % group.size();
        if (fuller > 0) alike.push_back({0, fuller, group.most_rows(), group.first_slot});
        alike.push_back({fuller, group.size() - fuller, group.slots / group.size(),
                         group.first_slot + group.slots_before(fuller)});
        return alike;
    }

    [[nodiscard]] std::string part(const std::string& name, std::size_t group) const {
        return (routing_.groups.size() == 1 ? name : fmt::format("{}{}", name, group + 1)) +
               suffix_;
    }

    /// For each group, a matrix of tokens for each expert.
    std::vector<TensorId> gather(const ColumnView& tokens) {
        std::vector<TensorId> inputs;
        RowCopies copies(machine_, width_, format_, operands_);
        for (const Routing::Group& group : routing_.groups) {
            const Extent matrix{group.most_rows(), width_};
            const Count pitch = round_up(matrix.rows, band_rows(machine_));
            inputs.push_back(compilation_.temporary(part("rows", inputs.size()),
                                                    {group.size(), matrix.rows, width_}));
            const ColumnView rows(compilation_.write(
                inputs.back(), banded_layout(group.size(), matrix, machine_), operands_));
            for (const Alike& alike : alike_in(group)) {
                for (Count done = 0; done < alike.count;) {
                    const Count token = (alike.first_slot + done * alike.rows) % tokens_;
                    // With a run for each token, all the experts left take the same rows.
                    const bool same = alike.rows == tokens_;
                    const Count left = alike.count - done;
                    const Count runs =
                        same ? left : std::min(left, ceil_div(tokens_ - token, alike.rows));
                    copies.add({tokens, token, same ? 0 : alike.rows},
                               {rows, (alike.member + done) * pitch, pitch}, alike.rows, runs);
                    done += runs;
                }
            }
        }
        compilation_.add_stage(copies.stage(), "gather");
        return inputs;
    }

    /// The group's experts alone. Each has `matrices` of `matrix`, which are padded to `rows`.
    TensorId weights_of(std::size_t number, const std::string& operand, Count matrices,
                        Extent matrix, Count rows) {
        const Routing::Group& group = routing_.groups[number];
        const Count padded = checked_mul(rows, matrix.columns);
        Gather gather;
        for (Count member = 0; member < group.size(); ++member) {
            gather.push_back(
                {.from = checked_mul(group.experts[member] * matrices, matrix.area()),
                 .to = checked_mul(member * matrices, padded),
                 .dimensions = {{matrices, matrix.area(), padded}, {matrix.area(), 1, 1}}});
        }
        return compilation_.gathered(call_.inputs.at(operand), part("hit", number),
                                     {group.size(), matrices * rows, matrix.columns}, gather);
    }

    /// Likewise `runs` of each one's biases, from `first` on, with `size` padded to `pitch`.
    std::optional<TensorId> biases_of(std::size_t number, const std::string& name, Count first,
                                      Count runs, Count size, Count pitch) {
        if (!call_.inputs.contains("bias")) return {};
        const Routing::Group& group = routing_.groups[number];
        Gather gather;
        for (Count member = 0; member < group.size(); ++member) {
            gather.push_back(
                {.from = checked_mul(group.experts[member], call_.dim("biases")) + first,
                 .to = checked_mul(member * runs, pitch),
                 .dimensions = {{runs, size, pitch}, {size, 1, 1}}});
        }
        return compilation_.gathered(call_.inputs.at("bias"), part(name, number),
                                     {group.size(), runs * pitch}, gather);
    }

    /// Gives the result in bands, as the GEMM wrote it where that will do.
    Stored multiply(std::size_t number, const std::string& name, TensorId a, TensorId w,
                    std::optional<TensorId> bias, Extent result, Count k) {
        const Count batch = routing_.groups[number].size();
        const TensorId c =
            compilation_.temporary(part(name + "_x", number), {batch, result.rows, result.columns});
        FusedGemm(compilation_,
                  {.problem = {batch, result.rows, result.columns, k},
                   .a = a,
                   .w = w,
                   .c = c,
                   .part = part(name, number)},
                  {.bias = bias, .write = function_named("none").write})
            .lower();
        if (number > 0) compilation_.last_stage().launches = 0;
        Stored stored = compilation_.written(c).value();
        if (blocks_are_chunks(machine_) && stored.layout.tile == Extent{}) return stored;
        return compilation_.read(c, banded_layout(batch, result, machine_), stored.format);
    }

    /// The activation of each row's first half, times its second, which starts a strip.
    TensorId activate(std::size_t number, const Stored& halves) {
        const Routing::Group& group = routing_.groups[number];
        const Extent matrix{group.most_rows(), hidden_};
        const TensorLayout layout = banded_layout(group.size(), matrix, machine_,
                                                  {halves.layout.padded().rows / group.size(), 1});
        const Count band = band_rows(machine_);
        const Count area = band * strip_columns(machine_);
        const Count strips = ceil_div(hidden_, strip_columns(machine_));
        const Count taken = divisor_up_to(strips, machine_.vector.max_length / area);
        RowJob job{.rows = checked_mul(layout.padded().rows / band, strips / taken),
                   .columns = taken * area,
                   .band_rows = strips / taken,
                   .sweeps = {element_sweep(function_named(call_.settings.at("activation")),
                                            vec::Opcode::mul)}};
        const auto view = [&](const Stored& stored, Count first_strip) {
            const ColumnView columns(stored);
            return RowView{stored.address + first_strip * columns.strip_stride, stored.format,
                           columns.band_stride, taken * columns.strip_stride};
        };
        job.inputs = {view(halves, 0), view(halves, strips)};
        const TensorId gated =
            compilation_.temporary(part("gated", number), {group.size(), matrix.rows, hidden_});
        const NumberFormat format = operands_ == format_ ? halves.format : operands_;
        const Bytes spare = Bytes(view({0, layout, format}, 0).band_stride) * job.spare_bands();
        job.outputs = {view(compilation_.write(gated, layout, format, spare), 0)};
        compilation_.add_stage(row_stage(job, machine_), part("gating", number)).launches =
            number == 0 ? 1 : 0;
        return gated;
    }

    Stored run_group(std::size_t number, TensorId tokens) {
        const Count rows = routing_.groups[number].most_rows();
        const Count half = round_up(hidden_, strip_columns(machine_));
        const Stored halves = multiply(
            number, "gate_up", tokens, weights_of(number, "gate_up", 2, {hidden_, width_}, half),
            biases_of(number, "gate_up", 0, 2, hidden_, half), {rows, 2 * half}, width_);
        const TensorId gated = activate(number, halves);
        return multiply(
            number, "down", gated, weights_of(number, "down", 1, {width_, hidden_}, width_),
            biases_of(number, "down", 2 * hidden_, 1, width_, width_), {rows, width_}, hidden_);
    }

    /// The results in the order of their slots.
    void scatter(const std::vector<Stored>& results) {
        const NumberFormat format = results.front().format;
        const auto [slots, origin] = rows_.results_and_origin(format);
        RowCopies copies(machine_, width_, format, format);
        for (std::size_t i = 0; i < results.size(); ++i) {
            const Count pitch = results[i].layout.padded().rows / routing_.groups[i].size();
            for (const Alike& alike : alike_in(routing_.groups[i])) {
                copies.add({ColumnView(results[i]), alike.member * pitch, pitch},
                           {slots, alike.first_slot - origin, alike.rows}, alike.rows, alike.count);
            }
        }
        // A library's GEMM writes its rows there itself.
        compilation_.add_stage(copies.stage(), "scatter").launches = 0;
    }

    Compilation& compilation_;
    const Call& call_;
    const Machine& machine_;
    const Routing& routing_;
    const ExpertRows& rows_;
    std::string suffix_;
    Count tokens_;
    Count width_;
    Count hidden_;
    NumberFormat format_;
    /// What the stage before each GEMM writes.
    NumberFormat operands_;
};

void derive_experts(Dims& dims) {
    if (dims["experts"] > kMostExperts) {
        refuse("a layer has up to {} experts, and this has {}", grouped(kMostExperts),
               grouped(dims["experts"]));
    }
    for (const char* name : {"top_k", "held"}) {
        if (dims[name] <= dims["experts"]) continue;
        refuse("{} is {}, but there are only {} experts; lower it", name, dims[name],
               dims["experts"]);
    }
    dims["local_experts"] = dims["held"] > 0 ? dims["held"] : dims["experts"];
    dims["both_hidden"] = 2 * dims["hidden"];
    dims["biases"] = checked_add(dims["both_hidden"], dims["width"]);
}

}  // namespace

void run_experts(Compilation& compilation, const Call& call, const Routing& routing,
                 const ExpertRows& rows, const std::string& suffix) {
    ExpertsWriter(compilation, call, routing, rows, suffix).write();
}

void add_exact_expert(const Call& call, const InputValues& inputs, Count expert, const double* x,
                      double weight, double* y) {
    const Count width = call.dim("width");
    const Count hidden = call.dim("hidden");
    const Function& function = function_named(call.settings.at("activation"));
    const auto dot = [](const double* a, const double* w, Count terms) {
        return std::inner_product(a, a + terms, w, 0.0);
    };
    const double* gate = &(*inputs.at("gate_up"))[expert * 2 * hidden * width];
    const double* down = &(*inputs.at("down"))[expert * width * hidden];
    const auto bias = [&](Count i) {
        return inputs.contains("bias") ? (*inputs.at("bias"))[expert * call.dim("biases") + i] : 0;
    };
    Values gated(hidden);
    for (Count i = 0; i < hidden; ++i) {
        gated[i] = function.exact(dot(x, gate + i * width, width) + bias(i)) *
                   (dot(x, gate + (hidden + i) * width, width) + bias(hidden + i));
    }
    for (Count i = 0; i < width; ++i) {
        y[i] += weight * (dot(gated.data(), down + i * hidden, hidden) + bias(2 * hidden + i));
    }
}

double expert_error(const Call& call, const Machine& machine) {
    // Three products, and four tensors rounded on the way.
    return 2 * std::hypot(product_error(machine, call.dim("width")), rounding_error(machine));
}

Kernel kernel_of_experts() {
    return {.dims = {{"tokens"},
                     {"width"},
                     {"hidden"},
                     {"experts"},
                     {"top_k", 2},
                     {"held", 0, 0},
                     {"seed", 1, 0}},
            .settings = {{"routing", {"balanced", "skewed"}},
                         {"activation", {"silu", "gelu", "gelu_tanh", "relu"}},
                         {"bias", {"no", "yes"}}},
            .inputs = {{"gate_up", {"local_experts", "both_hidden", "width"}, {"width"}},
                       {"down", {"local_experts", "width", "hidden"}, {"hidden"}},
                       {"bias", {"local_experts", "biases"}, {}, true}},
            .derive = derive_experts,
            .macs =
                [](const Call& call) {
                    return checked_mul(Routing(call).slots,
                                       checked_mul(3, call.product({"width", "hidden"})));
                },
            .shape = keeping_leading_axes};
}

}  // namespace tpusim
