#include "workloads/vector/functions.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

namespace tpusim {
namespace {

using enum vec::Opcode;
using std::numbers::log2e;
using std::numbers::sqrt2;
using vec::v;

constexpr double kLargestReal = 3e38;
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

/// Leaves |x| in v1 and `gain erfc(|x| / width)` in v3, by formula 7.1.26 of Abramowitz and Stegun.
void write_erfc(Code& code, double width, double gain) {
    constexpr double kSlope = 0.3275911;
    constexpr std::array kTerms = {1.061405429, -1.453152027, 1.421413741, -0.284496736,
                                   0.254829592};
    code.apply(abs, 1, v(0));
    code.fma(2, v(1), code.number(kSlope / width), code.number(1));
    code.apply(inv, 2, v(2));
    code.fma(3, v(2), code.number(gain * kTerms[0]), code.number(gain * kTerms[1]));
    for (const double term : std::span(kTerms).subspan(2)) {
        code.fma(3, v(3), v(2), code.number(gain * term));
    }
    code.apply(mul, 3, v(3), v(2));
    code.apply(mul, 2, v(1), code.number(-log2e / (width * width)));
    code.apply(mul, 2, v(2), v(1));
    code.apply(exp2, 2, v(2));
    code.apply(mul, 3, v(3), v(2));
}

/// `max(x, 0) - |x| erfc(|x| / sqrt 2) / 2`.
void write_gelu(Code& code) {
    write_erfc(code, sqrt2, -0.5);
    code.apply(max, 0, v(0), code.number(0));
    code.fma(0, v(3), v(1), v(0));
}

/// Leaves in `to` 1 where x is 0 or more, and -1 elsewhere.
void write_side(Code& code, int to) {
    code.apply(mov, to, code.number(1));
    code.set_where_less(to, -1, v(0), code.number(0));
}

void write_erf(Code& code) {
    write_erfc(code, 1, -1);
    write_side(code, 1);
    code.fma(0, v(3), v(1), v(1));
}

void write_clip(Code& code, int x, double low, double high) {
    if (low > -kLargestReal) code.apply(max, x, v(x), code.number(low));
    if (high < kLargestReal) code.apply(min, x, v(x), code.number(high));
}

void write_ramp(Code& code, int to, double slope, double offset) {
    code.fma(to, v(0), code.number(slope), code.number(offset));
    write_clip(code, to, 0, 1);
}

void write_log(Code& code, int x) {
    code.apply(log2, x, v(x));
    code.apply(mul, x, v(x), code.number(std::numbers::ln2));
}

/// `max(x, 0) + log(1 + e^-|x|)`, which cannot overflow.
void write_softplus(Code& code, int to) {
    code.apply(abs, 1, v(0));
    code.apply(mul, 1, v(1), code.number(-log2e));
    code.apply(exp2, 1, v(1));
    code.apply(add, 1, v(1), code.number(1));
    write_log(code, 1);
    code.apply(max, 2, v(0), code.number(0));
    code.apply(add, to, v(1), v(2));
}

double exact_softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

void write_mish(Code& code) {
    write_softplus(code, 1);
    write_logistic(code, 1, 1, 2);
    code.fma(1, v(1), code.number(2), code.number(-1));
    code.apply(mul, 0, v(0), v(1));
}

void write_nearest_whole(Code& code, int to, int x) {
    constexpr double kWholeSteps = 0x1.8p23;
    code.apply(add, to, v(x), code.number(kWholeSteps));
    code.apply(sub, to, v(to), code.number(kWholeSteps));
}

void write_floor(Code& code) {
    write_nearest_whole(code, 1, 0);
    code.apply(mov, 2, code.number(0));
    code.set_where_less(2, 1, v(0), v(1));
    code.apply(sub, 0, v(1), v(2));
}

/// `sin(x + 2 pi turns)`, by its series over half a turn each way.
void write_sine(Code& code, double turns) {
    constexpr int kLastPower = 15;
    constexpr double kTurn = 2 * std::numbers::pi;
    const auto term = [](int power) {
        return (power % 4 == 1 ? 1 : -1) * std::pow(kTurn, power) / std::tgamma(power + 1);
    };
    code.fma(0, v(0), code.number(1 / kTurn), code.number(turns));
    write_nearest_whole(code, 1, 0);
    code.apply(sub, 0, v(0), v(1));
    code.apply(mul, 1, v(0), v(0));
    code.apply(mov, 2, code.number(term(kLastPower)));
    for (int power = kLastPower - 2; power > 0; power -= 2) {
        code.fma(2, v(2), v(1), code.number(term(power)));
    }
    code.apply(mul, 0, v(0), v(2));
}

bool is_small_whole(double exponent) {
    constexpr double kMostMultiplied = 64;
    return exponent == std::round(exponent) && std::abs(exponent) <= kMostMultiplied;
}

void write_power(Code& code, double exponent) {
    if (!is_small_whole(exponent)) {
        code.apply(log2, 0, v(0));
        code.apply(mul, 0, v(0), code.number(exponent));
        return code.apply(exp2, 0, v(0));
    }
    const auto whole = static_cast<unsigned>(std::abs(exponent));
    if (whole == 0) return code.apply(mov, 0, code.number(1));
    if (!std::has_single_bit(whole)) code.apply(mov, 1, v(0));
    for (unsigned bit = std::bit_floor(whole) / 2; bit > 0; bit /= 2) {
        code.apply(mul, 0, v(0), v(0));
        if ((whole & bit) != 0) code.apply(mul, 0, v(0), v(1));
    }
    if (exponent < 0) code.apply(inv, 0, v(0));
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

std::vector<Function> plain_functions() {
    return {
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
        {"relu6", "min(max(x, 0), 6)", [](Code& code) { write_clip(code, 0, 0, 6); },
         [](double x) { return std::clamp(x, 0.0, 6.0); }},
        {"hard_swish", "x min(max(x / 6 + 1 / 2, 0), 1)",
         [](Code& code) {
             write_ramp(code, 1, 1.0 / 6, 0.5);
             code.apply(mul, 0, v(0), v(1));
         },
         [](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }},
        {"softplus", "log(1 + e^x)", [](Code& code) { write_softplus(code, 0); }, exact_softplus},
        {"mish", "x tanh(softplus(x))", write_mish,
         [](double x) { return x * std::tanh(exact_softplus(x)); }},
        {"erf", "erf(x)", write_erf, [](double x) { return std::erf(x); }},
        {"abs", "|x|", [](Code& code) { code.apply(abs, 0, v(0)); },
         [](double x) { return std::abs(x); }},
        {"square", "x^2", [](Code& code) { write_power(code, 2); }, [](double x) { return x * x; }},
        {"sqrt",
         "x^(1/2)",
         [](Code& code) {
             code.apply(rsqrt, 0, v(0));
             code.apply(inv, 0, v(0));
         },
         [](double x) { return std::sqrt(x); },
         {},
         true},
        {"rsqrt",
         "x^(-1/2)",
         [](Code& code) { code.apply(rsqrt, 0, v(0)); },
         [](double x) { return 1 / std::sqrt(x); },
         {},
         true},
        {"reciprocal",
         "1 / x",
         [](Code& code) { code.apply(inv, 0, v(0)); },
         [](double x) { return 1 / x; },
         {},
         true},
        {"log",
         "log(x)",
         [](Code& code) { write_log(code, 0); },
         [](double x) { return std::log(x); },
         {},
         true},
        {"sin",
         "sin(x)",
         [](Code& code) { write_sine(code, 0); },
         [](double x) { return std::sin(x); },
         {},
         false,
         true},
        {"cos",
         "cos(x)",
         [](Code& code) { write_sine(code, 0.25); },
         [](double x) { return std::cos(x); },
         {},
         false,
         true},
        {"floor",
         "the largest whole number up to x",
         write_floor,
         [](double x) { return std::floor(x); },
         {},
         false,
         true}};
}

/// Those that have reals, with the values in `given` and the presets for the rest.
std::vector<Function> functions_of_reals(const Reals& given) {
    const auto value = [&](const RealDeclaration& real) {
        const auto found = given.find(real.name);
        return found == given.end() ? real.preset : found->second;
    };
    std::vector<Function> list;
    // `write` and `exact` take the values of the first real and of the last.
    const auto define = [&](std::string_view name, std::string_view formula,
                            const std::vector<RealDeclaration>& reals,
                            void (*write)(Code&, double, double),
                            double (*exact)(double, double, double)) {
        const double a = value(reals.front());
        const double b = value(reals.back());
        list.push_back({name, formula, [=](Code& code) { write(code, a, b); },
                        [=](double x) { return exact(x, a, b); }, reals});
    };
    define(
        "leaky_relu", "x above 0, and alpha x below", {{"alpha", 0.01}},
        [](Code& code, double alpha, double) {
            code.apply(mul, 1, v(0), code.number(alpha));
            code.apply(alpha <= 1 ? max : min, 0, v(0), v(1));
        },
        [](double x, double alpha, double) { return x > 0 ? x : alpha * x; });
    define(
        "elu", "x above 0, and alpha (e^x - 1) below", {{"alpha", 1}},
        [](Code& code, double alpha, double) {
            code.apply(max, 1, v(0), code.number(0));
            code.apply(min, 0, v(0), code.number(0));
            write_exp(code);
            code.apply(sub, 0, v(0), code.number(1));
            code.fma(0, v(0), code.number(alpha), v(1));
        },
        [](double x, double alpha, double) { return x > 0 ? x : alpha * std::expm1(x); });
    define(
        "clip", "min(max(x, low), high)", {{"low", -kLargestReal}, {"high", kLargestReal}},
        [](Code& code, double low, double high) { write_clip(code, 0, low, high); },
        [](double x, double low, double high) { return std::min(std::max(x, low), high); });
    define(
        "hard_sigmoid", "min(max(alpha x + beta, 0), 1)", {{"alpha", 0.2}, {"beta", 0.5}},
        [](Code& code, double alpha, double beta) { write_ramp(code, 0, alpha, beta); },
        [](double x, double alpha, double beta) { return std::clamp(alpha * x + beta, 0.0, 1.0); });
    define(
        "affine", "scale x + offset", {{"scale", 1}, {"offset", 0}},
        [](Code& code, double scale, double offset) {
            code.fma(0, v(0), code.number(scale), code.number(offset));
        },
        [](double x, double scale, double offset) { return scale * x + offset; });
    define(
        "pow", "x^exponent", {{"exponent", 2}},
        [](Code& code, double exponent, double) { write_power(code, exponent); },
        [](double x, double exponent, double) { return std::pow(x, exponent); });
    const double exponent = value(list.back().reals.front());
    list.back().singular = exponent < 0 || !is_small_whole(exponent);
    return list;
}

}  // namespace

std::span<const Function> functions() {
    static const std::vector<Function> all = [] {
        std::vector<Function> list = plain_functions();
        std::ranges::move(functions_of_reals({}), std::back_inserter(list));
        return list;
    }();
    return all;
}

const Function& function_named(std::string_view name) {
    const std::span<const Function> all = functions();
    const auto found = std::ranges::find(all, name, &Function::name);
    return found == all.end() ? all.front() : *found;
}

Function function_with(std::string_view name, const Reals& reals) {
    const Function& preset = function_named(name);
    if (preset.reals.empty()) return preset;
    const std::vector<Function> list = functions_of_reals(reals);
    return *std::ranges::find(list, name, &Function::name);
}

}  // namespace tpusim
