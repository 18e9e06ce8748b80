// What a compiler does: builds a 2048 x 2048 x 2048 GEMM for h200 at several tile sizes, and
// prices each that the machine can run.
#include <iostream>

#include "analytic/predict.hpp"
#include "isa/base/error.hpp"
#include "isa/check/check.hpp"
#include "isa/machine/config.hpp"

using namespace tpusim;

namespace {

constexpr Count kSize = 2048;

/// Each instance computes a square tile of `side` sub-tiles a side. Operands lie tile by tile.
Program tiled_gemm(const Machine& machine, Count side) {
    const NumberFormat fp16 = NumberFormat::fp16;
    const Count tiles = kSize / (side * machine.cluster.subtile);
    const Count steps = kSize / machine.cluster.entry_depth;
    const Count panel = side * machine.entry_bytes(fp16).count();
    const Count result = side * side * machine.subtile_bytes(fp16).count();
    const Count matrix = kSize * kSize * 2;

    const Affine i = Affine::index(kFirstGridIndex);
    const Affine j = Affine::index(kFirstGridIndex + 1);
    const Affine k = Affine::index(kFirstGridIndex + 2);
    const Place ring{.turn = k, .depth = 8, .pitch = side};
    const Fill a{Side::a, Window{(i * steps + k) * panel}, side, fp16, ring};
    const Fill b{Side::b, Window{matrix + (j * steps + k) * panel}, side, fp16, ring};
    const Gemm sweep{.gm = side, .gn = side, .format = fp16, .a = ring, .b = ring, .accumulate = k};
    const Drain drain{.subtiles = side * side, .to = Window{2 * matrix + (i * tiles + j) * result}};

    const Loop loop{"k", steps, {{Instruction{a}}, {Instruction{b}}, {Instruction{sweep}}}};
    const Grid grid{.dimensions = {{"i", tiles}, {"j", tiles}},
                    .body = {{loop}, {Instruction{drain}}}};
    Program program{.stages = {Stage{"gemm", grid}}};
    number_instructions(program);
    return program;
}

}  // namespace

int main() try {
    const Machine machine = load_machine("h200");
    for (const Count side : {2, 4, 8, 16}) {
        std::cout << "tile " << side * machine.cluster.subtile << ": ";
        try {
            const Program program = tiled_gemm(machine, side);
            check_program(program, machine);
            const Prediction prediction = predict(program, machine);
            std::cout << prediction.figures.cycles.count() << " cycles, limited by "
                      << prediction.stages[0].bottleneck << '\n';
        } catch (const InputError& refusal) {
            std::cout << "refused: " << refusal.what() << '\n';
        }
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}
