#include "workloads/conv/wanted_image.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "isa/base/real.hpp"
#include "workloads/conv/convolution.hpp"
#include "workloads/conv/window_dims.hpp"

namespace tpusim {
namespace {

bool is_among(const std::string& name, std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
}

/// How a call reads its operand x.
struct ImageUse {
    SlidingWindow window;
    bool needs_strips = true;
    bool keeps_pitch = false;
};

std::optional<ImageUse> use_of_image(const Compilation& compilation, const Call& call) {
    const std::string& kernel = call.kernel->name;
    if (kernel == "conv") {
        const Convolution conv = convolution_of(call);
        if (conv.is_depthwise() && is_among(call.settings.at("method"), {"auto", "depthwise"})) {
            return ImageUse{conv.window};
        }
        if (!convolves_images(compilation)) return std::nullopt;
        return ImageUse{conv.window, !conv.window.is_pointwise() || conv.groups > 1,
                        !conv.window.has_strides()};
    }
    if (kernel == "conv_transpose" && convolves_images(compilation)) {
        return ImageUse{phase_window(call)};
    }
    const bool pads_low = kernel == "max_pool" && !reads_no_negative(compilation, call);
    if (pads_low || is_among(kernel, {"batch_norm", "lrn", "resize"})) return ImageUse{};
    if (is_among(kernel, {"max_pool", "average_pool", "global_average_pool"})) {
        return ImageUse{window_of(call)};
    }
    return std::nullopt;
}

}  // namespace

WantedImage wanted_image(const Compilation& compilation) {
    const Call& writer = compilation.call();
    const std::span<const Call> later(&writer + 1, &compilation.calls().back() + 1);
    WantedImage wanted;
    const auto widen = [&](const PerAxis& pitch) {
        wanted.pitch = Image{.pitch = wanted.pitch}.widened(pitch).pitch;
        wanted.strips = true;
    };
    std::set<TensorId> same_pitch = {writer.output};
    Count open_readers = compilation.readers(writer.output);
    for (const Call& call : later) {
        if (open_readers == 0) break;
        for (const auto& input : call.inputs)
            open_readers -= same_pitch.contains(input.second) ? 1 : 0;
        const auto operand = [&](const std::string& name) {
            const auto found = call.inputs.find(name);
            return found != call.inputs.end() ? std::optional(found->second) : std::nullopt;
        };
        const std::optional<TensorId> x = operand("x");
        const std::optional<TensorId> residual = operand("residual");
        const bool reads = x && same_pitch.contains(*x);
        if (!reads && !(residual && same_pitch.contains(*residual))) continue;
        const std::optional<ImageUse> use = use_of_image(compilation, call);
        if (!use) continue;
        const bool is_next = x == writer.output;
        wanted.strips = wanted.strips || (is_next && use->needs_strips);
        const Image dense = Image::input_of(use->window);
        const Image padded =
            dense.with_margins(use->window.margins()).widened(use->window.each(&WindowAxis::out));
        if (real(padded.rows()) > kMostMarginGrowth * real(dense.rows())) continue;
        if (use->window.has_margins() && (reads || use->keeps_pitch)) widen(padded.pitch);
        wanted.clean_margins = wanted.clean_margins || (is_next && use->window.has_margins());
        if (!use->keeps_pitch) continue;
        same_pitch.insert(call.output);
        open_readers += compilation.readers(call.output);
        // The other operand may be written already, and the two must lie alike.
        const std::optional<TensorId> other = reads ? residual : x;
        if (!other || compilation.tensors()[*other].copies.empty()) continue;
        const Image shape = reads ? Image::output_of(use->window, call.dim("filters")) : dense;
        const std::optional<StoredImage> found = written_image(compilation, *other, shape);
        if (found && found->image.margin_rows() > 0 && (reads || found->serves(use->window)) &&
            real(found->image.rows()) <= kMostMarginGrowth * real(shape.rows())) {
            widen(found->image.pitch);
        }
    }
    return wanted;
}

StoredImage write_wanted_image(Compilation& compilation, TensorId id, const Image& shape,
                               NumberFormat format, const WantedImage& wanted) {
    return write_image(compilation, id, shape.widened(wanted.pitch), format, wanted.clean_margins);
}

bool reads_no_negative(const Compilation& compilation, const Call& reader) {
    std::set<TensorId> open = {reader.inputs.at("x")};
    const std::span<const Call> earlier(compilation.calls().data(), &reader);
    for (auto call = earlier.rbegin(); call != earlier.rend() && !open.empty(); ++call) {
        if (open.erase(call->output) == 0) continue;
        const Call& last = call->fused.empty() ? *call : call->fused.back();
        const std::string& kernel = last.kernel->name;
        if (is_among(kernel, {"max_pool", "average_pool", "global_average_pool", "lrn", "resize",
                              "concat", "reshape", "transpose", "slice"})) {
            for (const auto& input : call->inputs) open.insert(input.second);
            continue;
        }
        std::string function = kernel;
        if (is_among(kernel, {"conv", "conv_transpose", "linear", "batch_norm"})) {
            const Fusion fusion = fusion_of(*call);
            if (!fusion.residual || !fusion.residual_last) function = fusion.activation;
        }
        if (function == "clip" && last.reals.at("low") >= 0 && last.reals.at("high") >= 0) continue;
        if (!is_among(function, {"relu", "relu6", "sigmoid", "exp", "abs"})) return false;
    }
    return open.empty();
}

}  // namespace tpusim
