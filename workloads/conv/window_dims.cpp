#include "workloads/conv/window_dims.hpp"

#include <algorithm>
#include <span>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

using AxisNames = std::array<const char*, kImageAxes>;
constexpr AxisNames kSizeDims = {"d", "h", "w"};
constexpr AxisNames kTapDims = {"t", "r", "s"};
constexpr AxisNames kOutDims = {"od", "oh", "ow"};
constexpr Count kLargestListed = Count{1} << 31;
constexpr const char* kByOtherDims = "by the other dims";

std::size_t count_axes(const CallBinder& binder) {
    if (const Shape* weights = binder.shape("weights")) {
        if (weights->size() < 3 || weights->size() > kImageAxes + 2) {
            refuse("the weights have {} axes {}; give them 3 to 5, with the channels last",
                   weights->size(), binder.source("weights"));
        }
        return weights->size() - 2;
    }
    const auto listed = [&](const char* name) {
        const auto list = binder.call().lists.find(name);
        return list == binder.call().lists.end() ? 0 : list->second.size();
    };
    std::size_t rank = std::max(listed("window"), listed("scales"));
    for (std::size_t i = 0; i < kImageAxes && rank == 0; ++i) {
        if (binder.has(kSizeDims[i]) || binder.has(kTapDims[i])) rank = kImageAxes - i;
    }
    const Shape* x = binder.shape("x");
    if (rank == 0) rank = x == nullptr ? 2 : std::max<std::size_t>(x->size(), 3) - 2;
    if (rank > kImageAxes) {
        refuse("{} works along 1 to {} axes, and this has {}; merge some of them",
               binder.call().kernel->name, kImageAxes, rank);
    }
    return rank;
}

/// The numbers of a list from `first` on, for the last `rank` axes.
PerAxis per_axis(const std::vector<Count>& list, std::size_t first, std::size_t rank,
                 Count preset) {
    PerAxis all{preset, preset, preset};
    for (std::size_t i = 0; i < rank; ++i) all[kImageAxes - rank + i] = list[first + i];
    return all;
}

void require_listed_range(const std::string& name, const std::vector<Count>& list, Count least) {
    if (std::ranges::all_of(list, [&](Count n) { return n >= least && n <= kLargestListed; }))
        return;
    refuse("{} is {}; each must be from {} to {}", name, shape_text(list), least,
           grouped(kLargestListed));
}

/// As the call states them, with no size of the result.
std::array<WindowAxis, kImageAxes> stated_axes(const Call& call) {
    const std::size_t rank = call.lists.at("strides").size();
    const PerAxis strides = per_axis(call.lists.at("strides"), 0, rank, 1);
    const PerAxis dilations = per_axis(call.lists.at("dilations"), 0, rank, 1);
    const PerAxis before = per_axis(call.lists.at("pads"), 0, rank, 0);
    std::array<WindowAxis, kImageAxes> axes;
    for (std::size_t i = 0; i < kImageAxes; ++i) {
        axes[i] = {call.dim(kSizeDims[i]), call.dim(kTapDims[i]), strides[i], dilations[i],
                   before[i]};
    }
    return axes;
}

}  // namespace

void declare_image(Kernel& kernel) {
    kernel.dims.insert(kernel.dims.begin(), {{"batch", 1}, {"d", 1}, {"h"}, {"w"}, {"c"}});
}

void declare_window(Kernel& kernel) {
    kernel.dims.insert(kernel.dims.end(),
                       {{"t", 1}, {"r"}, {"s"}, {"stride", 1}, {"pad", 0, 0}, {"dilation", 1}});
    kernel.lists.insert(kernel.lists.end(), {"strides", "pads", "dilations"});
}

WindowBinder::WindowBinder(CallBinder& binder) : binder_(binder), rank_(count_axes(binder)) {
    bind_image();
}

void WindowBinder::bind_image() {
    for (std::size_t i = 0; i < first_axis(); ++i) {
        const std::string from = fmt::format("in an image of {} axes", rank_);
        binder_.bind(kSizeDims[i], 1, from);
        binder_.bind(kTapDims[i], 1, from);
    }
    const Shape* x = binder_.shape("x");
    if (x == nullptr) {
        Shape shape = {binder_.dim("batch")};
        for (std::size_t i = first_axis(); i < kImageAxes; ++i)
            shape.push_back(binder_.dim(kSizeDims[i]));
        shape.push_back(binder_.dim("c"));
        binder_.supply("x", shape);
        return;
    }
    const std::string from = binder_.source("x");
    std::span<const Count> sizes = *x;
    const auto take = [&](const std::string& dim) {
        binder_.bind(dim, sizes.empty() ? 1 : sizes.back(), from);
        binder_.dim(dim);
        if (!sizes.empty()) sizes = sizes.first(sizes.size() - 1);
    };
    take("c");
    for (std::size_t i = kImageAxes; i-- > first_axis();) take(kSizeDims[i]);
    binder_.bind("batch", element_count(sizes), from);
}

void WindowBinder::bind_weights(const Shape& weights) {
    for (std::size_t i = 0; i < rank_; ++i) {
        binder_.bind(kTapDims[first_axis() + i], weights[1 + i], binder_.source("weights"));
    }
}

const std::vector<Count>& WindowBinder::bind_list(const std::string& name, Count preset,
                                                  Count least) {
    std::vector<Count>& list = binder_.list(name);
    if (list.empty()) list.assign(rank_, preset);
    if (list.size() != rank_) {
        refuse("{} is {}, and the image has {} axes; give a number for each", name,
               shape_text(list), rank_);
    }
    require_listed_range(name, list, least);
    return list;
}

