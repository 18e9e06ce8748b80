#pragma once

#include <functional>

#include "workloads/conv/convolution.hpp"
#include "workloads/conv/planes.hpp"
#include "workloads/gemm/lower.hpp"

// A convolution is one GEMM for each group, whose rows are the pixels of the result. Where that has
// margins, their rows are computed too.

namespace tpusim {

enum class GemmMethod : std::uint8_t { implicit, im2col };

/// One way to run a convolution. Making it adds nothing to the program, so that it can be priced.
struct ConvGemm {
    GemmJob job;
    /// The predicted time of a stage that only this way needs.
    Cycles preparing;
    /// Optional: gathers the job's operands, and leaves notes.
    std::function<void(GemmJob&)> prepare;
};

/// A job on the convolution's own tensors, with a result of this pitch and no taps yet.
GemmJob job_for_pixels(Compilation& compilation, const Convolution& conv, const PerAxis& pitch,
                       const WantedImage& wanted, Count k);
/// The weights, with the channels of each tap padded to whole entries.
TensorId weights_by_tap(Compilation& compilation, const Convolution& conv);

/// The host gathers A, which is a round trip if a kernel wrote x.
ConvGemm gemm_on_packed_input(Compilation& compilation, const Convolution& conv, GemmMethod method,
                              const WantedImage& wanted);
/// The fewest rows by which a tap can shift A: a fill starts on a whole word, and a format of
/// blocks lies in whole entries.
Count least_shift(const Compilation& compilation, TensorId x);
/// Where that is more than a pixel, only whole lines are shifted.
Planes planes_of_image(const Compilation& compilation, const Convolution& conv, GemmMethod method);
/// For an x that a kernel wrote, where convolves_images(). Groups must be whole strips.
ConvGemm gemm_on_image(Compilation& compilation, const Convolution& conv, GemmMethod method,
                       const WantedImage& wanted);

}  // namespace tpusim
