#include "workloads/vector/combinations.hpp"

#include <algorithm>

#include "workloads/vector/functions.hpp"

namespace tpusim {
namespace {

template <vec::Opcode op>
void write_one_opcode(Code& code, vec::Operand z, vec::Operand) {
    code.apply(op, 0, vec::v(0), z);
}

template <vec::Opcode op>
void write_comparison(Code& code, vec::Operand z, vec::Operand) {
    code.apply(vec::Opcode::mov, 1, vec::v(0));
    code.apply(vec::Opcode::mov, 0, code.number(0));
    code.add(vec::compare(op, 0, vec::v(1), z));
    code.move_where(0, code.number(1), vec::Guard::if_set, 0);
}

constexpr char kSilu[] = "silu";
constexpr char kGelu[] = "gelu";
constexpr char kRelu[] = "relu";

template <const char* function>
void write_gating(Code& code, vec::Operand z, vec::Operand) {
    function_named(function).write(code);
    code.apply(vec::Opcode::mul, 0, vec::v(0), z);
}

template <const char* function>
double exact_gating(double x, double z, double) {
    return function_named(function).exact(x) * z;
}

std::vector<Combination> all_combinations() {
    using Op = vec::Opcode;
    using vec::Operand;
    using vec::v;
    return {
        {"add", "x + z", write_one_opcode<Op::add>,
         [](double x, double z, double) { return x + z; }},
        {"sub", "x - z", write_one_opcode<Op::sub>,
         [](double x, double z, double) { return x - z; }},
        {"mul", "x z", write_one_opcode<Op::mul>, [](double x, double z, double) { return x * z; }},
        {"div", "x / z",
         [](Code& code, Operand z, Operand) {
             code.apply(Op::inv, 1, z);
             code.apply(Op::mul, 0, v(0), v(1));
         },
         [](double x, double z, double) { return x / z; }, true},
        {"max", "max(x, z)", write_one_opcode<Op::max>,
         [](double x, double z, double) { return std::max(x, z); }},
        {"min", "min(x, z)", write_one_opcode<Op::min>,
         [](double x, double z, double) { return std::min(x, z); }},
        {"silu_mul", "silu(x) z", write_gating<kSilu>, exact_gating<kSilu>},
        {"gelu_mul", "gelu(x) z", write_gating<kGelu>, exact_gating<kGelu>},
        {"relu_mul", "relu(x) z", write_gating<kRelu>, exact_gating<kRelu>},
        {"prelu", "x above 0, and x z below",
         [](Code& code, Operand z, Operand) {
             code.apply(Op::min, 1, v(0), code.number(0));
             code.apply(Op::max, 0, v(0), code.number(0));
             code.fma(0, v(1), z, v(0));
         },
         [](double x, double z, double) { return x > 0 ? x : x * z; }},
        {"less", "1 where x < z, and else 0", write_comparison<Op::cmplt>,
         [](double x, double z, double) { return x < z ? 1.0 : 0.0; }},
        {"greater", "1 where x > z, and else 0", write_comparison<Op::cmpgt>,
         [](double x, double z, double) { return x > z ? 1.0 : 0.0; }},
        {"equal", "1 where x = z, and else 0", write_comparison<Op::cmpeq>,
         [](double x, double z, double) { return x == z ? 1.0 : 0.0; }},
        {"where",
         "x where condition is not 0, and else z",
         [](Code& code, Operand z, Operand condition) { code.select(0, v(0), z, condition); },
         [](double x, double z, double condition) { return condition != 0 ? x : z; },
         false,
         {"z", "condition"}}};
}

}  // namespace

std::span<const Combination> combinations() {
    static const std::vector<Combination> all = all_combinations();
    return all;
}

const Combination* find_combination(std::string_view name) {
    const std::span<const Combination> all = combinations();
    const auto found = std::ranges::find(all, name, &Combination::name);
    return found == all.end() ? nullptr : &*found;
}

}  // namespace tpusim
