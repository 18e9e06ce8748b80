#include <algorithm>
#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "workloads/onnx/axes.hpp"
#include "workloads/onnx/node_reader.hpp"

namespace tpusim::onnx {
namespace {

/// Of an image that is [batch, channels, ...].
Count spatial_axes(const NodeReader& node) {
    node.require_rank(3);
    if (node.rank() > 5) throw UnsupportedUse("in over three dimensions");
    if (elements_in(node.shape()) == 0) refuse("its input is empty; check the dims");
    return node.rank() - 2;
}

/// A window's attributes, with automatic padding worked out.
struct NodeWindow {
    Count axes;
    Shape taps;
    Shape strides;
    Shape dilations;
    Shape pads;
    std::string padding;

    NodeWindow(const NodeReader& node, Shape sizes)
        : axes(spatial_axes(node)),
          taps(std::move(sizes)),
          strides(node.per_axis("strides", axes, 1, 1)),
          dilations(node.per_axis("dilations", axes, 1, 1)),
          pads(node.per_axis("pads", 2 * axes, 0, 0)),
          padding(node.text("auto_pad", "NOTSET")) {
        if (padding == "VALID") std::ranges::fill(pads, 0);
        if (padding != "VALID" && padding != "NOTSET" && padding != "SAME_UPPER" &&
            padding != "SAME_LOWER") {
            refuse("its auto_pad is '{}', which ONNX does not define", excerpt(padding));
        }
    }

    [[nodiscard]] bool keeps_size() const { return padding.starts_with("SAME"); }
    [[nodiscard]] Count reach(Count axis) const {
        return checked_mul(taps[axis] - 1, dilations[axis]) + 1;
    }

    void share_padding(Count axis, Count total) {
        pads[axis] = padding == "SAME_UPPER" ? total / 2 : total - total / 2;
        pads[axes + axis] = total - pads[axis];
    }

    Count slide(Count axis, Count size, bool ceil) {
        const Count stride = strides[axis];
        if (keeps_size()) {
            share_padding(axis,
                          std::max<Count>(
                              checked_add(round_up(size, stride) - stride, reach(axis)) - size, 0));
        }
        const Count room = size + pads[axis] + pads[axes + axis] - reach(axis);
        if (room < 0)
            refuse("its window spans {} of a padded axis of {}; check the dims", reach(axis),
                   room + reach(axis));
        const bool one_more =
            ceil && room % stride != 0 && round_up(room, stride) < size + pads[axis];
        return room / stride + (one_more ? 2 : 1);
    }

