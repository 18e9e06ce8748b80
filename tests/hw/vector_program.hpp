#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "isa/base/count.hpp"
#include "tests/support/cli.hpp"

namespace tpusim::test {

/// The command line that runs assembly text on a machine.
inline std::vector<std::string> run_text(const Scratch& scratch, const std::string& machine,
                                         const std::string& text,
                                         const std::vector<std::string>& settings = {}) {
    std::vector<std::string> words = {"run", "--config", machine, scratch.write("vector.s", text)};
    for (const std::string& setting : settings) words.insert(words.end(), {"--set", setting});
    return words;
}

/// One run of `code`, after the envelopes in `setup`. d1 walks L1 word by word.
inline std::string one_run(const std::string& code, const std::string& setup = "") {
    return fmt::format(
        "grid g {{\n desc_dim descriptor=1 dimension=0 stride=1 bound=256\n {}\n"
        " code {{ {}; vhalt }}\n run\n}}\n",
        setup, code);
}

/// Envelopes that make a descriptor a contiguous run of words in memory.
inline std::string memory_run(int descriptor, Count address, Count words) {
    return fmt::format(
        "desc_base descriptor={0} base={1}\n"
        "desc_dim descriptor={0} dimension=0 stride=32 bound={2}\n",
        descriptor, address, words);
}

}  // namespace tpusim::test
