// Prices a program file: price MACHINE PROGRAM
#include <iostream>

#include "analytic/predict.hpp"
#include "isa/base/error.hpp"
#include "isa/formats/load.hpp"
#include "isa/machine/config.hpp"

int main(int argc, char** argv) try {
    if (argc != 3) tpusim::refuse("usage: price MACHINE PROGRAM");
    const tpusim::Machine machine = tpusim::load_machine(argv[1]);
    const tpusim::Program program = tpusim::load_program(argv[2], machine);
    const tpusim::Prediction prediction = tpusim::predict(program, machine);
    std::cout << prediction.figures.cycles.count() << " cycles\n";
    for (std::size_t i = 0; i < program.stages.size(); ++i) {
        std::cout << program.stages[i].name << ": " << prediction.stages[i].bottleneck << '\n';
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}
