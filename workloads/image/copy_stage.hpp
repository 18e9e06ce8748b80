#pragma once

#include "workloads/image/image.hpp"

namespace tpusim {

/// Words that move between two nests of loops. A stride of 0 in the source repeats them.
struct StridedCopy {
    Count from = 0;
    Count to = 0;
    /// In bytes, and in any order.
    std::vector<HostCopy::Dimension> loops;
};

/// Every strip of an image of this shape.
StridedCopy copy_of_pixels(const ImageView& from, const ImageView& to, const Image& shape,
                           const Machine& machine);

/// The vector cores make the copy, and write nothing else.
Grid copy_stage(const StridedCopy& copy, const Machine& machine);

/// They write zeros to whole words from `address` on.
Grid clearing_stage(Count address, Bytes size, NumberFormat format, const Machine& machine);

}  // namespace tpusim
