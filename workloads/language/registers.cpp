#include "workloads/language/registers.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tpusim::language {
namespace {

using Kind = LaneInstruction::Kind;

/// `real` gives each operand's register.
void write_instruction(const LaneInstruction& instruction, int to, const std::vector<int>& real,
                       Code& code) {
    const auto operand = [&](std::size_t i) {
        const LaneOperand& from = instruction.operands[i];
        return from.held_in ? vec::v(real[*from.held_in]) : code.number(from.number);
    };
    const auto is_in_place = [&](std::size_t i) {
        const std::optional<int> held = instruction.operands[i].held_in;
        return held && real[*held] == to;
    };
    std::array<vec::Operand, 3> in;
    if (instruction.kind == Kind::put && is_in_place(0)) return;
    const std::size_t first_read = instruction.kind == Kind::pick ? 2 : instruction.operands.size();
    for (std::size_t i = 0; i < first_read; ++i) in.at(i) = operand(i);
    switch (instruction.kind) {
        case Kind::load:
            return code.add(
                vec::load(to, instruction.format, instruction.descriptor, instruction.word));
        case Kind::store:
            return code.add(vec::store(in[0].number, instruction.format, instruction.descriptor,
                                       instruction.word));
        case Kind::rotate: return code.rotate(to, in[0].number, instruction.word);
        case Kind::put:
        case Kind::apply:
            if (first_read == 1) return code.apply(instruction.opcode, to, in[0]);
            if (first_read == 2) return code.apply(instruction.opcode, to, in[0], in[1]);
            return code.apply(instruction.opcode, to, in[0], in[1], in[2]);
        case Kind::pick:
            code.compare(instruction.opcode, 0, in[0], in[1]);
            if (is_in_place(2)) return code.move_where(to, operand(3), vec::Guard::if_clear, 0);
            if (!is_in_place(3)) code.apply(vec::Opcode::mov, to, operand(3));
            return code.move_where(to, operand(2), vec::Guard::if_set, 0);
    }
}

}  // namespace

bool write_with_registers(const std::vector<LaneInstruction>& instructions, unsigned held,
                          Code& code) {
    const std::size_t count = vec::kRegisters + instructions.size();
    std::vector<std::size_t> last_read(count);
    std::vector<std::optional<int>> wanted(count);
    for (std::size_t i = 0; i < instructions.size(); ++i) {
        for (const LaneOperand& operand : instructions[i].operands) {
            if (!operand.held_in) continue;
            last_read[*operand.held_in] = i;
            if (instructions[i].kind == Kind::put)
                wanted[*operand.held_in] = instructions[i].result;
        }
    }
    std::vector<int> real(count);
    std::iota(real.begin(), real.begin() + vec::kRegisters, 0);
    const unsigned spare = ((1U << vec::kRegisters) - 1) & ~held;
    unsigned unused = spare;
    const auto release = [&](int name, std::size_t at) {
        if (name >= vec::kRegisters && last_read[name] <= at) unused |= (1U << real[name]) & spare;
    };
    for (std::size_t i = 0; i < instructions.size(); ++i) {
        const LaneInstruction& instruction = instructions[i];
        for (const LaneOperand& operand : instruction.operands) {
            if (operand.held_in) release(*operand.held_in, i);
        }
        int to = instruction.result;
        if (instruction.kind != Kind::store && instruction.kind != Kind::put) {
            // A pick in the register of either choice takes one move, and not two.
            const int chosen = instruction.kind == Kind::pick
                                   ? instruction.operands[3].held_in.value_or(
                                         instruction.operands[2].held_in.value_or(-1))
                                   : -1;
            if (const std::optional<int> home = wanted[to]; home && last_read[*home] <= i) {
                to = *home;
            } else if (unused == 0) {
                return false;
            } else {
                to = chosen >= 0 && ((unused >> real[chosen]) & 1U) != 0 ? real[chosen]
                                                                         : std::countr_zero(unused);
            }
            unused &= ~(1U << to);
            real[instruction.result] = to;
            release(instruction.result, i);
        }
        write_instruction(instruction, to, real, code);
    }
    return true;
}

}  // namespace tpusim::language
