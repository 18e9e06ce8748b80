#include "workloads/build/expectations.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "workloads/build/stored_values.hpp"

namespace tpusim {
namespace {

/// The elements whose size is judged together.
constexpr std::size_t kNeighbours = 32;

/// For each group of neighbours, how many times `scale` they are: 1 or more. An error follows the
/// size of what was summed, and some rows are far above the rest, such as a causal mask's first.
std::vector<std::uint8_t> local_sizes(std::span<const double> values, double scale) {
    std::vector<std::uint8_t> sizes;
    for (std::size_t at = 0; at < values.size(); at += kNeighbours) {
        const double size =
            root_mean_square(values.subspan(at, std::min(kNeighbours, values.size() - at)));
        sizes.push_back(size > scale
                            ? static_cast<std::uint8_t>(std::min(std::round(size / scale), 255.0))
                            : 1);
    }
    return sizes;
}

}  // namespace

void Expectation::add_steps(const Values& values, const Stored& stored,
                            std::vector<HostStep>& steps) const {
    const std::vector<std::uint8_t> bytes = packed_values(values, stored);
    std::vector<std::uint8_t> held(stored.layout.padded().area());
    const std::vector<std::uint8_t> sizes = local_sizes(values, scale);
    std::size_t element = 0;
    stored.layout.for_each_offset(
        [&](Count offset) { held[offset] = sizes[element++ / kNeighbours]; });
    // A block is compared whole. Whoever writes one pads it with zeros.
    const Count block = traits(stored.format).block;
    for (auto first = held.begin(); block > 1 && first != held.end(); first += block) {
        std::fill_n(first, block, *std::max_element(first, first + block));
    }
    const Count area = block > 1 ? stored.layout.block.area() : std::ssize(held);
    HostExpect run = tolerance;
    for (auto first = held.begin(), last = first; first != held.end(); first = last) {
        last = std::find_if(first, held.begin() + round_up(first - held.begin() + 1, area),
                            [&](auto size) { return size != *first; });
        if (*first == 0) continue;
        run.absolute = tolerance.absolute * *first;
        const auto from = bytes.begin() + stored.offset_of(first - held.begin()).count();
        run.address = stored.address + (from - bytes.begin());
        run.bytes.assign(from,
                         from + (block_bytes(stored.format) * ((last - first) / block)).count());
        steps.push_back({after_stages, run, chips});
        if (!replace) continue;
        steps.push_back({after_stages, HostWrite{run.address, run.bytes}, chips});
    }
}

}  // namespace tpusim
