#include <algorithm>
#include <cmath>
#include <limits>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "workloads/conv/wanted_image.hpp"
#include "workloads/conv/window_dims.hpp"
#include "workloads/image/window_stage.hpp"
#include "workloads/pool/kernels.hpp"

namespace tpusim {
namespace {

using Combine = WindowJob::Combine;

/// A window with more taps goes an axis at a time, which takes their sum and not their product.
constexpr Count kMostTapsAtOnce = 64;
/// The window of a first pass over a line that is too long for a vector core.
constexpr Count kRunOfPixels = 32;

/// The positions along an axis that an average counts: from `first`, and before `end`.
struct Counted {
    Count first = 0;
    Count end = 1;

    [[nodiscard]] Count taps_of(const WindowAxis& axis, Count output) const {
        const Count start = axis.position(output, 0);
        const Count skipped = ceil_div(std::max<Count>(first - start, 0), axis.dilation);
        const Count reached = ceil_div(std::max<Count>(end - start, 0), axis.dilation);
        return std::min(reached, axis.taps) - skipped;
    }
};

struct Pool {
    SlidingWindow window;
    Combine combine = Combine::max;
    std::array<Counted, kImageAxes> counted;
    double gain = 1;
    /// Zero is not above any value, so it serves as the padding of a maximum.
    bool never_negative = false;

    [[nodiscard]] Count divisor(Count pixel) const {
        const PerAxis at = position_in(window.each(&WindowAxis::out), pixel);
        Count product = 1;
        for (std::size_t i = 0; i < kImageAxes; ++i)
            product *= counted[i].taps_of(window.axes[i], at[i]);
        return product;
    }
    /// Only the windows at the two ends can lack a tap that the others have.
    [[nodiscard]] bool has_one_divisor() const {
        return divisor(0) == window.taps() && divisor(window.out_pixels() - 1) == window.taps();
    }
};

Pool pool_of(const Call& call) {
    Pool pool{window_of(call), call.kernel->name == "max_pool" ? Combine::max : Combine::sum};
    const auto setting = call.settings.find("count_padding");
    const bool counts_padding = setting != call.settings.end() && setting->second == "yes";
    const PerAxis after = padding_after(call);
    for (std::size_t i = 0; i < kImageAxes; ++i) {
        const WindowAxis& axis = pool.window.axes[i];
        pool.counted[i] =
            counts_padding ? Counted{-axis.before, axis.size + after[i]} : Counted{0, axis.size};
    }
    return pool;
}

void refuse_empty_windows(const Pool& pool) {
    for (std::size_t i = 0; i < kImageAxes; ++i) {
        const WindowAxis& axis = pool.window.axes[i];
        // A dilated window can also straddle an image that is narrower than its gaps.
        const Count straddling = axis.dilation > axis.size ? std::min(axis.out, axis.dilation) : 1;
        for (Count output = -1; output < straddling; ++output) {
            if (pool.counted[i].taps_of(axis, output < 0 ? axis.out - 1 : output) > 0) continue;
            refuse("a window lies wholly in the padding, and so has no value; pad less");
        }
    }
}

/// Adds a pooling's stages: one, or else one for each part of its window.
class PoolWriter {
public:
    explicit PoolWriter(Compilation& compilation) : compilation_(compilation) {}

    void lower(const Pool& pool, TensorId x, TensorId y, const WantedImage& wanted) {
        const SlidingWindow& window = pool.window;
        const PerAxis taps = window.each(&WindowAxis::taps);
        const std::size_t longest = std::ranges::max_element(taps) - taps.begin();
        const WindowAxis& axis = window.axes[longest];
        const bool fits = window_fits(job_of(pool, x), compilation_.machine());
        if (window.taps() > axis.taps && (!fits || window.taps() > kMostTapsAtOnce)) {
            return lower_by_axis(pool, longest, x, y, wanted);
        }
        const bool is_global = axis.taps == axis.size && axis.out == 1 && axis.margin() == 0;
        if (is_global && axis.taps > 2 * kRunOfPixels &&
            (!fits || axis.taps > kRunOfPixels * kRunOfPixels)) {
            return lower_by_runs(pool, longest, x, y, wanted);
        }
        add_stage(pool, x, y, wanted);
    }

private:
    [[nodiscard]] WindowJob job_of(const Pool& pool, TensorId x) const {
        const std::optional<Stored> stored = compilation_.written(x);
        WindowJob job{.window = pool.window,
                      .combine = pool.combine,
                      .format = stored ? stored->format : compilation_.result_format(),
                      .gain = pool.gain};
        if (pool.combine == Combine::max) return job;
        if (pool.has_one_divisor()) {
            job.gain /= real(pool.window.taps());
        } else {
            job.divisors = 0;
        }
        return job;
    }

    void add_stage(const Pool& pool, TensorId x, TensorId y, const WantedImage& wanted) {
        ++stages_;
        const std::string part =
            y == compilation_.call().output && stages_ == 1 ? "" : fmt::format("pass{}", stages_);
        const std::string prefix = part.empty() ? "" : part + ".";
        const Image result = Image::output_of(pool.window, pool.window.channels);
        const bool pads_low = pool.combine == Combine::max && !pool.never_negative;
        WindowJob job = job_of(pool, x);
        job.from = read_for_window(compilation_, x, pool.window, prefix + "pad",
                                   pads_low ? MarginValue::lowest : MarginValue::zero)
                       .view();
        if (job.divisors) {
            const TensorLayout words =
                TensorLayout::row_major({volume_of(result.size), vec::kChunk}, vec::kChunk);
            const auto divisor = [&](Count pixel, Count) { return pool.divisor(pixel); };
            job.divisors =
                compilation_.constant(prefix + "divisors", words, job.format, divisor).address;
        }
        job.to = write_wanted_image(compilation_, y, result, job.format, wanted).view();
        compilation_.add_stage(window_stage(job, compilation_.machine()), part);
    }

