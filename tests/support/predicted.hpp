#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analytic/predict.hpp"
#include "isa/formats/load.hpp"
#include "isa/machine/config.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {

/// The prediction for assembly text, read from a file as a user's would be.
inline Prediction predicted(std::string_view text, const std::vector<std::string>& settings = {},
                            const std::string& config = "h200") {
    const Scratch scratch;
    const Machine machine = load_machine(config, settings);
    return predict(load_program(scratch.write("program.s", text), machine), machine);
}

}  // namespace tpusim::test
