#pragma once

#include <array>
#include <string_view>

#include "isa/vector/instruction.hpp"

// How assembly text spells each enumeration, in its order.

namespace tpusim::vec {

constexpr std::array<std::string_view, 32> kMnemonics = {
    "vmov",   "vneg",     "vabs",  "vadd",   "vsub",   "vmul",   "vfma",   "vfnma",
    "vmax",   "vmin",     "vsel",  "vcmplt", "vcmpgt", "vcmpeq", "vexp2",  "vlog2",
    "vinv",   "vrsqrt",   "vcvt",  "vred",   "vld",    "vst",    "vbcast", "vshuf",
    "vsetvl", "vsetmode", "vseti", "vloop",  "vbar",   "vfill",  "vdrain", "vhalt"};
constexpr std::array<std::string_view, 4> kSourceNames = {"v", "s", "chain", "k"};
constexpr std::array<std::string_view, 3> kSlotNames = {"a", "b", "c"};
constexpr std::array<std::string_view, 4> kModeNames = {"flat", "d2", "d4", "tree"};
constexpr std::array<std::string_view, 8> kReductionNames = {"sum", "max",    "min", "sumsq",
                                                             "dot", "expsum", "any", "all"};

constexpr std::string_view mnemonic(Opcode op) { return kMnemonics[static_cast<std::size_t>(op)]; }

}  // namespace tpusim::vec