    void lower_in_turn(const Pool& first, const Pool& second, TensorId x, TensorId y,
                       const WantedImage& wanted) {
        const TensorId between =
            compilation_.temporary(fmt::format("pooled{}", ++temporaries_),
                                   {first.window.out_pixels(), first.window.channels});
        const Image read = Image::input_of(second.window).with_margins(second.window.margins());
        lower(first, x, between, {read.pitch, second.window.has_margins()});
        if (first.combine == Combine::sum)
            compilation_.add_error(rounding_error(compilation_.machine()));
        lower(second, between, y, wanted);
    }

    /// Leaves an axis of `size` as it is.
    static void skip_axis(Pool& pool, std::size_t axis, Count size) {
        pool.window.axes[axis] = {.size = size, .out = size};
        pool.counted[axis] = {0, size};
    }

    void lower_by_axis(const Pool& pool, std::size_t axis, TensorId x, TensorId y,
                       const WantedImage& wanted) {
        // The outer axes go first, since a register holds a line.
        for (std::size_t i = kImageAxes; i-- > 0;) axis = pool.window.axes[i].taps > 1 ? i : axis;
        Pool first = pool;
        first.gain = 1;
        for (std::size_t i = 0; i < kImageAxes; ++i) {
            if (i != axis) skip_axis(first, i, pool.window.axes[i].size);
        }
        Pool second = pool;
        skip_axis(second, axis, pool.window.axes[axis].out);
        lower_in_turn(first, second, x, y, wanted);
    }

    /// The last run of a sum ends in zeros. Those of a maximum overlap instead.
    void lower_by_runs(const Pool& pool, std::size_t axis, TensorId x, TensorId y,
                       const WantedImage& wanted) {
        const Count size = pool.window.axes[axis].size;
        const bool sums = pool.combine == Combine::sum;
        const Count runs = sums ? ceil_div(size, kRunOfPixels) : size / kRunOfPixels;
        Pool first = pool;
        first.window.axes[axis] = {.size = size,
                                   .taps = kRunOfPixels + (sums ? 0 : size % kRunOfPixels),
                                   .stride = kRunOfPixels,
                                   .out = runs};
        first.counted[axis] = {0, runs * kRunOfPixels};
        first.gain = 1;
        Pool second = pool;
        for (std::size_t i = 0; i < kImageAxes; ++i) skip_axis(second, i, pool.window.axes[i].out);
        second.window.axes[axis] = {.size = runs, .taps = runs};
        second.counted[axis] = {0, runs};
        if (sums) second.gain *= real(runs * kRunOfPixels) / real(size);
        lower_in_turn(first, second, x, y, wanted);
    }

    Compilation& compilation_;
    int stages_ = 0;
    int temporaries_ = 0;
};

void lower_pool(Compilation& compilation, const Call& call) {
    Pool pool = pool_of(call);
    const TensorId x = call.inputs.at("x");
    pool.never_negative = pool.combine == Combine::max && reads_no_negative(compilation, call);
    require_countable(pool.window, pool.window.channels, compilation.machine());
    PoolWriter(compilation).lower(pool, x, call.output, wanted_image(compilation));
}

Reference pool_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    const Pool pool = pool_of(call);
    const Values& x = *inputs.at("x");
    const Count channels = pool.window.channels;
    const bool sums = pool.combine == Combine::sum;
    Reference reference{Values(element_count(call.output_shape),
                               sums ? 0 : -std::numeric_limits<double>::infinity()),
                        sums ? lane_error(machine) : 0};
    double squares = 0;
    for (Count to = 0; to < pool.window.out_pixels(); ++to) {
        const double divisor = real(pool.divisor(to));
        pool.window.for_each_tap(to, [&](Count, Count from) {
            for (Count channel = 0; channel < channels; ++channel) {
                double& result = reference.values[to * channels + channel];
                const double value = x[from * channels + channel];
                result = sums ? result + value / divisor : std::max(result, value);
                squares += std::pow(value / divisor, 2);
            }
        });
    }
    if (sums) reference.scale = std::sqrt(squares / real(std::ssize(reference.values)));
    return reference;
}

Shape pool_shape(CallBinder& binder) {
    WindowBinder window(binder);
    if (binder.call().settings.contains("ceil")) {
        window.bind_sliding(binder.call().settings.at("ceil") == "yes");
        refuse_empty_windows(pool_of(binder.call()));
    } else {
        window.bind_global();
    }
    return window.output_shape(binder.dim("c"));
}

Kernel pool_kernel(std::string name, std::string summary, bool slides) {
    Kernel kernel{.name = std::move(name),
                  .summary = std::move(summary),
                  .inputs = {{"x"}},
                  .output = {"y"},
                  .lower = lower_pool,
                  .reference = pool_reference,
                  .shape = pool_shape};
    declare_image(kernel);
    if (!slides) return kernel;
    kernel.lists = {"window"};
    declare_window(kernel);
    kernel.settings = {{"ceil", {"no", "yes"}}};
    return kernel;
}

}  // namespace

std::vector<Kernel> pool_kernels() {
    Kernel average =
        pool_kernel("average_pool", "the mean of each window of x[batch,(d,)(h,)w,c]", true);
    average.settings.push_back({"count_padding", {"no", "yes"}});
    return {pool_kernel("max_pool", "the largest of each window of x[batch,(d,)(h,)w,c]", true),
            average,
            pool_kernel("global_average_pool", "the mean of each image of x[batch,(d,)(h,)w,c]",
                        false)};
}

}  // namespace tpusim
