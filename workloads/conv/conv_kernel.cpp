#include "workloads/conv/conv_kernel.hpp"

#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "workloads/conv/convolution.hpp"
#include "workloads/conv/window_dims.hpp"
#include "workloads/gemm/gemm_kernel.hpp"

namespace tpusim {
namespace {

void bind_groups(CallBinder& binder) {
    const Count groups = binder.dim("groups");
    for (const auto& [whole, part] :
         {std::pair("c", "group_c"), std::pair("filters", "group_filters")}) {
        const Count size = binder.dim(whole);
        if (size % groups != 0) {
            refuse("groups={} does not divide {}={}; choose a number that does", groups, whole,
                   size);
        }
        binder.bind(part, size / groups, "by the other dims");
    }
}

/// The bias and the residual have the result's channels, and the residual its other sizes too.
Shape with_fused_operands(CallBinder& binder, const Shape& result) {
    binder.bind_operand("bias");
    const Shape* residual = binder.shape("residual");
    if (residual == nullptr) {
        const auto setting = binder.call().settings.find("residual");
        if (setting != binder.call().settings.end() && setting->second == "yes") {
            binder.supply("residual", result);
        }
    } else if (element_count(*residual) != element_count(result) ||
               element_count(broadcast(*residual, result)) != element_count(result)) {
        refuse("the residual is {}, and the result {}; make the two alike",
               binder.source("residual"), shape_text(result));
    }
    return result;
}

Shape conv_shape(CallBinder& binder) {
    WindowBinder window(binder);
    if (const Shape* weights = binder.shape("weights")) {
        window.bind_weights(*weights);
        binder.bind("filters", weights->front(), binder.source("weights"));
        binder.bind("group_c", weights->back(), binder.source("weights"));
    }
    bind_groups(binder);
    window.bind_sliding(false);
    binder.supply("weights", window.weights_shape(binder.dim("filters"), binder.dim("group_c")));
    return with_fused_operands(binder, window.output_shape(binder.dim("filters")));
}

Shape conv_transpose_shape(CallBinder& binder) {
    WindowBinder window(binder);
    if (const Shape* weights = binder.shape("weights")) {
        window.bind_weights(*weights);
        binder.bind("c", weights->front(), binder.source("weights"));
        binder.bind("filters", checked_mul(weights->back(), binder.dim("groups")),
                    binder.source("weights"));
    }
    bind_groups(binder);
    window.bind_transposed();
    binder.supply("weights", window.weights_shape(binder.dim("c"), binder.dim("group_filters")));
    return with_fused_operands(binder, window.output_shape(binder.dim("filters")));
}

/// Sums the products of a convolution, a tap of a pixel at a time.
class ConvSums {
public:
    ConvSums(const Call& call, const InputValues& inputs)
        : call_(call),
          inputs_(inputs),
          x_(*inputs.at("x")),
          weights_(*inputs.at("weights")),
          channels_(call.dim("c")),
          filters_(call.dim("filters")),
          group_channels_(call.dim("group_c")),
          group_filters_(call.dim("group_filters")),
          sums_(element_count(call.output_shape)) {}

    /// `weight_of` takes a filter to its first weight of this tap, and the others are `step` apart.
    template <typename WeightOf>
    void add(Count from, Count to, const WeightOf& weight_of, Count step) {
        for (Count filter = 0; filter < filters_; ++filter) {
            const double* x = &x_[from * channels_ + filter / group_filters_ * group_channels_];
            const double* weight = &weights_[weight_of(filter)];
            double sum = 0;
            for (Count channel = 0; channel < group_channels_; ++channel) {
                const double product = x[channel] * weight[channel * step];
                sum += product;
                squares_ += product * product;
            }
            sums_[to * filters_ + filter] += sum;
        }
    }

    Reference finish(const Machine& machine) {
        const double scale = std::sqrt(squares_ / real(std::ssize(sums_)));
        const double error = product_error(machine, call_.product({"t", "r", "s", "group_c"}));
        return with_fusion({std::move(sums_), error, scale}, call_, inputs_, machine);
    }

private:
    const Call& call_;
    const InputValues& inputs_;
    const Values& x_;
    const Values& weights_;
    Count channels_;
    Count filters_;
    Count group_channels_;
    Count group_filters_;
    Values sums_;
    double squares_ = 0;
};

Reference conv_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    const SlidingWindow window = window_of(call);
    const Count taps = window.taps();
    const Count depth = call.dim("group_c");
    ConvSums sums(call, inputs);
    for (Count to = 0; to < window.out_pixels(); ++to) {
        window.for_each_tap(to, [&](Count tap, Count from) {
            sums.add(
                from, to, [&](Count filter) { return (filter * taps + tap) * depth; }, 1);
        });
    }
    return sums.finish(machine);
}

/// Each pixel of x is spread over a window of the result.
Reference conv_transpose_reference(const Call& call, const InputValues& inputs,
                                   const Machine& machine) {
    SlidingWindow window = window_of(call);
    for (WindowAxis& axis : window.axes) std::swap(axis.size, axis.out);
    const Count width = call.dim("group_filters");
    const Count channel = window.taps() * width;
    const Count group = call.dim("group_c") * channel;
    ConvSums sums(call, inputs);
    for (Count from = 0; from < window.out_pixels(); ++from) {
        window.for_each_tap(from, [&](Count tap, Count to) {
            const auto weight_of = [&](Count filter) {
                return filter / width * group + tap * width + filter % width;
            };
            sums.add(from, to, weight_of, channel);
        });
    }
    return sums.finish(machine);
}

Kernel convolution_kernel(std::string name, std::string summary, std::vector<std::string> methods) {
    Kernel kernel{.name = std::move(name),
                  .summary = std::move(summary),
                  .dims = {{"filters"}},
                  .settings = {{"method", std::move(methods)}},
                  .inputs = {{"x"}, {"weights", {}, {"t", "r", "s", "group_c"}}},
                  .output = {"y", {"filters"}}};
    declare_image(kernel);
    declare_window(kernel);
    kernel.dims.push_back({"groups", 1});
    declare_bias(kernel);
    declare_activation(kernel);
    return kernel;
}

}  // namespace

std::vector<Kernel> conv_kernels() {
    Kernel conv = convolution_kernel(
        "conv", "x[batch,(d,)(h,)w,c] convolved with weights[filters,(t,)(r,)s,c/groups]",
        {"auto", "implicit", "im2col", "depthwise"});
    declare_residual(conv);
    conv.shape = conv_shape;
    conv.macs = [](const Call& call) {
        return call.product({"batch", "od", "oh", "ow", "filters", "t", "r", "s", "group_c"});
    };
    conv.lower = [](Compilation& compilation, const Call& call) {
        lower_convolution(compilation, convolution_of(call), call.settings.at("method"),
                          wanted_image(compilation));
    };
    conv.reference = conv_reference;

    Kernel transposed = convolution_kernel(
        "conv_transpose", "the transposed convolution, with weights[c,(t,)(r,)s,filters/groups]",
        {"auto", "implicit", "im2col"});
    transposed.lists.emplace_back("output_padding");
    transposed.shape = conv_transpose_shape;
    transposed.macs = [](const Call& call) {
        return call.product({"batch", "d", "h", "w", "c", "t", "r", "s", "group_filters"});
    };
    transposed.lower = lower_conv_transpose;
    transposed.reference = conv_transpose_reference;
    return {conv, transposed};
}

}  // namespace tpusim
