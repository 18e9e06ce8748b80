#pragma once

#include "workloads/graph/binder.hpp"
#include "workloads/image/image.hpp"

// The dims and lists of the kernels that slide a window over x[batch, (d,) (h,) w, c].

namespace tpusim {

/// The dims batch, d, h, w and c.
void declare_image(Kernel& kernel);
/// The window's dims t, r and s, and its strides, padding and dilations: a dim for all the axes, or
/// a list with a number for each.
void declare_window(Kernel& kernel);

/// Binds those dims for a kernel's shape function.
class WindowBinder {
public:
    /// The image's axes are counted from the weights, or else a list, the dims that are given, or
    /// x.
    explicit WindowBinder(CallBinder& binder);

    /// Binds the window's dims to the axes between the first and the last of `weights`.
    void bind_weights(const Shape& weights);
    /// A list with a number for each axis, which is `preset` where it was not given.
    const std::vector<Count>& bind_list(const std::string& name, Count preset, Count least);
    /// The same for a list that stands in for a dim.
    const std::vector<Count>& bind_list_or_dim(const std::string& name, const std::string& dim);
    /// Binds the strides, padding and dilations, and each size of the result. With `rounds_up`, a
    /// last window may hang over the padding's end.
    void bind_sliding(bool rounds_up);
    void bind_transposed();
    /// A window over the whole image.
    void bind_global();
    /// For a result that is so many times the input along each axis.
    void bind_scaled(const std::vector<Count>& scales);

    /// The window's sizes, between `first` and `last`.
    Shape weights_shape(Count first, Count last);
    /// It has the leading axes of x.
    Shape output_shape(Count channels);

private:
    void bind_image();
    void bind_steps();
    [[nodiscard]] std::size_t first_axis() const { return kImageAxes - rank_; }

    CallBinder& binder_;
    std::size_t rank_;
};

/// Of a call whose kernel has bound a window. For a transposed one, `before` is what is cropped.
SlidingWindow window_of(const Call& call);
/// Its padding after the last pixel.
PerAxis padding_after(const Call& call);
/// A tensor of any rank as images with their channels last.
Image image_of_shape(const Shape& shape);

}  // namespace tpusim
