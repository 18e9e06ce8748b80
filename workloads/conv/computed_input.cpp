// Convolutions that read a kernel's result on the device.

#include "analytic/predict.hpp"
#include "isa/base/real.hpp"
#include "isa/base/text.hpp"
#include "workloads/build/cheapest.hpp"
#include "workloads/conv/conv_gemm.hpp"
#include "workloads/conv/planes.hpp"
#include "workloads/gemm/formats.hpp"
#include "workloads/image/copy_stage.hpp"
#include "workloads/vector/scaled_store.hpp"

namespace tpusim {
namespace {

/// Makes A of the `held` bytes at an address, which are in the format that x was written in.
Stored operand_at(Compilation& compilation, TensorId x, Count address, Bytes held,
                  const Stored& wanted) {
    Stored source{0, wanted.layout, compilation.written(x).value().format};
    source.address = with_room_to_read(compilation, address, held, source.size(), "room");
    if (wanted.format == source.format) return source;
    return store_scaled(compilation, source, compilation.scaled_twin(x, wanted.format),
                        wanted.format, "quantise");
}

Count strips_of_group(const Convolution& conv, const Machine& machine) {
    return ceil_div(conv.group_channels(), strip_channels(machine));
}

/// With no stride, x is the only plane, and the result keeps its pitch.
ConvGemm gemm_in_place(Compilation& compilation, const Convolution& conv,
                       const WantedImage& wanted) {
    const SlidingWindow& window = conv.window;
    const Image dense = Image::input_of(window);
    const std::optional<StoredImage> found = written_image(compilation, conv.x, dense);
    if (!found && window.is_pointwise() && conv.groups == 1) {
        return {job_for_pixels(compilation, conv, dense.pitch, wanted, window.channels)};
    }
    const Image least = dense.with_margins(window.margins()).widened(window.each(&WindowAxis::out));
    Image image = least.widened(wanted.pitch);
    const bool stays = found && found->serves(window) &&
                       found->image.widened(least.pitch).pitch == found->image.pitch &&
                       real(found->image.rows()) <= kMostMarginGrowth * real(image.rows());
    if (stays) image = found->image;

    const Machine& machine = compilation.machine();
    ConvGemm gemm{job_for_pixels(compilation, conv, image.pitch, wanted, conv.group_channels())};
    GemmProblem& problem = gemm.job.problem;
    problem.strip_rows =
        stays ? found->strip_rows() : round_up(image.rows(), strip_channels(machine));
    problem.matrix_rows = strips_of_group(conv, machine) * problem.strip_rows;
    const Planes planes(window, 0);
    for (Count tap = 0; tap < window.taps(); ++tap) {
        problem.taps.push_back(image.rows_to(planes.tap(tap).shift));
    }
    gemm.job.read_a = [&compilation, &conv, found, stays, image](const Stored& a) {
        const StoredImage x = stays ? *found : padded_copy(compilation, conv.x, image, "pad");
        const Count before = x.view().offset_of(conv.window.each(&WindowAxis::before));
        return operand_at(compilation, conv.x, x.stored.address - before,
                          x.stored.size() + Bytes(before), a);
    };
    gemm.prepare = [&compilation, &conv](GemmJob& job) {
        job.w = weights_by_tap(compilation, conv);
    };
    return gemm;
}

/// A copy that deals the pixels of x to planes. Their strips lie by group, and then by plane.
class PlaneCopy {
public:
    PlaneCopy(const Convolution& conv, const Planes& planes, const WantedImage& wanted,
              const Machine& machine)
        : conv_(conv),
          planes_(planes),
          machine_(machine),
          strips_(strips_of_group(conv, machine)),
          image_(Image::dense(conv.window.batch, planes.size,
                              checked_mul(checked_mul(conv.groups, planes.total()),
                                          strips_ * strip_channels(machine)))
                     .widened(wanted.pitch)) {}

    [[nodiscard]] const Image& image() const { return image_; }
    [[nodiscard]] Count strip_rows() const {
        return round_up(image_.rows(), strip_channels(machine_));
    }
    [[nodiscard]] Count plane_rows() const { return strips_ * strip_rows(); }

    /// Between buffers of its own, in the store that x is in.
    [[nodiscard]] Cycles price(const Stored& x) const {
        const Image padded = Image::input_of(conv_.window).with_margins(conv_.window.margins());
        const StoredImage from = image_at((x.address >= kOnChipBase ? kOnChipBase : 0) +
                                              lead_of(padded, x.format, machine_).count(),
                                          padded, x.format, machine_);
        const StoredImage to =
            image_at(aligned_address(from.stored.address + from.stored.size().count(), machine_),
                     image_, x.format, machine_);
        std::vector<Grid> stages;
        stages.push_back(copy_stage(copy(from.view(), to.view()), machine_));
        return predict(program_of(std::move(stages)), machine_).figures.cycles;
    }

