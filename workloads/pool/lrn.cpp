// A tile is some pixels of every strip, and a register one chunk of channels of all those pixels.
// A channel's neighbours are in its own chunk or the next one, and a rotation brings them in line.

#include <algorithm>
#include <cmath>

#include "isa/base/error.hpp"
#include "isa/base/real.hpp"
#include "workloads/conv/wanted_image.hpp"
#include "workloads/conv/window_dims.hpp"
#include "workloads/image/tiled_stage.hpp"
#include "workloads/pool/kernels.hpp"

namespace tpusim {
namespace {

enum LrnDescriptor : std::uint8_t { kLrnInput, kLrnLanes, kLrnOutput, kLrnChunk, kLrnRepeated };

/// v0 and v1 are scratch. Then come each element's number in its chunk, two chunks of x, the
/// squares of three, and as many masks as there is room for.
constexpr int kLaneNumbers = 2;
constexpr int kFirstChunk = 3;
constexpr int kFirstSquares = 5;
constexpr int kFirstMask = 8;

struct Lrn {
    explicit Lrn(const Call& call)
        : channels(call.dim("c")),
          before((call.dim("size") - 1) / 2),
          after(call.dim("size") / 2),
          gain(call.reals.at("alpha") / real(call.dim("size"))),
          beta(call.reals.at("beta")),
          bias(call.reals.at("bias")) {}
    Count channels;
    /// The neighbours on each side.
    Count before;
    Count after;
    double gain;
    double beta;
    double bias;
};

/// Normalises a tile in place.
class LrnCode {
public:
    LrnCode(Code& code, const Lrn& lrn, NumberFormat format, Count first_word, Count pixels,
            Count pixel_words)
        : code_(code),
          lrn_(lrn),
          format_(format),
          first_word_(first_word),
          pixels_(pixels),
          pixel_words_(pixel_words),
          chunks_(ceil_div(lrn.channels, vec::kChunk)) {}

    void write(Count lanes_word) {
        code_.length(pixels_ * vec::kChunk);
        code_.add(vec::load(kLaneNumbers, format_, kLrnRepeated, lanes_word));
        load(0);
        for (Count chunk = 0; chunk < chunks_; ++chunk) {
            if (chunk + 1 < chunks_) load(chunk + 1);
            normalise(chunk);
        }
    }

private:
    [[nodiscard]] Count word_of(Count chunk) const {
        return first_word_ + chunk / pixel_words_ * pixels_ * pixel_words_ + chunk % pixel_words_;
    }
    static int values(Count chunk) { return kFirstChunk + static_cast<int>(chunk % 2); }
    static int squares_register(Count chunk) { return kFirstSquares + static_cast<int>(chunk % 3); }
    vec::Operand squares(Count chunk) {
        return chunk < 0 || chunk >= chunks_ ? code_.number(0) : vec::v(squares_register(chunk));
    }

    /// It is not zero from lane `first` on.
    vec::Operand mask(Count first) {
        const auto known = std::ranges::find(masks_, first);
        const auto number = static_cast<int>(kFirstMask + (known - masks_.begin()));
        if (known != masks_.end()) return vec::v(number);
        const int to = number < vec::kRegisters ? number : 1;
        if (to == number) masks_.push_back(first);
        code_.apply(vec::Opcode::sub, to, vec::v(kLaneNumbers), code_.number(real(first - 1)));
        code_.apply(vec::Opcode::max, to, vec::v(to), code_.number(0));
        return vec::v(to);
    }

    void load(Count chunk) {
        const int to = squares_register(chunk);
        code_.add(vec::load(values(chunk), format_, kLrnChunk, word_of(chunk)));
        code_.apply(vec::Opcode::mul, to, vec::v(values(chunk)), vec::v(values(chunk)));
        if (const Count used = lrn_.channels - chunk * vec::kChunk; used < vec::kChunk) {
            code_.select(to, code_.number(0), vec::v(to), mask(used));
        }
    }

    void normalise(Count chunk) {
        using enum vec::Opcode;
        code_.apply(mov, 0, squares(chunk));
        for (Count offset = -lrn_.before; offset <= lrn_.after; ++offset) {
            if (offset == 0) continue;
            const Count lower = offset < 0 ? chunk - 1 : chunk;
            const Count turn = offset < 0 ? offset + vec::kChunk : offset;
            code_.select(1, squares(lower), squares(lower + 1), mask(turn));
            code_.rotate(1, 1, turn);
            code_.apply(add, 0, vec::v(0), vec::v(1));
        }
        const vec::Operand gain = code_.number(lrn_.gain);
        code_.fma(0, vec::v(0), gain, code_.number(lrn_.bias));
        code_.apply(log2, 0, vec::v(0));
        code_.apply(mul, 0, vec::v(0), code_.number(-lrn_.beta));
        code_.apply(exp2, 0, vec::v(0));
        code_.apply(mul, 0, vec::v(0), vec::v(values(chunk)));
        code_.add(vec::store(0, format_, kLrnChunk, word_of(chunk)));
    }

