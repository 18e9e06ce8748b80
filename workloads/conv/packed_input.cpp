// Convolutions whose A the host gathers.

#include <algorithm>

#include "isa/base/text.hpp"
#include "workloads/conv/conv_gemm.hpp"
#include "workloads/conv/planes.hpp"

namespace tpusim {
namespace {

/// Copies every `strides`th pixel of x from `origin` on, to the pixels of `plane` from row
/// `first_row` of a tensor [groups, `rows`, group_channels]. What falls on the padding is left out.
void gather_plane(const Convolution& conv, const Image& plane, const PerAxis& origin,
                  const PerAxis& strides, Count first_row, Count rows, Gather& gather) {
    const Image x = Image::input_of(conv.window);
    const Count pixel = conv.group_channels();
    HostCopy copy{
        .to = first_row * pixel,
        .dimensions = {{conv.groups, pixel, rows * pixel},
                       {x.batch, volume_of(x.size) * x.channels, volume_of(plane.pitch) * pixel}}};
    for (std::size_t i = 0; i < kImageAxes; ++i) {
        const Count first = origin[i] < 0 ? ceil_div(-origin[i], strides[i]) : 0;
        const Count inside = ceil_div(std::max<Count>(x.size[i] - origin[i], 0), strides[i]);
        const Count count = std::min(plane.size[i], inside) - first;
        if (count <= 0) return;
        PerAxis unit{};
        unit[i] = 1;
        const Count from = x.rows_to(unit) * x.channels;
        const Count to = plane.rows_to(unit) * pixel;
        copy.from += (origin[i] + first * strides[i]) * from;
        copy.to += first * to;
        copy.dimensions.push_back({count, strides[i] * from, to});
    }
    copy.dimensions.push_back({pixel, 1, 1});
    gather.push_back(std::move(copy));
}

ConvGemm gemm_on_packed_planes(Compilation& compilation, const Convolution& conv,
                               const WantedImage& wanted) {
    const Planes planes(conv.window, 0);
    const Image plane =
        Image::dense(conv.window.batch, planes.size, conv.group_channels()).widened(wanted.pitch);
    ConvGemm gemm{job_for_pixels(compilation, conv, plane.pitch, wanted, plane.channels)};
    for (Count number = 0; number < conv.window.taps(); ++number) {
        const Planes::Tap tap = planes.tap(number);
        gemm.job.problem.taps.push_back(tap.plane * plane.rows() + plane.rows_to(tap.shift));
    }
    const Count rows = gemm.job.problem.image_rows = planes.total() * plane.rows();
    gemm.prepare = [&compilation, &conv, planes, plane, rows](GemmJob& job) {
        Gather gather;
        for (Count i = 0; i < planes.total(); ++i) {
            gather_plane(conv, plane, planes.origin(i), conv.window.each(&WindowAxis::stride),
                         i * plane.rows(), rows, gather);
        }
        job.a = compilation.gathered(conv.x, "planes", {conv.groups, rows, plane.channels}, gather);
        job.w = weights_by_tap(compilation, conv);
        compilation.note(
            "convolutions run as implicit GEMMs over padded images that the host packs, a plane "
            "for each phase of the stride");
    };
    return gemm;
}

/// Whether the patches are x as it is: its pixels, or its whole lines.
bool patches_are_input(const Convolution& conv) {
    SlidingWindow window = conv.window;
    if (WindowAxis& last = window.axes.back(); last.taps == last.size && last.margin() == 0) {
        last = {.out = last.out};
    }
    return conv.groups == 1 && window.is_pointwise();
}

TensorId gathered_patches(Compilation& compilation, const Convolution& conv, const Image& result,
                          Count rows) {
    const SlidingWindow& window = conv.window;
    const Count pixel = conv.group_channels();
    const Count k = window.taps() * pixel;
    PerAxis size{};
    for (std::size_t i = 0; i < kImageAxes; ++i) {
        size[i] = (window.axes[i].out - 1) * window.axes[i].stride + window.axes[i].reach();
    }
    const Image padded = Image::dense(window.batch, size, pixel);
    Gather padding;
    gather_plane(conv, padded, Planes(window, kImageAxes).origin(0), {1, 1, 1}, 0, padded.rows(),
                 padding);
    const TensorId image =
        compilation.gathered(conv.x, "padded", {conv.groups, padded.rows(), pixel}, padding);

    HostCopy patches{
        .dimensions = {{conv.groups, padded.rows() * pixel, rows * k},
                       {window.batch, volume_of(size) * pixel, volume_of(result.pitch) * k}}};
    std::vector<HostCopy::Dimension> taps;
    Count tap_step = k;
    for (std::size_t i = 0; i < kImageAxes; ++i) {
        const WindowAxis& axis = window.axes[i];
        PerAxis unit{};
        unit[i] = 1;
        const Count step = padded.rows_to(unit) * pixel;
        patches.dimensions.push_back({axis.out, axis.stride * step, result.rows_to(unit) * k});
        tap_step /= axis.taps;
        taps.push_back({axis.taps, axis.dilation * step, tap_step});
    }
    patches.dimensions.insert(patches.dimensions.end(), taps.begin(), taps.end());
    patches.dimensions.push_back({pixel, 1, 1});
    return compilation.gathered(image, "patches", {conv.groups, rows, k}, {patches});
}

ConvGemm gemm_on_packed_patches(Compilation& compilation, const Convolution& conv,
                                const WantedImage& wanted) {
    const Image result = Image::output_of(conv.window, conv.filters).widened(wanted.pitch);
    ConvGemm gemm{job_for_pixels(compilation, conv, result.pitch, wanted,
                                 conv.window.taps() * conv.group_channels())};
    if (patches_are_input(conv) && result.margin_rows() == 0) return gemm;
    gemm.prepare = [&compilation, &conv, result](GemmJob& job) {
        job.a = gathered_patches(compilation, conv, result, job.problem.m);
        compilation.note(
            conv.window.taps() == 1
                ? "1x1 convolutions with a stride, padding or groups read pixels that the host "
                  "packs"
                : fmt::format("{} runs as a GEMM over patches that the host packs (im2col)",
                              excerpt(compilation.call().name)));
    };
    return gemm;
}

}  // namespace

ConvGemm gemm_on_packed_input(Compilation& compilation, const Convolution& conv, GemmMethod method,
                              const WantedImage& wanted) {
    return method == GemmMethod::implicit ? gemm_on_packed_planes(compilation, conv, wanted)
                                          : gemm_on_packed_patches(compilation, conv, wanted);
}

}  // namespace tpusim
