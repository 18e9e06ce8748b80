#include "workloads/vector/code.hpp"

#include <algorithm>

#include "isa/base/error.hpp"

namespace tpusim {
namespace {

constexpr int kFirstConstantScalar = 4;

}  // namespace

Count Code::entry() {
    held_.clear();
    length_.reset();
    mode_.reset();
    return size();
}

int Code::scalar_with(std::uint32_t immediate) {
    auto found = std::ranges::find(held_, immediate, &Held::immediate);
    if (found == held_.end()) {
        const int unused = kFirstConstantScalar + static_cast<int>(held_.size());
        found = unused < vec::kRegisters ? held_.insert(held_.end(), {unused, 0}) : held_.begin();
        found->immediate = immediate;
        for (const std::uint32_t word : vec::set_scalar(found->scalar, immediate)) add(word);
    }
    std::rotate(found, found + 1, held_.end());
    return held_.back().scalar;
}

void Code::length(Count elements) {
    if (length_ != elements) add(vec::set_length(scalar_with(vec::count_immediate(elements))));
    length_ = elements;
}

void Code::mode(vec::Mode mode) {
    if (mode_ != mode) add(vec::set_mode(mode));
    mode_ = mode;
}

vec::Operand Code::number(double value) {
    if (value == 0 || value == 1) return vec::k(static_cast<int>(value));
    return vec::s(scalar_with(vec::real_immediate(static_cast<float>(value))));
}

void Code::apply(vec::Opcode op, int to, vec::Operand x) {
    mode(vec::Mode::flat);
    add(vec::unary(op, to, x));
}

void Code::apply(vec::Opcode op, int to, vec::Operand x, vec::Operand y) {
    mode(vec::Mode::flat);
    add(vec::binary(op, to, x, y));
}

void Code::apply(vec::Opcode op, int to, vec::Operand x, vec::Operand y, vec::Operand z) {
    mode(vec::Mode::flat);
    add(vec::arithmetic(op, to, x, y, z));
}

void Code::compare(vec::Opcode op, int predicate, vec::Operand x, vec::Operand y) {
    mode(vec::Mode::flat);
    add(vec::compare(op, predicate, x, y));
}

void Code::fma(int to, vec::Operand x, vec::Operand y, vec::Operand z) {
    apply(vec::Opcode::fma, to, x, y, z);
}

void Code::select(int to, vec::Operand x, vec::Operand y, vec::Operand condition) {
    apply(vec::Opcode::sel, to, x, y, condition);
}

void Code::set_where_less(int to, double value, vec::Operand x, vec::Operand y) {
    compare(vec::Opcode::cmplt, 0, x, y);
    move_where(to, number(value), vec::Guard::if_set, 0);
}

void Code::move_where(int to, vec::Operand x, vec::Guard guard, int predicate) {
    mode(vec::Mode::flat);
    add(vec::guarded(vec::unary(vec::Opcode::mov, to, x), guard, predicate));
}

void Code::rotate(int to, int from, Count turn) {
    add(vec::shuffle(to, from, scalar_with(vec::count_immediate(turn))));
}

void Code::reduce(vec::Reduction kind, int scalar, int vector) {
    mode(vec::Mode::tree);
    add(vec::reduce(kind, scalar, vector));
}

void Code::spread_over_chunks(vec::Opcode op, int vector, int spare) {
    for (Count turn = vec::kChunk / 2; turn > 0; turn /= 2) {
        rotate(spare, vector, turn);
        apply(op, vector, vec::v(vector), vec::v(spare));
    }
}

void describe(Nest& nest, int descriptor, Strides strides) {
    std::erase_if(strides, [](const Stride& stride) { return stride.bound == 1; });
    strides.resize(vec::kDimensions);
    for (Count i = 0; i < vec::kDimensions; ++i) {
        nest.add(DescriptorDimension{descriptor, i, strides[i].step, strides[i].bound});
    }
}

void describe_l1(Nest& nest, int descriptor, const Strides& strides) {
    describe(nest, descriptor, strides);
    nest.add(DescriptorBase{descriptor, {}});
}

Count usable_l1_words(const Machine& machine) {
    constexpr Count kReachableWords = 122880;
    return std::min(machine.vector.l1_words, kReachableWords);
}

bool can_walk(const Strides& strides, const Machine& machine) {
    const Count reach = Count{1} << (machine.vector.stride_bits - 1);
    Count words = 1;
    int loops = 0;
    for (const auto [bound, step] : strides) {
        if (bound > 1 && (++loops > vec::kDimensions || step >= reach)) return false;
        words = checked_mul(words, bound);
    }
    return words <= std::min(machine.vector.max_walk, machine.vector.l1_words);
}

bool has_gpu_kernels(const Machine& machine) {
    return machine.has_cache() && !machine.has_systolic_arrays() &&
           machine.cluster.subtile == vec::kChunk;
}

bool vector_cores_hold(const Machine& machine, NumberFormat format) {
    // Only a quantising stage knows of a tensor's scale.
    return machine.vector_core_count() > 0 && !is_scaled(format) &&
           std::ranges::count(machine.vector.formats, format) > 0;
}

void require_vector_core(const Machine& machine) {
    if (machine.vector_core_count() == 0) {
        refuse("it needs a vector core, and {} has none; put a vec in mesh.layout", machine.name);
    }
}

void require_vector_format(const Machine& machine, NumberFormat format) {
    require_vector_core(machine);
    if (is_scaled(format)) refuse("only a GEMM reads {}; quantise after this kernel", name(format));
    if (!vector_cores_hold(machine, format)) {
        refuse("{}'s vector cores cannot convert {}; use a format in vector.formats", machine.name,
               name(format));
    }
}

double lane_error(const Machine& machine) {
    return machine.vector.lane_format == LaneFormat::e8m15 ? 0x1p-14 : 0x1p-21;
}

double rounding_error(const Machine& machine) {
    // A quarter of a step of fp16, or else of bf16.
    return machine.core().result_format == NumberFormat::fp16 ? 0x1p-12 : 0x1p-9;
}

Count divisor_up_to(Count count, Count most) {
    Count divisor = std::clamp<Count>(most, 1, count);
    while (count % divisor != 0) --divisor;
    return divisor;
}

}  // namespace tpusim
