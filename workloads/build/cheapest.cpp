#include "workloads/build/cheapest.hpp"

#include <algorithm>

#include "analytic/predict.hpp"

namespace tpusim {

Program program_of(std::vector<Grid> stages) {
    Program program;
    for (Grid& grid : stages) {
        Stage& stage = program.stages.emplace_back();
        stage.name = "stage " + std::to_string(program.stages.size());
        stage.work = std::move(grid);
    }
    number_instructions(program);
    return program;
}

std::size_t cheapest(const std::vector<std::vector<Grid>>& ways, const Machine& machine) {
    if (ways.size() == 1) return 0;
    std::vector<Cycles> cycles;
    cycles.reserve(ways.size());
    for (const std::vector<Grid>& stages : ways) {
        cycles.push_back(predict(program_of(stages), machine).figures.cycles);
    }
    return std::min_element(cycles.begin(), cycles.end()) - cycles.begin();
}

}  // namespace tpusim
