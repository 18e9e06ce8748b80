#include "workloads/build/large_scores.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace tpusim {
namespace {

/// e to this power passes the range of fp32. It is a power of two, so it multiplies exactly.
constexpr double kLargeScore = 128;

/// Of four rows, one is moved up and one down. That changes no softmax.
void offset_rows(Values& x, Count columns) {
    for (Count i = 0; i < std::ssize(x); ++i) {
        const Count row = i / columns;
        if (row % 2 == 0) x[i] += row % 4 == 0 ? kLargeScore : -kLargeScore;
    }
}

/// Large scores magnify rounding wherever two keys are close. So a query is made large only where
/// one key then takes all the weight, which shows as a result that halving the query leaves alone.
void magnify_queries(const Call& call, const InputValues& inputs, Values& q,
                     const Machine& machine) {
    constexpr Count kOneIn = 3;
    constexpr double kSettled = 1e-6;
    const Count size = call.dim("head_size");
    const Count queries = std::ssize(q) / size;
    const auto scale = [&](Count query, double gain) {
        for (double& value : std::span(q).subspan(query * size, size)) value *= gain;
    };
    for (Count query = 0; query < queries; query += kOneIn) scale(query, kLargeScore / 2);
    const Values halved = call.kernel->reference(call, inputs, machine).values;
    for (Count query = 0; query < queries; query += kOneIn) scale(query, 2);
    const Values whole = call.kernel->reference(call, inputs, machine).values;
    const Count width = std::ssize(whole) / queries;
    for (Count query = 0; query < queries; query += kOneIn) {
        const auto first = whole.begin() + query * width;
        const bool settled =
            std::equal(first, first + width, halved.begin() + query * width,
                       [](double a, double b) { return std::abs(a - b) < kSettled; });
        if (!settled) scale(query, 1 / kLargeScore);
    }
}

}  // namespace

void seed_large_scores(const Call& call, const InputValues& inputs,
                       const std::map<std::string, Values*>& seeded, const Machine& machine) {
    if (call.kernel->name == "softmax" && seeded.contains("x")) {
        offset_rows(*seeded.at("x"), call.dim("n"));
    } else if (call.dims.contains("kv_heads") && call.dims.contains("head_size") &&
               seeded.contains("q")) {
        magnify_queries(call, inputs, *seeded.at("q"), machine);
    }
}

}  // namespace tpusim
