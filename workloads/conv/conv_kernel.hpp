#pragma once

#include "workloads/graph/kernel.hpp"

namespace tpusim {

Kernel conv_kernel();

/// The dims of a call of it.
struct ConvShape {
    explicit ConvShape(const Call& call);

    Count batch;
    Count h;
    Count w;
    Count c;
    Count r;
    Count s;
    Count stride;
    Count pad;
    Count dilation;
    Count groups;
    Count oh;
    Count ow;
    /// Channels and filters of one group.
    Count group_c;
    Count group_filters;
};

void lower_conv(Compilation& compilation, const Call& call);

}  // namespace tpusim
