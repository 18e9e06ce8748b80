#include "workloads/conv/conv_gemm.hpp"

#include "workloads/gemm/fused_operands.hpp"

namespace tpusim {
namespace {

/// For a residual whose pitch is not the result's.
Stored residual_with_pitch(Compilation& compilation, TensorId residual, const Image& result,
                           const Stored& c) {
    if (!compilation.written(residual) || result.margin_rows() == 0) {
        return compilation.read(residual, c.layout, c.format);
    }
    const StoredImage copy = padded_copy(compilation, residual, result, "residual");
    Stored stored = copy.stored;
    const Count strips = c.layout.tiles.columns;
    const Bytes read =
        Bytes(copy.view().strip_step) * (strips - 1) + Bytes(c.size().count() / strips);
    stored.address =
        with_room_to_read(compilation, stored.address, stored.size(), read, "residual_room");
    return stored;
}

}  // namespace

GemmJob job_for_pixels(Compilation& compilation, const Convolution& conv, const PerAxis& pitch,
                       const WantedImage& wanted, Count k) {
    const Machine& machine = compilation.machine();
    const Image result = Image::output_of(conv.window, conv.filters).widened(pitch);
    GemmJob job{
        .problem = {conv.groups, result.rows() - result.margin_rows(), conv.group_filters(), k},
        .a = conv.x,
        .w = conv.weights,
        .c = conv.y,
        .quantises = false};
    const bool is_read = wanted.strips || compilation.readers(conv.y) > 0;
    const bool in_strips =
        convolves_images(compilation) &&
        (conv.groups == 1 || conv.group_filters() % machine.cluster.subtile == 0) &&
        (wanted.strips || (is_read && (result.margin_rows() > 0 || conv.groups > 1)));
    job.c_axes = [result, in_strips, groups = conv.groups](Count rows) {
        if (in_strips) return result.axes();
        std::vector<Axis> axes = result.pixel_axes();
        axes.insert(axes.end(), {{groups, rows, 0}, {result.channels / groups, 0, 1}});
        return axes;
    };
    if (!in_strips) return job;
    job.problem.c_strip_rows = result.rows();
    if (wanted.clean_margins && result.margin_rows() > 0) {
        job.zero_lead = lead_of(result, compilation.result_format(), machine);
    }
    if (const std::optional<TensorId> residual = conv.fusion.residual) {
        job.read_residual = [&compilation, id = *residual, result](const Stored& c) {
            return residual_with_pitch(compilation, id, result, c);
        };
    }
    return job;
}

TensorId weights_by_tap(Compilation& compilation, const Convolution& conv) {
    const Count channels = conv.group_channels();
    const Count depth = round_up(channels, compilation.machine().cluster.entry_depth);
    if (depth == channels) return conv.weights;
    const Count rows = conv.filters * conv.window.taps();
    return compilation.gathered(conv.weights, "taps", {conv.filters, conv.window.taps(), depth},
                                {{.dimensions = {{rows, channels, depth}, {channels, 1, 1}}}});
}

}  // namespace tpusim
