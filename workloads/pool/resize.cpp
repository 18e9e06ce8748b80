#include "workloads/conv/wanted_image.hpp"
#include "workloads/conv/window_dims.hpp"
#include "workloads/image/copy_stage.hpp"
#include "workloads/pool/kernels.hpp"

namespace tpusim {
namespace {

struct Resize {
    explicit Resize(const Call& call)
        : x(Image::input_of(window_of(call))), y(Image::output_of(window_of(call), x.channels)) {}
    [[nodiscard]] Count scale(std::size_t axis) const { return y.size[axis] / x.size[axis]; }
    Image x;
    Image y;
};

void lower_resize(Compilation& compilation, const Call& call) {
    const Resize resize(call);
    const StoredImage x = read_image(compilation, call.inputs.at("x"), resize.x);
    const ImageView y = write_wanted_image(compilation, call.output, resize.y, x.stored.format,
                                           wanted_image(compilation))
                            .view();
    ImageView corners = y;
    for (std::size_t i = 0; i < kImageAxes; ++i) corners.step[i] *= resize.scale(i);
    StridedCopy copy = copy_of_pixels(x.view(), corners, resize.x, compilation.machine());
    for (std::size_t i = 0; i < kImageAxes; ++i)
        copy.loops.push_back({resize.scale(i), 0, y.step[i]});
    compilation.add_stage(copy_stage(copy, compilation.machine()));
}

Reference resize_reference(const Call& call, const InputValues& inputs,
                           const Machine& /*machine*/) {
    const Resize resize(call);
    const Values& x = *inputs.at("x");
    Reference reference;
    for (Count pixel = 0; pixel < resize.y.rows(); ++pixel) {
        PerAxis at = position_in(resize.y.size, pixel);
        for (std::size_t i = 0; i < kImageAxes; ++i) at[i] /= resize.scale(i);
        const Count from =
            pixel / volume_of(resize.y.size) * volume_of(resize.x.size) + resize.x.rows_to(at);
        const auto first = x.begin() + from * resize.x.channels;
        reference.values.insert(reference.values.end(), first, first + resize.x.channels);
    }
    return reference;
}

Shape resize_shape(CallBinder& binder) {
    WindowBinder window(binder);
    window.bind_scaled(window.bind_list_or_dim("scales", "scale"));
    return window.output_shape(binder.dim("c"));
}

}  // namespace

Kernel resize_kernel() {
    Kernel kernel{
        .name = "resize",
        .summary = "repeats each pixel of x[batch,(d,)(h,)w,c], as nearest-neighbour upsampling",
        .dims = {{"scale", 2}},
        .inputs = {{"x"}},
        .output = {"y"},
        .lower = lower_resize,
        .reference = resize_reference,
        .lists = {"scales"},
        .shape = resize_shape};
    declare_image(kernel);
    return kernel;
}

}  // namespace tpusim
