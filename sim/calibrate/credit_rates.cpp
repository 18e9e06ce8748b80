#include "sim/calibrate/credit_rates.hpp"

#include <algorithm>
#include <cmath>

#include "hw/standalone/simulate.hpp"
#include "isa/base/error.hpp"
#include "isa/check/check.hpp"
#include "isa/formats/assembly.hpp"
#include "isa/machine/interlink.hpp"
#include "isa/machine/parameters.hpp"

namespace tpusim::calibrate {
namespace {

constexpr Count kMostWalkWords = 2048;

Count walk_words(const Machine& machine) {
    return std::min({machine.vector.max_walk, machine.vector.l1_words, kMostWalkWords});
}

/// What a second walk on every core adds to the first. The staging store is read in one place.
double walk_cycles(const Machine& machine, Count base, Count stride) {
    const Count words = walk_words(machine);
    const auto cycles = [&](Count walks) {
        const Program program = assemble(
            fmt::format(
                "grid walk (i={}) {{\nsetup {{\ncode {{\nvfill d0, 0\nvhalt\n}}\n"
                "desc_dim descriptor=0 dimension=0 stride={} bound={}\n}}\n"
                "for t < {} {{\ndesc_base descriptor=0 base={} + (2*i + t)*{}\nrun\n}}\n}}\n",
                machine.vector_core_count(), stride, words, walks, base,
                base == kOnChipBase ? 0 : words * stride),
            "--credits");
        check_program(program, machine);
        return simulate(program, machine).figures.cycles.real();
    };
    return std::max(1.0, cycles(2) - cycles(1));
}

/// What a further word costs the mover on its way to the next mesh, until it has landed.
double link_word_cycles(Machine machine) {
    constexpr Count kWords = 1024;
    machine.interlink.chain = {0, 1};
    machine.gmem.size = std::min(machine.gmem.size, interlink::kMostGmem);
    const auto cycles = [&](Count words) {
        const Count word = kWordBytes.count();
        const MoveWords move{0, interlink::on_mesh(1, 0), {{words, word, word}}, true};
        Program program;
        program.stages.push_back(
            {"move", Round{.scripts = {{0, {move, RingDoorbell{1}}}, {1, {AwaitRing{0}}}}}});
        check_program(program, machine);
        return simulate(program, machine).figures.cycles.real();
    };
    return (cycles(2 * kWords) - cycles(kWords)) / kWords;
}

FittedConstant measured_rate(std::string_view key, double value, const Machine& machine) {
    const Parameter& declared = parameter(key);
    value = std::clamp(std::round(value * 1000) / 1000, declared.lowest, declared.highest);
    return {.key = std::string(key),
            .before = declared.number(machine),
            .after = value,
            .setting = fmt::format("{}", value)};
}

}  // namespace

Calibration measure_credit_rates(const Machine& machine) {
    if (machine.vector_core_count() == 0) {
        refuse(
            "--credits: vector cores carry out relayouts, and {} has none; add a vec to "
            "mesh.layout",
            machine.name);
    }
    Machine cold = machine;
    cold.l2.warm = false;
    const Count word = kWordBytes.count();
    const Count apart =
        (std::max({machine.dram.row, machine.request_block(), 2048_B}) + machine.gmem.beat).count();
    const double in_order = walk_cycles(cold, 0, word);
    Calibration result{machine.name, machine.clock_hz};
    if (machine.staging.size >= kWordBytes * walk_words(machine)) {
        const double staging_width = parameter("credits.staging_width").number(machine);
        const double staged = staging_width * walk_cycles(cold, kOnChipBase, word);
        result.constants.push_back(measured_rate("credits.gmem_width", staged / in_order, machine));
        const auto words = static_cast<double>(walk_words(machine) * machine.vector_core_count());
        result.constants.push_back(
            measured_rate("credits.link_width", staged / words / link_word_cycles(cold), machine));
    }
    result.constants.push_back(
        measured_rate("credits.locality_penalty", walk_cycles(cold, 0, apart) / in_order, machine));
    return result;
}

}  // namespace tpusim::calibrate