    Code& code_;
    const Lrn& lrn_;
    NumberFormat format_;
    Count first_word_;
    Count pixels_;
    Count pixel_words_;
    Count chunks_;
    std::vector<Count> masks_;
};

/// With tiles of up to `most` pixels.
std::optional<Grid> lrn_stage(const Lrn& lrn, const StoredImage& x, const ImageView& to,
                              Count lane_numbers, Count most, const Machine& machine) {
    const Image& image = x.image;
    const ImageView from = x.view();
    const Cut across = cut_evenly(image.size[2], most);
    const Cut down = cut_evenly(image.size[1], most / across.size);
    const Count pixels = across.size * down.size;
    const Count words = pixel_words(machine);
    const auto walk = [&](const ImageView& view) {
        return Strides{{across.size * words, kWordBytes.count()},
                       {down.size, view.step[1]},
                       {x.strips(), view.strip_step}};
    };
    if (!can_walk(walk(from), machine) || !can_walk(walk(to), machine)) return std::nullopt;
    const Count lanes_word = pixels * words * x.strips();
    TiledWork work{
        .pointers = {{kLrnInput, from.address},
                     {kLrnLanes, lane_numbers},
                     {kLrnOutput, to.address}},
        .loops = {{image.batch, {from.image_step, 0, to.image_step}},
                  {image.size[0], {from.step[0], 0, to.step[0]}},
                  {down.count, {down.step * from.step[1], 0, down.step * to.step[1]}},
                  {across.count, {across.step * from.step[2], 0, across.step * to.step[2]}}},
        .buffer_words = lanes_word + 1};
    work.describe = [&](Nest& nest) {
        describe(nest, kLrnInput, walk(from));
        describe(nest, kLrnLanes, {});
        describe(nest, kLrnOutput, walk(to));
        describe_l1(nest, kLrnChunk, {{pixels, words}});
        describe_l1(nest, kLrnRepeated, {{pixels, 0}});
    };
    work.fill = [&](Code& code, Count word) {
        code.add(vec::fill(kLrnInput, word));
        code.add(vec::fill(kLrnLanes, word + lanes_word));
    };
    work.work = [&](Code& code, Count word) {
        LrnCode(code, lrn, x.stored.format, word, pixels, words).write(word + lanes_word);
        code.add(vec::drain(kLrnOutput, word));
    };
    return tiled_stage(work, machine);
}

void lower_lrn(Compilation& compilation, const Call& call) {
    constexpr std::size_t kMostPriced = 4;
    const Machine& machine = compilation.machine();
    const Lrn lrn(call);
    if (lrn.after >= vec::kChunk) {
        refuse("size is {}, and a channel's neighbours must be within {} of it; use up to {}",
               call.dim("size"), vec::kChunk - 1, 2 * vec::kChunk - 1);
    }
    const Image shape = image_of_shape(call.output_shape);
    const StoredImage x = read_image(compilation, call.inputs.at("x"), shape);
    const NumberFormat format = x.stored.format;
    const Stored lanes =
        compilation.constant("lanes", TensorLayout::row_major({1, vec::kChunk}, vec::kChunk),
                             format, [](Count, Count lane) { return lane; });
    const ImageView to =
        write_wanted_image(compilation, call.output, shape, format, wanted_image(compilation))
            .view();
    const Count share = ceil_div(shape.rows(), machine.vector_core_count());
    std::vector<Grid> stages;
    for (Count most = std::min(machine.vector.max_length / vec::kChunk, 2 * share);
         most > 0 && stages.size() < kMostPriced; most /= 2) {
        if (auto grid = lrn_stage(lrn, x, to, lanes.address, most, machine))
            stages.push_back(std::move(*grid));
    }
    if (stages.empty()) {
        refuse(
            "a vector core of {} cannot hold a pixel of {} channels, and the code for it; raise "
            "vector.l1_words, vector.max_walk or vector.imem_words",
            machine.name, lrn.channels);
    }
    compilation.add_stage(quickest_stage(std::move(stages), machine));
}

Reference lrn_reference(const Call& call, const InputValues& inputs, const Machine& machine) {
    const Lrn lrn(call);
    const Values& x = *inputs.at("x");
    Reference reference{x, lane_error(machine)};
    for (Count i = 0; i < std::ssize(x); ++i) {
        const Count channel = i % lrn.channels;
        double squares = 0;
        for (Count other = i - std::min(lrn.before, channel);
             other <= i + std::min(lrn.after, lrn.channels - 1 - channel); ++other) {
            squares += x[other] * x[other];
        }
        reference.values[i] /= std::pow(lrn.bias + lrn.gain * squares, lrn.beta);
    }
    return reference;
}

Shape lrn_shape(CallBinder& binder) {
    const Reals& reals = binder.call().reals;
    if (!(reals.at("bias") > 0) || !(reals.at("alpha") >= 0)) {
        refuse(
            "bias is {} and alpha {}, so the divisor can be zero; make the first above 0, and the "
            "second 0 or more",
            reals.at("bias"), reals.at("alpha"));
    }
    return keeping_leading_axes(binder);
}

}  // namespace

Kernel lrn_kernel() {
    return {
        .name = "lrn",
        .summary = "x[m,c] over (bias + alpha mean(x^2))^beta, across `size` channels around each",
        .dims = {{"m"}, {"c"}, {"size", 5}},
        .inputs = {{"x", {"m", "c"}}},
        .output = {"y", {"m", "c"}},
        .lower = lower_lrn,
        .reference = lrn_reference,
        .reals = {{"alpha", 1e-4}, {"beta", 0.75}, {"bias", 1}},
        .shape = lrn_shape};
}

}  // namespace tpusim
