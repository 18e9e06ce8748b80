#pragma once

#include <optional>
#include <string>

#include "workloads/build/compilation.hpp"
#include "workloads/image/window.hpp"

// An image lies in strips of channels. A strip has a row for each pixel, so a filter's tap is a
// fixed number of rows further on. The rows between two lines are a margin that both of them share.

namespace tpusim {

/// Where the pixels of a batch of images fall among the rows of a strip.
struct Image {
    Count batch = 1;
    PerAxis size{1, 1, 1};
    Count channels = 1;
    /// Along each axis, the size with its margin.
    PerAxis pitch{1, 1, 1};

    static Image dense(Count batch, const PerAxis& size, Count channels) {
        return {batch, size, channels, size};
    }
    static Image input_of(const SlidingWindow& window) {
        return dense(window.batch, window.each(&WindowAxis::size), window.channels);
    }
    static Image output_of(const SlidingWindow& window, Count channels) {
        return dense(window.batch, window.each(&WindowAxis::out), channels);
    }
    /// With a pitch of at least `least`.
    [[nodiscard]] Image widened(const PerAxis& least) const;
    [[nodiscard]] Image with_margins(const PerAxis& margins) const;

    /// The rows that a move by so many positions passes.
    [[nodiscard]] Count rows_to(const PerAxis& position) const {
        return (position[0] * pitch[1] + position[1]) * pitch[2] + position[2];
    }
    [[nodiscard]] Count rows() const { return checked_mul(batch, volume_of(pitch)); }
    /// After the last pixel, and so also before the first.
    [[nodiscard]] Count margin_rows() const {
        return rows_to({pitch[0] - size[0], pitch[1] - size[1], pitch[2] - size[2]});
    }
    [[nodiscard]] bool has_room_for(const PerAxis& margins) const {
        return with_margins(margins).pitch == pitch;
    }
    /// Of the pixels alone.
    [[nodiscard]] std::vector<Axis> pixel_axes() const;
    [[nodiscard]] std::vector<Axis> axes() const;
};

/// In bytes: where the first pixel lies, and the steps to its neighbours.
struct ImageView {
    Count address = 0;
    PerAxis step{};
    Count image_step = 0;
    Count strip_step = 0;

    [[nodiscard]] Count offset_of(const PerAxis& position) const {
        return position[0] * step[0] + position[1] * step[1] + position[2] * step[2];
    }
};

struct StoredImage {
    Image image;
    Stored stored;
    /// The margins hold what a window should read there: zeros, unless it was asked for another.
    bool clean_margins = false;

    [[nodiscard]] Count strip_rows() const { return stored.layout.padded().rows; }
    [[nodiscard]] Count strips() const {
        return ceil_div(image.channels, stored.layout.block.columns);
    }
    [[nodiscard]] ImageView view() const;
    [[nodiscard]] bool serves(const SlidingWindow& window) const {
        return !window.has_margins() || (clean_margins && image.has_room_for(window.margins()));
    }
};

/// The channels of a strip: whole words, and on interlocked cores the width of an entry.
Count strip_channels(const Machine& machine);
/// The words of one pixel in a strip.
Count pixel_words(const Machine& machine);
/// Whether the vector cores can work on images in this format.
bool is_image_format(NumberFormat format, const Machine& machine);

/// The address arithmetic of images is unchecked, so this refuses a window that could overflow it.
void require_countable(const SlidingWindow& window, Count channels, const Machine& machine);
/// The margin before an image's first pixel. It is whole blocks, so that the pixel starts one.
Bytes lead_of(const Image& image, NumberFormat format, const Machine& machine);
StoredImage image_at(Count address, const Image& image, NumberFormat format,
                     const Machine& machine);

/// A computed tensor as it lies, if that is in strips. The pitch of `shape` is ignored.
std::optional<StoredImage> written_image(const Compilation& compilation, TensorId id,
                                         const Image& shape);
/// The same, or else dense: the host packs it so, or it is converted.
StoredImage read_image(Compilation& compilation, TensorId id, const Image& shape);

enum class MarginValue : std::uint8_t { zero, lowest };
/// A copy of a tensor with this very pitch, and clean margins. A stage named `part` makes it,
/// unless the host supplies the tensor.
StoredImage padded_copy(Compilation& compilation, TensorId id, const Image& padded,
                        const std::string& part, MarginValue value = MarginValue::zero);
/// The tensor with the margins that a window reads, as it lies where it has them.
StoredImage read_for_window(Compilation& compilation, TensorId id, const SlidingWindow& window,
                            const std::string& part, MarginValue value = MarginValue::zero);

/// With `clean_margins` they are zeros, and the caller must leave them so.
StoredImage write_image(Compilation& compilation, TensorId id, const Image& image,
                        NumberFormat format, bool clean_margins);
/// The same for a caller that writes into the margins, those before the first pixel too.
StoredImage write_overrun_image(Compilation& compilation, TensorId id, const Image& image,
                                NumberFormat format);

/// The address from which `read` bytes can be read, of which the first `held` are those at
/// `address`. It differs where a store on the chip ends too soon, and a stage copies them to gmem.
Count with_room_to_read(Compilation& compilation, Count address, Bytes held, Bytes read,
                        const std::string& part);

}  // namespace tpusim
