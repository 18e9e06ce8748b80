#include "workloads/image/window_stage.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "isa/base/error.hpp"
#include "workloads/image/tiled_stage.hpp"

// A tile is some lines of some strips. A register holds one line of all its strips, and each line
// of the result has a register of its own, so an input line is loaded once for all that use it.

namespace tpusim {
namespace {

enum WindowDescriptor : std::uint8_t {
    kPixelMemory,
    /// The weights, or the divisors.
    kFactorMemory,
    kOffsetMemory,
    kAddendMemory,
    kOutputMemory,
    kInputLine,
    kOutputLine,
    kFactorLine
};

/// v0 takes the input, and v1 to v3 weights. An activation uses those four, and v15 has the bias.
constexpr int kFirstLine = 4;
constexpr int kBiasRegister = vec::kRegisters - 1;
constexpr Count kMostLines = kBiasRegister - kFirstLine;

/// What a tile of `count` outputs reads along an axis: every `unit`th position, `span` of them.
struct InputSpan {
    InputSpan(const WindowAxis& axis, Count count)
        : unit(std::max<Count>(
              std::gcd(count > 1 ? axis.stride : 0, axis.taps > 1 ? axis.dilation : 0), 1)),
          span(((count - 1) * axis.stride + axis.reach() - 1) / unit + 1) {}
    Count unit;
    Count span;
};

class WindowTile {
public:
    WindowTile(const WindowJob& job, const Machine& machine, Cut strips, Cut lines, Cut pixels)
        : job_(job),
          machine_(machine),
          axes_(job.window.axes),
          strips_(strips),
          lines_(lines),
          pixels_(pixels),
          spans_{InputSpan(axes_[0], 1), InputSpan(axes_[1], lines.size),
                 InputSpan(axes_[2], pixels.size)},
          pixel_(pixel_words(machine)),
          box_(checked_mul(volume_of({spans_[0].span, spans_[1].span, spans_[2].span}), pixel_)),
          row_(strips.size * pixel_),
          factors_(checked_mul(box_, strips.size)),
          bias_(factors_ + (job.weights    ? job.window.taps() * row_
                            : job.divisors ? lines.size * pixels.size
                                           : 0)),
          residual_(bias_ + (job.bias ? row_ : 0)) {}

    [[nodiscard]] Count tiles() const {
        return job_.window.batch * axes_[0].out * strips_.count * lines_.count * pixels_.count;
    }

    /// In L1 and in the descriptors, with this many buffers.
    [[nodiscard]] bool fits(Count buffers) const {
        const Count loads = axes_[0].taps * axes_[2].taps * spans_[1].span;
        return output_words() + buffers * buffer_words() <= usable_l1_words(machine_) &&
               row_ * pixels_.size * vec::kChunk <= machine_.vector.max_length &&
               buffers * (loads + job_.window.taps() * lines_.size) <= machine_.vector.imem_words &&
               can_walk(input_walk(), machine_) && can_walk(tile_walk(job_.to), machine_) &&
               can_walk(tile_walk(job_.residual.value_or(job_.to)), machine_) &&
               can_walk(factor_walk(), machine_);
    }

    [[nodiscard]] std::optional<Grid> grid() const {
        if (!fits(1)) return std::nullopt;
        TiledWork work{.shared_words = output_words(), .buffer_words = buffer_words()};
        add_loops(work);
        work.describe = [&](Nest& nest) { describe_walks(nest); };
        work.fill = [&](Code& code, Count word) {
            code.add(vec::fill(kPixelMemory, word));
            if (job_.weights || job_.divisors) code.add(vec::fill(kFactorMemory, word + factors_));
            if (job_.bias) code.add(vec::fill(kOffsetMemory, word + bias_));
            if (job_.residual) code.add(vec::fill(kAddendMemory, word + residual_));
        };
        work.work = [&](Code& code, Count word) {
            code.length(row_ * pixels_.size * vec::kChunk);
            accumulate(code, word);
            finish(code, word);
        };
        return tiled_stage(work, machine_);
    }

private:
    [[nodiscard]] Count output_words() const { return row_ * lines_.size * pixels_.size; }
    [[nodiscard]] Count buffer_words() const {
        return residual_ + (job_.residual ? output_words() : 0);
    }

