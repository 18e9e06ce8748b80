#pragma once

#include <stdexcept>
#include <string_view>
#include <vector>

#include "isa/base/error.hpp"
#include "isa/machine/machine.hpp"

// A target takes any bytes. It returns when they are read or refused, and anything else (a crash,
// a hang, another exception) is a finding. scripts/fuzz runs them.

namespace tpusim::fuzz {

/// A prog.bin, both as it is and with its length and checksum put right.
void binary(std::string_view input);
void assembly(std::string_view input);
void bundle(std::string_view input);
/// A quantity such as "4.8 TB/s", or config assignments such as "l2.size=60MiB", one a line.
void units(std::string_view input);
void csv(std::string_view input);
/// Assembly text. What the checker accepts goes to both models.
void models(std::string_view input);

/// An ONNX model, which is read into a workload, or a tensor for one of its inputs.
void onnx_file(std::string_view input);

/// A kernel in the tile language. What parses is compiled for each machine.
void tile_kernel(std::string_view input);

/// A sweep's constraint or derived column, which is then evaluated.
void formula(std::string_view input);

/// An expression of a mapping's files, as Python and as Jinja, which is then evaluated.
void expression(std::string_view input);
/// A Jinja template, which is rendered, and read as YAML with its includes.
void jinja(std::string_view input);
/// A problem, an architecture and a mapping, in Timeloop's form or AccelForge's, then counted.
void mapping_files(std::string_view input);

/// A mesh, four linked meshes and a crossbar.
const std::vector<Machine>& machines();

inline void demand(bool holds, const char* property) {
    if (!holds) throw std::logic_error(property);
}

/// Whether `work` ends without refusing its input.
template <typename Work>
bool accepts(const Work& work) {
    try {
        work();
        return true;
    } catch (const InputError& error) {
        demand(*error.what() != '\0', "a refusal has a message");
        return false;
    }
}

}  // namespace tpusim::fuzz