    [[nodiscard]] Lists lists() const {
        return {{"strides", strides}, {"dilations", dilations}, {"pads", pads}};
    }
};

/// Gives the result's size along each axis, and returns the output padding.
Shape spread_transposed(NodeReader& node, NodeWindow& window, Shape& result) {
    Shape extra = node.per_axis("output_padding", window.axes, 0, 0);
    Shape wanted = node.list("output_shape", 3).value_or(Shape{});
    if (std::ssize(wanted) == node.rank()) wanted.erase(wanted.begin(), wanted.begin() + 2);
    if (!wanted.empty() && std::ssize(wanted) != window.axes)
        refuse("its output_shape does not suit its input");
    for (Count axis = 0; axis < window.axes; ++axis) {
        const Count size = checked_mul(node.shape()[axis + 2], window.strides[axis]);
        const Count whole =
            checked_add(size - window.strides[axis] + extra[axis], window.reach(axis));
        Count total = window.pads[axis] + window.pads[window.axes + axis];
        if (!wanted.empty() || window.keeps_size()) {
            total = whole - (wanted.empty() ? size : wanted[axis]);
            window.share_padding(axis, std::max<Count>(total, 0));
            extra[axis] += std::max<Count>(-total, 0);
        }
        result.push_back(whole - total);
    }
    return extra;
}

void read_conv(NodeReader& node) {
    Graph& graph = node.graph;
    const bool transposed = node.type() == "ConvTranspose";
    const Shape& x = node.shape(0);
    const Shape& weights = node.shape(1);
    const Count groups = node.integer("group", 1);
    spatial_axes(node);
    if (weights.size() != x.size() || elements_in(weights) == 0 || groups < 1 ||
        weights[0] % groups != 0 ||
        x[1] != (transposed ? weights[0] : checked_mul(weights[1], groups))) {
        refuse("weights {} in {} groups do not suit an input of {}; check the dims",
               shape_text(weights), groups, shape_text(x));
    }
    NodeWindow window(node, {weights.begin() + 2, weights.end()});
    Op conv{OpKind::conv,
            transposed ? "conv_transpose" : "conv",
            {node.input(0), node.input(1)},
            {x[0], transposed ? weights[1] * groups : weights[0]},
            Element::real,
            1};
    if (transposed) conv.lists["output_padding"] = spread_transposed(node, window, conv.shape);
    for (Count axis = 0; !transposed && axis < window.axes; ++axis) {
        conv.shape.push_back(window.slide(axis, x[axis + 2], false));
    }
    conv.lists.merge(window.lists());
    conv.dims = {{"groups", groups}};
    if (node.has(2)) conv.inputs.push_back(graph.reshape(node.input(2), {conv.shape[1]}));
    node.macs =
        checked_mul(elements_in(transposed ? x : conv.shape), elements_in(weights) / weights[0]);
    node.give(graph.add(std::move(conv)));
}

void read_pool(NodeReader& node) {
    const Shape& x = node.shape();
    const bool global = node.type() == "GlobalMaxPool";
    const Count axes = spatial_axes(node);
    NodeWindow window(
        node, global ? Shape(x.begin() + 2, x.end()) : node.per_axis("kernel_shape", axes, 0, 1));
    const bool ceil = node.integer("ceil_mode", 0) != 0 && window.padding == "NOTSET";
    const bool average = node.type() == "AveragePool";
    Op pool{OpKind::window, average ? "average_pool" : "max_pool", {node.input()}, {x[0], x[1]}};
    for (Count axis = 0; axis < axes; ++axis)
        pool.shape.push_back(window.slide(axis, x[axis + 2], ceil));
    pool.lists = window.lists();
    pool.lists["window"] = window.taps;
    pool.settings["ceil"] = ceil ? "yes" : "no";
    if (average && node.integer("count_include_pad", 0) != 0)
        pool.settings["count_padding"] = "yes";
    node.give(node.graph.add(std::move(pool)));
}

void read_global_average(NodeReader& node) {
    node.require_rank(3);
    const Shape axes = axes_in_order(node.rank());
    node.give(node.graph.reduce("mean", node.input(), {axes.begin() + 2, axes.end()}));
}

void read_lrn(NodeReader& node) {
    node.require_rank(2);
    node.give(node.graph.add({.kind = OpKind::window,
                              .function = "lrn",
                              .inputs = {node.input()},
                              .shape = node.shape(),
                              .reals = {{"alpha", node.real("alpha", 1e-4)},
                                        {"beta", node.real("beta", 0.75)},
                                        {"bias", node.real("bias", 1)}},
                              .dims = {{"size", node.integer("size")}}}));
}

/// One axis of a Resize.
class Interpolation {
public:
    Interpolation(const NodeReader& node, Count from, Count to, double scale)
        : node_(node),
          from_(from),
          to_(to),
          scale_(scale),
          mode_(node.text("mode", "nearest")),
          old_(node.opset < 11 || node.type() == "Upsample") {}

    /// Whether each element is repeated a whole number of times.
    [[nodiscard]] bool repeats() const {
        for (Count i = 0; mode_ == "nearest" && to_ % from_ == 0 && i < to_; ++i) {
            if (nearest(i) != i / (to_ / from_)) return false;
        }
        return mode_ == "nearest" && to_ % from_ == 0;
    }

    /// [to, from].
    [[nodiscard]] Values matrix() const {
        Values weights(to_ * from_);
        for (Count i = 0; i < to_; ++i) {
            if (mode_ == "nearest") {
                weights[i * from_ + nearest(i)] = 1;
                continue;
            }
            const double at = source(i);
            const Count below = whole_number(std::floor(at));
            for (Count tap = below - 1; tap <= below + 2; ++tap) {
                weights[i * from_ + std::clamp<Count>(tap, 0, from_ - 1)] +=
                    weight_at(std::abs(at - real(tap)));
            }
        }
        return weights;
    }

private:
    [[nodiscard]] double source(Count i) const {
        const std::string mapping =
            node_.text("coordinate_transformation_mode", old_ ? "asymmetric" : "half_pixel");
        if (mapping == "asymmetric") return real(i) / scale_;
        if (mapping == "tf_half_pixel_for_nn") return (real(i) + 0.5) / scale_;
        if (mapping == "align_corners")
            return to_ == 1 ? 0 : real(i) * real(from_ - 1) / real(to_ - 1);
        if (mapping == "pytorch_half_pixel" && to_ == 1) return 0;
        if (!mapping.ends_with("half_pixel"))
            throw UnsupportedUse("with coordinates " + excerpt(mapping));
        return (real(i) + 0.5) / scale_ - 0.5;
    }

