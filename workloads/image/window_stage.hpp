#pragma once

#include <functional>
#include <optional>

#include "workloads/image/image.hpp"
#include "workloads/vector/code.hpp"

namespace tpusim {

/// A window that slides over each channel on its own: a pooling, or a depthwise convolution.
struct WindowJob {
    enum class Combine : std::uint8_t { sum, max };

    SlidingWindow window;
    Combine combine = Combine::sum;
    NumberFormat format = NumberFormat::fp16;
    /// The input has the margins that the window reads. Only the result's pixels are written.
    ImageView from;
    ImageView to;
    /// Addresses of rows of channels, padded to whole strips: one row for each tap, and one.
    std::optional<Count> weights;
    std::optional<Count> bias;
    /// The address of a word for each pixel of one result image, by which its sum is divided. It
    /// excludes weights and a bias.
    std::optional<Count> divisors;
    double gain = 1;
    /// Optional: replaces v0 with a function of it, and may use v1 to v3.
    std::function<void(Code&)> activation;
    /// An image like the result, which is added before the activation, or else last.
    std::optional<ImageView> residual;
    bool residual_last = false;
};

/// The layout of a job's weights or bias, for a tensor [channels, taps].
TensorLayout tap_rows(Count channels, Count taps, const Machine& machine);

/// Whether a vector core can hold the window of one pixel, and its code. It needs no addresses.
bool window_fits(const WindowJob& job, const Machine& machine);
/// With the size of tile that has the fewest predicted cycles. Refuses a job that does not fit.
Grid window_stage(const WindowJob& given, const Machine& machine);

}  // namespace tpusim
