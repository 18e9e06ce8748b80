// Tap `t` of input `i` adds to position `i * stride + t * dilation` of the uncropped result. So
// each phase of the stride is a convolution of its own with no stride. They run as one, side by
// side along the filters, and a copy then interleaves them.

#include <algorithm>

#include "isa/base/error.hpp"
#include "workloads/conv/convolution.hpp"
#include "workloads/conv/window_dims.hpp"
#include "workloads/image/copy_stage.hpp"
#include "workloads/vector/code.hpp"

namespace tpusim {
namespace {

/// The steps of the stride at the start that are cropped whole, and so not computed.
Count cropped_steps(const WindowAxis& axis) {
    return std::min(axis.before, axis.reach() - 1) / axis.stride;
}

class TransposedConv {
public:
    TransposedConv(Compilation& compilation, const Call& call)
        : compilation_(compilation),
          call_(call),
          machine_(compilation.machine()),
          given_(window_of(call)),
          window_(phase_window(call)),
          strides_(given_.each(&WindowAxis::stride)),
          phases_(volume_of(strides_)),
          group_channels_(given_.channels / call.dim("groups")),
          group_filters_(call.dim("filters") / call.dim("groups")),
          merged_(phases_ == 1 ? 1
                               : groups_per_strip(call.dim("groups"), group_channels_,
                                                  group_filters_, machine_)),
          groups_(call.dim("groups") / merged_),
          phase_filters_(
              round_up(merged_ * group_filters_, phases_ == 1 ? 1 : strip_channels(machine_))),
          filters_(checked_mul(checked_mul(groups_, phases_), phase_filters_)) {}

    void lower() {
        Convolution conv{window_,   filters_,     groups_,         call_.inputs.at("x"),
                         weights(), call_.output, fusion_of(call_)};
        const std::string& method = call_.settings.at("method");
        const WantedImage wanted = wanted_image(compilation_);
        if (phases_ == 1) return lower_convolution(compilation_, conv, method, wanted);
        if (conv.fusion.bias) conv.fusion.bias = bias(*conv.fusion.bias);
        conv.y = compilation_.temporary("phases", {window_.out_pixels(), filters_});
        lower_convolution(compilation_, conv, method, {.strips = true});
        interleave(read_image(compilation_, conv.y, Image::output_of(window_, filters_)), wanted);
    }

private:
    /// From [channels, taps, group filters] to [groups, phases, filters, taps, channels].
    TensorId weights() {
        const Count taps = given_.taps();
        const Count width = merged_ * group_channels_;
        const Count filter = checked_mul(window_.taps(), width);
        const Count group = group_channels_ * taps * group_filters_;
        const Count phase_step = checked_mul(phase_filters_, filter);
        Gather gather;
        for (Count tap = 0; tap < taps; ++tap) {
            const PerAxis at = position_in(given_.each(&WindowAxis::taps), tap);
            Count phase = 0;
            Count turned = 0;
            for (std::size_t i = 0; i < kImageAxes; ++i) {
                const Count reach = at[i] * given_.axes[i].dilation;
                const WindowAxis& axis = window_.axes[i];
                phase = phase * strides_[i] + reach % strides_[i];
                turned =
                    turned * axis.taps + (axis.reach() - 1 - reach / strides_[i]) / axis.dilation;
            }
            gather.push_back(
                {.from = tap * group_filters_,
                 .to = phase * phase_step + turned * width,
                 .dimensions = {{groups_, merged_ * group, phases_ * phase_step},
                                {merged_, group, group_filters_ * filter + group_channels_},
                                {group_filters_, 1, filter},
                                {group_channels_, taps * group_filters_, 1}}});
        }
        return compilation_.gathered(call_.inputs.at("weights"), "phases",
                                     {filters_, window_.taps(), width}, gather);
    }

    TensorId bias(TensorId given) {
        const Count width = merged_ * group_filters_;
        return compilation_.gathered(given, "phases", {filters_},
                                     {{.dimensions = {{groups_, width, phases_ * phase_filters_},
                                                      {phases_, 0, phase_filters_},
                                                      {width, 1, 1}}}});
    }

    /// Every phase is copied whole, so what is cropped falls in the margins.
    void interleave(const StoredImage& phases, const WantedImage& wanted) {
        const Image shape = Image::output_of(given_, call_.dim("filters"));
        PerAxis whole{};
        PerAxis cropped{};
        for (std::size_t i = 0; i < kImageAxes; ++i) {
            whole[i] = window_.axes[i].out * strides_[i];
            cropped[i] = given_.axes[i].before - cropped_steps(given_.axes[i]) * strides_[i];
        }
        const NumberFormat format = phases.stored.format;
        const ImageView y =
            (whole == shape.size
                 ? write_wanted_image(compilation_, call_.output, shape, format, wanted)
                 : write_overrun_image(compilation_, call_.output, shape.widened(whole), format))
                .view();
        const ImageView from = phases.view();
        ImageView to = y;
        to.address -= y.offset_of(cropped);
        for (std::size_t i = 0; i < kImageAxes; ++i) to.step[i] *= strides_[i];
        StridedCopy copy =
            copy_of_pixels(from, to, Image::output_of(window_, phase_filters_), machine_);
        const Count strips = phase_filters_ / strip_channels(machine_);
        Count step = strips * from.strip_step;
        for (std::size_t i = kImageAxes; i-- > 0; step *= strides_[i]) {
            copy.loops.push_back({strides_[i], step, y.step[i]});
        }
        copy.loops.push_back({groups_, step, strips * y.strip_step});
        compilation_.add_stage(copy_stage(copy, machine_), "interleave");
    }

    Compilation& compilation_;
    const Call& call_;
    const Machine& machine_;
    /// As the call gives it, where `before` is what is cropped; and that of the phases.
    SlidingWindow given_;
    SlidingWindow window_;
    PerAxis strides_;
    Count phases_;
    Count group_channels_;
    Count group_filters_;
    /// The call's groups that make one here, and how many that leaves.
    Count merged_;
    Count groups_;
    /// Of one phase of one of those, padded to whole strips; and of all.
    Count phase_filters_;
    Count filters_;
};

}  // namespace

SlidingWindow phase_window(const Call& call) {
    SlidingWindow window = window_of(call);
    for (WindowAxis& axis : window.axes) {
        const Count steps = (axis.reach() - 1) / axis.stride;
        const Count dilation = axis.dilation % axis.stride == 0 ? axis.dilation / axis.stride : 1;
        const Count first = cropped_steps(axis);
        axis = {.size = axis.size,
                .taps = steps / dilation + 1,
                .dilation = dilation,
                .before = steps - first,
                .out = (axis.before + axis.out - 1) / axis.stride + 1 - first};
    }
    return window;
}

void lower_conv_transpose(Compilation& compilation, const Call& call) {
    // The host places each tap's weights with a copy of its own.
    constexpr Count kMostPlacedTaps = 65536;
    if (const Count taps = window_of(call).taps(); taps > kMostPlacedTaps) {
        refuse("its filter has {} taps, and may have {}; make it smaller", taps, kMostPlacedTaps);
    }
    TransposedConv(compilation, call).lower();
}

}  // namespace tpusim
