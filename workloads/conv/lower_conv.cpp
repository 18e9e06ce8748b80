#include <algorithm>
#include <numeric>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/conv/conv_gemm.hpp"
#include "workloads/conv/window_dims.hpp"
#include "workloads/image/window_stage.hpp"
#include "workloads/vector/epilogue.hpp"

namespace tpusim {
namespace {

/// Each tap is a loop of its own in the program's text.
constexpr Count kMostTaps = 128;

/// It has no addresses yet.
WindowJob depthwise_job(const Compilation& compilation, const Convolution& conv) {
    const std::optional<Stored> x = compilation.written(conv.x);
    WindowJob job{.window = conv.window,
                  .format = x ? x->format : compilation.result_format(),
                  .weights = 0,
                  .residual_last = conv.fusion.residual_last};
    if (conv.fusion.bias) job.bias = 0;
    if (conv.fusion.residual) job.residual.emplace();
    if (conv.fusion.has_activation()) job.activation = conv.fusion.write;
    return job;
}

void lower_depthwise(Compilation& compilation, const Convolution& conv, const WantedImage& wanted) {
    const Machine& machine = compilation.machine();
    const Image result = Image::output_of(conv.window, conv.filters);
    WindowJob job = depthwise_job(compilation, conv);
    const auto rows = [&](TensorId id, Count taps) {
        return compilation.read(id, tap_rows(conv.filters, taps, machine), job.format).address;
    };
    job.from = read_for_window(compilation, conv.x, conv.window, "pad").view();
    job.weights = rows(conv.weights, conv.window.taps());
    if (conv.fusion.bias) job.bias = rows(*conv.fusion.bias, 1);
    if (conv.fusion.residual) {
        const StoredImage residual = read_image(compilation, *conv.fusion.residual, result);
        if (residual.stored.format != job.format) {
            refuse("x is in {} and the residual in {}; cast one of them", name(job.format),
                   name(residual.stored.format));
        }
        job.residual = residual.view();
    }
    job.to = write_wanted_image(compilation, conv.y, result, job.format, wanted).view();
    compilation.add_stage(window_stage(job, machine));
}

bool is_depthwise_here(const Compilation& compilation, const Convolution& conv) {
    if (!conv.is_depthwise()) return false;
    const WindowJob job = depthwise_job(compilation, conv);
    return is_image_format(job.format, compilation.machine()) &&
           window_fits(job, compilation.machine());
}

std::optional<std::string> implicit_obstacle(const Compilation& compilation,
                                             const Convolution& conv, bool on_device) {
    if (conv.window.taps() > kMostTaps)
        return fmt::format("the filter has over {} taps", kMostTaps);
    const Count shift = least_shift(compilation, conv.x);
    if (on_device || shift == 1) return std::nullopt;
    return fmt::format("a fill of {} can start only at one row in {}, and a tap starts at any",
                       name(compilation.operand_format()), shift);
}

/// Makes one group of each `merged`. Their weights lie along the diagonal of its own.
Convolution with_merged_groups(Compilation& compilation, const Convolution& conv, Count merged) {
    if (merged == 1) return conv;
    const Count channels = conv.group_channels();
    const Count taps = conv.window.taps();
    const Count rows = conv.group_filters() * taps;
    const Count width = merged * channels;
    Convolution wide = conv;
    wide.groups /= merged;
    wide.weights = compilation.gathered(
        conv.weights, "merged", {conv.filters, taps, width},
        {{.dimensions = {{wide.groups, merged * rows * channels, merged * rows * width},
                         {merged, rows * channels, rows * width + channels},
                         {rows, channels, width},
                         {channels, 1, 1}}}});
    return wide;
}

/// The most groups that one entry and one sub-tile hold, which would otherwise be padding.
Count groups_per_block(const Convolution& conv, const Machine& machine) {
    return divisor_up_to(conv.groups, std::min(machine.cluster.entry_depth / conv.group_channels(),
                                               machine.cluster.subtile / conv.group_filters()));
}

std::vector<GemmMethod> methods_to_price(const Compilation& compilation, const Convolution& conv,
                                         const std::string& method, bool on_device) {
    const std::optional<std::string> obstacle = implicit_obstacle(compilation, conv, on_device);
    if (method == "implicit") {
        if (obstacle)
            refuse("it cannot be an implicit GEMM, since {}; use method=im2col", *obstacle);
        return {GemmMethod::implicit};
    }
    const bool are_alike =
        conv.window.taps() == 1 ||
        (on_device && !planes_of_image(compilation, conv, GemmMethod::implicit).any_shift());
    if (method == "im2col" || obstacle || are_alike) return {GemmMethod::im2col};
    // The likelier goes first, since its price may spare the other's search.
    if (on_device) return {GemmMethod::implicit, GemmMethod::im2col};
    return {GemmMethod::im2col, GemmMethod::implicit};
}

/// A method that has no tiling, as under pins that suit only the other, is passed over.
ConvGemm quickest_gemm(Compilation& compilation, const Convolution& conv,
                       std::vector<ConvGemm> ways) {
    std::optional<Cycles> least;
    std::size_t best = 0;
    for (std::size_t i = 0; ways.size() > 1 && i < ways.size(); ++i) {
        try {
            const Cycles preparing = ways[i].preparing;
            const std::optional<Cycles> cycles =
                FusedGemm(compilation, ways[i].job, conv.fusion)
                    .price(least ? std::optional(*least - preparing) : std::nullopt);
            if (!cycles || (least && preparing + *cycles >= *least)) continue;
            least = preparing + *cycles;
            best = i;
        } catch (const InputError&) {
            if (!least && i + 1 == ways.size()) throw;
        }
    }
    return std::move(ways[best]);
}

}  // namespace

Convolution convolution_of(const Call& call) {
    return {window_of(call),           call.dim("filters"), call.dim("groups"), call.inputs.at("x"),
            call.inputs.at("weights"), call.output,         fusion_of(call)};
}

bool convolves_images(const Compilation& compilation) {
    const Machine& machine = compilation.machine();
    return machine.core().strided_windows && is_image_format(compilation.result_format(), machine);
}

Count groups_per_strip(Count groups, Count group_channels, Count group_filters,
                       const Machine& machine) {
    const Count strip = strip_channels(machine);
    const Count least = strip / std::gcd(strip, std::gcd(group_channels, group_filters));
    return groups % least == 0 ? least : groups;
}

void lower_convolution(Compilation& compilation, const Convolution& conv, const std::string& method,
                       const WantedImage& wanted) {
    const Machine& machine = compilation.machine();
    require_countable(conv.window, std::max(conv.window.channels, conv.filters), machine);
    if (method == "depthwise" && !conv.is_depthwise()) {
        refuse("method=depthwise needs groups, c and filters to be equal, and above 1; use auto");
    }
    if (method == "depthwise" || (method == "auto" && is_depthwise_here(compilation, conv))) {
        return lower_depthwise(compilation, conv, wanted);
    }
    const std::optional<Stored> x = compilation.written(conv.x);
    const bool on_device =
        x && convolves_images(compilation) && is_image_format(x->format, machine);
    const Convolution merged = with_merged_groups(
        compilation, conv,
        on_device
            ? groups_per_strip(conv.groups, conv.group_channels(), conv.group_filters(), machine)
            : groups_per_block(conv, machine));
    std::vector<ConvGemm> ways;
    for (const GemmMethod way : methods_to_price(compilation, merged, method, on_device)) {
        ways.push_back(on_device ? gemm_on_image(compilation, merged, way, wanted)
                                 : gemm_on_packed_input(compilation, merged, way, wanted));
    }
    ConvGemm gemm = quickest_gemm(compilation, merged, std::move(ways));
    if (gemm.prepare) gemm.prepare(gemm.job);
    FusedGemm(compilation, gemm.job, merged.fusion).lower();
}

}  // namespace tpusim
