#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "workloads/vector/kernels.hpp"

// A row's last slice may end within a chunk. Arithmetic leaves the rest of the chunk alone, so
// padding reaches no fold, and a result that stays in the register it was loaded to keeps it.

namespace tpusim {
namespace {

using vec::Opcode;
using vec::Reduction;
using vec::s;
using vec::v;

constexpr double kNormEpsilon = 1e-5;
/// The scalars that sweeps hand on: what is added to each element, and what it is multiplied by.
constexpr int kShift = 1;
constexpr int kScale = 2;

RowSweep sum_sweep() {
    return {[](const Slice& slice) {
                slice.load(0, 0);
                slice.code.apply(Opcode::add, kFolded, v(kFolded), v(0));
            },
            Reduction::sum};
}

std::function<void(Code&)> shift_by_reduced(double factor) {
    return [factor](Code& code) {
        code.apply(Opcode::mul, 0, s(kReduced), code.number(factor));
        code.add(vec::extract(kShift, 0));
    };
}

/// Folds the squares of what `value` leaves in v0, for a scale of one over their root mean.
RowSweep squares_sweep(const Call& call, const std::function<void(const Slice&)>& value) {
    return {[value](const Slice& slice) {
                value(slice);
                slice.code.fma(kFolded, v(0), v(0), v(kFolded));
            },
            Reduction::sum,
            [columns = call.dim("n"), epsilon = call.reals.at("epsilon")](Code& code) {
                code.fma(0, s(kReduced), code.number(1 / static_cast<double>(columns)),
                         code.number(epsilon));
                code.apply(Opcode::rsqrt, 0, v(0));
                code.add(vec::extract(kScale, 0));
            }};
}

/// Leaves x in v0, or x + z where the kernel adds.
void load_norm_input(const Slice& slice, bool adds) {
    slice.load(0, 0);
    if (!adds) return;
    slice.load(1, 1);
    slice.code.apply(Opcode::add, 0, v(0), v(1));
}

std::vector<RowSweep> layernorm_sweeps(const Call& call) {
    const bool adds = call.inputs.contains("z");
    const RowSweep mean{[adds](const Slice& slice) {
                            load_norm_input(slice, adds);
                            slice.code.apply(Opcode::add, kFolded, v(kFolded), v(0));
                        },
                        Reduction::sum, shift_by_reduced(-1 / static_cast<double>(call.dim("n")))};
    const auto centred = [adds](const Slice& slice) {
        load_norm_input(slice, adds);
        slice.code.apply(Opcode::add, 0, v(0), s(kShift));
    };
    const auto scale = [adds](const Slice& slice) {
        load_norm_input(slice, adds);
        if (adds) slice.store(0, 1);
        slice.code.apply(Opcode::add, 0, v(0), s(kShift));
        slice.load(1, adds ? 2 : 1);
        slice.load(2, adds ? 3 : 2);
        slice.code.apply(Opcode::mul, 0, v(0), s(kScale));
        slice.code.fma(0, v(0), v(1), v(2));
        slice.store(0, 0);
    };
    return {mean, squares_sweep(call, centred), {scale}};
}

/// The error of a fold over a row, which rounds once for each slice.
double fold_error(const Call& call, const Machine& machine) {
    const Count slices = ceil_div(call.dim("n"), machine.vector.max_length);
    return lane_error(machine) * std::sqrt(static_cast<double>(slices));
}

/// Calls `change` on each row of x, to which z has been added where the kernel has it.
Reference by_rows(const Call& call, const InputValues& inputs, const Machine& machine,
                  const std::function<void(std::span<double>)>& change) {
    Reference reference{*inputs.at("x"), fold_error(call, machine)};
    Values& values = reference.values;
    if (inputs.contains("z")) {
        std::ranges::transform(values, *inputs.at("z"), values.begin(), std::plus());
    }
    for (Count row = 0; row < call.dim("m"); ++row) {
        change(std::span(values).subspan(row * call.dim("n"), call.dim("n")));
    }
    return reference;
}

Reference norm_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    const bool centres = inputs.contains("bias");
    return by_rows(call, inputs, machine, [&](std::span<double> row) {
        const auto count = static_cast<double>(row.size());
        const double mean = centres ? std::accumulate(row.begin(), row.end(), 0.0) / count : 0;
        double squares = 0;
        for (const double value : row) squares += (value - mean) * (value - mean);
        const double spread = std::sqrt(squares / count + call.reals.at("epsilon"));
        for (std::size_t i = 0; i < row.size(); ++i) {
            row[i] = (row[i] - mean) / spread * (*inputs.at("weight"))[i];
            if (centres) row[i] += (*inputs.at("bias"))[i];
        }
    });
}

Reference softmax_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    return by_rows(call, inputs, machine, exact_softmax);
}

Reference sum_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    Values sums;
    double squares = 0;
    const Reference rows = by_rows(call, inputs, machine, [&](std::span<double> row) {
        sums.push_back(std::accumulate(row.begin(), row.end(), 0.0));
        squares = std::inner_product(row.begin(), row.end(), row.begin(), squares);
    });
    return {sums, rows.error, std::sqrt(squares / static_cast<double>(sums.size()))};
}

Reference mean_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    Reference reference = sum_reference(call, inputs, machine);
    const auto count = static_cast<double>(call.dim("n"));
    for (double& value : reference.values) value /= count;
    reference.scale /= count;
    return reference;
}

