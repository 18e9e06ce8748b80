#pragma once

// KohakuTPU's lane format is the top 24 bits of an fp32, with no subnormals. A float holds one
// exactly, and every function here takes and gives such floats.

namespace tpusim::vec::e8m15 {

/// Any float, to nearest with ties to even.
float round(float value);

/// `a*b + c`, rounded once. What is shifted out of `c` counts as a remainder of either sign, and
/// so does a `c` of zero: a plain product rounds its ties away from zero.
float fma(float a, float b, float c);

// A quadratic in fixed point over each 32nd of an octave.
float exp2(float x);
float log2(float x);
float inv(float x);
float rsqrt(float x);

}  // namespace tpusim::vec::e8m15
