#pragma once

#include <vector>

#include "isa/program/placement.hpp"

namespace tpusim {

/// One execution of an instruction, with its operands worked out.
struct Issued {
    const Instruction* instruction = nullptr;
    /// A window's address, a transfer's offset or a descriptor's base. For vector code that is
    /// sent word by word, the word's position in its block.
    Count address = 0;
    /// Where it fills, sweeps or feeds each side.
    Count l1_a = 0;
    Count l1_b = 0;
    Count accumulator = 0;
    /// What a run takes.
    Count vector_l1 = 0;
    /// Its core in a grid.
    Count core = 0;
    bool accumulate = false;
    bool opens_instance = false;

    template <typename Kind>
    [[nodiscard]] const Kind* as() const {
        return std::get_if<Kind>(&instruction->operation);
    }
    [[nodiscard]] Count l1(Side side) const { return side == Side::a ? l1_a : l1_b; }
    [[nodiscard]] int id() const { return instruction->id; }
};

/// Expands loops lazily: the instructions of one kick, or of all the instances of one core.
class InstructionStream {
public:
    enum class Code { whole, word_by_word };

    InstructionStream() = default;
    /// `outer` has the indices in scope around the body, the wave included.
    InstructionStream(const Body& body, Code code, Indices outer);
    InstructionStream(const Grid& grid, Count core, Count cores, Code code);

    [[nodiscard]] bool done() const { return current_.instruction == nullptr; }
    [[nodiscard]] const Issued& current() const { return current_; }
    void advance();

private:
    struct Frame {
        const Body* body = nullptr;
        std::size_t next = 0;
        /// A loop's trips; 0 for an outermost body.
        Count trips = 0;
    };

    bool open_next_instance();
    void leave_or_repeat();
    void issue(const Instruction& instruction);

    Code code_ = Code::whole;
    const Grid* grid_ = nullptr;
    Count cores_ = 1;
    Count next_instance_ = 0;
    bool instance_unopened_ = false;
    std::vector<Frame> frames_;
    std::vector<Count> indices_;
    Issued current_;
};

}  // namespace tpusim
