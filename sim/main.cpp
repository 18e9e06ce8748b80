#include "sim/cli/driver.hpp"

int main(int argc, char** argv) {
    return static_cast<int>(tpusim::run_command_line({argv + 1, argv + argc}));
}