    /// Pixels that lie end to end are one loop.
    [[nodiscard]] Strides line_walk(Count pixels, Count step) const {
        const Count word = kWordBytes.count();
        if (step == pixel_ * word) return {{pixel_ * pixels, word}};
        return {{pixel_, word}, {pixels, step}};
    }

    [[nodiscard]] Strides input_walk() const {
        Strides walk = line_walk(spans_[2].span, spans_[2].unit * job_.from.step[2]);
        for (const std::size_t i : {1U, 0U}) {
            walk.push_back({spans_[i].span, spans_[i].unit * job_.from.step[i]});
        }
        walk.push_back({strips_.size, job_.from.strip_step});
        return walk;
    }

    [[nodiscard]] Strides tile_walk(const ImageView& view) const {
        Strides walk = line_walk(pixels_.size, view.step[2]);
        walk.insert(walk.end(), {{lines_.size, view.step[1]}, {strips_.size, view.strip_step}});
        return walk;
    }

    [[nodiscard]] Strides factor_walk() const {
        const Count word = kWordBytes.count();
        if (job_.divisors) return {{pixels_.size, word}, {lines_.size, axes_[2].out * word}};
        if (!job_.weights) return {};
        const Count strips = ceil_div(job_.window.channels, strip_channels(machine_));
        return {{row_, word}, {job_.window.taps(), strips * pixel_ * word}};
    }

    void describe_walks(Nest& nest) const {
        describe(nest, kPixelMemory, input_walk());
        describe(nest, kOutputMemory, tile_walk(job_.to));
        if (job_.residual) describe(nest, kAddendMemory, tile_walk(*job_.residual));
        const Count step = axes_[2].stride / spans_[2].unit * pixel_;
        describe_l1(nest, kInputLine, {{pixel_, 1}, {pixels_.size, step}, {strips_.size, box_}});
        const Count line = pixel_ * pixels_.size;
        describe_l1(nest, kOutputLine, {{line, 1}, {strips_.size, line * lines_.size}});
        if (job_.weights || job_.divisors) describe(nest, kFactorMemory, factor_walk());
        if (job_.bias) describe(nest, kOffsetMemory, {{row_, kWordBytes.count()}});
        if (job_.divisors) {
            describe_l1(nest, kFactorLine, {{pixel_, 0}, {pixels_.size, 1}, {strips_.size, 0}});
        } else if (job_.weights || job_.bias) {
            describe_l1(nest, kFactorLine,
                        {{pixel_, 1}, {pixels_.size, 0}, {strips_.size, pixel_}});
        }
    }

    void add_loops(TiledWork& work) const {
        const Count word = kWordBytes.count();
        // The strips are innermost, so that neighbouring instances read the same divisors.
        const std::array<Cut, 5> cuts = {Cut{job_.window.batch}, Cut{axes_[0].out}, lines_, pixels_,
                                         strips_};
        work.loops.resize(cuts.size());
        const auto add = [&](int descriptor, const ImageView& view, const PerAxis& strides) {
            work.pointers.push_back({descriptor, view.address});
            const std::array<Count, 5> steps = {view.image_step, view.step[0] * strides[0],
                                                view.step[1] * strides[1],
                                                view.step[2] * strides[2], view.strip_step};
            for (std::size_t i = 0; i < cuts.size(); ++i) {
                work.loops[i].count = cuts[i].count;
                work.loops[i].steps.push_back(cuts[i].step * steps[i]);
            }
        };
        const PerAxis ones{1, 1, 1};
        ImageView from = job_.from;
        from.address -= from.offset_of(job_.window.each(&WindowAxis::before));
        add(kPixelMemory, from, job_.window.each(&WindowAxis::stride));
        if (job_.weights) add(kFactorMemory, {*job_.weights, {}, 0, pixel_ * word}, ones);
        if (job_.bias) add(kOffsetMemory, {*job_.bias, {}, 0, pixel_ * word}, ones);
        if (job_.divisors) {
            const Count line = axes_[2].out * word;
            add(kFactorMemory, {*job_.divisors, {axes_[1].out * line, line, word}}, ones);
        }
        if (job_.residual) add(kAddendMemory, *job_.residual, ones);
        add(kOutputMemory, job_.to, ones);
    }

    /// The registers that no line of the result needs.
    [[nodiscard]] std::vector<int> weight_registers() const {
        std::vector<int> free = {1, 2, 3};
        for (Count i = kFirstLine + lines_.size; i < vec::kRegisters; ++i) {
            free.push_back(static_cast<int>(i));
        }
        return free;
    }

