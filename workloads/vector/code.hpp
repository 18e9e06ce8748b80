#pragma once

#include <optional>
#include <vector>

#include "isa/machine/machine.hpp"
#include "isa/vector/instruction.hpp"
#include "workloads/build/nest.hpp"

namespace tpusim {

/// Writes a vector core's code. It sets the length, the mode and constants only where they change.
/// Scalars s0 to s3 are the caller's.
class Code {
public:
    /// Where a run may start. Nothing is then known of the vector core's state.
    Count entry();
    void length(Count elements);
    /// A scalar that holds `value`, for the next instruction.
    vec::Operand number(double value);

    void apply(vec::Opcode op, int to, vec::Operand x);
    void apply(vec::Opcode op, int to, vec::Operand x, vec::Operand y);
    void apply(vec::Opcode op, int to, vec::Operand x, vec::Operand y, vec::Operand z);
    void compare(vec::Opcode op, int predicate, vec::Operand x, vec::Operand y);
    /// `x * y + z`.
    void fma(int to, vec::Operand x, vec::Operand y, vec::Operand z);
    /// `x` where `condition` is not zero, and else `y`.
    void select(int to, vec::Operand x, vec::Operand y, vec::Operand condition);
    /// Writes `value` to the elements where `x < y`.
    void set_where_less(int to, double value, vec::Operand x, vec::Operand y);
    /// Element `i` of each chunk takes the one `turn` further on in that chunk, wrapping around.
    void rotate(int to, int from, Count turn);
    /// Writes `x` to the elements that a predicate selects.
    void move_where(int to, vec::Operand x, vec::Guard guard, int predicate);
    void reduce(vec::Reduction kind, int scalar, int vector);
    /// Leaves in every element what `op` makes of the 16 in its chunk.
    void spread_over_chunks(vec::Opcode op, int vector, int spare);
    void add(std::uint32_t word) { words_.push_back(word); }

    [[nodiscard]] Count size() const { return std::ssize(words_); }
    [[nodiscard]] VectorCode instruction() const { return {0, words_}; }

private:
    struct Held {
        int scalar;
        std::uint32_t immediate;
    };

    int scalar_with(std::uint32_t immediate);
    void mode(vec::Mode mode);

    std::vector<std::uint32_t> words_;
    /// The least recently used first.
    std::vector<Held> held_;
    std::optional<Count> length_;
    std::optional<vec::Mode> mode_;
};

/// One loop of a descriptor's walk.
struct Stride {
    Count bound = 1;
    Count step = 0;
};
using Strides = std::vector<Stride>;

/// Sets all of a descriptor's loops, innermost first, since a vector core keeps them between
/// stages.
void describe(Nest& nest, int descriptor, Strides strides);
/// The same for a walk over L1, which starts at word 0.
void describe_l1(Nest& nest, int descriptor, const Strides& strides);
/// The words of L1 that a load or a store can reach.
Count usable_l1_words(const Machine& machine);
/// Whether one fill or drain can take this walk.
bool can_walk(const Strides& strides, const Machine& machine);

/// Tensor cores of 16 over a cache. Such a machine's constants are fitted on kernels cut as GPU
/// libraries cut them, so those cuts stay. Elsewhere more of them are priced.
bool has_gpu_kernels(const Machine& machine);
bool vector_cores_hold(const Machine& machine, NumberFormat format);
void require_vector_core(const Machine& machine);
/// Refuses a machine that has no vector core, or none for this format.
void require_vector_format(const Machine& machine, NumberFormat format);
/// The root-mean-square error of a few steps in the lanes, as a share of the result.
double lane_error(const Machine& machine);
/// The same for a tensor's way through memory, in the coarsest format that kernels write.
double rounding_error(const Machine& machine);

/// The largest divisor of `count` that is at most `most`, and at least 1.
Count divisor_up_to(Count count, Count most);

}  // namespace tpusim
