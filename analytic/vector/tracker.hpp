#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <vector>

#include "analytic/vector/run_profile.hpp"
#include "isa/machine/machine.hpp"
#include "isa/program/instruction.hpp"

namespace tpusim {

/// What a program's text has put in one vector core: code, descriptors, the length, the mode and
/// the scalars that `vseti` set. All of it lasts from run to run and from stage to stage. The
/// machine and the program must outlive it.
class VectorTracker {
public:
    explicit VectorTracker(const Machine& machine);

    /// Takes in an IMEM or DESC envelope, and ignores any other operation.
    void load(const Operation& operation);
    /// Reads the code from `pc` to its halt. A `vloop` costs three passes, whatever its count.
    /// Code that would fault, or that never halts, is read as far as it makes sense.
    RunProfile run(Count pc);

    /// The core may be in `other`'s state instead. What differs keeps its value here, but is in
    /// doubt until it is set again.
    void merge(const VectorTracker& other);

    bool operator==(const VectorTracker&) const = default;

private:
    struct Reading;

    /// The scalars, and then the length and the mode.
    using Registers = std::bitset<vec::kRegisters + 2>;
    static constexpr std::size_t kLength = vec::kRegisters;
    static constexpr std::size_t kMode = vec::kRegisters + 1;

    [[nodiscard]] std::uint32_t bits_at(Count pc) const;
    std::uint32_t fetch(Count pc, Reading& reading) const;
    void read_register(std::size_t number, Reading& reading) const;
    void set_register(std::size_t number, Reading& reading);
    /// These return the address of the next instruction.
    Count read_instruction(Count pc, Reading& reading);
    Count read_loop(Count pc, Reading& reading);
    void close_segment(vec::Word word, Reading& reading);

    const Machine::Vector* vector_core_;
    /// As far as the last word loaded.
    std::vector<std::uint32_t> code_;
    std::array<WalkDescriptor, vec::kDescriptors> descriptors_{};
    std::array<Count, vec::kRegisters> scalars_{};
    Count length_;
    vec::Mode mode_ = vec::Mode::flat;

    struct Doubts {
        /// As far as the last word in doubt, or further.
        std::vector<bool> code;
        std::array<std::bitset<vec::kDimensions>, vec::kDescriptors> dimensions;
        std::bitset<vec::kDescriptors> bases;
        Registers registers;
        bool operator==(const Doubts&) const = default;
    } doubts_;
};

}  // namespace tpusim