    StoredImage add_stage(Compilation& compilation, const std::string& part) const {
        const StoredImage x = read_for_window(compilation, conv_.x, conv_.window, "pad");
        StoredImage to =
            write_image(compilation, compilation.temporary(part, {image_.rows(), image_.channels}),
                        image_, x.stored.format, false);
        StridedCopy planes = copy(x.view(), to.view());
        // The last pixels of a plane can lie past the margins, where no result needs them.
        Bytes read = kWordBytes;
        for (const HostCopy::Dimension& loop : planes.loops) {
            read += Bytes(loop.from_stride) * (loop.size - 1);
        }
        const Bytes held = x.stored.size() + Bytes(x.stored.address - planes.from);
        planes.from = with_room_to_read(compilation, planes.from, held, read, "input_room");
        compilation.add_stage(copy_stage(planes, machine_), part);
        return to;
    }

private:
    [[nodiscard]] StridedCopy copy(const ImageView& x, const ImageView& to) const {
        ImageView from = x;
        from.address += x.offset_of(planes_.origin(0));
        for (std::size_t i = 0; i < kImageAxes; ++i) from.step[i] *= conv_.window.axes[i].stride;
        StridedCopy copy = copy_of_pixels(
            from, to, Image::dense(image_.batch, image_.size, conv_.group_channels()), machine_);
        Count step = strips_ * to.strip_step;
        for (std::size_t i = kImageAxes; i-- > 0; step *= planes_.count[i]) {
            copy.loops.push_back({planes_.count[i], planes_.apart[i] * x.step[i], step});
        }
        copy.loops.push_back({conv_.groups, strips_ * x.strip_step, step});
        return copy;
    }

    const Convolution& conv_;
    Planes planes_;
    const Machine& machine_;
    Count strips_;
    Image image_;
};

ConvGemm gemm_on_planes(Compilation& compilation, const Convolution& conv, const Planes& planes,
                        const WantedImage& wanted) {
    const Machine& machine = compilation.machine();
    const PlaneCopy copy(conv, planes, wanted, machine);
    const bool is_im2col = !planes.any_shift() && planes.total() > 1;
    // Planes that are not shifted lie one after another along k, as one tap.
    const Count joined = planes.unshifted_taps();
    const Count k = joined == 1 ? conv.group_channels()
                                : joined * round_up(conv.group_channels(), strip_channels(machine));
    ConvGemm gemm{job_for_pixels(compilation, conv, copy.image().pitch, wanted, k),
                  copy.price(compilation.written(conv.x).value())};
    GemmProblem& problem = gemm.job.problem;
    problem.strip_rows = copy.strip_rows();
    problem.matrix_rows = planes.total() * copy.plane_rows();
    for (Count number = 0; number < conv.window.taps(); number += joined) {
        const Planes::Tap tap = planes.tap(number);
        problem.taps.push_back(tap.plane * copy.plane_rows() + copy.image().rows_to(tap.shift));
    }
    gemm.job.read_a = [&compilation, &conv, copy, is_im2col](const Stored& a) {
        const Stored all = copy.add_stage(compilation, is_im2col ? "im2col" : "planes").stored;
        return operand_at(compilation, conv.x, all.address, all.size(), a);
    };
    gemm.prepare = [&compilation, &conv](GemmJob& job) {
        job.w = weights_by_tap(compilation, conv);
    };
    return gemm;
}

}  // namespace

Count least_shift(const Compilation& compilation, TensorId x) {
    const Machine& machine = compilation.machine();
    const NumberFormat format =
        machine.core().l1_format ? compilation.operand_format() : multiplied_format(compilation, x);
    if (is_blocked(format)) return machine.cluster.subtile;
    const Bytes row = element_bytes(format) * machine.cluster.entry_depth;
    return kWordBytes.count() / std::gcd(kWordBytes.count(), row.count());
}

Planes planes_of_image(const Compilation& compilation, const Convolution& conv, GemmMethod method) {
    if (method == GemmMethod::im2col) return {conv.window, kImageAxes};
    return {conv.window, least_shift(compilation, conv.x) > 1 ? 1U : 0U};
}

ConvGemm gemm_on_image(Compilation& compilation, const Convolution& conv, GemmMethod method,
                       const WantedImage& wanted) {
    const Planes planes = planes_of_image(compilation, conv, method);
    const Count shift = least_shift(compilation, conv.x);
    if (planes.total() == 1 && !conv.window.has_strides() &&
        (shift == 1 || (!planes.any_shift() && !conv.window.has_margins()))) {
        return gemm_in_place(compilation, conv, wanted);
    }
    WantedImage aligned = wanted;
    if (planes.any_shift())
        aligned.pitch[2] = round_up(std::max(wanted.pitch[2], planes.size[2]), shift);
    return gemm_on_planes(compilation, conv, planes, aligned);
}

}  // namespace tpusim
