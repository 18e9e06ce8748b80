#pragma once

#include <numeric>

#include "workloads/image/window.hpp"

namespace tpusim {

/// A plane is every `stride`th pixel of the padded input, from some position on. Within it, the
/// neighbours of a result read neighbouring pixels, so each tap is a shift of one plane.
struct Planes {
    /// Along the last `unfolded` axes each tap has a plane of its own, and so no shift. All of them
    /// is im2col. Along the others there are as few planes as can be.
    Planes(const SlidingWindow& sliding, std::size_t unfolded) : window(sliding) {
        for (std::size_t i = 0; i < kImageAxes; ++i) {
            const WindowAxis& axis = window.axes[i];
            const Count common = std::gcd(axis.stride, axis.dilation);
            shifts[i] = i + unfolded < kImageAxes && axis.taps > axis.stride / common;
            count[i] = shifts[i] ? axis.stride / common : axis.taps;
            apart[i] = shifts[i] ? common : axis.dilation;
            size[i] = axis.out + (shifts[i] ? (axis.reach() - 1) / axis.stride : 0);
        }
    }

    struct Tap {
        Count plane = 0;
        PerAxis shift{};
    };
    [[nodiscard]] Tap tap(Count number) const {
        const PerAxis at = position_in(window.each(&WindowAxis::taps), number);
        Tap found;
        for (std::size_t i = 0; i < kImageAxes; ++i) {
            const Count reach = at[i] * window.axes[i].dilation;
            const Count stride = window.axes[i].stride;
            found.plane = found.plane * count[i] + (shifts[i] ? reach % stride : reach) / apart[i];
            found.shift[i] = shifts[i] ? reach / stride : 0;
        }
        return found;
    }

    /// The input's position of a plane's first pixel, which is negative in the padding.
    [[nodiscard]] PerAxis origin(Count plane) const {
        PerAxis at = position_in(count, plane);
        for (std::size_t i = 0; i < kImageAxes; ++i)
            at[i] = at[i] * apart[i] - window.axes[i].before;
        return at;
    }

    [[nodiscard]] Count total() const { return volume_of(count); }
    [[nodiscard]] bool any_shift() const { return shifts[0] || shifts[1] || shifts[2]; }

    /// The taps of the last axes that have no shift. Their planes are neighbours.
    [[nodiscard]] Count unshifted_taps() const {
        Count taps = 1;
        for (std::size_t i = kImageAxes; i-- > 0 && !shifts[i];) taps *= count[i];
        return taps;
    }

    SlidingWindow window;
    std::array<bool, kImageAxes> shifts{};
    /// Along each axis: the planes, the positions between their origins, and the pixels of each.
    PerAxis count{};
    PerAxis apart{};
    PerAxis size{};
};

}  // namespace tpusim
