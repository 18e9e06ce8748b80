#include "hw/build/host_steps.hpp"

#include <fmt/format.h>

#include <cmath>

namespace tpusim {
namespace {

/// In a block, an ulp is the widest step at the expected scale.
Count steps_of(double apart, double step) {
    const double steps = std::ceil(apart / step);
    return steps < static_cast<double>(nan_ulp_distance) ? static_cast<Count>(steps)
                                                         : nan_ulp_distance;
}

void compare_values(const HostExpect& expect, const MemoryContents& memory, ValueCheck& check) {
    std::vector<std::uint8_t> found(expect.bytes.size());
    memory.read(expect.address, found);
    const NumberFormat format = expect.format;
    const Count size = block_bytes(format).count();
    const Count block = traits(format).block;
    check.values += std::ssize(found) / size * block;
    if (found == expect.bytes) return;
    std::vector<double> got(found.size() / size * block);
    std::vector<double> wanted(got.size());
    decode_doubles(format, found.data(), got.data(), std::ssize(got));
    decode_doubles(format, expect.bytes.data(), wanted.data(), std::ssize(wanted));
    for (Count i = 0; i < std::ssize(got); ++i) {
        if (got[i] == wanted[i]) continue;
        const Count at = i / block * size;
        const double apart = std::abs(got[i] - wanted[i]);
        const Count ulps = is_blocked(format)
                               ? steps_of(apart, block_step(format, &expect.bytes[at]))
                               : ulp_distance(format, load_element_bits(format, &found[at]),
                                              load_element_bits(format, &expect.bytes[at]));
        check.max_ulp = std::max(check.max_ulp, ulps);
        if (ulps <= expect.ulps || apart <= expect.absolute) continue;
        if (check.mismatches++ == 0) {
            const auto text = [&](double value) {
                return is_integer(format) ? fmt::format("{}", value)
                                          : fmt::format("{}", static_cast<float>(value));
            };
            check.first = fmt::format("at {:#x}, {} for {} ({} ulp apart)", expect.address + at,
                                      text(got[i]), text(wanted[i]), ulps);
        }
    }
}

/// Visits each piece's offsets from the two bases.
template <typename Visit>
void for_each_piece(const HostCopy& copy, const Visit& visit, std::size_t depth = 0, Count from = 0,
                    Count to = 0) {
    if (depth == copy.dimensions.size()) {
        visit(from, to);
        return;
    }
    const HostCopy::Dimension& dimension = copy.dimensions[depth];
    for (Count i = 0; i < dimension.size; ++i) {
        for_each_piece(copy, visit, depth + 1, from + i * dimension.from_stride,
                       to + i * dimension.to_stride);
    }
}

/// All is read before anything is written, so the two ranges may overlap.
void copy_pieces(const HostCopy& copy, MemoryContents& memory) {
    std::vector<std::uint8_t> held;
    for_each_piece(copy, [&](Count from, Count /*to*/) {
        held.resize(held.size() + copy.piece_bytes);
        memory.read(copy.from + from, std::span(held).last(copy.piece_bytes));
    });
    std::span<const std::uint8_t> left = held;
    for_each_piece(copy, [&](Count /*from*/, Count to) {
        memory.write(copy.to + to, left.first(copy.piece_bytes));
        left = left.subspan(copy.piece_bytes);
    });
}

}  // namespace

void run_host_step(const HostStep& step, MemoryContents& memory, std::optional<ValueCheck>& check) {
    if (const auto* write = std::get_if<HostWrite>(&step.action)) {
        memory.write(write->address, write->bytes);
    } else if (const auto* expect = std::get_if<HostExpect>(&step.action)) {
        compare_values(*expect, memory, check ? *check : check.emplace());
    } else {
        copy_pieces(std::get<HostCopy>(step.action), memory);
    }
}

}  // namespace tpusim
