#pragma once

#include <string>

#include "hw/engine/calendar.hpp"
#include "hw/port/request.hpp"
#include "hw/program/memory_contents.hpp"
#include "hw/stats/access_meter.hpp"
#include "hw/stats/observer.hpp"
#include "isa/machine/machine.hpp"
#include "isa/program/placement.hpp"

namespace tpusim {

/// What every module of one simulation shares.
struct Context {
    const Machine& machine;
    Calendar& calendar;
    /// Whether data moves and is computed on. Timing never depends on it.
    bool values = false;
    Observer* observer = nullptr;
    MemoryContents& memory;
    RequestPool requests;

    /// The stage that is running, its cores if it is a grid, and its first cycle.
    const Stage* stage = nullptr;
    Count stage_index = 0;
    Placement placement;
    Cycles origin;
    /// What has been counted in it so far.
    StageFigures figures;
    AccessMeter meter;

    /// Counts one execution; `moved` is what it asks of memory or sends there.
    void executed(const Instruction& instruction, Bytes moved = {}) {
        InstructionFigures& entry = figures.instructions[instruction.id];
        ++entry.executions;
        entry.moved += moved;
    }
    /// Counts elements as they are written into one side of L1.
    void count_l1_write(Side side, Count elements) {
        (side == Side::a ? figures.counters.l1_a_fills : figures.counters.l1_b_fills) += elements;
    }
    void note_activity(int unit, Engine engine, int instruction, Cycles from, Cycles to) const {
        if (observer == nullptr) return;
        observer->activity(unit, engine, instruction, from - origin, to - origin);
    }

    /// The instruction as the disassembler shows it, with its number.
    [[nodiscard]] std::string describe(const Instruction& instruction) const;
    /// Throws MachineFault: "`kind` at cycle ... of stage ...: `what`".
    [[noreturn]] void fault(std::string_view kind, Cycles now, const std::string& what) const;
};

}  // namespace tpusim