const std::vector<Count>& WindowBinder::bind_list_or_dim(const std::string& name,
                                                         const std::string& dim) {
    const bool has_both = binder_.has(dim) && !binder_.list(name).empty();
    const Count value = binder_.dim(dim);
    const auto declared =
        std::ranges::find(binder_.call().kernel->dims, dim, &DimDeclaration::name);
    const std::vector<Count>& list = binder_.list(name);
    if (has_both && value != declared->preset &&
        std::ranges::count(list, value) != std::ssize(list)) {
        refuse("both {} and {} are given; keep one", dim, name);
    }
    // Padding may come as all the befores, and then all the afters.
    if (name == "pads" && list.size() == 2 * rank_) {
        require_listed_range(name, list, declared->least);
        return list;
    }
    return bind_list(name, value, declared->least);
}

void WindowBinder::bind_steps() {
    if (binder_.call().lists.contains("window") && !binder_.list("window").empty()) {
        const std::vector<Count>& window = bind_list("window", 1, 1);
        for (std::size_t i = 0; i < rank_; ++i) {
            binder_.bind(kTapDims[first_axis() + i], window[i], "in the list window");
        }
    }
    for (const char* dim : kTapDims) binder_.dim(dim);
    binder_.dim("d");
    bind_list_or_dim("strides", "stride");
    bind_list_or_dim("dilations", "dilation");
    const std::vector<Count> pads = bind_list_or_dim("pads", "pad");
    std::vector<Count>& both = binder_.list("pads");
    if (pads.size() == rank_) both.insert(both.end(), pads.begin(), pads.end());
}

void WindowBinder::bind_sliding(bool rounds_up) {
    bind_steps();
    const std::array<WindowAxis, kImageAxes> axes = stated_axes(binder_.call());
    const PerAxis after = padding_after(binder_.call());
    for (std::size_t i = 0; i < kImageAxes; ++i) {
        const WindowAxis& axis = axes[i];
        const Count padded = axis.before + axis.size + after[i];
        if (axis.reach() > padded + (rounds_up ? axis.stride - 1 : 0)) {
            refuse(
                "the filter spans {} along {}, and the padded input only {}; make {} smaller, or "
                "pad",
                axis.reach(), kSizeDims[i], padded, kTapDims[i]);
        }
        Count steps = (padded - axis.reach() + (rounds_up ? axis.stride - 1 : 0)) / axis.stride;
        if (rounds_up && steps > 0 && axis.position(steps, 0) >= axis.size) --steps;
        binder_.bind(kOutDims[i], steps + 1, kByOtherDims);
    }
}

void WindowBinder::bind_transposed() {
    bind_steps();
    const PerAxis extra = per_axis(bind_list("output_padding", 0, 0), 0, rank_, 0);
    const std::array<WindowAxis, kImageAxes> axes = stated_axes(binder_.call());
    const PerAxis after = padding_after(binder_.call());
    for (std::size_t i = 0; i < kImageAxes; ++i) {
        const WindowAxis& axis = axes[i];
        const Count whole = checked_add((axis.size - 1) * axis.stride + extra[i], axis.reach());
        if (axis.before + after[i] >= whole) {
            refuse("the padding crops {} along {}, and the result has only {}; pad less",
                   axis.before + after[i], kSizeDims[i], whole);
        }
        binder_.bind(kOutDims[i], whole - axis.before - after[i], kByOtherDims);
    }
}

void WindowBinder::bind_global() {
    for (std::size_t i = 0; i < kImageAxes; ++i) {
        binder_.bind(kTapDims[i], binder_.dim(kSizeDims[i]), kByOtherDims);
        binder_.bind(kOutDims[i], 1, kByOtherDims);
    }
}

void WindowBinder::bind_scaled(const std::vector<Count>& scales) {
    const PerAxis all = per_axis(scales, 0, rank_, 1);
    for (std::size_t i = 0; i < kImageAxes; ++i) {
        binder_.bind(kOutDims[i], binder_.dim(kSizeDims[i]) * all[i], kByOtherDims);
    }
}

Shape WindowBinder::weights_shape(Count first, Count last) {
    Shape shape = {first};
    for (std::size_t i = first_axis(); i < kImageAxes; ++i)
        shape.push_back(binder_.dim(kTapDims[i]));
    shape.push_back(last);
    return shape;
}

Shape WindowBinder::output_shape(Count channels) {
    Shape shape = binder_.required("x");
    shape.resize(std::max(shape.size(), rank_ + 1) - rank_ - 1);
    for (std::size_t i = first_axis(); i < kImageAxes; ++i)
        shape.push_back(binder_.dim(kOutDims[i]));
    shape.push_back(channels);
    return shape;
}

SlidingWindow window_of(const Call& call) {
    SlidingWindow window{call.dim("batch"), call.dim("c")};
    const bool slides = call.lists.contains("strides");
    if (slides) window.axes = stated_axes(call);
    for (std::size_t i = 0; i < kImageAxes; ++i) {
        WindowAxis& axis = window.axes[i];
        if (!slides) axis.taps = axis.size = call.dim(kSizeDims[i]);
        axis.out = call.dim(kOutDims[i]);
        if (axis.taps == 1) axis.dilation = 1;
    }
    return window;
}

PerAxis padding_after(const Call& call) {
    const auto pads = call.lists.find("pads");
    if (pads == call.lists.end()) return {};
    const std::size_t rank = pads->second.size() / 2;
    return per_axis(pads->second, rank, rank, 0);
}

Image image_of_shape(const Shape& shape) {
    if (shape.size() < 3 || shape.size() > kImageAxes + 2) {
        const Count channels = shape.empty() ? 1 : shape.back();
        return Image::dense(1, {1, 1, element_count(shape) / channels}, channels);
    }
    return Image::dense(shape.front(), per_axis(shape, 1, shape.size() - 2, 1), shape.back());
}

}  // namespace tpusim
