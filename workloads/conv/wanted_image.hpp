#pragma once

#include "workloads/image/image.hpp"

namespace tpusim {

/// A GEMM computes the rows of its margins too. Past this many times the rows that it needs, a copy
/// to another pitch costs less.
constexpr double kMostMarginGrowth = 1.6;

/// How a result should lie, so that later calls read it with no copy.
struct WantedImage {
    /// The least. It may be under the image's size.
    PerAxis pitch{1, 1, 1};
    bool clean_margins = false;
    bool strips = false;
};

/// For the result of the call that is being lowered. A convolution with no stride keeps its input's
/// pitch, so this looks on through those.
WantedImage wanted_image(const Compilation& compilation);

StoredImage write_wanted_image(Compilation& compilation, TensorId id, const Image& shape,
                               NumberFormat format, const WantedImage& wanted);

/// Whether the kernels that wrote its `x` can have left no negative value in it. Zeros then serve
/// as the padding of a maximum.
bool reads_no_negative(const Compilation& compilation, const Call& reader);

}  // namespace tpusim
