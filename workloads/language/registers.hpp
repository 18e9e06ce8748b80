#pragma once

#include <array>
#include <optional>
#include <vector>

#include "workloads/vector/code.hpp"

// Straight-line vector code over any number of registers.

namespace tpusim::language {

/// A number, or a register. Those from vec::kRegisters on are virtual, and written once.
struct LaneOperand {
    std::optional<int> held_in;
    double number = 0;
};

struct LaneInstruction {
    /// A `put` moves its operand to the real register `result`, which nothing reads afterwards.
    enum class Kind : std::uint8_t { load, store, apply, pick, rotate, put };
    Kind kind = Kind::apply;
    vec::Opcode opcode = vec::Opcode::mov;
    std::vector<LaneOperand> operands;
    int result = 0;
    /// Of a load or a store. `word` is also the lanes that a rotation turns by.
    NumberFormat format = NumberFormat::fp32;
    int descriptor = 0;
    Count word = 0;
};

/// Gives each virtual register a real one that has no bit in `held`, and adds the instructions.
/// False where they run out.
bool write_with_registers(const std::vector<LaneInstruction>& instructions, unsigned held,
                          Code& code);

}  // namespace tpusim::language
