#pragma once

#include "workloads/conv/wanted_image.hpp"
#include "workloads/vector/fusion.hpp"

namespace tpusim {

/// y = x convolved with weights[filters, taps, channels / groups], and then what is fused.
struct Convolution {
    SlidingWindow window;
    Count filters = 1;
    Count groups = 1;
    TensorId x = 0;
    TensorId weights = 0;
    TensorId y = 0;
    Fusion fusion;

    [[nodiscard]] Count group_channels() const { return window.channels / groups; }
    [[nodiscard]] Count group_filters() const { return filters / groups; }
    [[nodiscard]] bool is_depthwise() const {
        return groups > 1 && groups == window.channels && groups == filters;
    }
};

/// Of a call of `conv`.
Convolution convolution_of(const Call& call);
/// Whether GEMMs can read and write images in strips, with no help from the host.
bool convolves_images(const Compilation& compilation);
/// The fewest groups to make one of, so that its channels and its filters are both whole strips.
Count groups_per_strip(Count groups, Count group_channels, Count group_filters,
                       const Machine& machine);

void lower_convolution(Compilation& compilation, const Convolution& conv, const std::string& method,
                       const WantedImage& wanted);

/// Of a call of `conv_transpose`: the window of the convolution that works out all its phases.
SlidingWindow phase_window(const Call& call);
void lower_conv_transpose(Compilation& compilation, const Call& call);

}  // namespace tpusim