    /// Taps `first` up to `last` of a column of the window, whose top is at `top` in L1.
    void accumulate_column(Code& code, Count top, Count first, Count last, bool opens) const {
        using enum vec::Opcode;
        const std::vector<int> weights = weight_registers();
        std::map<Count, std::vector<std::pair<int, Count>>> users;
        for (Count line = 0; line < lines_.size; ++line) {
            for (Count tap = first; tap < last; ++tap) {
                users[(line * axes_[1].stride + tap * axes_[1].dilation) / spans_[1].unit]
                    .emplace_back(kFirstLine + line, tap);
            }
        }
        for (const auto& [line, uses] : users) {
            code.add(vec::load(0, job_.format, kInputLine, top + line * spans_[2].span * pixel_));
            for (const auto& [sum, tap] : uses) {
                const bool fresh = opens && tap == 0;
                if (job_.weights && fresh) {
                    code.apply(mul, sum, vec::v(0), vec::v(weights[tap - first]));
                } else if (job_.weights) {
                    code.fma(sum, vec::v(0), vec::v(weights[tap - first]), vec::v(sum));
                } else if (fresh) {
                    code.apply(mov, sum, vec::v(0));
                } else {
                    code.apply(job_.combine == WindowJob::Combine::max ? max : add, sum,
                               vec::v(sum), vec::v(0));
                }
            }
        }
    }

    void accumulate(Code& code, Count word) const {
        const std::vector<int> weights = weight_registers();
        const Count height = axes_[1].taps;
        const Count held = job_.weights ? std::ssize(weights) : height;
        for (Count column = 0; column < axes_[0].taps * axes_[2].taps; ++column) {
            const Count z = column / axes_[2].taps;
            const Count x = column % axes_[2].taps;
            const Count top =
                z * axes_[0].dilation / spans_[0].unit * spans_[1].span * spans_[2].span +
                x * axes_[2].dilation / spans_[2].unit;
            for (Count first = 0; first < height; first += held) {
                const Count last = std::min(first + held, height);
                for (Count y = first; job_.weights && y < last; ++y) {
                    const Count tap = (z * height + y) * axes_[2].taps + x;
                    code.add(vec::load(weights[y - first], job_.format, kFactorLine,
                                       word + factors_ + tap * row_));
                }
                accumulate_column(code, word + top * pixel_, first, last, column == 0);
            }
        }
    }

    void finish(Code& code, Count word) const {
        using enum vec::Opcode;
        if (job_.bias) code.add(vec::load(kBiasRegister, job_.format, kFactorLine, word + bias_));
        for (Count line = 0; line < lines_.size; ++line) {
            auto result = static_cast<int>(kFirstLine + line);
            const auto then = [&](vec::Opcode op, vec::Operand other) {
                code.apply(op, 0, vec::v(result), other);
                result = 0;
            };
            if (job_.divisors) {
                code.add(
                    vec::load(1, job_.format, kFactorLine, word + factors_ + line * pixels_.size));
                code.apply(inv, 1, vec::v(1));
                then(mul, vec::v(1));
            }
            if (job_.gain != 1) then(mul, code.number(job_.gain));
            if (job_.bias) then(add, vec::v(kBiasRegister));
            const Count at = line * pixels_.size * pixel_;
            const auto add_residual = [&] {
                code.add(vec::load(1, job_.format, kOutputLine, word + residual_ + at));
                then(add, vec::v(1));
            };
            if (job_.residual && !job_.residual_last) add_residual();
            if (job_.activation) {
                if (result != 0) code.apply(mov, 0, vec::v(std::exchange(result, 0)));
                job_.activation(code);
            }
            if (job_.residual && job_.residual_last) add_residual();
            code.add(vec::store(result, job_.format, kOutputLine, at));
        }
        code.add(vec::drain(kOutputMemory, 0));
    }

