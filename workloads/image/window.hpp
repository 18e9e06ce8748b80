#pragma once

#include <algorithm>
#include <array>

#include "isa/base/count.hpp"

namespace tpusim {

/// Depth, height and width. An image with fewer axes has a size of 1 along the first.
constexpr std::size_t kImageAxes = 3;
using PerAxis = std::array<Count, kImageAxes>;

inline Count volume_of(const PerAxis& sizes) {
    return checked_mul(checked_mul(sizes[0], sizes[1]), sizes[2]);
}

/// The position of number `index` in a box of these sizes, counted with the last axis fastest.
inline PerAxis position_in(const PerAxis& sizes, Count index) {
    return {index / sizes[2] / sizes[1] % sizes[0], index / sizes[2] % sizes[1], index % sizes[2]};
}

/// Tap `t` of output `o` reads position `o * stride + t * dilation - before` of the input.
struct WindowAxis {
    Count size = 1;
    Count taps = 1;
    Count stride = 1;
    Count dilation = 1;
    Count before = 0;
    Count out = 1;

    [[nodiscard]] Count reach() const { return (taps - 1) * dilation + 1; }
    [[nodiscard]] Count position(Count output, Count tap) const {
        return output * stride + tap * dilation - before;
    }
    /// The most positions that are read past either end of the input.
    [[nodiscard]] Count margin() const {
        return std::max(before, position(out - 1, taps - 1) + 1 - size);
    }
};

/// The geometry of a convolution or a pooling, on `batch` images with their channels last.
struct SlidingWindow {
    Count batch = 1;
    Count channels = 1;
    std::array<WindowAxis, kImageAxes> axes;

    [[nodiscard]] PerAxis each(Count WindowAxis::*field) const {
        return {axes[0].*field, axes[1].*field, axes[2].*field};
    }
    [[nodiscard]] PerAxis margins() const {
        return {axes[0].margin(), axes[1].margin(), axes[2].margin()};
    }
    [[nodiscard]] Count taps() const { return volume_of(each(&WindowAxis::taps)); }
    [[nodiscard]] Count out_pixels() const {
        return checked_mul(batch, volume_of(each(&WindowAxis::out)));
    }
    [[nodiscard]] bool has_margins() const { return margins() != PerAxis{}; }
    [[nodiscard]] bool has_strides() const { return volume_of(each(&WindowAxis::stride)) > 1; }
    /// Each output reads the pixel in its own place, and no other.
    [[nodiscard]] bool is_pointwise() const {
        return taps() == 1 && !has_margins() && each(&WindowAxis::out) == each(&WindowAxis::size);
    }

    /// Calls `visit(tap, pixel)` for each tap of an output pixel that falls on the input.
    template <typename Visit>
    void for_each_tap(Count out_pixel, const Visit& visit) const {
        const PerAxis outs = each(&WindowAxis::out);
        const PerAxis all_taps = each(&WindowAxis::taps);
        const PerAxis output = position_in(outs, out_pixel);
        for (Count tap = 0; tap < volume_of(all_taps); ++tap) {
            const PerAxis at = position_in(all_taps, tap);
            Count pixel = out_pixel / volume_of(outs);
            for (std::size_t i = 0; i < kImageAxes && pixel >= 0; ++i) {
                const Count position = axes[i].position(output[i], at[i]);
                const bool inside = position >= 0 && position < axes[i].size;
                pixel = inside ? pixel * axes[i].size + position : -1;
            }
            if (pixel >= 0) visit(tap, pixel);
        }
    }
};

}  // namespace tpusim