    [[nodiscard]] Count nearest(Count i) const {
        const std::string rounding =
            node_.text("nearest_mode", old_ ? "floor" : "round_prefer_floor");
        const double at = source(i);
        double index = std::ceil(at - 0.5);
        if (rounding == "floor") index = std::floor(at);
        if (rounding == "ceil") index = std::ceil(at);
        if (rounding == "round_prefer_ceil") index = std::floor(at + 0.5);
        return std::clamp<Count>(whole_number(index), 0, from_ - 1);
    }

    [[nodiscard]] double weight_at(double d) const {
        if (mode_.ends_with("linear")) return std::max(1 - d, 0.0);
        if (mode_ != "cubic") throw UnsupportedUse("in mode " + excerpt(mode_));
        const double a = node_.real("cubic_coeff_a", -0.75);
        return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
    }

    const NodeReader& node_;
    Count from_;
    Count to_;
    double scale_;
    std::string mode_;
    bool old_;
};

/// The matrix times each line along `axis`. The channels stay last, as they lie.
OpId interpolated(Graph& graph, OpId x, Count axis, OpId matrix) {
    const Shape& shape = graph[x].shape;
    Shape order = axis_last(shape.size(), axis);
    if (axis < 2) {
        const OpId rows = graph.reshape(graph.transpose(x, order),
                                        {graph[x].elements() / shape[axis], shape[axis]});
        Shape result = permuted(shape, order);
        result.back() = graph[matrix].shape.front();
        return graph.transpose(
            graph.reshape(graph.matmul(rows, graph.transpose(matrix, {1, 0})), result),
            inverse_order(order));
    }
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    return graph.transpose(graph.matmul(matrix, graph.transpose(x, order)), inverse_order(order));
}

void read_resize(NodeReader& node) {
    Graph& graph = node.graph;
    if (node.integer("antialias", 0) != 0 || node.integer("exclude_outside", 0) != 0 ||
        node.text("keep_aspect_ratio_policy", "stretch") != "stretch") {
        throw UnsupportedUse("with antialias, exclude_outside or a kept aspect ratio");
    }
    const Shape axes = node.list("axes", 4).value_or(axes_in_order(node.rank()));
    const Shape sizes = node.has(3) ? node.sizes(3) : Shape{};
    Values scales;
    if (const Attribute* given = node.attribute("scales")) scales = given->reals;
    if (sizes.empty() && scales.empty())
        scales = node.given_values(node.input_count() == 2 ? 1 : 2);
    if ((sizes.empty() ? scales.size() : sizes.size()) != axes.size() ||
        elements_in(node.shape()) == 0) {
        refuse("it needs an input with elements, and a scale or a size for each axis");
    }
    OpId x = node.input();
    Shape repeats(node.rank(), 1);
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const Count axis = axis_within(axes[i], node.rank());
        const Count from = graph[x].shape[axis];
        const Count to = sizes.empty() ? whole_number(real(from) * scales.at(i)) : sizes.at(i);
        if (to < 1) refuse("it leaves axis {} no elements", axis);
        if (to == from) continue;
        graph.spend(checked_mul(from, to));
        const Interpolation line(node, from, to, sizes.empty() ? scales[i] : real(to) / real(from));
        if (axis >= 2 && node.rank() <= 5 && line.repeats()) {
            repeats[axis] = to / from;
            continue;
        }
        node.notes.emplace_back(
            "a Resize that interpolates runs as a product with a matrix along each axis");
        x = interpolated(graph, x, axis, graph.literal({to, from}, line.matrix()));
    }
    if (elements_in(repeats) == 1) return node.give(x);
    Op resize{OpKind::window, "resize", {x}, graph[x].shape};
    std::ranges::transform(resize.shape, repeats, resize.shape.begin(), checked_mul);
    resize.lists["scales"] = {repeats.begin() + 2, repeats.end()};
    node.give(graph.add(std::move(resize)));
}

}  // namespace

void add_image_operators(Translations& table) {
    table["Conv"] = table["ConvTranspose"] = read_conv;
    table["ConvInteger"] = [](NodeReader& node) {
        node.subtract_zero_point(0, 2, 0);
        node.subtract_zero_point(1, 3, 0);
        read_conv(node);
    };
    table["MaxPool"] = table["AveragePool"] = table["GlobalMaxPool"] = read_pool;
    table["GlobalAveragePool"] = read_global_average;
    table["LRN"] = read_lrn;
    table["Resize"] = table["Upsample"] = read_resize;
}

}  // namespace tpusim::onnx
