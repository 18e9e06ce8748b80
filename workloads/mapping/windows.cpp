#include "workloads/mapping/windows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "isa/base/text.hpp"
#include "workloads/mapping/contraction.hpp"

namespace tpusim::lowering {
namespace {

/// Each doubles the choices. Any further windows are always unrolled.
constexpr std::size_t kMostKeptWindows = 4;

std::string window_text(const mapping::Rank& rank, const mapping::Problem& problem) {
    std::vector<std::string> terms;
    for (const mapping::Term& term : rank) {
        const std::string& name = problem.dimensions[term.dimension].name;
        terms.push_back(term.coefficient == 1 ? name
                                              : fmt::format("{}*{}", term.coefficient, name));
    }
    return join(terms, " + ");
}

/// Bit i of `kept` keeps the ith window. Other indices lose their strides, since the host packs
/// no gaps.
Unrolling unroll(const mapping::Problem& problem, unsigned kept) {
    Unrolling unrolling{problem};
    std::vector<std::string> unrolled;
    for (mapping::Tensor& tensor : unrolling.problem.tensors) {
        for (const mapping::Rank& rank : std::exchange(tensor.ranks, {})) {
            const bool window = is_window(rank, problem);
            if (window && (std::exchange(kept, kept >> 1U) & 1U) != 0) {
                tensor.ranks.push_back(rank);
                continue;
            }
            for (const mapping::Term& term : rank) tensor.ranks.push_back({{term.dimension}});
            if (window) unrolled.push_back(window_text(rank, problem) + " of " + tensor.name);
        }
    }
    if (unrolled.empty()) return unrolling;
    unrolling.note = fmt::format(
        "L1 cannot hold {} as a window with these tiles, so the host packs a copy for each tap, "
        "and the counts are of those copies",
        join(unrolled, " and "));
    return unrolling;
}

}  // namespace

std::size_t window_count(const mapping::Problem& problem) {
    std::size_t count = 0;
    for (const mapping::Tensor& tensor : problem.tensors) {
        for (const mapping::Rank& rank : tensor.ranks) count += is_window(rank, problem) ? 1 : 0;
    }
    return count;
}

std::vector<Unrolling> unrollings(const mapping::Problem& problem) {
    std::vector<unsigned> choices(1U << std::min(window_count(problem), kMostKeptWindows));
    std::iota(choices.begin(), choices.end(), 0U);
    std::ranges::stable_sort(choices, std::greater<>(),
                             [](unsigned kept) { return std::popcount(kept); });
    std::vector<Unrolling> all;
    all.reserve(choices.size());
    for (const unsigned kept : choices) all.push_back(unroll(problem, kept));
    return all;
}

}  // namespace tpusim::lowering
