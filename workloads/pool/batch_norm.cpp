#include "workloads/conv/wanted_image.hpp"
#include "workloads/conv/window_dims.hpp"
#include "workloads/image/window_stage.hpp"
#include "workloads/pool/kernels.hpp"
#include "workloads/vector/fusion.hpp"

namespace tpusim {
namespace {

/// A matrix in blocks as an image whose lines are its rows of blocks.
ImageView view_of_block_rows(const Stored& stored) {
    const TensorLayout& layout = stored.layout;
    const Count block = stored.block_bytes().count();
    const bool in_strips = layout.tile != Extent{};
    return {stored.address,
            {0, in_strips ? block : block * layout.tiles.columns, block / layout.block.rows},
            0,
            block * layout.tile.rows};
}

/// x in a GEMM's blocks, if it lies so, or if the host supplies it for no image.
std::optional<Stored> read_in_blocks(Compilation& compilation, TensorId x, const Image& shape,
                                     const WantedImage& wanted) {
    const Machine& machine = compilation.machine();
    if (!machine.core().strided_windows || written_image(compilation, x, shape))
        return std::nullopt;
    const Extent matrix{shape.rows(), shape.channels};
    const TensorLayout blocks = TensorLayout::tiled(1, matrix, subtile_block(machine), {});
    const std::optional<Stored> stored = compilation.written(x);
    if (!stored && !wanted.strips) return compilation.read(x, blocks, compilation.result_format());
    const bool lies_so = stored && is_image_format(stored->format, machine) &&
                         stored->layout.block == blocks.block && stored->layout.tile == Extent{} &&
                         stored->layout.matrix_pitch(1, matrix);
    return lies_so ? stored : std::nullopt;
}

SlidingWindow pointwise_window(const Image& image) {
    SlidingWindow window{image.batch, image.channels};
    for (std::size_t i = 0; i < kImageAxes; ++i)
        window.axes[i] = {.size = image.size[i], .out = image.size[i]};
    return window;
}

/// It is a depthwise convolution with one tap.
void lower_batch_norm(Compilation& compilation, const Call& call) {
    const Machine& machine = compilation.machine();
    const TensorId x = call.inputs.at("x");
    const Image shape = image_of_shape(call.output_shape);
    const WantedImage wanted = wanted_image(compilation);
    const std::optional<Stored> blocks = read_in_blocks(compilation, x, shape, wanted);
    WindowJob job;
    if (blocks) {
        const Count side = machine.cluster.subtile;
        job.window = pointwise_window(
            Image::dense(1, {1, ceil_div(shape.rows(), side), side}, shape.channels));
        job.format = blocks->format;
        job.from = view_of_block_rows(*blocks);
    } else {
        const StoredImage image = read_image(compilation, x, shape);
        job.window = pointwise_window(shape);
        job.format = image.stored.format;
        job.from = image.view();
    }
    const TensorLayout row = tap_rows(shape.channels, 1, machine);
    job.weights = compilation.read(call.inputs.at("scale"), row, job.format).address;
    job.bias = compilation.read(call.inputs.at("offset"), row, job.format).address;
    if (const Fusion fusion = fusion_of(call); fusion.has_activation())
        job.activation = fusion.write;
    if (!blocks) {
        job.to = write_wanted_image(compilation, call.output, shape, job.format, wanted).view();
    } else if (wanted.strips) {
        job.to = view_of_block_rows(
            write_image(compilation, call.output, shape, job.format, false).stored);
    } else {
        const TensorLayout layout =
            TensorLayout::tiled(1, {shape.rows(), shape.channels}, blocks->layout.block, {});
        job.to = view_of_block_rows(compilation.write(call.output, layout, job.format));
    }
    compilation.add_stage(window_stage(job, machine));
}

Reference batch_norm_reference(const Call& call, const InputValues& inputs,
                               const Machine& machine) {
    Reference reference{*inputs.at("x"), lane_error(machine)};
    const Values& scale = *inputs.at("scale");
    const Values& offset = *inputs.at("offset");
    for (std::size_t i = 0; i < reference.values.size(); ++i) {
        reference.values[i] =
            reference.values[i] * scale[i % scale.size()] + offset[i % scale.size()];
    }
    return with_fusion(std::move(reference), call, inputs, machine);
}

}  // namespace

Kernel batch_norm_kernel() {
    Kernel kernel{.name = "batch_norm",
                  .summary = "y[m,c] = activation(x[m,c] scale[c] + offset[c]), as at inference",
                  .dims = {{"m"}, {"c"}},
                  .inputs = {{"x", {"m", "c"}}, {"scale", {"c"}}, {"offset", {"c"}}},
                  .output = {"y", {"m", "c"}},
                  .lower = lower_batch_norm,
                  .reference = batch_norm_reference,
                  .shape = keeping_leading_axes};
    declare_activation(kernel);
    return kernel;
}

}  // namespace tpusim
