#include "workloads/build/stored_values.hpp"

#include <algorithm>
#include <cmath>

#include "isa/base/random.hpp"
#include "isa/number/mxfp7.hpp"

namespace tpusim {
namespace {

double scaled_by(double value, Count shift) { return std::ldexp(value, static_cast<int>(shift)); }

/// mxfp7 is quantised from fp16, an entry at a time.
std::vector<std::uint8_t> mxfp7_entries(const Values& values, const Stored& stored) {
    const std::vector<std::uint8_t> halves =
        packed_values(values, {0, stored.layout, NumberFormat::fp16});
    std::vector<std::uint8_t> entries(stored.size().count());
    const Mx7Side side = stored.side == Side::a ? Mx7Side::a : Mx7Side::b;
    for (std::size_t entry = 0; entry < entries.size() / mx7_packed_bytes; ++entry) {
        mx7_quantise_packed(&halves[entry * mx7_source_bytes], side,
                            &entries[entry * mx7_packed_bytes]);
    }
    return entries;
}

}  // namespace

Count tensor_shift(NumberFormat format, double reach) {
    const std::optional<Encoding>& scale = traits(format).scale;
    if (!is_scaled(format) || (scale && scale->kind == Encoding::Kind::power_of_two)) return 0;
    return std::ilogb(largest_value(format) / reach);
}

std::vector<std::uint8_t> packed_values(const Values& values, const Stored& stored) {
    if (!is_convertible(stored.format)) return mxfp7_entries(values, stored);
    Values placed(stored.layout.padded().area());
    auto value = values.begin();
    const double gain = scaled_by(1, stored.shift);
    stored.layout.for_each_offset([&](Count offset) { placed[offset] = *value++ * gain; });
    std::vector<std::uint8_t> bytes(stored.size().count());
    const Count area = stored.layout.block.area();
    for (Count first = 0; first < std::ssize(placed); first += area) {
        encode_doubles(stored.format, &placed[first], &bytes[stored.offset_of(first).count()],
                       area);
    }
    return bytes;
}

void round_as_stored(Values& values, const Stored& stored) {
    if (!is_scaled(stored.format)) {
        const NumberFormat format = rounded_as(stored.format);
        std::vector<std::uint8_t> bytes((element_bytes(format) * std::ssize(values)).count());
        encode_doubles(format, values.data(), bytes.data(), std::ssize(values));
        return decode_doubles(format, bytes.data(), values.data(), std::ssize(values));
    }
    values = unpacked_values(packed_values(values, stored), stored);
}

Values unpacked_values(std::span<const std::uint8_t> bytes, const Stored& stored) {
    Values placed(stored.layout.padded().area());
    const Count area = stored.layout.block.area();
    for (Count first = 0; first < std::ssize(placed); first += area) {
        decode_doubles(stored.format, &bytes[stored.offset_of(first).count()], &placed[first],
                       area);
    }
    Values values;
    const double gain = scaled_by(1, -stored.shift);
    stored.layout.for_each_offset([&](Count offset) { values.push_back(placed[offset] * gain); });
    return values;
}

double root_mean_square(std::span<const double> values) {
    double sum = 0;
    for (const double value : values) sum += value * value;
    return std::sqrt(sum / static_cast<double>(values.size()));
}

double quantising_error(const Values& values, NumberFormat format, Count shift) {
    const Count count = std::ssize(values);
    const TensorLayout row =
        TensorLayout::row_major({1, count}, round_up(count, traits(format).block));
    Values lost = values;
    round_as_stored(lost, {.layout = row, .format = format, .shift = shift});
    std::ranges::transform(lost, values, lost.begin(), std::minus{});
    const double size = root_mean_square(values);
    return size > 0 ? root_mean_square(lost) / size : 0;
}

double quantising_error(double typical, NumberFormat format, Count shift) {
    constexpr std::size_t kSamples = 1024;
    // So many uniform values sum to a bell whose variance is 1.
    constexpr int kTerms = 12;
    Random random(1);
    Values samples(kSamples);
    for (double& sample : samples) {
        for (int i = 0; i < kTerms; ++i) sample += (random.real() - 0.5) * typical;
    }
    return quantising_error(samples, format, shift);
}

}  // namespace tpusim