    const WindowJob& job_;
    const Machine& machine_;
    const std::array<WindowAxis, kImageAxes>& axes_;
    Cut strips_;
    Cut lines_;
    Cut pixels_;
    std::array<InputSpan, kImageAxes> spans_;
    /// Words: of a pixel, of one strip's input, and of a pixel of all the tile's strips.
    Count pixel_;
    Count box_;
    Count row_;
    /// Where these lie in a buffer, after the input.
    Count factors_;
    Count bias_;
    Count residual_;
};

/// The widest tile of these strips that fits, in up to two heights: the tallest that leaves no core
/// idle, and one that gives each core a few tiles to overlap.
void add_window_stages(std::vector<Grid>& stages, const WindowJob& job, const Machine& machine,
                       Cut strips) {
    constexpr Count kOverlappedTiles = 3;
    const Count buffers = machine.core().background_vector_fills ? 2 : 1;
    const Count height = job.window.axes[1].out;
    const Count most = machine.vector.max_length / strip_channels(machine) / strips.size;
    if (most == 0) return;
    Cut pixels = cut_evenly(job.window.axes[2].out, most);
    const auto fits = [&](Cut lines) {
        return WindowTile(job, machine, strips, lines, pixels).fits(buffers);
    };
    // Two lines at least, or every input line is read for each line of the window.
    while (pixels.size > 1 && !fits(cut_evenly(height, 2))) {
        pixels = cut_evenly(job.window.axes[2].out, pixels.size * 2 / 3);
    }
    Count wanted = machine.vector_core_count() * 3 / 4;
    int left = 2;
    for (Cut lines = cut_evenly(height, kMostLines); left > 0;) {
        const WindowTile tile(job, machine, strips, lines, pixels);
        if (lines.size == 1 || (fits(lines) && tile.tiles() >= wanted)) {
            if (std::optional<Grid> grid = tile.grid()) {
                stages.push_back(std::move(*grid));
                wanted = kOverlappedTiles * machine.vector_core_count();
                left -= tile.tiles() >= wanted ? 2 : 1;
            }
        }
        if (lines.size == 1) break;
        lines = cut_evenly(height, lines.size - 1);
    }
}

WindowTile least_tile(const WindowJob& job, const Machine& machine) {
    return {job, machine, cut_evenly(ceil_div(job.window.channels, strip_channels(machine)), 1),
            cut_evenly(job.window.axes[1].out, 1), cut_evenly(job.window.axes[2].out, 1)};
}

/// A tile of one line is too small to hide the memory's latency, so a lone long line is cut into
/// segments, which stand in for lines.
WindowJob with_segments_as_lines(WindowJob job) {
    constexpr Count kSegment = 64;
    WindowAxis& down = job.window.axes[1];
    WindowAxis& across = job.window.axes[2];
    if (down.out > 1 || down.reach() > 1 || down.before > 0 || job.divisors ||
        across.reach() > kSegment / 2) {
        return job;
    }
    const Cut segments = cut_evenly(across.out, kSegment);
    down = {.size = segments.count, .out = segments.count};
    across.out = segments.size;
    job.from.step[1] = job.from.step[2] * segments.step * across.stride;
    job.to.step[1] = job.to.step[2] * segments.step;
    if (job.residual) job.residual->step[1] = job.residual->step[2] * segments.step;
    return job;
}

}  // namespace

TensorLayout tap_rows(Count channels, Count taps, const Machine& machine) {
    TensorLayout layout =
        TensorLayout::row_major({taps, channels}, round_up(channels, strip_channels(machine)));
    layout.axes = {{channels, 0, 1}, {taps, 1, 0}};
    return layout;
}

bool window_fits(const WindowJob& job, const Machine& machine) {
    return vector_cores_hold(machine, job.format) && least_tile(job, machine).grid();
}

Grid window_stage(const WindowJob& given, const Machine& machine) {
    const WindowJob job = with_segments_as_lines(given);
    require_vector_format(machine, job.format);
    const Count strips = ceil_div(job.window.channels, strip_channels(machine));
    std::vector<Grid> stages;
    std::optional<Cut> last;
    for (Count most = 1; !last || (last->size < strips && most <= machine.vector.max_length);
         most *= 3) {
        const Cut cut = cut_evenly(strips, most);
        if (cut != last) add_window_stages(stages, job, machine, cut);
        last = cut;
    }
    if (stages.empty()) {
        std::optional<Grid> grid = least_tile(job, machine).grid();
        if (!grid) {
            refuse(
                "a vector core of {} cannot hold a window of {} taps, and the code for it; raise "
                "vector.l1_words, vector.max_walk, vector.max_length or vector.imem_words",
                machine.name, job.window.taps());
        }
        return std::move(*grid);
    }
    return quickest_stage(std::move(stages), machine);
}

}  // namespace tpusim
