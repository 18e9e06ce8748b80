#include "workloads/image/image.hpp"

#include <limits>

#include "isa/base/error.hpp"
#include "workloads/gemm/emit.hpp"
#include "workloads/image/copy_stage.hpp"
#include "workloads/vector/code.hpp"

namespace tpusim {
namespace {

TensorLayout layout_of_image(const Image& image, const Machine& machine) {
    const Count side = strip_channels(machine);
    TensorLayout layout = strip_layout({image.rows(), image.channels}, {side, side});
    layout.axes = image.axes();
    return layout;
}

Count lead_rows(const Image& image, const Machine& machine) {
    return round_up(image.margin_rows(), strip_channels(machine));
}

NumberFormat checked_image_format(const Compilation& compilation, TensorId id) {
    const std::optional<Stored> stored = compilation.written(id);
    const NumberFormat format = stored ? stored->format : compilation.result_format();
    require_vector_format(compilation.machine(), format);
    if (!is_image_format(format, compilation.machine())) {
        refuse("it reads images of 16-bit floats, and tensor {} was written as {}; cast it first",
               excerpt(compilation.tensors()[id].logical.name), name(format));
    }
    return format;
}

/// The host gives each strip a margin of its own before the first pixel.
StoredImage packed_with_margins(Compilation& compilation, TensorId id, const Image& padded,
                                const std::string& part) {
    const Machine& machine = compilation.machine();
    const NumberFormat format = checked_image_format(compilation, id);
    const Count lead = lead_rows(padded, machine);
    const Image all = Image::dense(1, {1, 1, lead + padded.rows()}, padded.channels);
    HostCopy pixels{.to = lead * padded.channels};
    Count from = checked_mul(checked_mul(padded.batch, volume_of(padded.size)), padded.channels);
    for (const Axis& axis : padded.axes()) {
        from /= axis.size;
        pixels.dimensions.push_back(
            {axis.size, from, axis.row_step * padded.channels + axis.column_step});
    }
    const TensorId gathered = compilation.gathered(id, compilation.call().name + "." + part,
                                                   {all.rows(), padded.channels}, {pixels});
    Stored stored = compilation.read(gathered, layout_of_image(all, machine), format);
    stored.address += lead_of(padded, format, machine).count();
    stored.layout.axes = padded.axes();
    return {padded, stored, true};
}

/// Like the zeros of other margins, these are set once, and no kernel writes them.
void set_margins_lowest(Compilation& compilation, const StoredImage& padded) {
    if (!compilation.options().data_seed) return;
    const Image& image = padded.image;
    const ImageView view = padded.view();
    const NumberFormat format = padded.stored.format;
    const auto set = [&](Count first_row, Count rows) {
        const std::vector<float> values(rows * padded.stored.layout.block.columns,
                                        -std::numeric_limits<float>::infinity());
        std::vector<std::uint8_t> bytes(rows * view.step[2]);
        encode_elements(format, values.data(), bytes.data(), std::ssize(values));
        for (Count strip = 0; rows > 0 && strip < padded.strips(); ++strip) {
            compilation.add_host_step(HostWrite{
                view.address + strip * view.strip_step + first_row * view.step[2], bytes});
        }
    };
    Count row = -image.margin_rows();
    const Count lines = image.size[0] * image.size[1];
    for (Count line = 0; line < image.batch * lines; ++line) {
        const Count start = line / lines * volume_of(image.pitch) +
                            image.rows_to(position_in(image.size, line * image.size[2]));
        set(row, start - row);
        row = start + image.size[2];
    }
    set(row, image.margin_rows());
}

}  // namespace

Image Image::widened(const PerAxis& least) const {
    Image wider = *this;
    for (std::size_t i = 0; i < kImageAxes; ++i) wider.pitch[i] = std::max(pitch[i], least[i]);
    return wider;
}

Image Image::with_margins(const PerAxis& margins) const {
    return widened({size[0] + margins[0], size[1] + margins[1], size[2] + margins[2]});
}

std::vector<Axis> Image::pixel_axes() const {
    return {{batch, volume_of(pitch), 0},
            {size[0], pitch[1] * pitch[2], 0},
            {size[1], pitch[2], 0},
            {size[2], 1, 0}};
}

std::vector<Axis> Image::axes() const {
    std::vector<Axis> all = pixel_axes();
    all.push_back({channels, 0, 1});
    return all;
}

ImageView StoredImage::view() const {
    const Bytes row = element_bytes(stored.format) * stored.layout.block.columns;
    return {stored.address,
            {(row * image.rows_to({1, 0, 0})).count(), (row * image.pitch[2]).count(), row.count()},
            (row * volume_of(image.pitch)).count(),
            (row * strip_rows()).count()};
}

Count strip_channels(const Machine& machine) {
    return std::max(vec::kChunk, machine.cluster.subtile);
}

Count pixel_words(const Machine& machine) { return strip_channels(machine) / vec::kChunk; }

bool is_image_format(NumberFormat format, const Machine& machine) {
    return vector_cores_hold(machine, format) && element_bytes(format) == 2_B;
}

void require_countable(const SlidingWindow& window, Count channels, const Machine& machine) {
    Count bytes = checked_mul(window.batch, 4 * (channels + strip_channels(machine)));
    for (const WindowAxis& axis : window.axes) {
        const Count padded = std::max(axis.size + 2 * axis.margin(), axis.out);
        bytes =
            checked_mul(checked_mul(bytes, padded + axis.stride + axis.dilation - 2), axis.taps);
    }
}

Bytes lead_of(const Image& image, NumberFormat format, const Machine& machine) {
    return element_bytes(format) * strip_channels(machine) * lead_rows(image, machine);
}

StoredImage image_at(Count address, const Image& image, NumberFormat format,
                     const Machine& machine) {
    return {image, {address, layout_of_image(image, machine), format}};
}

std::optional<StoredImage> written_image(const Compilation& compilation, TensorId id,
                                         const Image& shape) {
    const std::optional<Stored> stored = compilation.written(id);
    if (!stored || !is_image_format(stored->format, compilation.machine())) return std::nullopt;
    const TensorLayout& layout = stored->layout;
    const Count side = strip_channels(compilation.machine());
    if (layout.block != Extent{side, side} || layout.tile.columns != 1 ||
        (layout.tiles.rows > 1 && layout.tiles.columns > 1)) {
        return std::nullopt;
    }
    Image image = Image::dense(shape.batch, shape.size, shape.channels);
    const std::vector<Axis>& axes = layout.axes;
    if (axes.size() == kImageAxes + 2 && axes[1].row_step > 0 && axes[2].row_step > 0) {
        const Image padded = image.widened({axes[0].row_step / axes[1].row_step,
                                            axes[1].row_step / axes[2].row_step, axes[2].row_step});
        if (padded.axes() == axes) {
            return StoredImage{padded, *stored, compilation.tensors()[id].zero_margins};
        }
    }
    TensorLayout dense = layout;
    dense.axes = image.axes();
    if (!dense.same_as(layout)) return std::nullopt;
    return StoredImage{image, *stored};
}

StoredImage read_image(Compilation& compilation, TensorId id, const Image& shape) {
    if (std::optional<StoredImage> found = written_image(compilation, id, shape)) return *found;
    const Image image = Image::dense(shape.batch, shape.size, shape.channels);
    const NumberFormat format = checked_image_format(compilation, id);
    return {image, compilation.read(id, layout_of_image(image, compilation.machine()), format)};
}

StoredImage padded_copy(Compilation& compilation, TensorId id, const Image& padded,
                        const std::string& part, MarginValue value) {
    std::optional<StoredImage> copy;
    std::optional<StoredImage> source;
    if (compilation.written(id)) {
        source = read_image(compilation, id, padded);
        const TensorId twin = compilation.temporary(part, compilation.tensors()[id].logical.shape);
        copy = write_image(compilation, twin, padded, source->stored.format, true);
    } else {
        copy = packed_with_margins(compilation, id, padded, part);
    }
    if (value == MarginValue::lowest) set_margins_lowest(compilation, *copy);
    if (source) {
        const StridedCopy pixels =
            copy_of_pixels(source->view(), copy->view(), padded, compilation.machine());
        compilation.add_stage(copy_stage(pixels, compilation.machine()), part);
    }
    return *copy;
}

StoredImage read_for_window(Compilation& compilation, TensorId id, const SlidingWindow& window,
                            const std::string& part, MarginValue value) {
    const Image shape = Image::input_of(window);
    if (!window.has_margins()) return read_image(compilation, id, shape);
    const std::optional<StoredImage> found = written_image(compilation, id, shape);
    if (found && value == MarginValue::zero && found->serves(window)) return *found;
    return padded_copy(compilation, id, shape.with_margins(window.margins()), part, value);
}

StoredImage write_image(Compilation& compilation, TensorId id, const Image& image,
                        NumberFormat format, bool clean_margins) {
    const Machine& machine = compilation.machine();
    const TensorLayout layout = layout_of_image(image, machine);
    if (!clean_margins) return {image, compilation.write(id, layout, format)};
    const Bytes lead = lead_of(image, format, machine);
    return {image, compilation.write_after(lead, id, layout, format, true), true};
}

StoredImage write_overrun_image(Compilation& compilation, TensorId id, const Image& image,
                                NumberFormat format) {
    const Machine& machine = compilation.machine();
    const Bytes lead = lead_of(image, format, machine);
    return {image,
            compilation.write_after(lead, id, layout_of_image(image, machine), format, false)};
}

Count with_room_to_read(Compilation& compilation, Count address, Bytes held, Bytes read,
                        const std::string& part) {
    const Machine& machine = compilation.machine();
    if (address < kOnChipBase ||
        Bytes(address - kOnChipBase) + read <= machine.addressed_store_size()) {
        return address;
    }
    const Count elements = read.count() / 2;
    const Stored room =
        compilation.scratch(compilation.call().name + "." + part,
                            TensorLayout::row_major({1, elements}, elements), NumberFormat::fp16);
    const Count word = kWordBytes.count();
    const Count words = std::min(held, read).count() / word;
    compilation.add_stage(copy_stage({address, room.address, {{words, word, word}}}, machine),
                          part);
    return room.address;
}

}  // namespace tpusim
