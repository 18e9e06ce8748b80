#include "workloads/vector/functions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace tpusim {
namespace {

using enum vec::Opcode;
using std::numbers::log2e;
using std::numbers::sqrt2;
using vec::v;

constexpr double kCubicShare = 0.044715;
constexpr double kRootOfTwoOverPi = sqrt2 * std::numbers::inv_sqrtpi;

/// `1 / (1 + exp(-gain * x))`.
void write_logistic(Code& code, int to, int x, double gain) {
    code.apply(mul, to, v(x), code.number(-gain * log2e));
    code.apply(exp2, to, v(to));
    code.apply(add, to, v(to), code.number(1));
    code.apply(inv, to, v(to));
}

void write_exp(Code& code) {
    code.apply(mul, 0, v(0), code.number(log2e));
    code.apply(exp2, 0, v(0));
}

void write_silu(Code& code) {
    write_logistic(code, 1, 0, 1);
    code.apply(mul, 0, v(0), v(1));
}

void write_tanh(Code& code) {
    write_logistic(code, 0, 0, 2);
    code.fma(0, v(0), code.number(2), code.number(-1));
}

/// `max(x, 0) - |x| erfc(|x| / sqrt 2) / 2`, with formula 7.1.26 of Abramowitz and Stegun.
void write_gelu(Code& code) {
    constexpr double kSlope = 0.3275911;
    constexpr std::array kTerms = {1.061405429, -1.453152027, 1.421413741, -0.284496736,
                                   0.254829592};
    code.apply(abs, 1, v(0));
    code.fma(2, v(1), code.number(kSlope / sqrt2), code.number(1));
    code.apply(inv, 2, v(2));
    code.fma(3, v(2), code.number(-kTerms[0] / 2), code.number(-kTerms[1] / 2));
    for (const double term : std::span(kTerms).subspan(2)) {
        code.fma(3, v(3), v(2), code.number(-term / 2));
    }
    code.apply(mul, 3, v(3), v(2));
    code.apply(mul, 2, v(1), code.number(-log2e / 2));
    code.apply(mul, 2, v(2), v(1));
    code.apply(exp2, 2, v(2));
    code.apply(mul, 3, v(3), v(2));
    code.apply(max, 0, v(0), code.number(0));
    code.fma(0, v(3), v(1), v(0));
}

void write_gelu_tanh(Code& code) {
    code.apply(mul, 1, v(0), v(0));
    code.fma(1, v(1), code.number(kCubicShare), code.number(1));
    code.apply(mul, 1, v(1), v(0));
    write_logistic(code, 1, 1, 2 * kRootOfTwoOverPi);
    code.apply(mul, 0, v(0), v(1));
}

double exact_gelu_tanh(double x) {
    return x / 2 * (1 + std::tanh(kRootOfTwoOverPi * (x + kCubicShare * x * x * x)));
}

constexpr Function kFunctions[] = {
    {"copy", "x", [](Code&) {}, [](double x) { return x; }},
    {"neg", "-x", [](Code& code) { code.apply(neg, 0, v(0)); }, [](double x) { return -x; }},
    {"relu", "max(x, 0)", [](Code& code) { code.apply(max, 0, v(0), code.number(0)); },
     [](double x) { return std::max(x, 0.0); }},
    {"exp", "e^x", write_exp, [](double x) { return std::exp(x); }},
    {"sigmoid", "1 / (1 + e^-x)", [](Code& code) { write_logistic(code, 0, 0, 1); },
     [](double x) { return 1 / (1 + std::exp(-x)); }},
    {"tanh", "tanh(x)", write_tanh, [](double x) { return std::tanh(x); }},
    {"silu", "x / (1 + e^-x)", write_silu, [](double x) { return x / (1 + std::exp(-x)); }},
    {"gelu", "x (1 + erf(x / sqrt 2)) / 2", write_gelu,
     [](double x) { return x / 2 * std::erfc(-x / sqrt2); }},
    {"gelu_tanh", "gelu(x) in its tanh form", write_gelu_tanh, exact_gelu_tanh},
};

}  // namespace

std::span<const Function> functions() { return kFunctions; }

const Function& function_named(std::string_view name) {
    const auto* found = std::ranges::find(kFunctions, name, &Function::name);
    return found == std::end(kFunctions) ? kFunctions[0] : *found;
}

}  // namespace tpusim