Reference row_max_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    Reference reference{.error = lane_error(machine)};
    by_rows(call, inputs, machine, [&](std::span<double> row) {
        reference.values.push_back(*std::ranges::max_element(row));
    });
    return reference;
}

std::vector<RowSweep> mean_sweeps(const Call& call) {
    RowSweep sweep = sum_sweep();
    sweep.then = [share = 1 / static_cast<double>(call.dim("n"))](Code& code) {
        code.apply(Opcode::mul, 0, s(kReduced), code.number(share));
        code.add(vec::extract(kReduced, 0));
    };
    return {sweep};
}

Kernel row_kernel(std::string name, std::string summary, std::vector<OperandDeclaration> others,
                  const std::function<std::vector<RowSweep>(const Call&)>& sweeps,
                  decltype(Kernel::reference) reference) {
    Kernel kernel = vector_kernel(std::move(name), std::move(summary));
    std::ranges::move(others, std::back_inserter(kernel.inputs));
    kernel.lower = [sweeps](Compilation& compilation, const Call& call) {
        VectorWork work = work_of(call);
        work.sweeps = sweeps(call);
        if (call.inputs.contains("z")) {
            work.outputs.push_back(compilation.temporary("sum", {call.dim("m"), call.dim("n")}));
        }
        lower_rows(compilation, work);
    };
    kernel.reference = std::move(reference);
    return kernel;
}

}  // namespace

std::vector<RowSweep> rmsnorm_sweeps(const Call& call) {
    const bool adds = call.inputs.contains("z");
    const auto value = [adds](const Slice& slice) { load_norm_input(slice, adds); };
    const auto scale = [value, adds](const Slice& slice) {
        value(slice);
        if (adds) slice.store(0, 1);
        slice.load(1, adds ? 2 : 1);
        slice.code.apply(Opcode::mul, 0, v(0), s(kScale));
        slice.code.apply(Opcode::mul, 0, v(0), v(1));
        slice.store(0, 0);
    };
    return {squares_sweep(call, value), {scale}};
}

void exact_softmax(std::span<double> row) {
    const double top = *std::ranges::max_element(row);
    double total = 0;
    for (double& value : row) total += value = std::exp(value - top);
    for (double& value : row) value /= total;
}

std::vector<RowSweep> softmax_sweeps(double gain, bool masked) {
    const double slope = gain * std::numbers::log2e;
    const auto value = [masked](const Slice& slice) {
        slice.load(0, 0);
        if (!masked) return;
        slice.load(1, 1);
        slice.code.apply(Opcode::add, 0, v(0), v(1));
    };
    const auto power = [value, slope](const Slice& slice) {
        value(slice);
        slice.code.fma(0, v(0), slice.code.number(slope), s(kShift));
        slice.code.apply(Opcode::exp2, 0, v(0));
    };
    const auto largest = [value](const Slice& slice) {
        value(slice);
        slice.code.apply(Opcode::max, kFolded, v(kFolded), v(0));
    };
    const auto total = [power](const Slice& slice) {
        power(slice);
        slice.code.apply(Opcode::add, kFolded, v(kFolded), v(0));
    };
    const auto invert = [](Code& code) {
        code.apply(Opcode::inv, 0, s(kReduced));
        code.add(vec::extract(kScale, 0));
    };
    const auto scale = [power](const Slice& slice) {
        power(slice);
        slice.code.apply(Opcode::mul, 0, v(0), s(kScale));
        slice.store(0, 0);
    };
    return {{largest, Reduction::max, shift_by_reduced(-slope)},
            {total, Reduction::sum, invert},
            {scale}};
}

std::vector<Kernel> row_kernels() {
    const OperandDeclaration weight{"weight", {"n"}};
    const auto reduction = [](Kernel kernel) {
        kernel.output.shape = {"m"};
        return kernel;
    };
    const auto norm = [](Kernel kernel) {
        kernel.reals = {{"epsilon", kNormEpsilon}};
        return kernel;
    };
    return {reduction(row_kernel(
                "sum", "y[m] = the sum of each row", {},
                [](const Call&) { return std::vector{sum_sweep()}; }, sum_reference)),
            reduction(
                row_kernel("mean", "y[m] = the mean of each row", {}, mean_sweeps, mean_reference)),
            reduction(row_kernel(
                "row_max", "y[m] = the largest of each row", {},
                [](const Call&) {
                    return std::vector<RowSweep>{
                        {softmax_sweeps(1, false).front().visit, Reduction::max}};
                },
                row_max_reference)),
            row_kernel(
                "softmax", "of each row", {}, [](const Call&) { return softmax_sweeps(1, false); },
                softmax_reference),
            norm(row_kernel("rmsnorm", "each row over its root mean square, times a weight",
                            {weight}, rmsnorm_sweeps, norm_reference)),
            norm(row_kernel("add_rmsnorm", "rmsnorm of x + z, which is written too",
                            {{"z", {"m", "n"}}, weight}, rmsnorm_sweeps, norm_reference)),
            norm(row_kernel("layernorm", "each row standardised, times a weight, plus a bias",
                            {weight, {"bias", {"n"}}}, layernorm_sweeps, norm_reference)),
            norm(row_kernel("add_layernorm", "layernorm of x + z, which is written too",
                            {{"z", {"m", "n"}}, weight, {"bias", {"n"}}}, layernorm_sweeps,
                            norm_reference))};
}

}  // namespace tpusim
