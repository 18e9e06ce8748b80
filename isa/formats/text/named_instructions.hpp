#pragma once

#include <string>

#include "isa/formats/text/scope.hpp"

namespace tpusim {

/// Writes a program's instructions for a reader, with addresses from tensors' names.
class NamedInstructions {
public:
    explicit NamedInstructions(const Program& program);

    /// The instruction with this id, on one line.
    std::string text(const Stage& stage, int id);

private:
    Scope scope_;
};

}  // namespace tpusim
