#pragma once

#include "isa/figures/figures.hpp"
#include "isa/machine/machine.hpp"
#include "isa/program/program.hpp"

namespace tpusim {

/// Shares, from 0 to 1, of what the whole machine could do in the run's cycles.
struct Utilisation {
    /// Multiply-adds, against every cluster at its datasheet rate in the program's format.
    double array = 0;
    /// Flit crossings, against every link kept full both ways.
    double noc = 0;
    /// Bytes read and written before the end, against `gmem.bandwidth`; or the busier direction of
    /// the memory ports' shared path, if that is fuller.
    double gmem = 0;
    /// `array` without the padding.
    double useful_array = 0;
};

Utilisation utilisation(const Figures& figures, const Program& program, const Machine& machine);

/// The bytes of `gmem_write_bytes` that the L2 still holds at the end.
Bytes left_dirty(const Figures& figures, const Program& program);

/// The most units, and the most waves, of any stage.
struct Occupancy {
    Count clusters = 0;
    Count vector_cores = 0;
    Count waves = 0;

    void include(const StageFigures& stage);
};

Occupancy occupancy(const Figures& figures);
/// All that figures count: those of one chip, or of all the linked meshes.
Occupancy all_units(const Machine& machine);

}  // namespace tpusim
